package console

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"bunraku/cmd/internal/web"
	"bunraku/compiler/classify"
	"bunraku/compiler/worker"
	"bunraku/events/catalog"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/live"
	"bunraku/projections/query"
)

// header opens each of a node's pages.
type header struct {
	nodeRow
	Tabs []link

	node    *projections.Node
	summary *query.Node
}

// header finds the request's node, and marks one of its tabs.
func (v *visit) header(tab string) (header, error) {
	certname, nodes := v.PathValue("node"), v.fleet.Nodes()
	at, listed := slices.BinarySearchFunc(nodes, certname, func(n *query.Node, name string) int { return strings.Compare(n.Certname, name) })
	node := v.state.Nodes.Get(certname)
	if !listed || node == nil {
		return header{}, web.Errorf(http.StatusNotFound, "No node named %s has submitted facts in this datacenter.", certname)
	}
	tabs := []link{{"Summary", nodeURL(certname), tab == "Summary"}}
	for _, name := range []string{"Facts", "Catalog", "Reports", "Timeline"} {
		tabs = append(tabs, link{name, nodeURL(certname) + "/" + strings.ToLower(name), tab == name})
	}
	return header{v.rowOf(nodes[at], node), tabs, node, nodes[at]}, nil
}

// nodeListing is a tab that holds one list.
type nodeListing[T any] struct {
	Header header
	listing[T]
}

type nodePage struct {
	Header                header
	Glance                []named
	Explanation           classify.Explanation
	Failure, Unclassified string
}

func showNode(v *visit) (shown nodePage, err error) {
	if shown.Header, err = v.header("Summary"); err != nil {
		return shown, err
	}
	node := shown.Header.node
	if node.Failure != nil {
		shown.Failure = node.Failure.Error.Text
	}
	facts, err := v.history.Engine.MaskedFacts(v.Context(), v.state, node)
	if err != nil {
		return shown, err
	}
	system := spell(value.Dig(facts, "os", "name")) + " " + spell(value.Dig(facts, "os", "release", "full"))
	for _, line := range []named{{"System", strings.TrimSpace(system)}, {"Address", spell(value.Dig(facts, "networking", "ip"))}} {
		if line.Text != "" {
			shown.Glance = append(shown.Glance, line)
		}
	}
	for name, extension := range node.Submission.Identity.Extensions.All() {
		shown.Glance = append(shown.Glance, named{spell(name), spell(extension)})
	}
	plan, err := v.history.Engine.Plan(v.Context(), v.state, node.Name)
	if _, unfit := errors.AsType[*worker.InputError](err); unfit {
		shown.Unclassified = err.Error()
	} else if err != nil {
		return shown, err
	}
	if plan != nil && plan.Classified != nil {
		shown.Explanation = plan.Classified.Explanation
	}
	return shown, nil
}

func listFacts(v *visit) (shown nodeListing[named], err error) {
	if shown.Header, err = v.header("Facts"); err != nil {
		return shown, err
	}
	facts, err := v.history.Engine.MaskedFacts(v.Context(), v.state, shown.Header.node)
	found := v.finder()
	rows := slices.DeleteFunc(flatten(nil, "", facts), func(fact named) bool { return !found(fact.Name, fact.Text) })
	slices.SortFunc(rows, func(a, b named) int { return strings.Compare(a.Name, b.Name) })
	shown.listing = paginate(v, rows)
	return shown, err
}

// flatten lists nested facts under their dotted paths.
func flatten(rows []named, prefix string, facts *value.Hash) []named {
	for name, fact := range facts.All() {
		if nested, ok := fact.(*value.Hash); ok && nested.Len() > 0 {
			rows = flatten(rows, prefix+spell(name)+".", nested)
		} else {
			rows = append(rows, named{prefix + spell(name), spell(fact)})
		}
	}
	return rows
}

type resourceRow struct{ *catalog.Resource }

// Parameters spells the resource's parameters.
func (r resourceRow) Parameters() (parameters []named) {
	for name, parameter := range r.Resource.Parameters.All() {
		parameters = append(parameters, named{spell(name), spell(parameter)})
	}
	return parameters
}

func listResources(v *visit) (shown nodeListing[resourceRow], err error) {
	if shown.Header, err = v.header("Catalog"); err != nil || shown.Header.node.Catalog == nil {
		return shown, err
	}
	published := shown.Header.node.Catalog
	whole, err := v.history.Store.Catalogs.Get(v.Context(), published.Ref)
	if err != nil {
		return shown, err
	}
	secrets, err := live.LoadMask(v.Context(), v.history.Store, v.state.CatalogMaskSources(shown.Header.node.Name))
	if err != nil {
		return shown, err
	}
	var rows []resourceRow
	found := v.finder()
	for _, resource := range secrets.Catalog(whole).Resources {
		if found(resource.Ref(), resource.File, spell(resource.Parameters)) {
			rows = append(rows, resourceRow{resource})
		}
	}
	shown.listing = paginate(v, rows)
	return shown, nil
}

func listReports(v *visit) (shown nodeListing[*query.Report], err error) {
	if shown.Header, err = v.header("Reports"); err != nil {
		return shown, err
	}
	reports := slices.Clone(v.fleet.Reports(shown.Header.summary))
	slices.Reverse(reports)
	shown.listing = paginate(v, reports)
	return shown, nil
}

type reportPage struct {
	Header header
	Report *query.Report
	Events []*value.Hash
	Logs   value.Array
}

func showReport(v *visit) (shown reportPage, err error) {
	if shown.Header, err = v.header("Reports"); err != nil {
		return shown, err
	}
	reports := v.fleet.Reports(shown.Header.summary)
	at := slices.IndexFunc(reports, func(r *query.Report) bool { return strconv.FormatUint(r.Sequence, 10) == v.PathValue("report") })
	if at < 0 {
		return shown, web.Errorf(http.StatusNotFound, "That report is not among this node's latest.")
	}
	shown.Report = reports[at]
	if shown.Events, err = v.fleet.Events(shown.Report); err != nil {
		return shown, err
	}
	details, err := v.fleet.Details(shown.Report)
	shown.Logs = details.Logs
	return shown, err
}
