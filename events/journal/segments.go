package journal

import (
	"context"
	"errors"
	"time"

	"bunraku/events"
)

// actor signs the events that the log writes about itself.
const actor = "store"

// Checkpoint opens a new segment with the state as of a position. If one has
// been opened at or after that position, it returns that one instead.
func (l *Log) Checkpoint(ctx context.Context, at events.Position, state events.Blob, format int) (*events.Checkpoint, error) {
	for {
		last, sequence, err := latest[*events.Checkpoint](ctx, l)
		if err != nil {
			return nil, err
		}
		next := &events.Checkpoint{Segment: 2, At: at, State: state, Format: format}
		if last != nil {
			if last.At.Sequence >= at.Sequence {
				return last, nil
			}
			next.Segment = last.Segment + 1
		}
		_, err = l.AppendAfter(ctx, events.Draft{Actor: actor, Body: next}, sequence)
		if !IsConflict(err) {
			return next, err
		}
	}
}

// LastCheckpoint returns the checkpoint that opens the newest segment, or nil.
func (l *Log) LastCheckpoint(ctx context.Context) (*events.Checkpoint, error) {
	checkpoint, _, err := latest[*events.Checkpoint](ctx, l)
	return checkpoint, err
}

// Origin returns the checkpoint that opens the oldest segment, or nil if the log is whole.
func (l *Log) Origin(ctx context.Context) (*events.Checkpoint, error) {
	trimmed, _, err := latest[*events.Trimmed](ctx, l)
	if trimmed == nil {
		return nil, err
	}
	return &trimmed.Origin, nil
}

// Start returns the position before the oldest event that the log holds.
func (l *Log) Start(ctx context.Context) (events.Position, error) {
	origin, err := l.Origin(ctx)
	if origin == nil {
		return events.Position{}, err
	}
	return origin.At, nil
}

// latest returns the last body of a topic that has one type and no node, or nil.
func latest[B events.Body](ctx context.Context, l *Log) (body B, sequence uint64, err error) {
	event, err := l.Last(ctx, body.EventType().Topic(), "")
	if errors.Is(err, ErrNotFound) {
		return body, 0, nil
	}
	body, _ = event.Body.(B)
	return body, event.Sequence, err
}

// Segment is a checkpoint and the time at which it was taken.
type Segment struct {
	events.Checkpoint
	Opened time.Time
}

// Segments lists the checkpoints that the log holds, oldest first.
func (l *Log) Segments(ctx context.Context) ([]Segment, error) {
	var segments []Segment
	for event, err := range l.Read(ctx, Filter{Topic: new(events.Checkpoint).EventType().Topic()}) {
		if err != nil {
			return nil, err
		}
		if checkpoint, ok := event.Body.(*events.Checkpoint); ok && event.Node == "" {
			segments = append(segments, Segment{Checkpoint: *checkpoint, Opened: event.Time})
		}
	}
	return segments, nil
}

// Trim drops the segments before a checkpoint. It is safe to repeat.
func (l *Log) Trim(ctx context.Context, origin events.Checkpoint) error {
	last, sequence, err := latest[*events.Trimmed](ctx, l)
	if err != nil {
		return err
	}
	if last != nil && last.Origin.Segment >= origin.Segment {
		origin = last.Origin
	} else if _, err := l.AppendAfter(ctx, events.Draft{Actor: actor, Body: &events.Trimmed{Origin: origin}}, sequence); err != nil {
		return err
	}
	return l.stream.Purge(ctx, origin.At.Sequence+1)
}

// Verify visits every record from the log's start on, checks the chain against each
// checkpoint, and returns the position at the end.
func (l *Log) Verify(ctx context.Context, start events.Position, visit func(Record) error) (events.Position, error) {
	segments, err := l.Segments(ctx)
	if err != nil {
		return start, err
	}
	pinned := map[uint64]events.Hash{}
	for _, segment := range segments {
		pinned[segment.At.Sequence] = segment.At.Chain
	}
	head, err := l.Head(ctx)
	if err != nil {
		return start, err
	}
	return l.Records(ctx, start, head, func(record Record) error {
		if chain, ok := pinned[record.Sequence]; ok && chain != record.Chain {
			return l.stream.Damagef("the events up to %d are not those that a checkpoint recorded", record.Sequence)
		}
		return visit(record)
	})
}
