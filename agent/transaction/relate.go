package transaction

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/agent/graph"
	"bunraku/agent/resource"
)

// relate builds the graph: containment, then declared relationships, then the
// automatic ones, which yield to a declared one either way round.
func (t *transaction) relate(ctx context.Context) error {
	for position, n := range t.nodes {
		t.place(n, graph.Rank{position})
	}
	var failures []error
	for _, n := range t.nodes {
		for _, container := range n.containers {
			if container.container {
				t.graph.Connect(container.entry, n.entry, true)
				t.graph.Connect(n.exit, container.exit, true)
			}
		}
	}
	for _, n := range t.nodes {
		// An empty container orders its neighbours, but passes no refresh between them.
		if n.container && len(n.entry.Out) == 0 {
			t.graph.Connect(n.entry, n.exit, false)
		}
		for _, relation := range n.relations {
			before, after, err := t.ends(ctx, relation)
			if err != nil {
				failures = append(failures, n.errorf("%w", err))
				continue
			}
			t.graph.Connect(before.exit, after.entry, relation.Refresh)
		}
	}
	for _, n := range t.nodes {
		for _, relation := range t.autorelations(n) {
			before, after := t.index.ref(relation.Before), t.index.ref(relation.After)
			if before != nil && after != nil && before != after &&
				!t.graph.Connected(before.exit, after.entry) && !t.graph.Connected(after.exit, before.entry) {
				t.graph.Connect(before.exit, after.entry, relation.Refresh)
			}
		}
	}
	return errors.Join(failures...)
}

func (t *transaction) place(n *node, rank graph.Rank) {
	n.entry = t.graph.Add(&stop{node: n, anchor: n.container}, rank)
	if n.exit = n.entry; n.container {
		n.exit = t.graph.Add(&stop{node: n, anchor: true}, rank)
	}
}

func (t *transaction) ends(ctx context.Context, relation Relation) (before, after *node, err error) {
	if before, err = t.lookUp(ctx, relation.Before); err == nil {
		after, err = t.lookUp(ctx, relation.After)
	}
	return before, after, err
}

func (t *transaction) lookUp(ctx context.Context, ref string) (*node, error) {
	n := t.index.ref(ref)
	if n == nil && t.foreignLoaded {
		// A Ruby type's title patterns can give one resource many spellings.
		canonical, err := t.Foreign.Resolve(ctx, ref)
		if err != nil {
			return nil, err
		}
		n = t.index.ref(canonical)
	}
	if n == nil {
		return nil, fmt.Errorf("it has a relationship with %s, which is not in the catalog", ref)
	}
	return n, nil
}

func (t *transaction) autorelations(n *node) []Relation {
	if n.foreign != nil {
		return n.foreign.Autorelations
	}
	var relations []Relation
	if requirer, ok := n.native.(resource.Autorequirer); ok {
		for _, name := range requirer.Autorequires(t.index) {
			if other := t.index.find(name.Type, name.Name); other != nil {
				relations = append(relations, Relation{Before: other.ref, After: n.ref})
			}
		}
	}
	return relations
}

// refuseCycles fails the resources that are on a cycle, and shows each cycle.
func (t *transaction) refuseCycles() error {
	var failures []error
	for _, cycle := range t.graph.Cycles() {
		var refs []string
		for _, v := range cycle {
			refs = append(refs, v.Item.node.ref)
			if !v.Item.anchor {
				t.status(v.Item.node).Fail("resource is part of a dependency cycle")
			}
		}
		refs = append(slices.Compact(refs), refs[0])
		failures = append(failures, fmt.Errorf("dependency cycle: %s", strings.Join(refs, " => ")))
	}
	return errors.Join(failures...)
}
