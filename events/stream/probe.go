package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Probe returns nil if the stream has a leader with a majority, and the replica that this process reads responds.
func (s *Stream) Probe(ctx context.Context) error {
	if _, err := s.State(ctx); err != nil {
		return fmt.Errorf("the stream %s has no leader: %w", s.name, err)
	}
	// No message has this subject, so the response is small.
	if _, err := s.Peek(ctx, Query{LastOf: "probe"}); err != nil && !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("the stream %s cannot be read: %w", s.name, err)
	}
	return nil
}

// isOutOfStorage reports whether NATS refused a write because its own or the account's storage limit is reached.
func isOutOfStorage(err error) bool {
	const accountLimit, serverLimit jetstream.ErrorCode = 10002, 10023
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == accountLimit || refusal.ErrorCode == serverLimit)
}
