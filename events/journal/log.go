// Package journal is the log of events.
//
// An event is synced before it is acknowledged, and carries a seal that only
// the store's key can make. Readers check each seal, check that sequences have
// no gap, and chain the seals, so that a lost, altered or reordered event is
// noticed: JetStream alone would hide it.
package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"bunraku/events"
	"bunraku/events/stream"
	"bunraku/events/vault"
)

// StreamName is the JetStream stream that holds the log.
const StreamName = "BUNRAKU_LOG"

// liveSubjects is where the stream repeats each event that it has stored.
const liveSubjects = "live.>"

// Log is the log of one datacenter. It is safe for concurrent use, from any
// number of processes.
type Log struct {
	stream  *stream.Stream
	sealKey []byte
	mark    *Mark
	// version is the cluster version.
	version atomic.Int64
}

// Options are what a log needs besides its broker.
type Options struct {
	Key  *vault.Key
	Mark *Mark
	// First is the sequence that a new log begins with, when it is a copy of a trimmed one.
	First uint64
}

// Open finds or creates the log. It refuses one that is shorter than its mark,
// or whose cluster version this build does not support.
func Open(ctx context.Context, broker stream.Broker, options Options) (*Log, error) {
	opened, err := stream.Open(ctx, broker, jetstream.StreamConfig{
		Name:        StreamName,
		Subjects:    []string{"log.>"},
		RePublish:   &jetstream.RePublish{Source: "log.>", Destination: liveSubjects},
		DenyDelete:  true,
		AllowDirect: true,
		FirstSeq:    options.First,
	})
	if err != nil {
		return nil, err
	}
	log := &Log{stream: opened, sealKey: options.Key.Derive("event seal"), mark: options.Mark}
	state, err := opened.State(ctx)
	if err != nil {
		return nil, err
	}
	if acknowledged := log.mark.Acknowledged(); state.LastSeq < acknowledged {
		return nil, broker.Damagef("the log ends at event %d, but event %d was acknowledged", state.LastSeq, acknowledged)
	}
	log.mark.acknowledge(state.LastSeq)
	log.version.Store(events.InitialVersion)
	_, err = log.loadVersion(ctx)
	return log, err
}

// Append adds an event and returns once it is synced.
func (l *Log) Append(ctx context.Context, draft events.Draft) (events.Event, error) {
	event, record, err := l.prepare(ctx, draft)
	if err != nil {
		return events.Event{}, err
	}
	event.Sequence, err = l.publish(ctx, record, nats.Header{jetstream.MsgIDHeader: {event.ID.String()}})
	return event, err
}

// Conflict is the refusal of AppendAfter.
type Conflict struct {
	// Last is the event that got there first.
	Last events.Event
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("event %d, %s, came first", c.Last.Sequence, c.Last.Type)
}

// IsConflict reports whether another writer got there first.
func IsConflict(err error) bool {
	_, is := errors.AsType[*Conflict](err)
	return is
}

// AppendAfter adds an event only if the last one of its topic and node has the
// given sequence, or none is left. Otherwise it returns a *Conflict.
func (l *Log) AppendAfter(ctx context.Context, draft events.Draft, last uint64) (events.Event, error) {
	event, record, err := l.prepare(ctx, draft)
	if err != nil {
		return events.Event{}, err
	}
	for {
		event.Sequence, err = l.publish(ctx, record, nats.Header{
			jetstream.MsgIDHeader:               {event.ID.String()},
			jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(last, 10)},
		})
		if refusal, ok := errors.AsType[*jetstream.APIError](err); !ok || refusal.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
			return event, err
		}
		switch found, err := l.Last(ctx, event.Type.Topic(), event.Node); {
		case errors.Is(err, ErrNotFound) && last != 0:
			last = 0 // Retention has dropped the event that the caller knew.
		case err != nil:
			return events.Event{}, err
		case found.ID == event.ID:
			return found, nil // A first try was stored, and its acknowledgement lost.
		default:
			return events.Event{}, &Conflict{Last: found}
		}
	}
}

func (l *Log) prepare(ctx context.Context, draft events.Draft) (events.Event, Record, error) {
	if err := l.checkVersion(ctx, draft.Body); err != nil {
		return events.Event{}, Record{}, err
	}
	// The events that free space must be written when there is little.
	if _, frees := draft.Body.(*events.Trimmed); !frees {
		if err := l.stream.CheckWritable(ctx); err != nil {
			return events.Event{}, Record{}, err
		}
	}
	draft.Charge = stream.MeterFrom(ctx).Charge()
	event, text, err := events.New(draft, time.Now())
	return event, Record{Subject: events.LogSubject(event.Type.Topic(), event.Node), JSON: text, blobBytes: draft.Charge.BlobBytes}, err
}

func (l *Log) publish(ctx context.Context, record Record, header nats.Header) (uint64, error) {
	data, err := l.encode(record, header)
	if err != nil {
		return 0, err
	}
	meter := stream.MeterFrom(ctx)
	if record.blobBytes > 0 {
		// A caller that disconnects must not leave blobs that nobody is charged for.
		ctx = context.WithoutCancel(ctx)
	}
	sequence, err := l.stream.Publish(ctx, record.Subject, header, data)
	if err != nil {
		return 0, fmt.Errorf("appending to the log: %w", err)
	}
	l.mark.acknowledge(sequence)
	meter.Add(-record.blobBytes)
	return sequence, nil
}

// Copy adds a record of another log with the same key, at the same sequence.
func (l *Log) Copy(ctx context.Context, record Record) error {
	_, err := l.publish(ctx, record, nats.Header{
		jetstream.MsgIDHeader:           {strconv.FormatUint(record.Sequence, 10)},
		jetstream.ExpectedLastSeqHeader: {strconv.FormatUint(record.Sequence-1, 10)},
	})
	return err
}

// Head returns the sequence of the last event acknowledged to any writer.
func (l *Log) Head(ctx context.Context) (uint64, error) {
	if l.stream.Alone() {
		return l.mark.Acknowledged(), nil
	}
	state, err := l.stream.State(ctx)
	return max(state.LastSeq, l.mark.Acknowledged()), err
}

// Extent returns how much the log holds.
func (l *Log) Extent(ctx context.Context) (stream.Extent, error) { return l.stream.Extent(ctx) }
