package main

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"bunraku/events/catalog"
	"bunraku/test/harness"
)

func (c client) report(certname, body string) {
	c.send(http.MethodPut, "/puppet/v3/report/"+certname+"?environment=production", body)
}

// reports times runs that change one resource, until queries can see them all.
func (r *race) reports() {
	reply := r.servers[len(r.servers)-1].catalog(r.requests("production", 1, 0)[0])
	whole := must(catalog.Parse([]byte(gjson.GetBytes(reply, "catalog").Raw)))
	type sender struct {
		certname string
		agents   map[*server]client
		bodies   []string
	}
	for _, size := range []int{10, len(whole.Resources)} {
		senders := make([]sender, clients)
		for i := range senders {
			applied := *whole
			applied.Name, applied.Resources = fmt.Sprintf("reporter%d-%d.example.com", size, i), whole.Resources[len(whole.Resources)-size:]
			senders[i] = sender{certname: applied.Name, agents: r.enrollAtEach(applied.Name)}
			for range r.timed {
				senders[i].bodies = append(senders[i].bodies, harness.AgentRun{Catalog: &applied, Outcomes: []string{"success"}}.Report())
			}
		}
		warmUp := r.timed / 2
		r.row(fmt.Sprintf("reports of %d resources, stored", size), perSecond, func(s *server) float64 {
			send := func(from, to int) {
				rate(senders, func(node sender) {
					for _, body := range node.bodies[from:to] {
						node.agents[s].report(node.certname, body)
					}
				})
				s.drain()
			}
			send(0, warmUp)
			return float64(clients*(r.timed-warmUp)) / seconds(func() { send(warmUp, r.timed) })
		})
	}
}
