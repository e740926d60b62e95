package live

import (
	"context"
	"errors"
	"fmt"

	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/events/value"
)

// ReportBody returns a report as the agent sent it, but with secrets masked and
// without the resources to which nothing happened. It returns nil once
// retention has dropped the report's event.
func ReportBody(ctx context.Context, from *store.Store, sequence uint64) (*value.Hash, error) {
	event, err := from.Log.Get(ctx, sequence)
	if errors.Is(err, journal.ErrTrimmed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	submitted, ok := event.Body.(*events.ReportSubmitted)
	if !ok {
		return nil, fmt.Errorf("event %d is not a report", event.Sequence)
	}
	text := []byte(submitted.Body)
	if !submitted.Spilled.IsZero() {
		if text, err = from.Blobs.Get(ctx, submitted.Spilled); err != nil {
			return nil, err
		}
	}
	var body value.Hash
	return &body, body.UnmarshalJSON(text)
}
