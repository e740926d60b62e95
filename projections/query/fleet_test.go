package query_test

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"time"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
	"bunraku/projections/query"
)

// fleet is a Source in memory.
type fleet struct {
	nodes     []*query.Node
	facts     map[*query.Node]query.Factset
	resources map[*query.Node]query.Resources
	edges     map[*query.Node][]query.Edge
	reports   map[string][]*query.Report
	events    map[*query.Report][]*value.Hash
}

func (f *fleet) Nodes() []*query.Node                       { return f.nodes }
func (f *fleet) Facts(n *query.Node) (query.Factset, error) { return f.facts[n], nil }
func (f *fleet) Resources(n *query.Node, _ string) (query.Resources, error) {
	return f.resources[n], nil
}
func (f *fleet) Edges(n *query.Node) ([]query.Edge, error)     { return f.edges[n], nil }
func (f *fleet) Reports(n *query.Node) []*query.Report         { return f.reports[n.Certname] }
func (f *fleet) Events(r *query.Report) ([]*value.Hash, error) { return f.events[r], nil }
func (f *fleet) Details(*query.Report) (query.ReportDetails, error) {
	return query.ReportDetails{}, nil
}

var noon = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// listed spells resources with commas between.
func listed(resources []*catalog.Resource) []byte {
	array := must(json.Marshal(resources))
	return array[1 : len(array)-1]
}

func hash(text string) *value.Hash { return must(value.ParseJSON([]byte(text))).(*value.Hash) }

// set adds a node, or replaces it, as a check-in does.
func (f *fleet) set(certname, role, facts string) *query.Node {
	node := &query.Node{
		Certname: certname,
		Facts:    &query.FactsSummary{Environment: "production", Time: noon},
		Catalog:  &query.CatalogSummary{Environment: "production", Classes: []string{role}},
	}
	compiled := must(catalog.Parse(fmt.Appendf(nil, `{"resources":[
		{"type":"Class","title":%[1]q,"tags":["class"]},
		{"type":"File","title":"motd","tags":["file","base"],"file":"/site.pp","line":4,"sensitive_parameters":["source"],
		 "parameters":{"path":"/etc/motd","content":"pw=hunter2","source":"private","owner":["a","b"]}},
		{"type":"Exec","title":%[2]q,"parameters":{"require":"File[/etc/motd]"}}],
		"edges":[{"source":"Class[%[1]s]","target":"File[motd]"}]}`, role, certname)))
	exports := []*catalog.Resource{{Type: "Host", Title: certname, Exported: true}}
	namevar := func(typeName string) string { return map[string]string{"File": "path"}[typeName] }
	f.facts[node] = must(query.NewFactset([]byte(facts), hash(fmt.Sprintf(`{"extensions":{"pp_role":%q}}`, role)), mask.Mask{}))
	reader := query.ResourceReader{Namevar: namevar, Secrets: mask.New("hunter2")}
	f.resources[node] = query.NewResources(must(reader.Exports(exports)), reader.Applied(listed(compiled.Resources)))
	f.edges[node] = query.NewEdges(compiled, mask.Mask{}, namevar)
	f.nodes = append(slices.DeleteFunc(slices.Clone(f.nodes), func(n *query.Node) bool { return n.Certname == certname }), node)
	slices.SortFunc(f.nodes, func(a, b *query.Node) int { return slices.Compare([]byte(a.Certname), []byte(b.Certname)) })
	return node
}

func (f *fleet) report(node *query.Node, status, eventStatus string) {
	count := len(f.events) + 1
	at := noon.Add(time.Duration(count) * time.Hour)
	node.LatestReport = &query.Report{Sequence: uint64(count), RunSummary: &events.RunSummary{Hash: fmt.Sprint("r", count), Status: status, End: at}}
	f.reports[node.Certname] = append(f.reports[node.Certname], node.LatestReport)
	f.events[node.LatestReport] = []*value.Hash{
		hash(fmt.Sprintf(`{"resource_type":"File","resource_title":"motd","property":"mode","status":%q}`, eventStatus)).
			With(value.String("timestamp"), query.Timestamp(at)),
	}
}

func newFleet() *fleet {
	f := &fleet{
		facts: map[*query.Node]query.Factset{}, resources: map[*query.Node]query.Resources{}, edges: map[*query.Node][]query.Edge{},
		reports: map[string][]*query.Report{}, events: map[*query.Report][]*value.Hash{},
	}
	db := f.set("db", "Db", `{"cpus":8,"os":{"name":"RedHat"},"disks":{"sda":{"size":5},"sdb":{"size":50}},"a.b":{"list":[1,"x"]}}`)
	f.set("old", "Web", `{"cpus":1,"os":{"name":"Debian"}}`).Deactivated = noon
	web := f.set("web", "Web", `{"cpus":2,"os":{"name":"Debian","beta":null},"load":0.5}`)
	f.report(db, "failed", "failure")
	f.report(db, "changed", "success")
	f.report(web, "failed", "failure")
	return f
}
