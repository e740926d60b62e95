// Package query answers PuppetDB's queries, in PQL or as an AST, over the fleet's
// current state. It does no I/O itself: a Source supplies what is not in memory.
package query

import (
	"time"

	"bunraku/events"
	"bunraku/events/value"
)

// Source is the fleet at one log position. Its answers are immutable.
type Source interface {
	// Nodes lists every node, inactive ones too, sorted by certname.
	Nodes() []*Node
	// Facts, Resources and Edges are asked only of nodes that have facts or a catalog.
	Facts(*Node) (Factset, error)
	// Resources may leave out those of other types, unless the type is "".
	Resources(node *Node, typeName string) (Resources, error)
	Edges(*Node) ([]Edge, error)
	// Reports lists a node's reports, oldest first.
	Reports(*Node) []*Report
	// Events returns a report's resource events, with PuppetDB's keys.
	Events(*Report) ([]*value.Hash, error)
	Details(*Report) (ReportDetails, error)
}

// Node is what is known of a node without loading anything. Zero times and
// empty texts are null.
type Node struct {
	Certname, Datacenter string
	Deactivated, Expired time.Time
	// Facts, Catalog and LatestReport are nil until the node has one.
	Facts        *FactsSummary
	Catalog      *CatalogSummary
	LatestReport *Report
	// Origin is the Source's own, for finding the rest of the node.
	Origin any
}

// Active reports whether the node is neither deactivated nor expired.
func (n *Node) Active() bool { return n.Deactivated.IsZero() && n.Expired.IsZero() }

// FactsSummary describes a node's latest facts.
type FactsSummary struct {
	Time                  time.Time
	Environment, Producer string
}

// CatalogSummary describes a node's latest catalog.
type CatalogSummary struct {
	Time                                 time.Time
	Environment, Hash, Producer, Version string
	UUID, TransactionUUID, CodeID, JobID string
	Resources                            int
	// Classes are the titles of its Class resources, sorted. They answer the
	// commonest query without the catalog.
	Classes []string
}

// Report summarises one agent run.
type Report struct {
	*events.RunSummary
	// Certname and Sequence let the Source find the rest of the report.
	Certname string
	Sequence uint64
	Received time.Time
	Producer string
}

// ReportDetails are a report's log lines and metrics, with PuppetDB's keys.
type ReportDetails struct {
	Logs, Metrics value.Array
}

// Edge is a containment or a relationship between two resources.
type Edge struct {
	SourceType, SourceTitle, TargetType, TargetTitle, Relationship string
}
