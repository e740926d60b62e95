package main

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

type object = map[string]any

func spell(v any) string { return string(must(json.Marshal(v, json.Deterministic(true)))) }

type node struct {
	Certname   string                    `json:"certname"`
	Extensions map[string]string         `json:"extensions"`
	Facts      map[string]jsontext.Value `json:"facts"`
}

// fleetLines has a line for each node. Another seed moves the facts that move between runs.
func (r *race) fleetLines(size, seed int) []byte {
	return must(exec.Command(r.fleetProgram, strconv.Itoa(size), "--cluster", "100", "--seed", strconv.Itoa(seed)).Output())
}

// requests returns what each node of an environment posts for its catalog.
func (r *race) requests(environment string, size, seed int) (bodies []string) {
	// A site's facts.json, if it has one, stands in for its modules' own facts.
	added, _ := os.ReadFile(filepath.Join(r.environments, environment, "facts.json"))
	for line := range bytes.Lines(r.fleetLines(size, seed)) {
		var n node
		check(json.Unmarshal(line, &n))
		if environment != "production" {
			n.Certname = environment + "-" + n.Certname
		}
		if added != nil {
			check(json.Unmarshal(added, &n.Facts))
		}
		hostname, domain, _ := strings.Cut(n.Certname, ".")
		bodies = append(bodies, spell(object{
			"certname": n.Certname, "environment": environment, "facts": object{"values": n.Facts}, "persistence": object{"facts": true, "catalog": true},
			"trusted_facts": object{"values": object{
				"authenticated": "remote", "certname": n.Certname, "hostname": hostname, "domain": domain, "extensions": n.Extensions, "external": object{},
			}},
		}))
	}
	return bodies
}

func (s *server) catalog(request string) []byte {
	return s.puppet.send(http.MethodPost, "/puppet/v4/catalog", request)
}

func (s *server) checkIn(requests []string) float64 {
	return rate(requests, func(request string) { s.catalog(request) })
}

func (r *race) checkIns() {
	r.raceSite("the site", "production", r.nodes, r.timed)
	r.footprint(fmt.Sprintf("at %d nodes", r.nodes))
}

// cloud races on a site that nothing was tuned on. The peer is warm by now, so it takes fewer nodes.
func (r *race) cloud() { r.raceSite("the OpenStack site", "cloud", r.timed*3/2, r.timed*3/4) }

func (r *race) raceSite(label, environment string, size, timed int) {
	first := r.requests(environment, size, 0)
	r.row(fmt.Sprintf("%s: new nodes, the last %d of %d", label, timed, size), perSecond, func(s *server) float64 {
		s.checkIn(first[:size-timed])
		return s.checkIn(first[size-timed:])
	})
	later := [2][]string{r.requests(environment, timed, 1), r.requests(environment, timed, 2)}
	r.row(label+": repeat check-ins", perSecond, func(s *server) float64 {
		// The round that warms up also collects the exports of the nodes that came later.
		round := 0
		return r.typical(func() float64 { round++; return s.checkIn(later[round%2]) })
	})
}

// deploys times a change of code, from the call that flushes the cache to a catalog that has the change.
func (r *race) deploys() {
	for _, site := range [][2]string{{"a small environment", "small"}, {"the site", "production"}} {
		request := r.requests(site[1], 1, 0)[0]
		r.row("deploy to first catalog: "+site[0], duration, func(s *server) float64 {
			s.catalog(request)
			return r.typical(func() float64 {
				title := fmt.Sprint("deployed at ", time.Now().UnixNano())
				check(os.WriteFile(filepath.Join(r.environments, site[1], "manifests/deployed.pp"), fmt.Appendf(nil, "notify { '%s': }\n", title), 0o644))
				return seconds(func() {
					s.puppet.send(http.MethodDelete, "/puppet-admin-api/v1/environment-cache?environment="+site[1], "")
					if !bytes.Contains(s.catalog(request), []byte(title)) {
						log.Fatalf("%s gave a catalog from the old code", s.puppet.address)
					}
				})
			})
		})
	}
}
