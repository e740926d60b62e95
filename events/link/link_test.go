package link

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"bunraku/events"
	"bunraku/test/harness"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func identityOf(name string) Identity {
	seed := events.Sum([]byte(name))
	return must(NewIdentity(seed[:]))
}

// answerAs says who heard a request.
func answerAs(name string) Handler {
	return func(request []byte) []byte { return append([]byte(name+" heard "), request...) }
}

type testHub struct {
	*Hub
	address  string
	refusals atomic.Int64
}

// newHub admits each name with its own key.
func newHub(t *testing.T, peers ...string) *testHub {
	hub := &testHub{address: harness.Loopback(harness.ReservePorts(t))}
	hub.Hub = must(Listen(t.Context(), hub.address, identityOf("hub"), func(caller Caller) error {
		if caller.Key != identityOf(caller.Name).Key {
			hub.refusals.Add(1)
			return errors.New("another's key")
		}
		return nil
	}, zerolog.Nop()))
	t.Cleanup(hub.Close)
	for _, peer := range peers {
		t.Cleanup(must(hub.Open(peer, answerAs("the end for "+peer))).Close)
	}
	return hub
}

func (h *testHub) dial(t *testing.T, key, name, hubKey string) *Channel {
	remote := Remote{Addresses: []string{h.address}, Key: identityOf(hubKey).Key, Name: name, Token: "t"}
	channel := must(Dial(t.Context(), identityOf(key), remote, answerAs(name), zerolog.Nop()))
	t.Cleanup(channel.Close)
	return channel
}

func ask(t *testing.T, channel *Channel, request string) (reply []byte) {
	t.Helper()
	harness.Eventually(t, "the link is up", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		reply, _ = channel.Request(ctx, []byte(request))
		return reply != nil
	})
	return reply
}

func TestAPeerHearsNothingOfAnother(t *testing.T) {
	hub := newHub(t, "b", "c")
	b, c := hub.dial(t, "b", "b", "hub"), hub.dial(t, "c", "c", "hub")
	everything := make(chan *nats.Msg, 4096)
	must(b.conn.ChanSubscribe(">", everything))
	if reply := ask(t, b, "one"); string(reply) != "the end for b heard one" {
		t.Errorf("b got %q", reply)
	}
	if reply := ask(t, c, "private"); string(reply) != "the end for c heard private" {
		t.Errorf("c got %q", reply)
	}
	ask(t, b, "last")
	for seen := range everything {
		if bytes.Contains(seen.Data, []byte("private")) {
			t.Errorf("b heard %q", seen.Data)
		}
		if bytes.Contains(seen.Data, []byte("last")) {
			break
		}
	}
	if _, err := b.conn.Request("$JS.API.INFO", nil, time.Second); !errors.Is(err, nats.ErrNoResponders) && !errors.Is(err, nats.ErrTimeout) {
		t.Errorf("JetStream answers on a link: %v", err)
	}
}

func TestEachEndNeedsTheKeyThatTheOtherPinned(t *testing.T) {
	hub := newHub(t, "b", "c")
	impostor, misled := hub.dial(t, "c", "b", "hub"), hub.dial(t, "c", "c", "another hub")
	harness.Eventually(t, "the hub has refused twice", func() bool { return hub.refusals.Load() >= 2 })
	for name, channel := range map[string]*Channel{"a peer under another's name": impostor, "a peer at the wrong hub": misled} {
		if _, err := channel.Request(t.Context(), nil); !errors.Is(err, ErrDown) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
