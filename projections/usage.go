package projections

import (
	"time"

	"bunraku/events"
)

const (
	// DailyStorageBytes is how much an account may store each day without building up an excess.
	DailyStorageBytes = 64 << 20
	// minEventBytes is the least that an event is charged, to cover the checkpoints that events cause.
	minEventBytes = 4 << 10

	// A node's exports are churning once they have changed maxExportChanges times more than dailyExportChanges allows.
	dailyExportChanges, maxExportChanges = 96, 24
	// Likewise for its submissions of facts and reports, which can change the rows of queries.
	dailySubmissions, maxSubmissions = 2880, 100

	day = 24 * time.Hour
)

// Usage is a set of leaky buckets for one account. The zero value is empty.
type Usage struct {
	// ExcessBytes is what the account has stored beyond DailyStorageBytes.
	ExcessBytes int64 `json:"excess_bytes,omitzero"`
	// ExportChanges counts the changes of a node's exports beyond dailyExportChanges.
	ExportChanges float64 `json:"export_changes,omitzero"`
	// Submissions counts its facts and reports beyond dailySubmissions.
	Submissions float64   `json:"submissions,omitzero"`
	Time        time.Time `json:"time"`
}

// At returns the usage at a later time, given that nothing is stored until then.
func (u Usage) At(now time.Time) Usage {
	if !now.After(u.Time) {
		return u
	}
	days := float64(now.Sub(u.Time)) / float64(day)
	return Usage{
		ExcessBytes:   max(0, u.ExcessBytes-int64(days*DailyStorageBytes)),
		ExportChanges: max(0, u.ExportChanges-days*dailyExportChanges),
		Submissions:   max(0, u.Submissions-days*dailySubmissions),
		Time:          now.UTC(),
	}
}

// HasExportChurn reports whether a node changes its exports so often that it is
// charged for the catalogs of their collectors.
func (u Usage) HasExportChurn() bool { return u.ExportChanges > maxExportChanges }

// HasSubmissionChurn is HasExportChurn for the catalogs of the nodes that query a node.
func (u Usage) HasSubmissionChurn() bool { return u.Submissions > maxSubmissions }

func (s *State) applyUsage(event events.Event) {
	if account := event.Charge.Account; account != "" {
		usage := s.Usage.Get(account).At(event.Time)
		usage.ExcessBytes += max(event.Charge.BlobBytes+int64(event.StoredBytes), minEventBytes)
		switch body := event.Body.(type) {
		case *events.FactsSubmitted, *events.ReportSubmitted:
			usage.Submissions++
		case *events.CatalogPublished:
			if body.Exports != nil && account == event.Node {
				usage.ExportChanges++
			}
		}
		s.Usage = s.Usage.With(account, usage)
	}
	switch event.Body.(type) {
	case *events.NodeDeactivated:
		s.Usage = s.Usage.Without(event.Node)
	case *events.Checkpoint:
		for account, usage := range s.Usage.All() {
			if drained := usage.At(event.Time); drained == (Usage{Time: drained.Time}) {
				s.Usage = s.Usage.Without(account)
			}
		}
	}
}
