package stream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"bunraku/events/wait"
)

const (
	// patience outlasts an election.
	patience = 30 * time.Second
	// firstTimeout is short, so that a request lost with a leader is soon sent again.
	firstTimeout = time.Second
	pause        = 100 * time.Millisecond
)

// The JetStream errors that pass by themselves.
const (
	codeNotAvailable     jetstream.ErrorCode = 10008
	codeNoPeers          jetstream.ErrorCode = 10005
	codeStreamOffline    jetstream.ErrorCode = 10118
	codeDuplicatePending jetstream.ErrorCode = 10158
	codeWriteInFlight    jetstream.ErrorCode = 10164
)

var errNoLeader = errors.New("no leader is in touch with a majority")

// Persist repeats a request until the broker answers it, or patience runs out.
func (b Broker) Persist(ctx context.Context, request func(context.Context) error) error {
	start, timeout := time.Now(), firstTimeout
	for {
		attempt, cancel := context.WithTimeout(ctx, timeout)
		err := request(attempt)
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !passing(err) && !b.interrupted(err):
			return err
		case time.Since(start) > patience:
			return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
		case errors.Is(err, context.DeadlineExceeded):
			timeout += firstTimeout / 4
		default:
			if err := Pause(ctx); err != nil {
				return err
			}
		}
	}
}

// Pause waits a moment before another try.
func Pause(ctx context.Context) error { return wait.For(ctx, pause) }

// interrupted tells a dropped connection from one that was closed for good. The
// client calls both closed when they end a flush.
func (b Broker) interrupted(err error) bool {
	return errors.Is(err, nats.ErrConnectionClosed) && !b.Conn.IsClosed()
}

// asTransient makes "stream not found" retryable for a replicated stream that has been
// opened: a server gives that answer while it is still creating its replica.
func (s *Stream) asTransient(err error) error {
	if s.Replicas > 1 && errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("%w: %s", errNoLeader, err.Error())
	}
	return err
}

func passing(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refusal.ErrorCode {
		case codeNotAvailable, codeNoPeers, codeStreamOffline, codeDuplicatePending, codeWriteInFlight:
			return true
		}
		return refusal.Code == http.StatusTooManyRequests
	}
	for _, known := range []error{
		context.DeadlineExceeded, errNoLeader, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected,
		nats.ErrConnectionReconnecting, nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse,
	} {
		if errors.Is(err, known) {
			return true
		}
	}
	return false
}
