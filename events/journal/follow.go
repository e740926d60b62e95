package journal

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"bunraku/events"
	"bunraku/events/stream"
)

const (
	// liveBuffer is how far a follower may lag before it reads from the store instead.
	liveBuffer = 4096
	// pollInterval bounds the delay when the announcement of the last event is lost.
	pollInterval = 500 * time.Millisecond
)

// ErrStopped ends the wait for a follower that was stopped.
var ErrStopped = errors.New("the log is no longer followed")

// Follower applies every event, in order, on a goroutine of its own.
type Follower struct {
	log   *Log
	apply func(Record) error
	stop  context.CancelFunc
	done  chan struct{}
	err   error

	mutex    sync.Mutex
	position events.Position
	// moved is closed when the position changes. It is nil while nobody waits.
	moved chan struct{}
}

// Follow applies each event after a position, then each new one, until the
// context ends, Stop is called or apply fails. Apply must not wait for the follower.
func (l *Log) Follow(ctx context.Context, from events.Position, apply func(events.Event) error) *Follower {
	ctx, stop := context.WithCancel(ctx)
	f := &Follower{log: l, stop: stop, done: make(chan struct{}), position: from}
	decodeAndApply := l.decoding(apply)
	f.apply = func(record Record) error {
		err := decodeAndApply(record)
		if err == nil {
			f.move(events.Position{Sequence: record.Sequence, Chain: record.Chain})
		}
		return err
	}
	go func() {
		defer close(f.done)
		if f.err = f.run(ctx); ctx.Err() != nil {
			f.err = ErrStopped
		}
	}()
	return f
}

func (f *Follower) run(ctx context.Context) error {
	live := make(chan *nats.Msg, liveBuffer)
	subscription, err := f.log.stream.Conn.ChanSubscribe(liveSubjects, live)
	if err != nil {
		return err
	}
	defer subscription.Unsubscribe() //nolint:errcheck // It fails only on a closed connection, which has no subscriptions.
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()

	// The flush makes sure that the broker announces all that the first poll does not find.
	if err = f.log.stream.Persist(ctx, f.log.stream.Conn.FlushWithContext); err == nil {
		err = f.poll(ctx)
	}
	for polled := f.Position(); err == nil || errors.Is(err, stream.ErrUnavailable); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case announced := <-live:
			err = f.receive(ctx, announced)
		case <-ticker.C:
			if f.Position() == polled && len(live) == 0 {
				err = f.poll(ctx)
			}
			polled = f.Position()
		}
	}
	return err
}

// poll gives up soon on a broker without a leader, so that announcements are not kept waiting.
func (f *Follower) poll(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, 2*pollInterval)
	head, err := f.log.Head(brief)
	cancel()
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	return f.catchUp(ctx, head)
}

func (f *Follower) catchUp(ctx context.Context, until uint64) error {
	_, err := f.log.Records(ctx, f.Position(), until, f.apply)
	return err
}

func (f *Follower) receive(ctx context.Context, announced *nats.Msg) error {
	message, err := stream.Relayed(announced)
	if err != nil {
		return err
	}
	position := f.Position()
	if message.Sequence == position.Sequence+1 {
		if record, sealed := f.log.decode(message); sealed {
			_, err := f.log.step(position, record, f.apply)
			return err
		}
	}
	return f.catchUp(ctx, message.Sequence)
}

func (f *Follower) move(to events.Position) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.position = to
	if f.moved != nil {
		close(f.moved)
		f.moved = nil
	}
}

// Position returns the point after the last event applied.
func (f *Follower) Position() events.Position {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.position
}

// Wait returns once the event at a sequence has been applied.
func (f *Follower) Wait(ctx context.Context, sequence uint64) error {
	for {
		moved := f.behind(sequence)
		if moved == nil {
			return nil
		}
		select {
		case <-moved:
		case <-f.done:
			if f.behind(sequence) != nil {
				return f.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// behind returns what to wait on, or nil if the follower has reached a sequence.
func (f *Follower) behind(sequence uint64) <-chan struct{} {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.position.Sequence >= sequence {
		return nil
	}
	if f.moved == nil {
		f.moved = make(chan struct{})
	}
	return f.moved
}

// Barrier returns once every event acknowledged before the call has been applied.
func (f *Follower) Barrier(ctx context.Context) error {
	head, err := f.log.Head(ctx)
	if err != nil {
		return err
	}
	return f.Wait(ctx, head)
}

// Done is closed when the follower has ended.
func (f *Follower) Done() <-chan struct{} { return f.done }

// Err returns why the follower ended, or nil while it runs.
func (f *Follower) Err() error {
	select {
	case <-f.done:
		return f.err
	default:
		return nil
	}
}

// Stop ends the follower and waits for it.
func (f *Follower) Stop() {
	f.stop()
	<-f.done
}
