package puppetdb

import (
	"net/http"
	"strings"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/events/value"
	"bunraku/projections/query"
)

const populationDomain = "puppetlabs.puppetdb.population"

type population struct{ active, inactive, resources int }

// gauges are the population metrics that dashboards read, by their beans' names.
var gauges = map[string]func(population) value.Value{
	"name=num-nodes":          func(p population) value.Value { return value.Int(p.active) },
	"name=num-active-nodes":   func(p population) value.Value { return value.Int(p.active) },
	"name=num-inactive-nodes": func(p population) value.Value { return value.Int(p.inactive) },
	"name=num-resources":      func(p population) value.Value { return value.Int(p.resources) },
	"name=avg-resources-per-node": func(p population) value.Value {
		return value.Float(float64(p.resources) / float64(max(1, p.active)))
	},
}

func countPopulation(nodes []*query.Node) (counted population) {
	for _, node := range nodes {
		if !node.Active() {
			counted.inactive++
			continue
		}
		if counted.active++; node.Catalog != nil {
			counted.resources += node.Catalog.Resources
		}
	}
	return counted
}

type bean struct {
	Value value.Data `json:"Value"`
}

func (a API) bean(r *web.Request) (bean, error) {
	domain, name, _ := strings.Cut(r.PathValue("bean"), ":")
	gauge := gauges[strings.TrimPrefix(name, "type=default,")]
	if gauge == nil || domain != populationDomain {
		return bean{}, web.Errorf(http.StatusNotFound, "There is no metric %q. /metrics/v2/list names them.", r.PathValue("bean"))
	}
	fleet, err := a.fleet(r.Context())
	if err != nil {
		return bean{}, err
	}
	return bean{value.Data{Value: gauge(countPopulation(fleet.Nodes()))}}, nil
}

func (a API) readBean(w http.ResponseWriter, r *web.Request) error {
	found, err := a.bean(r)
	if err != nil {
		return err
	}
	return web.ReplyJSON(w, r, found)
}

// replyJolokia wraps an answer as version 2 of the metrics API does.
func replyJolokia[T any](w http.ResponseWriter, r *web.Request, request map[string]string, answer T) error {
	return web.ReplyJSON(w, r, struct {
		Request   map[string]string `json:"request"`
		Value     T                 `json:"value"`
		Timestamp int64             `json:"timestamp"`
		Status    int               `json:"status"`
	}{request, answer, time.Now().Unix(), http.StatusOK})
}

func (a API) readJolokia(w http.ResponseWriter, r *web.Request) error {
	found, err := a.bean(r)
	if err != nil {
		return err
	}
	return replyJolokia(w, r, map[string]string{"type": "read", "mbean": r.PathValue("bean")}, found)
}

func listJolokia(w http.ResponseWriter, r *web.Request) error {
	beans := map[string]struct{}{}
	for name := range gauges {
		beans[name] = struct{}{}
	}
	return replyJolokia(w, r, map[string]string{"type": "list"}, map[string]map[string]struct{}{populationDomain: beans})
}
