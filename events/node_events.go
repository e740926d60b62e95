package events

import (
	"strings"

	"bunraku/events/value"
)

// IdentitySource says who vouches for an identity.
type IdentitySource string

// The sources of an identity.
const (
	UnknownIdentity IdentitySource = ""
	FromCertificate IdentitySource = "certificate"
	FromOperator    IdentitySource = "operator"
)

// Identity is what $trusted holds besides the node's name.
type Identity struct {
	Source     IdentitySource `json:"source,omitzero"`
	Extensions *value.Hash    `json:"extensions,omitzero"`
	// External is what the trusted_external_command printed.
	External *value.Hash `json:"external,omitzero"`
}

// FactsSubmitted is all that one check-in brings. It is one event so that no
// compile sees new facts beside an old identity or an old ENC answer.
type FactsSubmitted struct {
	// Facts is a JSON object, and Digest the sum of its bytes.
	Facts    Document `json:"facts"`
	Digest   Hash     `json:"digest"`
	Identity Identity `json:"identity"`
	// Plugins sums the plug-ins that produced the facts. It is zero for facts
	// that an operator supplied, which suit any code.
	Plugins Hash `json:"plugins,omitzero"`
	// Environment is the one that the node asked for. With Insists, it beats the classifier's.
	Environment string `json:"environment,omitzero"`
	Insists     bool   `json:"insists,omitzero"`
	// External holds the ENC's Classification, and ExternalFailure why there is none.
	External        Blob   `json:"external,omitzero"`
	ExternalFailure string `json:"external_failure,omitzero"`
	// Subscriber is set by an agent that takes pushed catalogs.
	Subscriber bool `json:"subscriber,omitzero"`
}

// Classification is a classifier's answer for one node.
type Classification struct {
	Environment string `json:"environment,omitzero"`
	// Classes maps each class to its parameters.
	Classes *value.Hash `json:"classes,omitzero"`
	// Ordered is set when the order of Classes is the operator's, not a hash's.
	Ordered    bool        `json:"ordered,omitzero"`
	Parameters *value.Hash `json:"parameters,omitzero"`
}

// NodeClassified records a classification that differs from the node's last.
type NodeClassified struct {
	Classification Classification `json:"classification"`
	// Groups are those that the node is in.
	Groups []string `json:"groups,omitempty"`
	// Position is the last event that the classifier saw.
	Position uint64 `json:"position"`
}

// NodeDeactivated withdraws a node's exports, until it submits facts again.
type NodeDeactivated struct{}

// NodeExpired is NodeDeactivated for a node that has been silent too long.
type NodeExpired struct {
	// Submission is the node's last. If it has made another, the event has no effect.
	Submission uint64 `json:"submission"`
}

// EventType implements Body.
func (*FactsSubmitted) EventType() Type { return "facts.submitted" }

// EventType implements Body.
func (*NodeClassified) EventType() Type { return "classification.changed" }

// EventType implements Body.
func (*NodeDeactivated) EventType() Type { return "node.deactivated" }

// EventType implements Body.
func (*NodeExpired) EventType() Type { return "node.expired" }

// Summary implements Summarized.
func (b *FactsSubmitted) Summary() string { return "facts " + b.Digest.Short() }

// Summary implements Summarized.
func (b *NodeClassified) Summary() string {
	if len(b.Groups) == 0 {
		return b.Classification.Environment
	}
	return b.Classification.Environment + ", in " + strings.Join(b.Groups, ", ")
}
