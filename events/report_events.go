package events

import (
	"encoding/json/jsontext"
	"fmt"
	"time"
)

// RunSummary is the outline of an agent's report.
type RunSummary struct {
	// Hash names the report, as in PuppetDB.
	Hash        string `json:"hash"`
	Environment string `json:"environment,omitzero"`
	// Status is unchanged, changed or failed.
	Status string    `json:"status"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`

	PuppetVersion        string `json:"puppet_version,omitzero"`
	Format               int    `json:"report_format,omitzero"`
	ConfigurationVersion string `json:"configuration_version,omitzero"`
	TransactionUUID      string `json:"transaction_uuid,omitzero"`
	CatalogUUID          string `json:"catalog_uuid,omitzero"`
	CodeID               string `json:"code_id,omitzero"`
	JobID                string `json:"job_id,omitzero"`
	CachedCatalogStatus  string `json:"cached_catalog_status,omitzero"`
	Noop                 bool   `json:"noop,omitzero"`
	NoopPending          bool   `json:"noop_pending,omitzero"`
	CorrectiveChange     bool   `json:"corrective_change,omitzero"`

	// Resources counts all in the run; Changed, Failed and Skipped are among them.
	Resources int `json:"resources,omitzero"`
	Changed   int `json:"changed,omitzero"`
	Failed    int `json:"failed,omitzero"`
	Skipped   int `json:"skipped,omitzero"`
	// Events counts the changes made, failed, or held back by noop.
	Events int `json:"events,omitzero"`
}

// ReportSubmitted is an agent's account of one run.
type ReportSubmitted struct {
	Run RunSummary `json:"run"`
	// Body is Puppet's report with secrets masked, less the resources to which
	// nothing happened. A large one is in Spilled instead.
	Body    jsontext.Value `json:"body,omitzero"`
	Spilled Blob           `json:"spilled,omitzero"`
}

// FileBackedUp puts a file in a node's own filebucket.
type FileBackedUp struct {
	// Checksum is the one that the node used, as in sha256/1f….
	Checksum string `json:"checksum"`
	Content  Blob   `json:"content"`
	Size     int64  `json:"size"`
	// Path is where the node had the file, if it said.
	Path string `json:"path,omitzero"`
}

// EventType implements Body.
func (*ReportSubmitted) EventType() Type { return "report.submitted" }

// EventType implements Body.
func (*FileBackedUp) EventType() Type { return "bucket.stored" }

// Summary implements Summarized.
func (b *ReportSubmitted) Summary() string {
	return fmt.Sprintf("%s: %d of %d resources changed, %d failed", b.Run.Status, b.Run.Changed, b.Run.Resources, b.Run.Failed)
}

// Summary implements Summarized.
func (b *FileBackedUp) Summary() string {
	return b.Path + " " + b.Checksum
}
