package stream_test

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go"

	"bunraku/events/storetest"
	"bunraku/events/stream"
)

func TestAFlushIsTriedAgainAfterAReconnectButNotAfterAClose(t *testing.T) {
	opened := storetest.New(t)
	broker, tries := stream.Broker{Conn: opened.Bus.Conn()}, 0
	err := broker.Persist(t.Context(), func(context.Context) error {
		if tries++; tries == 1 {
			return nats.ErrConnectionClosed
		}
		return nil
	})
	if err != nil || tries != 2 {
		t.Errorf("%d tries gave %v", tries, err)
	}
	if err := opened.Close(); err != nil {
		t.Fatal(err)
	}
	if err := broker.Persist(t.Context(), broker.Conn.FlushWithContext); !errors.Is(err, nats.ErrConnectionClosed) {
		t.Errorf("after the close: %v", err)
	}
}
