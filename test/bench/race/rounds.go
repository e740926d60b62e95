package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// rounds has the lab's own timer drive new servers, on a fleet in which every node collects from all.
func (r *race) rounds(timer string) {
	fleet := func(seed string) [][]byte {
		return slices.Collect(bytes.Lines(must(exec.Command(r.fleetProgram, strconv.Itoa(r.nodes), "--seed", seed).Output())))
	}
	first, second, third := fleet("0"), fleet("1"), fleet("2")
	r.row(fmt.Sprintf("new nodes, the last %d of %d", r.timed, r.nodes), perSecond, func(s *server) float64 {
		s.round(timer, first[:r.nodes-r.timed])
		return s.round(timer, first[r.nodes-r.timed:])
	})
	r.row("repeat check-ins", perSecond, func(s *server) float64 {
		if s.queued {
			// The peer compiles at every check-in, so it has nothing to settle, and a whole round takes it long.
			return s.round(timer, third[:r.timed])
		}
		s.round(timer, second)
		return s.round(timer, third)
	})
	r.footprint(fmt.Sprintf("at %d nodes", r.nodes))
}

// round checks some nodes in, and returns how many that was a second.
func (s *server) round(timer string, nodes [][]byte) float64 {
	folder := must(os.MkdirTemp("", "round"))
	defer func() { check(os.RemoveAll(folder)) }()
	file := filepath.Join(folder, "nodes.jsonl")
	check(os.WriteFile(file, slices.Concat(nodes...), 0o600))
	_, port, err := net.SplitHostPort(s.puppet.address)
	check(err)
	command := exec.Command(timer, "--port", port, file)
	command.Env, command.Stderr = append(os.Environ(), s.credentials...), os.Stderr
	return gjson.GetBytes(must(command.Output()), "per_second").Float()
}
