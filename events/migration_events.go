package events

import (
	"fmt"

	"bunraku/events/catalog"
)

// ExportsMigrated gives a node the exports that PuppetDB held for it, until its
// first catalog here replaces them. It has no effect on a node that has one.
type ExportsMigrated struct {
	Resources []*catalog.Resource `json:"resources"`
}

// EventType implements Body.
func (*ExportsMigrated) EventType() Type { return "exports.migrated" }

// Summary implements Summarized.
func (b *ExportsMigrated) Summary() string {
	return fmt.Sprintf("%d exports", len(b.Resources))
}
