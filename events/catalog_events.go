package events

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Basis is what one compile read. While none of it changes, the same compile
// gives the same result.
type Basis struct {
	// Position is the last event that the compile saw.
	Position uint64 `json:"position"`
	// Release is the event that made the code and groups that the node was on.
	Release     uint64      `json:"release"`
	Compiler    string      `json:"compiler"`
	Environment string      `json:"environment,omitzero"`
	Snapshot    SnapshotRef `json:"snapshot,omitzero"`
	// Setup sums the node's identity and classification, and the settings.
	Setup Hash `json:"setup,omitzero"`
	// Reads holds a ReadSet, which like nodes share. The paths that carry this
	// node's name are in OwnFiles instead.
	Reads    Blob     `json:"reads,omitzero"`
	OwnFiles []string `json:"own_files,omitempty"`
	// Facts sums the facts that the ReadSet covers.
	Facts      Hash         `json:"facts,omitzero"`
	Collectors []Collection `json:"collectors,omitempty"`
	Queries    []Answer     `json:"queries,omitempty"`
	// Calls holds the volatile calls with their outcomes, in the order made.
	Calls Blob `json:"calls,omitzero"`
	// Blockers are the places, as file:line, of calls that only a compile can repeat.
	Blockers []string `json:"blockers,omitempty"`
	// ChangedCall is the place of the call whose new outcome led to the compile, if one did.
	ChangedCall string `json:"changed_call,omitzero"`
}

// ReadSet names the facts and files that a compile read, or looked for and missed.
type ReadSet struct {
	Facts value.Footprint `json:"facts"`
	Files []string        `json:"files"`
	// Libraries is zero if the environment has not used Ruby.
	Libraries RubyLibraries `json:"libraries,omitzero"`
}

// RubyLibraries names the libraries, gems and other files that Ruby loaded from the compiling host, with a digest of their content.
type RubyLibraries struct {
	Names  []string `json:"names"`
	Digest string   `json:"digest"`
}

// Collection is one collector, and the sum of the other nodes' exports that it found.
type Collection struct {
	Selector catalog.Selector `json:"selector"`
	Digest   Hash             `json:"digest"`
}

// Answer is one PuppetDB query, and the sum of its rows.
type Answer struct {
	Query  value.Data `json:"query"`
	Digest Hash       `json:"digest"`
}

// Reason says why a node is compiled.
type Reason string

// The reasons for a compile.
const (
	FirstCompile   Reason = "first"
	SetupChanged   Reason = "classification"
	FactsChanged   Reason = "facts"
	CodeChanged    Reason = "code"
	ExportsChanged Reason = "exports"
	RowsChanged    Reason = "query"
	CallChanged    Reason = "volatile call"
	NewCompiler    Reason = "compiler version"
	ReuseOff       Reason = "reuse off"
	Reactivated    Reason = "reactivated"
	Retried        Reason = "retry"
)

// Shared reports whether the reason lies in what other nodes did.
func (r Reason) Shared() bool { return r == ExportsChanged || r == RowsChanged }

// CatalogPublished puts a node's catalog and its exports in force, together.
type CatalogPublished struct {
	Catalog CatalogRef `json:"catalog"`
	// Exports is nil when they are the same as before.
	Exports *ExportSet `json:"exports,omitzero"`
	Basis   Basis      `json:"basis"`
	Reason  Reason     `json:"reason"`
	// Trigger is the sequence of the event that caused the compile.
	Trigger uint64 `json:"trigger"`
	// Round counts the compiles in a row, over any nodes, that led here with
	// no cause but each other's results.
	Round int `json:"round,omitzero"`
	// Classes holds the sorted titles of the catalog's classes, Secrets the texts
	// that are or were secret for the node, and Messages a list of Message.
	Classes  Blob `json:"classes,omitzero"`
	Secrets  Blob `json:"secrets,omitzero"`
	Messages Blob `json:"messages,omitzero"`
	// Redactions holds the mask.Redactions of the catalog and the exports.
	Redactions Blob `json:"redactions,omitzero"`
}

