package stored

import (
	"encoding/json/v2"
	"slices"
	"strconv"
	"strings"

	"bunraku/events/catalog"
	"bunraku/projections"
	"bunraku/projections/query"
)

// remoteNodes lists, by name, the nodes of the links that grant facts or class
// lists. One that has not changed keeps its pointer.
func remoteNodes(state *projections.State, before []*query.Node) (nodes []*query.Node) {
	known := make(map[*projections.RemoteNode]*query.Node, len(before))
	for _, node := range before {
		known[entryOf(node).remote] = node
	}
	for _, link := range state.Links.Peers.All() {
		for _, remote := range link.Nodes.All() {
			if node := known[remote]; node != nil {
				nodes = append(nodes, node)
			} else if remote.Facts.Len() > 0 || len(remote.Classes) > 0 {
				nodes = append(nodes, summarizeRemote(remote))
			}
		}
	}
	slices.SortStableFunc(nodes, byName)
	return nodes
}

func byName(a, b *query.Node) int { return strings.Compare(a.Certname, b.Certname) }

func summarizeRemote(remote *projections.RemoteNode) *query.Node {
	origin := &entry{remote: remote, reports: &held[[]*query.Report]{}}
	node := &query.Node{Certname: remote.Name, Datacenter: remote.Datacenter, Origin: origin}
	version := strconv.FormatUint(remote.Version, 16)
	if remote.Facts.Len() > 0 {
		origin.facts = &held[query.Factset]{}
		node.Facts = &query.FactsSummary{Time: remote.Stamp.Time, Environment: remote.Environment, Producer: remote.Datacenter}
	}
	if len(remote.Classes) > 0 {
		origin.resources = &heldResources{}
		node.Catalog = &query.CatalogSummary{
			Time: remote.Stamp.Time, Environment: remote.Environment, Hash: version, Producer: remote.Datacenter,
			Resources: len(remote.Classes) + len(remote.Resources), Classes: remote.Classes,
		}
	}
	return node
}

// merge lists each name once: for a node that has moved, as its present datacenter has it.
func merge(state *projections.State, local, remote []*query.Node) []*query.Node {
	if len(remote) == 0 {
		return local
	}
	merged := make([]*query.Node, 0, len(local)+len(remote))
	for len(local)+len(remote) > 0 {
		from := &remote
		if len(remote) == 0 || len(local) > 0 && byName(local[0], remote[0]) <= 0 {
			from = &local
		}
		next, last := (*from)[0], len(merged)-1
		*from = (*from)[1:]
		if last < 0 || byName(merged[last], next) != 0 {
			merged = append(merged, next)
		} else if state.Elsewhere(next.Certname) == entryOf(next).remote {
			merged[last] = next
		}
	}
	return merged
}

// remoteResources are a remote node's classes, without their parameters, and its exports.
func (s source) remoteResources(remote *projections.RemoteNode) (query.Resources, error) {
	var classes []*catalog.Resource
	for _, title := range remote.Classes {
		classes = append(classes, &catalog.Resource{Type: "Class", Title: title})
	}
	list, err := json.Marshal(classes)
	if err != nil {
		return nil, err
	}
	reader := query.ResourceReader{Namevar: s.dialect.Namevar, Secrets: remote.ExportSet().Mask()}
	exports, err := reader.Exports(remote.Resources)
	return query.NewResources(exports, reader.Applied(list[1:len(list)-1])), err
}
