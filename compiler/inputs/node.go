// Package inputs defines all that a compile may read, and the Reader through
// which it does, so that every read is on record.
package inputs

import (
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// Node is one node as a compile sees it.
type Node struct {
	Certname string
	Facts    *value.Hash
	// Trusted and ServerFacts are the whole of $trusted and $server_facts,
	// except that the compiler adds the environment to the latter.
	Trusted     *value.Hash
	ServerFacts *value.Hash
	// Classes and Parameters are the classifier's answer.
	Classes    []Class
	Parameters *value.Hash
	// ClassesUnordered is set when Classes came from a hash. The compiler then
	// orders them, so that every master agrees.
	ClassesUnordered bool
}

// Class is a class that the classifier assigned.
type Class struct {
	Name       string
	Parameters *value.Hash
}

// World answers what lies beyond a node's own inputs and its code. A server
// answers from its projections, a replay from the log.
type World interface {
	// Exports returns other nodes' matching exports, ordered by datacenter,
	// exporter and declaration.
	Exports(selector catalog.Selector) ([]catalog.Export, error)
	// Query answers a PuppetDB query, given as PQL text or as an AST.
	Query(query value.Value) (value.Value, error)
	// Outcome returns the result of a volatile call: from perform, or from a
	// record of it. The same call may come several times in one compile.
	Outcome(call Call, perform func() Outcome) (Outcome, error)
}

// Call describes a volatile call: one that touches the clock, randomness, a
// process, the network or a file outside the snapshot. It holds all that is
// needed to make the call again without compiling.
type Call struct {
	// Kind says who can repeat the call, such as "generate" or "ruby".
	Kind string `json:"kind"`
	// Arguments are plain data.
	Arguments value.Data `json:"arguments"`
	// Unrepeatable is set when only a compile can make the call again.
	Unrepeatable bool   `json:"unrepeatable,omitzero"`
	File         string `json:"file"`
	Line         int    `json:"line"`
}

// Outcome is what a volatile call gave: plain data, or the text of its failure.
type Outcome struct {
	Result  value.Data `json:"result,omitzero"`
	Failure string     `json:"failure,omitzero"`
}
