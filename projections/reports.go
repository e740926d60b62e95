package projections

import (
	"slices"

	"bunraku/events"
)

const (
	// KeptReports is how many of a node's reports are listed. Older ones are in the log alone.
	KeptReports = 24
	// keptSecrets is how many catalogs' secrets a report is masked with. A run
	// that changes a password shows the old one too.
	keptSecrets = 4
)

// Runs is what one node has reported.
type Runs struct {
	// Reports are the latest, newest first.
	Reports []*Report `json:"reports,omitempty"`
	// Secrets and Redactions are the latest distinct ones of the node's catalogs.
	Secrets    []events.Blob `json:"secrets,omitempty"`
	Redactions []events.Blob `json:"redactions,omitempty"`
}

// Report is the outline of one run. The event that its Stamp names has the rest.
type Report struct {
	events.RunSummary
	Stamp Stamp `json:"stamp"`
}

// Latest returns the last report, or nil.
func (r Runs) Latest() *Report {
	if len(r.Reports) == 0 {
		return nil
	}
	return r.Reports[0]
}

// Has reports whether a report is among the latest.
func (r Runs) Has(hash string) bool {
	return slices.ContainsFunc(r.Reports, func(report *Report) bool { return report.Hash == hash })
}

func (s *State) applyReport(event events.Event) {
	switch body := event.Body.(type) {
	case *events.ReportSubmitted:
		if runs := s.Runs.Get(event.Node); !runs.Has(body.Run.Hash) {
			runs.Reports = prepend(&Report{body.Run, stampOf(event)}, runs.Reports, KeptReports)
			s.Runs = s.Runs.With(event.Node, runs)
		}
	case *events.CatalogPublished:
		runs := s.Runs.Get(event.Node)
		secrets, redactions := moveToFront(runs.Secrets, body.Secrets), moveToFront(runs.Redactions, body.Redactions)
		if !slices.Equal(secrets, runs.Secrets) || !slices.Equal(redactions, runs.Redactions) {
			runs.Secrets, runs.Redactions = secrets, redactions
			s.Runs = s.Runs.With(event.Node, runs)
		}
	}
}

// prepend returns a new list of at most limit items.
func prepend[T any](first T, rest []T, limit int) []T {
	return slices.Concat([]T{first}, rest[:min(len(rest), limit-1)])
}
