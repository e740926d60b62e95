package stream

import (
	"context"
	"errors"
	"fmt"
)

const (
	batchMessages = 2048
	// batchBytes keeps a reader far from being dropped as a slow consumer.
	batchBytes = 4 << 20
)

// Batch gets the next messages from a sequence on, from a replica. It steps
// over missing ones, and returns none at the end of what that replica has.
func (s *Stream) Batch(ctx context.Context, from uint64) (messages []Message, err error) {
	err = s.Persist(ctx, func(ctx context.Context) error {
		messages, err = s.batch(ctx, from)
		return err
	})
	return messages, err
}

func (s *Stream) batch(ctx context.Context, from uint64) ([]Message, error) {
	inbox, err := s.Conn.SubscribeSync(s.Conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // It fails only on a closed connection, which has no subscriptions.
	request := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d}`, from, batchMessages, batchBytes)
	if err := s.Conn.PublishRequest(directGet+s.name, inbox.Subject, request); err != nil {
		return nil, err
	}
	var messages []Message
	for {
		answer, err := inbox.NextMsgWithContext(ctx)
		if err != nil && len(messages) > 0 {
			return messages, nil // A slow link still makes progress.
		} else if err != nil {
			return nil, err
		}
		message, err := Relayed(answer)
		if errors.Is(err, ErrNotFound) {
			return messages, nil
		} else if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
}

// Attempts is how often to read what seems missing or altered before calling
// it damage. A replica may be behind, and on an external NATS the next read may go to another.
func (s *Stream) Attempts() int {
	if s.Replicas == 1 {
		return 1
	}
	return 20
}
