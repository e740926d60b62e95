package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"bunraku/events"
	"bunraku/events/stream"
)

// Errors of reading.
var (
	ErrNotFound = errors.New("no such event")
	ErrTrimmed  = errors.New("that part of the log is older than the retention")
)

// Get returns the event at a sequence.
func (l *Log) Get(ctx context.Context, sequence uint64) (events.Event, error) {
	if sequence == 0 {
		return events.Event{}, ErrNotFound
	}
	event, err := l.ask(ctx, stream.Query{Sequence: sequence})
	if !errors.Is(err, ErrNotFound) {
		return event, err
	}
	if sequence > l.mark.Acknowledged() {
		return event, fmt.Errorf("%w: the log does not reach %d", ErrNotFound, sequence)
	}
	for record, err := range l.records(ctx, sequence-1, sequence) {
		if err != nil {
			return event, err
		}
		return record.Event()
	}
	return event, err
}

// Last returns a node's latest event of a topic, or ErrNotFound.
func (l *Log) Last(ctx context.Context, topic, node string) (events.Event, error) {
	return l.ask(ctx, stream.Query{LastOf: events.LogSubject(topic, node)})
}

func (l *Log) ask(ctx context.Context, query stream.Query) (events.Event, error) {
	message, err := l.stream.Ask(ctx, query)
	if errors.Is(err, stream.ErrNotFound) {
		return events.Event{}, ErrNotFound
	} else if err != nil {
		return events.Event{}, err
	}
	record, sealed := l.decode(message)
	if !sealed {
		return events.Event{}, l.stream.Damagef("event %d was altered", message.Sequence)
	}
	return record.Event()
}

// Filter picks events. Its zero value picks all that the log holds.
type Filter struct {
	// After and Until bound the sequence. A zero Until is the head at the start of the read.
	After, Until uint64
	Node, Topic  string
}

// Read returns the events that a filter picks, oldest first, without their chain.
func (l *Log) Read(ctx context.Context, filter Filter) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		filter, err := l.bound(ctx, filter)
		switch {
		case err != nil:
			yield(events.Event{}, err)
		case filter.Node != "" || filter.Topic != "":
			l.readSubjects(ctx, filter, yield)
		default:
			for record, err := range l.records(ctx, filter.After, filter.Until) {
				var event events.Event
				if err == nil {
					event, err = record.Event()
				}
				if !yield(event, err) || err != nil {
					return
				}
			}
		}
	}
}

// bound narrows a filter to the sequences that the log holds.
func (l *Log) bound(ctx context.Context, filter Filter) (Filter, error) {
	start, err := l.Start(ctx)
	if err != nil {
		return filter, err
	}
	head, err := l.Head(ctx)
	filter.After = max(filter.After, start.Sequence)
	if filter.Until == 0 || filter.Until > head {
		filter.Until = head
	}
	return filter, err
}

func (l *Log) readSubjects(ctx context.Context, filter Filter, yield func(events.Event, error) bool) {
	topic, node := "*", "*"
	if filter.Topic != "" {
		topic = events.NodeToken(filter.Topic)
	}
	if filter.Node != "" {
		node = events.NodeToken(filter.Node)
	}
	for after := filter.After; after < filter.Until; {
		event, err := l.ask(ctx, stream.Query{Sequence: after + 1, NextOf: "log." + topic + "." + node})
		if errors.Is(err, ErrNotFound) || event.Sequence > filter.Until || !yield(event, err) || err != nil {
			return
		}
		after = event.Sequence
	}
}

// What can be wrong with an event.
const (
	missing = "is missing"
	altered = "was altered"
)

// records returns every record in a range that is known to have been stored.
func (l *Log) records(ctx context.Context, after, until uint64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for failures := 0; after < until; {
			batch, err := l.stream.Batch(ctx, after+1)
			if err != nil {
				yield(Record{}, err)
				return
			}
			before, fault := after, missing
			for _, message := range batch {
				if message.Sequence != after+1 || after == until {
					break
				}
				record, sealed := l.decode(message)
				if !sealed {
					fault = altered
					break
				}
				if !yield(record, nil) {
					return
				}
				after++
			}
			if failures++; after > before {
				failures = 0
			} else if err := l.stuck(ctx, after+1, fault, failures); err != nil {
				yield(Record{}, err)
				return
			}
		}
	}
}

// stuck says why an event could not be read, or returns nil to try again.
func (l *Log) stuck(ctx context.Context, sequence uint64, fault string, failures int) error {
	start, err := l.Start(ctx)
	switch {
	case err != nil:
		return err
	case sequence <= start.Sequence:
		return fmt.Errorf("event %d: %w", sequence, ErrTrimmed)
	case failures >= l.stream.Attempts():
		return l.stream.Damagef("event %d %s", sequence, fault)
	case failures == l.stream.Attempts()/2 && fault == missing:
		// Only a replica that has later events has lost this one.
		if _, err := l.stream.Peek(ctx, stream.Query{Sequence: sequence + 1, NextOf: "log.>"}); errors.Is(err, stream.ErrNotFound) {
			return fmt.Errorf("%w: this copy of the log is yet to get event %d", stream.ErrUnavailable, sequence)
		} else if err != nil {
			return err
		}
	}
	return stream.Pause(ctx)
}

// Records visits each record after a position, up to a sequence that the log has
// reached, with its chain. It returns the position after the last one visited.
func (l *Log) Records(ctx context.Context, from events.Position, until uint64, visit func(Record) error) (events.Position, error) {
	for record, err := range l.records(ctx, from.Sequence, until) {
		if err == nil {
			from, err = l.step(from, record, visit)
		}
		if err != nil {
			return from, err
		}
	}
	return from, nil
}

func (l *Log) step(from events.Position, record Record, visit func(Record) error) (events.Position, error) {
	next := record.after(from)
	if known := l.mark.verified(); known.Sequence == next.Sequence && known.Chain != next.Chain {
		return from, l.stream.Damagef("the events up to %d are not those that were read before", next.Sequence)
	}
	record.Chain = next.Chain
	if err := visit(record); err != nil {
		return from, err
	}
	l.mark.verify(next)
	return next, nil
}

// Replay applies each event after a position, up to a sequence or, if that is
// zero or beyond it, the head. It returns the position after the last one applied.
func (l *Log) Replay(ctx context.Context, from events.Position, until uint64, apply func(events.Event) error) (events.Position, error) {
	head, err := l.Head(ctx)
	if err != nil {
		return from, err
	}
	if until == 0 || until > head {
		until = head
	}
	return l.Records(ctx, from, until, l.decoding(apply))
}

func (l *Log) decoding(apply func(events.Event) error) func(Record) error {
	return func(record Record) error {
		event, err := record.Event()
		if err == nil {
			err = l.observeVersion(event.Body)
		}
		if err != nil {
			return err
		}
		return apply(event)
	}
}
