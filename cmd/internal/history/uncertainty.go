package history

import (
	"maps"
	"slices"
	"strings"

	"bunraku/events/catalog"
	"bunraku/events/catalog/diff"
	"bunraku/events/mask"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/query"
)

// markQueryReaders gives an unknown outcome to each node with a PuppetDB query whose rows
// the proposal may change. Queries read stored catalogs, which a simulation does not replace.
func (c *comparison) markQueryReaders(proposed *trial) {
	// causes holds, for each distinct query, what may change its rows, or "".
	causes := map[string]string{}
	for certname, node := range proposed.state.Nodes.All() {
		// A node that fails, or is not known, with today's rows is reported already.
		if !node.Active() || c.effects[certname].failure != "" {
			continue
		}
		for _, asked := range proposed.listQueries(node) {
			key := string(value.AppendExact(nil, asked))
			if _, isCached := causes[key]; !isCached {
				causes[key] = c.findRowChange(asked)
			}
			if causes[key] != "" {
				result := c.effects[certname]
				result.unknown, result.failure = true, "the rows of a puppetdb_query may change with "+causes[key]+", and were taken from today's catalogs"
				c.effects[certname] = result
				break
			}
		}
	}
}

// listQueries returns the queries of a node's simulated compile, or else of its stored one.
func (t *trial) listQueries(node *projections.Node) []value.Value {
	queries, isCompiled := t.queries[node.Name]
	if basis := node.Basis(); !isCompiled && basis != nil {
		for _, answer := range basis.Queries {
			queries = append(queries, answer.Query.Value)
		}
	}
	return queries
}

// findRowChange names a difference that can change a query's rows, or returns "".
func (c *comparison) findRowChange(asked value.Value) string {
	plan, err := query.Prepare(asked, query.Options{})
	if err != nil {
		return "" // An invalid query fails its compile, whatever the catalogs.
	}
	if c.movesNodes.Load() && plan.MayReadEnvironment() {
		return "a node's environment"
	}
	for _, text := range slices.Sorted(maps.Keys(c.changes)) {
		change := c.changes[text]
		typeName, title, _ := catalog.SplitRef(strings.TrimPrefix(change.Resource, "@@"))
		if strings.Contains(title, mask.Hidden) || strings.Contains(title, value.Redacted) {
			title = ""
		}
		isAddedOrRemoved := change.Action == diff.Added || change.Action == diff.Removed
		if plan.MayReadResource(query.ResourceChange{Type: typeName, Title: title, IsAddedOrRemoved: isAddedOrRemoved}) {
			return change.Resource
		}
	}
	return ""
}

// isCustomFact reports whether path is a module's Facter plug-in or external fact.
func isCustomFact(path string) bool {
	return strings.Contains(path, "/lib/facter/") || strings.Contains(path, "/facts.d/")
}
