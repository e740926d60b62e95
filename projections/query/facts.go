package query

import (
	"iter"
	"time"
	"unique"

	"bunraku/events"
	"bunraku/events/value"
)

func hasFacts(n *Node) bool { return n.Facts != nil }

func (r *run) facts() factList {
	// A filter on the node is tested before the scan leaves out nodes without facts.
	if r.node.Facts == nil {
		return nil
	}
	return r.factset().facts
}

func (r *run) factset() Factset {
	factset := loaded(r, r.source.Facts)
	if r.plan.options.ShowSecrets && factset.unmasked != nil {
		return *factset.unmasked
	}
	return factset
}

func (r *run) factShapes() factList {
	if r.facts() == nil {
		return nil
	}
	return r.factset().shapes()
}

func factsEnvironment() *column {
	return factsView.text("environment", func(f *FactsSummary) string { return f.Environment })
}

func factsTime(name string) *column {
	return factsView.time(name, func(f *FactsSummary) time.Time { return f.Time })
}

func factName() *column {
	return ofItem.column("name", textKind, func(r *run) value.Value { return value.String(r.fact.name.Value()) })
}

func inventoryEntity() *entity {
	facts := ofItem.column("facts", jsonKind, func(r *run) value.Value { return r.facts().object() })
	facts.member = func(r *run, name string) (encoded, bool) { return r.facts().lookup(name) }
	identity := func(r *run) encoded {
		if found, ok := r.facts().lookup("trusted"); ok {
			return found
		}
		return "null"
	}
	trusted := ofItem.column("trusted", jsonKind, func(r *run) value.Value { return identity(r) })
	trusted.member = func(r *run, name string) (encoded, bool) { return identity(r).member(name) }
	return &entity{"inventory", perNode(factsTime("timestamp"), factsEnvironment(), facts, trusted), eachNode(hasFacts)}
}

func factsetsEntity() *entity {
	return &entity{"factsets", perNode(
		factsEnvironment(), factsTime("timestamp"), factsTime("producer_timestamp"),
		factsView.text("producer", func(f *FactsSummary) string { return f.Producer }),
		ofItem.column("hash", textKind, func(r *run) value.Value { return value.String(events.Sum([]byte(r.facts().object())).String()) }),
		ofItem.column("facts", detailKind, func(r *run) value.Value {
			var data value.Array
			for _, f := range r.facts() {
				data = append(data, value.HashOf(value.String("name"), value.String(f.name.Value()), value.String("value"), decode(f.value())))
			}
			return detail("factsets/"+r.node.Certname+"/facts", data)
		}),
	), eachNode(hasFacts)}
}

// eachFact stands at each fact of each node, or only at the named ones.
func (r *run) eachFact(list func(*run) factList) iter.Seq[fact] {
	name, pinned := r.plan.pin("name")
	if path, ok := r.plan.pinned["path"].(value.Array); ok && len(path) > 0 {
		name, pinned = text(path[0]), true
	}
	return func(yield func(fact) bool) {
		for range r.nodes() {
			facts := list(r)
			if pinned {
				facts = facts.named(name)
			}
			for _, r.fact = range facts {
				if r.err != nil || !yield(r.fact) {
					return
				}
			}
		}
	}
}

func factsEntity() *entity {
	content := ofItem.column("value", jsonKind, func(r *run) value.Value { return r.fact.value() })
	return &entity{"facts", perNode(factsEnvironment(), factName(), content), func(r *run) {
		for range r.eachFact((*run).facts) {
			r.offer()
		}
	}}
}

func factNamesEntity() *entity {
	return &entity{"fact_names", []*column{recorded("name", textKind)}, func(r *run) {
		seen, names := map[unique.Handle[string]]bool{}, map[string]bool{}
		for f := range r.eachFact((*run).facts) {
			if !seen[f.name] {
				seen[f.name], names[f.name.Value()] = true, true
			}
		}
		r.offerNames(names)
	}}
}
