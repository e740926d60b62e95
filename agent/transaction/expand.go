package transaction

import (
	"context"

	"bunraku/agent/resource"
)

// prepareForeign prefetches for a resource, and adds what it generates at its
// turn. The error may be ErrUnsuitable.
func (t *transaction) prepareForeign(ctx context.Context, parent *node) error {
	adoption, err := t.Foreign.Prepare(ctx, parent.ref)
	if err != nil {
		return err
	}
	for _, description := range adoption.Resources {
		if n, isNew := t.adopt(description); isNew {
			n.containers = parent.containers
		}
	}
	t.attach(parent, adoption.Children)
	return nil
}

// prepare works out a Go resource's deferred parameters, and adds what it
// generates at its turn.
func (t *transaction) prepare(ctx context.Context, parent *node) error {
	if err := t.resolveDeferred(ctx, parent); err != nil {
		return err
	}
	expander, ok := parent.native.(resource.Expander)
	if !ok {
		return nil
	}
	children, err := expander.Expand(ctx, t.scope(parent))
	if err != nil {
		return err
	}
	offspring := make([]Offspring, len(children))
	for i, child := range children {
		offspring[i].Ref = t.addChild(parent, child).ref
		for _, title := range child.After {
			offspring[i].After = newNode(child.Type, title).ref
		}
	}
	t.attach(parent, offspring)
	return nil
}

// attach puts children between a resource and all that follows it.
func (t *transaction) attach(parent *node, offspring []Offspring) {
	if len(offspring) == 0 {
		return
	}
	children := make(map[*vertex]bool, len(offspring))
	for position, child := range offspring {
		n := t.index.ref(child.Ref)
		if n.entry == nil {
			t.place(n, parent.entry.Rank.Within(position))
		}
		children[n.entry] = true
	}
	end := t.graph.Add(&stop{node: parent, anchor: true}, parent.entry.Rank.Within(len(offspring)))
	t.graph.Reroute(parent.entry, end, func(v *vertex) bool { return children[v] })
	t.graph.Connect(parent.entry, end, true)
	for _, child := range offspring {
		n, leader := t.index.ref(child.Ref), t.index.ref(child.After)
		if leader == nil {
			leader = parent
		}
		if !t.graph.Connected(n.entry, leader.entry) {
			t.graph.Connect(leader.entry, n.entry, false)
		}
		if !t.graph.Connected(end, n.entry) {
			t.graph.Connect(n.entry, end, true)
		}
	}
}
