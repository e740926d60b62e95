package projections

import "bunraku/events"

// Catalog is a node's published catalog, and what its compile read.
type Catalog struct {
	Ref        events.CatalogRef `json:"ref"`
	Basis      events.Basis      `json:"basis"`
	Round      int               `json:"round,omitzero"`
	Classes    events.Blob       `json:"classes,omitzero"`
	Secrets    events.Blob       `json:"secrets,omitzero"`
	Messages   events.Blob       `json:"messages,omitzero"`
	Redactions events.Blob       `json:"redactions,omitzero"`
	Stamp      Stamp             `json:"stamp"`
	// Changed is the event that first published this content.
	Changed uint64 `json:"changed"`
}

// Failure is a failed compile.
type Failure struct {
	events.CompileFailed
	Stamp Stamp `json:"stamp"`
}

// Refusal is a standing reason not to reuse a node's catalog.
type Refusal struct {
	events.ReuseRefused
	Stamp Stamp `json:"stamp"`
}

// Basis returns what the node's latest compile read, good or failed, or nil.
func (n *Node) Basis() *events.Basis {
	switch {
	case n.Failure != nil:
		return &n.Failure.Basis
	case n.Catalog != nil:
		return &n.Catalog.Basis
	}
	return nil
}

// Accepts reports whether the result of a compile at a position may take
// effect: it must have seen the node's latest result, and any withdrawal.
func (n *Node) Accepts(position uint64) bool {
	return n.Active() && position >= n.Withdrawn && position >= n.LastResult
}

func (s *State) applyResult(event events.Event) {
	switch body := event.Body.(type) {
	case *events.CatalogPublished:
		s.takeResult(event, body.Basis.Position, func(node *Node) {
			changed := event.Sequence
			if node.Catalog != nil && node.Catalog.Ref.Hash == body.Catalog.Hash {
				changed = node.Catalog.Changed
			}
			node.Catalog = &Catalog{
				Ref: body.Catalog, Basis: body.Basis, Round: body.Round, Stamp: stampOf(event), Changed: changed,
				Classes: body.Classes, Secrets: body.Secrets, Messages: body.Messages, Redactions: body.Redactions,
			}
			node.Failure = nil
			if body.Exports != nil {
				s.Exports.set(Exporter{Node: event.Node, Changed: stampOf(event), Round: body.Round}.withExports(*body.Exports))
			}
		})
	case *events.CompileFailed:
		s.takeResult(event, body.Basis.Position, func(node *Node) { node.Failure = &Failure{*body, stampOf(event)} })
	case *events.ReuseRefused:
		s.changeNode(event.Node, func(node *Node) { node.Refusal = &Refusal{*body, stampOf(event)} })
	}
}

func (s *State) takeResult(event events.Event, position uint64, take func(*Node)) {
	s.Compiles++
	s.changeNode(event.Node, func(node *Node) {
		if node.Accepts(position) {
			take(node)
			if node.Refusal != nil && node.Refusal.Stamp.Sequence <= position {
				node.Refusal = nil
			}
		}
		node.LastResult = event.Sequence
	})
}
