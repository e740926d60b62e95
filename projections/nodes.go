package projections

import (
	"time"

	"bunraku/events"
	"bunraku/events/value"
)

// Node is what is known of one node that has submitted facts.
type Node struct {
	Name       string     `json:"name"`
	Submission Submission `json:"submission"`
	// Arrived is when it first submitted facts here, or last came back into service.
	Arrived time.Time `json:"arrived"`
	// Classified is the last classification on record. A compile classifies anew.
	Classified Classified `json:"classified,omitzero"`
	// Held names the earlier release that the node is held on, if any.
	Held string `json:"held,omitzero"`
	// Withdrawal is set while the node is deactivated or expired.
	Withdrawal *Withdrawal `json:"withdrawal,omitzero"`
	// Withdrawn is the event that last made it so, even if it is back in service.
	Withdrawn uint64 `json:"withdrawn,omitzero"`

	// Catalog is the last good one, and Failure is set if a compile has failed since.
	Catalog *Catalog `json:"catalog,omitzero"`
	Failure *Failure `json:"failure,omitzero"`
	// Refusal is set while the catalog is known to need a compile.
	Refusal *Refusal `json:"refusal,omitzero"`
	// LastResult and LastWithdrawal are the node's last events of the topics
	// catalog and node, whether or not they took effect.
	LastWithdrawal uint64 `json:"last_withdrawal,omitzero"`
	LastResult     uint64 `json:"last_result,omitzero"`
}

// Submission is a node's latest facts and identity.
type Submission struct {
	events.FactsSubmitted
	Stamp Stamp `json:"stamp"`
	// Clock is the State's Clock when they came.
	Clock int64 `json:"clock"`
}

// Classified is the outline of a classification.
type Classified struct {
	Environment string      `json:"environment"`
	Groups      []string    `json:"groups,omitempty"`
	Digest      events.Hash `json:"digest"`
	Position    uint64      `json:"position"`
}

// Withdrawal says when and how a node went out of service.
type Withdrawal struct {
	Stamp   Stamp `json:"stamp"`
	Expired bool  `json:"expired,omitzero"`
}

// Active reports whether the node is known, and neither deactivated nor expired.
func (n *Node) Active() bool { return n != nil && n.Withdrawal == nil }

// Environment returns the environment that the node was last classified into,
// or else the one that it asked for.
func (n *Node) Environment() string {
	if n.Classified.Environment != "" {
		return n.Classified.Environment
	}
	return n.Submission.Environment
}

// UsesEnvironment reports whether the node last asked for, or was last classified into, an environment.
func (n *Node) UsesEnvironment(name string) bool {
	return name == n.Classified.Environment || name == n.Submission.Environment
}

// Silence returns how long the node has not checked in, less any outage of the servers.
func (s *State) Silence(node *Node, now time.Time) time.Duration {
	return time.Duration(s.Clock.At(now)-node.Submission.Clock) * time.Second
}

// ClassificationDigest sums a classification.
func ClassificationDigest(c events.Classification) events.Hash {
	return events.Sum(value.AppendExact(nil, value.Array{value.String(c.Environment), c.Classes, value.Bool(c.Ordered), c.Parameters}))
}

// changeNode replaces a known node with a changed copy.
func (s *State) changeNode(name string, change func(*Node)) {
	if known := s.Nodes.Get(name); known != nil {
		node := *known
		change(&node)
		s.Nodes = s.Nodes.With(name, &node)
	}
}

func (s *State) applyNode(event events.Event) {
	switch body := event.Body.(type) {
	case *events.FactsSubmitted:
		node := Node{Name: event.Node}
		if known := s.Nodes.Get(event.Node); known != nil {
			node = *known
		}
		if node.Arrived.IsZero() || node.Withdrawal != nil {
			node.Arrived = event.Time.UTC()
		}
		node.Submission, node.Withdrawal = Submission{*body, stampOf(event), s.Clock.Seconds}, nil
		if !body.Subscriber {
			node.Held = ""
		}
		s.Nodes = s.Nodes.With(event.Node, &node)
	case *events.NodeClassified:
		s.changeNode(event.Node, func(node *Node) {
			if body.Position >= node.Classified.Position {
				node.Classified = Classified{
					body.Classification.Environment, body.Groups, ClassificationDigest(body.Classification), body.Position,
				}
			}
		})
	case *events.NodeDeactivated:
		s.withdraw(event, false)
	case *events.NodeExpired:
		if node := s.Nodes.Get(event.Node); node.Active() && node.Submission.Stamp.Sequence == body.Submission {
			s.withdraw(event, true)
		}
		s.changeNode(event.Node, func(node *Node) { node.LastWithdrawal = event.Sequence })
	}
}

func (s *State) withdraw(event events.Event, expired bool) {
	s.changeNode(event.Node, func(node *Node) {
		node.Withdrawal, node.Held = &Withdrawal{stampOf(event), expired}, ""
		// Only a compile brings the exports back.
		node.Refusal = &Refusal{events.ReuseRefused{Reason: events.Reactivated}, stampOf(event)}
		node.Withdrawn, node.LastWithdrawal = event.Sequence, event.Sequence
	})
	s.Exports.set(Exporter{Node: event.Node, Changed: stampOf(event)})
}
