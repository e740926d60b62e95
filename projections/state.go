// Package projections folds the log into the state that everything else reads.
//
// A State is immutable: Apply returns a new one that shares nearly all of the
// old. A compile or a query keeps the one that it began with for as long as it
// likes, takes no lock, and sees exactly one position of the log. The fold does
// no I/O and reads no clock, so every member holds the same state.
//
// To add a projection, add a field to State and a line to Apply. Its JSON is
// part of each checkpoint. Never change in place what an earlier state can reach.
package projections

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"bunraku/events"
)

// State is all that the log says up to one event. The zero value is an empty log's.
type State struct {
	// Sequence is the last event applied.
	Sequence   uint64 `json:"sequence"`
	Datacenter string `json:"datacenter"`
	Clock      Clock  `json:"clock"`
	// Segment is the latest checkpoint's event, or else the first of the log.
	Segment Stamp `json:"segment"`
	// Compiles counts all that there have been, good or failed.
	Compiles uint64 `json:"compiles"`

	Code    Code         `json:"code"`
	Nodes   Table[*Node] `json:"nodes"`
	Exports Exports      `json:"exports"`
	Rollout Rollout      `json:"rollout"`
	Links   Links        `json:"links"`

	Certificates Certificates  `json:"certificates"`
	Runs         Table[Runs]   `json:"runs"`
	Buckets      Table[Bucket] `json:"buckets"`
	// BucketUsage is what each filebucket takes in the retained log.
	BucketUsage BucketUsage `json:"bucket_usage,omitzero"`
	// PrivatePaths are those of every ServerStarted event, sorted.
	PrivatePaths []string `json:"private_paths,omitempty"`
	// Usage is keyed by the account of events.Charge.
	Usage Table[Usage] `json:"usage,omitzero"`
}

// Apply returns the state after one more event. It ignores bodies that it does not know.
func (s *State) Apply(event events.Event) *State {
	next := *s
	next.Sequence = event.Sequence
	next.applyServer(event)
	next.applyCode(event)
	next.applyNode(event)
	next.applyResult(event)
	next.applyMigration(event)
	next.applyReport(event)
	next.applyBackup(event)
	next.applyBucketUsage(event)
	next.applyUsage(event)
	next.Certificates.apply(event)
	next.applyRollout(event)
	next.applyLink(event)
	return &next
}

// Stamp says which event made something so.
type Stamp struct {
	Sequence uint64    `json:"sequence"`
	ID       uuid.UUID `json:"id"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor,omitzero"`
}

func stampOf(event events.Event) Stamp {
	return Stamp{Sequence: event.Sequence, ID: event.ID, Time: event.Time.UTC(), Actor: event.Actor}
}

// Clock measures the time for which a server has been up, so that an outage
// does not make nodes look silent.
type Clock struct {
	// Seconds is the reading at the time Read.
	Seconds int64     `json:"seconds"`
	Read    time.Time `json:"read"`
}

// At returns the reading at a later time, given that a server has been up since.
func (c Clock) At(now time.Time) int64 {
	if c.Read.IsZero() {
		return c.Seconds
	}
	return c.Seconds + max(0, now.Unix()-c.Read.Unix())
}

func (s *State) applyServer(event events.Event) {
	if s.Segment.Sequence == 0 {
		s.Segment = stampOf(event)
	}
	switch body := event.Body.(type) {
	case *events.Checkpoint:
		s.Segment = stampOf(event)
	case *events.ServerStarted:
		s.Datacenter = body.Datacenter
		s.PrivatePaths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.PrivatePaths, body.PrivatePaths))))
		s.Clock.Read = event.Time.UTC()
	case *events.FactsSubmitted:
		if event.Time.After(s.Clock.Read) {
			s.Clock = Clock{Seconds: s.Clock.At(event.Time), Read: event.Time.UTC()}
		}
	}
}
