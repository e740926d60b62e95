package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// Cluster is three servers that reach each other only over wires.
type Cluster struct {
	Members []*Server
	// Invitation is the path of the file that members and workers join with.
	Invitation string
	// wires has the one that leads to each port of a member.
	wires map[int]*Wire
}

// Grow makes a running single server the first member of a cluster. All members share
// its environmentpath and binary. The other two are new servers, unless they are given.
func Grow(t testing.TB, first *Server, others ...*Server) *Cluster {
	t.Helper()
	if len(others) == 0 {
		others = []*Server{NewServer(t, nil, first.Args...), NewServer(t, nil, first.Args...)}
	}
	c := &Cluster{Members: append([]*Server{first}, others...), wires: map[int]*Wire{}}
	var addresses []string
	for _, member := range c.Members {
		// A member uses the bus's port and the next. The last two of its block stand in for them.
		relay := member.Port + PortBlock - 2
		for offset := range 2 {
			c.wires[member.BusPort+offset] = wireFrom(t, relay+offset, Loopback(member.BusPort+offset), 0)
		}
		addresses = append(addresses, Loopback(relay))
	}
	c.Invitation = TempFile(t, "invitation", first.Run(append([]string{"cluster", "invite"}, addresses...)...))
	first.Stop()
	for i, member := range c.Members {
		member.Environments, member.Binary = first.Environments, first.Binary
		member.Args = append(member.Args[:len(member.Args):len(member.Args)], "--join", c.Invitation, "--member", addresses[i])
		member.Launch()
	}
	for _, member := range c.Members {
		member.AwaitReady()
	}
	return c
}

// CutOff stalls every connection to or from a member or a worker, until Heal.
func (c *Cluster) CutOff(process *Process) {
	// Reading the ports is slow, so the connections that exist now share one reading.
	initialPorts, isInitial := portsOf(process.Pid()), atomic.Bool{}
	isInitial.Store(true)
	defer isInitial.Store(false)
	for to, wire := range c.wires {
		wire.stall(func(caller int) bool {
			return initialPorts[to] || initialPorts[caller] || !isInitial.Load() && portsOf(process.Pid())[caller]
		})
	}
}

// Heal ends the cut, and delivers what it held up.
func (c *Cluster) Heal() {
	for _, wire := range c.wires {
		wire.stall(nil)
	}
}

// portsOf returns the local ports of a process's IPv4 sockets.
func portsOf(pid int) map[int]bool {
	sockets := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // It may have been closed since.
		sockets[target] = true
	}
	table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", pid))
	ports := map[int]bool{}
	for line := range strings.Lines(string(table)) {
		var host, port int
		if fields := strings.Fields(line); len(fields) > 9 && sockets["socket:["+fields[9]+"]"] {
			if _, err := fmt.Sscanf(fields[1], "%x:%x", &host, &port); err == nil {
				ports[port] = true
			}
		}
	}
	return ports
}

// StartWorker starts a worker with an invitation, and does not wait for it.
func StartWorker(t testing.TB, invitation, name string) *Process {
	t.Helper()
	return StartWorkerWith(t, "", "--join", invitation, "--name", name)
}

// StartWorkerWith starts a worker of a binary, or of this tree's if binary is empty.
func StartWorkerWith(t testing.TB, binary string, args ...string) *Process {
	t.Helper()
	return Start(t, commandFor(t, binary, append([]string{"worker"}, args...)...))
}
