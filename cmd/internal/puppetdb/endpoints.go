package puppetdb

import (
	"net/url"
	"slices"
	"strings"

	"bunraku/cmd/internal/web"
	"bunraku/events/value"
	"bunraku/projections/query"
)

const queryRoot = "/pdb/query/v4"

// shape is how an endpoint lays out its rows.
type shape uint8

const (
	allRows shape = iota
	// oneRow is a bare object, or a 404.
	oneRow
	// namesOnly is an array of each row's name.
	namesOnly
	// detailOnly is the data of the one row's column that the path ends in.
	detailOnly
)

// endpoint is one path below queryRoot. Each wildcard in it names a field that it fixes.
type endpoint struct {
	path, entity string
	activeOnly   bool
	shape        shape
	// parent, if set, must have a row for the first wildcard, or the reply is a 404.
	parent *parent
}

type parent struct{ noun, entity, key string }

func endpoints() []endpoint {
	var (
		node        = &parent{"node", "nodes", "certname"}
		factset     = &parent{"factset", "factsets", "certname"}
		catalog     = &parent{"catalog", "catalogs", "certname"}
		report      = &parent{"report", "reports", "hash"}
		environment = &parent{"environment", "environments", "name"}
		producer    = &parent{"producer", "producers", "name"}

		facts     = active("facts", "/facts", "/facts/{name}", "/facts/{name}/{value}")
		resources = active("resources", "/resources", "/resources/{type}", "/resources/{type}/{title...}")
		edges     = active("edges", "/edges")
		factsets  = active("factsets", "/factsets")
		catalogs  = []endpoint{{path: "/catalogs", entity: "catalogs"}}
		reports   = []endpoint{{path: "/reports", entity: "reports"}}
		events    = []endpoint{{path: "/events", entity: "events"}}
	)
	return slices.Concat(
		active("", ""), active("nodes", "/nodes"), active("inventory", "/inventory"), active("fact_contents", "/fact-contents"),
		facts, resources, edges, factsets, catalogs, reports, events,
		[]endpoint{
			{path: "/environments", entity: "environments"},
			{path: "/producers", entity: "producers"},
			{path: "/fact-paths", entity: "fact_paths"},
			{path: "/fact-names", entity: "fact_names", shape: namesOnly},
			{path: "/event-counts", entity: eventCounts},
			{path: "/aggregate-event-counts", entity: eventTotals},
			{path: "/reports/{hash}/logs", entity: "reports", shape: detailOnly, parent: report},
			{path: "/reports/{hash}/metrics", entity: "reports", shape: detailOnly, parent: report},
			node.itself(), factset.itself(), catalog.itself(), environment.itself(), producer.itself(),
		},
		node.children("certname", facts, resources),
		factset.children("certname", facts[:1]),
		catalog.children("certname", edges, resources),
		report.children("report", events),
		environment.children("environment", facts, resources, reports, events),
		producer.children("producer", factsets, catalogs, reports),
	)
}

func active(entity string, paths ...string) (served []endpoint) {
	for _, path := range paths {
		served = append(served, endpoint{path: path, entity: entity, activeOnly: true})
	}
	return served
}

func (p *parent) itself() endpoint {
	return endpoint{path: "/" + p.entity + "/{" + p.key + "}", entity: p.entity, shape: oneRow, parent: p}
}

// children puts endpoints below one of the parent's rows, which their field names.
func (p *parent) children(field string, groups ...[]endpoint) []endpoint {
	served := slices.Concat(groups...)
	for i := range served {
		served[i].path, served[i].parent = "/"+p.entity+"/{"+field+"}"+served[i].path, p
	}
	return served
}

// wildcards returns the fields that the request's path fixes, and their values.
func (e endpoint) wildcards(r *web.Request) (fields, values []string) {
	// From the path as sent, since routing drops the second slash of /File//etc/motd.
	sent, _, _ := strings.Cut(strings.TrimPrefix(r.RequestURI, queryRoot), "?")
	pattern := strings.Split(e.path, "/")
	for i, segment := range strings.SplitN(sent, "/", len(pattern)) {
		if name, wild := strings.CutPrefix(pattern[i], "{"); wild {
			text, _ := url.PathUnescape(segment) // the server has parsed it once already
			fields, values = append(fields, strings.TrimRight(name, ".}")), append(values, text)
		}
	}
	return fields, values
}

func (p *parent) lookup(name string) (*query.Plan, error) {
	return query.Compile(query.Clause("from", value.String(p.entity),
		query.Clause("extract", value.String(p.key), query.Equals(p.key, name))), query.Options{})
}
