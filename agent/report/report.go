// Package report holds the account of one run, in Puppet's report format.
package report

import (
	"time"

	"github.com/rs/zerolog"

	"bunraku/events/value"
)

const (
	// Format is the report_format of Puppet 7 and 8.
	Format = 12
	// PuppetVersion is the release of Puppet whose agent ours behaves like.
	PuppetVersion = "8.10.0"
)

// Outcome sums a run up.
type Outcome string

// The outcomes of a run.
const (
	Failed    Outcome = "failed"
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
)

// Report is what a node tells the server after a run.
type Report struct {
	Host                 string             `json:"host"`
	Time                 time.Time          `json:"time"`
	ConfigurationVersion value.Data         `json:"configuration_version"`
	TransactionUUID      string             `json:"transaction_uuid"`
	ReportFormat         int                `json:"report_format"`
	PuppetVersion        string             `json:"puppet_version"`
	Status               Outcome            `json:"status"`
	Completed            bool               `json:"transaction_completed"`
	Noop                 bool               `json:"noop"`
	NoopPending          bool               `json:"noop_pending"`
	Environment          string             `json:"environment"`
	Logs                 []Entry            `json:"logs"`
	Metrics              map[string]Metric  `json:"metrics"`
	Resources            map[string]*Status `json:"resource_statuses"`
	Corrective           bool               `json:"corrective_change"`
	ServerUsed           string             `json:"server_used,omitzero"`
	CatalogUUID          string             `json:"catalog_uuid,omitzero"`
	CodeID               string             `json:"code_id,omitzero"`
	// CachedCatalog is not_used, on_failure or explicitly_requested.
	CachedCatalog string `json:"cached_catalog_status,omitzero"`

	// GenerationFailed fails a run in which no single resource may have failed.
	GenerationFailed bool `json:"-"`

	logger  zerolog.Logger
	seconds map[string]float64
}

// New opens the report of a run that starts now. Its log also goes to logger.
func New(host, transactionUUID string, noop bool, logger zerolog.Logger) *Report {
	return &Report{
		Host: host, Time: time.Now(), TransactionUUID: transactionUUID, Noop: noop,
		ReportFormat: Format, PuppetVersion: PuppetVersion, Status: Failed, CachedCatalog: "not_used",
		Resources: map[string]*Status{}, logger: logger, seconds: map[string]float64{},
	}
}

// ExitCode is Puppet's detailed exit code: 2 for changes plus 4 for failures,
// or 1 when the catalog was not applied to its end.
func (r *Report) ExitCode() int {
	if !r.Completed {
		return 1
	}
	code := 0
	if r.Metric("changes", "total") > 0 {
		code |= 2
	}
	if r.Status == Failed {
		code |= 4
	}
	return code
}

// DropUnchanged leaves out the resources about which there is nothing to say.
// The metrics still count them.
func (r *Report) DropUnchanged() {
	for ref, status := range r.Resources {
		if !status.Failed && !status.FailedToRestart && !status.OutOfSync && !status.Skipped {
			delete(r.Resources, ref)
		}
	}
}

// Status is what happened to one resource.
type Status struct {
	Title           string    `json:"title"`
	File            string    `json:"file,omitzero"`
	Line            int       `json:"line,omitzero"`
	Resource        string    `json:"resource"`
	Type            string    `json:"resource_type"`
	Provider        string    `json:"provider_used,omitzero"`
	ContainmentPath []string  `json:"containment_path"`
	Seconds         float64   `json:"evaluation_time"`
	Tags            []string  `json:"tags"`
	Time            time.Time `json:"time"`
	Failed          bool      `json:"failed"`
	FailedToRestart bool      `json:"failed_to_restart"`
	Changed         bool      `json:"changed"`
	OutOfSync       bool      `json:"out_of_sync"`
	Skipped         bool      `json:"skipped"`
	ChangeCount     int       `json:"change_count"`
	OutOfSyncCount  int       `json:"out_of_sync_count"`
	Events          []Event   `json:"events"`
	Corrective      bool      `json:"corrective_change"`
	// Scheduled and Restarted reach the server only as metrics.
	Scheduled bool `json:"-"`
	Restarted bool `json:"-"`
}

// Result says how an event ended.
type Result string

// The results of an event.
const (
	Success Result = "success"
	Failure Result = "failure"
	Noop    Result = "noop"
	Audit   Result = "audit"
)

// Event is one change to a resource: made, failed or withheld.
type Event struct {
	Audited    bool       `json:"audited"`
	Property   string     `json:"property,omitzero"`
	Previous   value.Data `json:"previous_value"`
	Desired    value.Data `json:"desired_value"`
	Historical value.Data `json:"historical_value"`
	Message    string     `json:"message"`
	Name       string     `json:"name"`
	Result     Result     `json:"status"`
	Time       time.Time  `json:"time"`
	Redacted   bool       `json:"redacted"`
	Corrective bool       `json:"corrective_change"`
}

// Record adds an event and keeps the counts in step.
func (s *Status) Record(event Event) {
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	s.Events = append(s.Events, event)
	s.Failed = s.Failed || event.Result == Failure
	s.Corrective = s.Corrective || event.Corrective
	if event.Result == Success {
		s.Changed = true
		s.ChangeCount++
	}
	if event.Result != Audit {
		s.OutOfSync = true
		s.OutOfSyncCount++
	}
}

// Fail records a failure that belongs to no one property.
func (s *Status) Fail(message string) {
	s.Record(Event{Name: "resource_error", Result: Failure, Message: message})
}
