package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"bunraku/events"
	"bunraku/events/blob"
	"bunraku/events/journal"
	"bunraku/events/stream"
)

// Summary is what a whole store was found to hold.
type Summary struct {
	// Start is the position before the first event, and End the one after the last.
	Start       events.Position `json:"start"`
	End         events.Position `json:"end"`
	Blobs       int             `json:"blobs"`
	UnusedBlobs int             `json:"unused_blobs"`
	// WithoutQuorum is set for a backup of one member's replica, which may lack the cluster's latest events.
	WithoutQuorum bool `json:"without_quorum,omitzero"`
	// OmittedEvents counts the events after End that this member knew of, but does not hold in full.
	OmittedEvents uint64 `json:"omitted_events,omitzero"`
}

func (s Summary) String() string {
	return fmt.Sprintf("%d events, up to event %d (chain %s), and %d blobs",
		s.End.Sequence-s.Start.Sequence, s.End.Sequence, s.End.Chain.Short(), s.Blobs)
}

// Check reads the whole store. It finds an altered, missing or reordered event,
// a shortened log, and an altered or missing blob. Damage also ends the store.
func (s *Store) Check(ctx context.Context) (Summary, error) {
	summary, _, err := s.inspect(ctx, inspector{
		record: func(journal.Record) error { return nil },
		blob:   func([]byte) error { return nil },
	})
	return summary, s.advise(err)
}

// inspector is shown everything in a store, once it has been checked.
type inspector struct {
	record func(journal.Record) error
	blob   func(packed []byte) error
}

// errTrimmedMeanwhile ends an inspection from under which retention took blobs.
var errTrimmedMeanwhile = fmt.Errorf("%w: it ran meanwhile, so try again", journal.ErrTrimmed)

// inspect reads the log before the blobs, since a blob is written before the event that names it.
func (s *Store) inspect(ctx context.Context, show inspector) (summary Summary, survey *blob.Survey, err error) {
	if summary.Start, err = s.Log.Start(ctx); err != nil {
		return summary, nil, err
	}
	named := map[events.Blob]struct{}{}
	summary.End, err = s.Log.Verify(ctx, summary.Start, func(record journal.Record) error {
		blobs, err := events.BlobsOf(record.JSON)
		for _, address := range blobs {
			named[address] = struct{}{}
		}
		return errors.Join(err, show.record(record))
	})
	if err != nil {
		return summary, nil, err
	}
	if survey, err = s.Blobs.Survey(ctx, show.blob); err != nil {
		return summary, nil, err
	}
	missing, err := survey.Need(ctx, slices.Collect(maps.Keys(named)))
	if summary.Blobs, summary.UnusedBlobs = survey.Count(); err != nil || len(missing) == 0 {
		return summary, survey, err
	}
	if start, err := s.Log.Start(ctx); err != nil {
		return summary, nil, err
	} else if start != summary.Start {
		return summary, nil, errTrimmedMeanwhile
	}
	return summary, nil, s.broker.Damagef("blob %s is missing or altered (%d such in all)", missing[0], len(missing))
}

const (
	// checkBeforeServing is the size of store that takes about a second to check.
	checkBeforeServing = 48 << 20
	// backgroundRate, in bytes a second, leaves nearly all of the machine for serving.
	backgroundRate = 16 << 20
)

// checkAtStart checks the store: at once if that is quick, and otherwise while
// serving, which is safe because every reader checks what it reads.
func (s *Store) checkAtStart(ctx context.Context) error {
	log, err := s.Log.Extent(ctx)
	if err != nil {
		return err
	}
	blobs, err := s.Blobs.Extent(ctx)
	if err != nil {
		return err
	}
	if log.Count > 0 && log.Count != log.Last-log.First+1 || log.Bytes+blobs.Bytes <= checkBeforeServing {
		if _, _, err = s.inspect(ctx, unhurried(ctx, 1<<50)); errors.Is(err, journal.ErrTrimmed) {
			return nil
		}
		return err
	}
	// Damage ends the store by way of its broker. Nothing else that stops the check matters.
	s.tasks.Go(func() { _, _, _ = s.inspect(s.life, unhurried(s.life, backgroundRate)) })
	return nil
}

// unhurried is an inspector that only holds an inspection to some bytes a second.
func unhurried(ctx context.Context, rate int) inspector {
	const pauses = 20
	read := 0
	pace := func(data []byte) error {
		if read += len(data); read > rate/pauses {
			read = 0
			time.Sleep(time.Second / pauses)
		}
		return ctx.Err()
	}
	return inspector{record: func(record journal.Record) error { return pace(record.JSON) }, blob: pace}
}

// advise adds to a report of damage what the operator should do.
func (s *Store) advise(err error) error {
	if _, damaged := errors.AsType[*stream.Damage](err); !damaged {
		return err
	}
	if s.folder != nil && s.folder.Mode == Member {
		return fmt.Errorf("%w. If the other members are sound, move this data folder aside and start again with --join", err)
	}
	return fmt.Errorf("%w. Keep this data folder, and run `bunraku restore` with the latest backup into an empty one", err)
}
