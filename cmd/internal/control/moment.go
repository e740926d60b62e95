package control

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/events/journal"
)

// Moment is a point in the log, by an event's sequence or by time. It is a flag value.
type Moment struct {
	Sequence uint64    `json:"sequence,omitzero"`
	Time     time.Time `json:"time,omitzero"`
}

// Set reads a sequence, a time, or how long ago. A time without a zone is local.
func (m *Moment) Set(text string) error {
	if sequence, err := strconv.ParseUint(text, 10, 64); err == nil {
		if *m = (Moment{Sequence: sequence}); sequence == 0 {
			return errors.New("events are numbered from 1")
		}
		return nil
	}
	var ago Duration
	if ago.Set(text) == nil {
		*m = Moment{Time: time.Now().Add(-time.Duration(ago))}
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			*m = Moment{Time: at}
			return nil
		}
	}
	return errors.New("expected an event's sequence, a time such as 2027-01-31T14:00:00Z, or how long ago, such as 90m")
}

func (m *Moment) String() string {
	switch {
	case m.Sequence != 0:
		return strconv.FormatUint(m.Sequence, 10)
	case !m.Time.IsZero():
		return m.Time.Format(time.RFC3339Nano)
	}
	return ""
}

// IsZero reports whether the moment is unset.
func (m Moment) IsZero() bool { return m.Sequence == 0 && m.Time.IsZero() }

// Compare orders an event against the moment: it is positive for one that came after.
func (m Moment) Compare(sequence uint64, at time.Time) int {
	if m.Sequence != 0 {
		return cmp.Compare(sequence, m.Sequence)
	}
	return at.Compare(m.Time)
}

// Type names the flag's argument in help.
func (*Moment) Type() string { return "SEQ|TIME" }

// Resolve returns the last event at or before the moment. It takes the
// writers' clocks to be in step.
func (m Moment) Resolve(ctx context.Context, log *journal.Log) (uint64, error) {
	extent, err := log.Extent(ctx)
	if err != nil {
		return 0, err
	}
	if m.Sequence > extent.Last {
		return 0, web.Errorf(http.StatusNotFound, "the log ends at event %d", extent.Last)
	} else if m.Sequence != 0 {
		return m.Sequence, nil
	}
	before, after := max(extent.First, 1)-1, extent.Last+1
	for after-before > 1 {
		event, err := log.Get(ctx, before+(after-before)/2)
		if err != nil {
			return 0, err
		}
		if event.Time.After(m.Time) {
			after = event.Sequence
		} else {
			before = event.Sequence
		}
	}
	return before, nil
}
