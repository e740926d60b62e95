package events

import (
	"fmt"
	"time"

	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Terms say what crosses a link, either way. The sender keeps to them, and the
// receiver holds it to them.
type Terms struct {
	// An export crosses if it has one of the Types and one of the Tags, and its
	// node is in one of the Environments. An empty list allows any.
	Types        []string `json:"types,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	Environments []string `json:"environments,omitempty"`
	// Sensitive lets exports that hold a secret cross.
	Sensitive bool `json:"sensitive,omitzero"`
	// Facts names the top-level facts that cross, and Classes lets class lists cross. Both are for queries.
	Facts   []string `json:"facts,omitempty"`
	Classes bool     `json:"classes,omitzero"`
}

// LinkOffered is an invitation to another datacenter. It replaces any earlier one.
type LinkOffered struct {
	Peer string `json:"peer"`
	// Token is the sum of the invitation's secret.
	Token   Hash      `json:"token"`
	Expires time.Time `json:"expires"`
	Terms   Terms     `json:"terms"`
}

// LinkEstablished says that a peer is trusted from now on.
type LinkEstablished struct {
	Peer string `json:"peer"`
	// Key is the sum of the peer's public key.
	Key   Hash  `json:"key"`
	Terms Terms `json:"terms"`
	// Addresses and Token are set at the datacenter that joined, which is the one that connects.
	Addresses []string `json:"addresses,omitempty"`
	// Token is the invitation's secret, encrypted.
	Token []byte `json:"token,omitempty"`
}

// LinkRemoved ends a link or an invitation, and withdraws all that the peer shared.
type LinkRemoved struct {
	Peer string `json:"peer"`
}

// ExportsImported records what a peer now shares of some of its nodes, so that
// a replay here needs no other datacenter.
type ExportsImported struct {
	Peer  string        `json:"peer"`
	Nodes []*SharedNode `json:"nodes,omitempty"`
	// Withdrawn are the nodes of which it no longer shares anything.
	Withdrawn []string `json:"withdrawn,omitempty"`
}

// SharedNode is all that crosses a link of one node.
type SharedNode struct {
	Name        string `json:"name"`
	Environment string `json:"environment"`
	// Seen decides between datacenters that both have a node of this name: the later one has it now.
	Seen       time.Time           `json:"seen"`
	Resources  []*catalog.Resource `json:"resources,omitempty"`
	Secrets    []string            `json:"secrets,omitempty"`
	Redactions mask.Redactions     `json:"redactions,omitzero"`
	Facts      *value.Hash         `json:"facts,omitzero"`
	Classes    []string            `json:"classes,omitempty"`
	// Version is the sender's sum of the members above.
	Version uint64 `json:"version,string"`
	// Round is that of the compile that changed Resources, so that the cascade limit spans datacenters.
	Round int `json:"round,omitzero"`
}

// ExportSet returns the node's exports with their secrets.
func (n *SharedNode) ExportSet() ExportSet { return ExportSet{n.Resources, n.Secrets, n.Redactions} }

// EventType implements Body.
func (*LinkOffered) EventType() Type { return "link.offered" }

// EventType implements Body.
func (*LinkEstablished) EventType() Type { return "link.established" }

// EventType implements Body.
func (*LinkRemoved) EventType() Type { return "link.removed" }

// EventType implements Body.
func (*ExportsImported) EventType() Type { return "link.imported" }

// Summary implements Summarized.
func (b *LinkOffered) Summary() string { return b.Peer }

// Summary implements Summarized.
func (b *LinkEstablished) Summary() string { return b.Peer }

// Summary implements Summarized.
func (b *LinkRemoved) Summary() string { return b.Peer }

// Summary implements Summarized.
func (b *ExportsImported) Summary() string {
	return fmt.Sprintf("%d nodes of %s changed, %d withdrawn", len(b.Nodes), b.Peer, len(b.Withdrawn))
}
