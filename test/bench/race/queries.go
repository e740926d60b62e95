package main

import (
	"cmp"
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

//go:embed queries.txt
var queriesFile string

// firstReport is recent, since PuppetDB drops old reports.
var firstReport = sync.OnceValue(func() time.Time { return time.Now().UTC().Truncate(time.Hour).Add(-6 * time.Hour) })

func allQueries() (queries []string) {
	times := strings.NewReplacer("START", firstReport().Format(time.RFC3339), "LATER", firstReport().Add(70*time.Minute).Format(time.RFC3339))
	for line := range strings.Lines(times.Replace(queriesFile)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			queries = append(queries, line)
		}
	}
	return queries
}

var escapeQuery = strings.NewReplacer(`"`, "%22", "{", "%7B", "}", "%7D", "[", "%5B", "]", "%5D", ">", "%3E")

func (s *server) query(query string) []byte {
	switch query[0] {
	case '/':
		return s.puppetdb.get("/pdb/query/v4" + escapeQuery.Replace(query))
	case '[':
		return s.puppetdb.send(http.MethodPost, "/pdb/query/v4", spell(object{"query": jsontext.Value(query)}))
	}
	return s.puppetdb.send(http.MethodPost, "/pdb/query/v4", spell(object{"query": query}))
}

// queries grows our fleet, copies it into PuppetDB, and times each query.
func (r *race) queries() {
	fleet := filepath.Join(filepath.Dir(r.environments), "queried.jsonl")
	check(os.WriteFile(fleet, r.fleetLines(r.queryNodes, 0), 0o644))
	must(exec.Command(r.ours.binary, "facts", "submit", "--wait", fleet, "--data", r.ours.data).Output())
	if len(r.servers) == 2 {
		copyFleet(r.servers[1], r.servers[0])
	}
	r.ours.stop()
	size := fmt.Sprintf("at %d nodes", r.queryNodes)
	printRow("Bunraku ready after a restart, "+size, duration, []float64{r.ours.start().Seconds()})
	// PuppetDB has not been restarted, which favours it.
	for _, query := range []string{`resources[certname, title] { type = "Service" }`, `inventory[certname] { facts.os.name = "Debian" }`} {
		r.row("the first time, "+size+": `"+query+"`", duration, func(s *server) float64 { return seconds(func() { s.query(query) }) })
	}

	times, queries := map[string][]float64{}, allQueries()
	r.row("the median query, "+size, duration, func(s *server) float64 {
		var all []float64
		for _, query := range queries {
			all = append(all, bestOfThree(func() { s.query(query) }))
			times[query] = append(times[query], all[len(all)-1])
		}
		return median(all)
	})
	lead := func(query string) float64 {
		if figures := times[query]; len(figures) == 2 {
			return figures[0] / figures[1]
		}
		return -times[query][0]
	}
	slices.SortFunc(queries, func(a, b string) int { return cmp.Compare(lead(a), lead(b)) })
	for _, query := range queries[:8] {
		printRow("among the worst: `"+query+"`", duration, times[query])
	}
	r.footprint(size + ", after all queries")
}

// bestOfThree stops at two if they took long.
func bestOfThree(do func()) float64 {
	best := min(seconds(do), seconds(do))
	if best < 0.2 {
		best = min(best, seconds(do))
	}
	return best
}

// copyFleet sends PuppetDB our facts and catalogs as commands, which spares the peer compiling them.
func copyFleet(ours, peer *server) {
	command := func(name string, version int, node gjson.Result, payload object) {
		certname := node.Get("certname").Str
		maps.Copy(payload, object{"certname": certname, "environment": node.Get("environment").Str, "producer": "race", "producer_timestamp": time.Now()})
		peer.puppetdb.send(http.MethodPost, fmt.Sprintf("/pdb/cmd/v1?command=%s&version=%d&certname=%s", name, version, certname), spell(payload))
	}
	for _, node := range gjson.ParseBytes(ours.query("inventory {}")).Array() {
		command("replace_facts", 5, node, object{"values": jsontext.Value(node.Get("facts").Raw)})
		command("replace_catalog", 9, node, catalogCommand(ours.query("/catalogs/"+node.Get("certname").Str)))
	}
	peer.drain()
	analyze := exec.Command("runuser", "-u", "postgres", "--", "psql", "-q", "puppetdb")
	analyze.Dir, analyze.Stdin = "/", strings.NewReader("analyze;")
	must(analyze.Output())
}

func catalogCommand(answer []byte) object {
	var resources []map[string]jsontext.Value
	check(json.Unmarshal([]byte(gjson.GetBytes(answer, "resources.data").Raw), &resources))
	for _, resource := range resources {
		maps.DeleteFunc(resource, func(key string, member jsontext.Value) bool { return key == "resource" || member.Kind() == 'n' })
	}
	var edges []object
	for _, edge := range gjson.GetBytes(answer, "edges.data").Array() {
		end := func(name string) object {
			return object{"type": edge.Get(name + "_type").Str, "title": edge.Get(name + "_title").Str}
		}
		edges = append(edges, object{"source": end("source"), "target": end("target"), "relationship": edge.Get("relationship").Str})
	}
	return object{"version": "1", "transaction_uuid": uuid.NewString(), "catalog_uuid": uuid.NewString(), "code_id": nil, "resources": resources, "edges": edges}
}