// ExportSet is all that one node exports, as declared.
type ExportSet struct {
	Resources []*catalog.Resource `json:"resources"`
	// Secrets are the texts to mask in them, wherever they are collected.
	Secrets []string `json:"secrets,omitempty"`
	// Redactions say which of them were computed from a secret.
	Redactions mask.Redactions `json:"redactions,omitzero"`
}

// Mask returns the mask for showing the exports to people.
func (e ExportSet) Mask() mask.Mask { return mask.New(e.Secrets...).WithRedactions(e.Redactions) }

// MaskDerived returns, for each resource that was computed from a secret, its masked form,
// and nil for each other. Format 1 recorded only texts, so there a secret's text decides.
func (e ExportSet) MaskDerived() []*catalog.Resource {
	secrets := mask.Mask{}.WithRedactions(e.Redactions)
	if e.Redactions.IsZero() {
		secrets = mask.New(e.Secrets...)
	}
	derived := make([]*catalog.Resource, len(e.Resources))
	for i, resource := range e.Resources {
		masked := secrets.Resource(resource)
		if len(resource.Sensitive) > 0 || masked.Title != resource.Title ||
			!slices.Equal(masked.Tags, resource.Tags) || !value.Equal(masked.Parameters, resource.Parameters) {
			derived[i] = masked
		}
	}
	return derived
}

// Message is a warning or an error of a compile, with secrets masked.
type Message struct {
	Level string `json:"level"`
	Text  string `json:"text"`
	File  string `json:"file,omitzero"`
	Line  int    `json:"line,omitzero"`
	// Detail is an error laid out with its source line and what led to it.
	Detail string `json:"detail,omitzero"`
}

// CompileFailed leaves the node's last good catalog and exports in force.
type CompileFailed struct {
	Error   Message `json:"error"`
	Basis   Basis   `json:"basis"`
	Reason  Reason  `json:"reason"`
	Trigger uint64  `json:"trigger"`
	// Secrets holds the texts to mask in the Basis.
	Secrets Blob `json:"secrets,omitzero"`
}

// ReuseRefused asks for a compile for a reason that the log did not show.
type ReuseRefused struct {
	Reason Reason `json:"reason"`
	// Place is the file and line of a call that gave another outcome.
	Place string `json:"place,omitzero"`
	// Calls holds the volatile calls that a check-in has made already, which
	// the compile must not make again.
	Calls Blob `json:"calls,omitzero"`
}

// ReuseRefuted says that a reused catalog differed from a fresh compile. No
// catalog of that code is reused again.
type ReuseRefuted struct {
	Environment string `json:"environment"`
	Snapshot    Hash   `json:"snapshot"`
	Difference  string `json:"difference"`
}

// EventType implements Body.
func (*CatalogPublished) EventType() Type { return "catalog.published" }

// EventType implements Body.
func (*CompileFailed) EventType() Type { return "catalog.failed" }

// EventType implements Body.
func (*ReuseRefused) EventType() Type { return "reuse.refused" }

// EventType implements Body.
func (*ReuseRefuted) EventType() Type { return "reuse.refuted" }

// Summary implements Summarized.
func (b *CatalogPublished) Summary() string {
	line := fmt.Sprintf("%s in %s, resources: %d", b.Catalog.Hash.Short(), b.Basis.Environment, b.Catalog.Resources)
	if b.Exports != nil {
		line += fmt.Sprintf(", changed exports: %d", len(b.Exports.Resources))
	}
	return fmt.Sprintf("%s; cause: %s, event %d", line, b.Reason, b.Trigger)
}

// Summary implements Summarized.
func (b *CompileFailed) Summary() string { return b.Error.Text }

// Summary implements Summarized.
func (b *ReuseRefused) Summary() string { return strings.TrimSpace(string(b.Reason) + " " + b.Place) }

// Summary implements Summarized.
func (b *ReuseRefuted) Summary() string { return b.Environment + ": " + b.Difference }
