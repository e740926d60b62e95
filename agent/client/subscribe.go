package client

import (
	"context"
	"encoding/json/v2"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"bunraku/events"
	"bunraku/events/wait"
)

const (
	firstBackoff = time.Second
	lastBackoff  = time.Minute
	// pingInterval is how soon, times three, a dead connection is noticed.
	pingInterval = 30 * time.Second
	// handshakeLimit allows for a server that a whole fleet returns to at once.
	handshakeLimit = 30 * time.Second
	// noBusPause is how long a server without a bus is left alone.
	noBusPause = 15 * time.Minute
)

// Bus is a server's answer to a node that wants to subscribe.
type Bus struct {
	Port int `json:"port"`
}

// Backoff spaces out attempts, with jitter so that a fleet does not return at once.
type Backoff struct{ limit time.Duration }

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	b.limit = min(max(2*b.limit, firstBackoff), lastBackoff)
	return b.limit/4 + rand.N(b.limit*3/4)
}

// Subscribe holds one connection to the bus until ctx ends, and makes a new one
// when it breaks. It passes on each notice, and an empty one after each
// connection, since others may have been missed. heard must not block.
func Subscribe(ctx context.Context, config Config, heard func(events.Notice)) {
	var backoff Backoff
	for {
		began := time.Now()
		err := listen(ctx, config, heard)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > lastBackoff {
			backoff = Backoff{}
		}
		pause := backoff.Next()
		if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusForbidden) {
			pause = noBusPause
		}
		config.Log.Warn().Err(err).Stringer("retry", pause.Round(time.Millisecond)).Msg("not subscribed")
		if wait.For(ctx, pause) != nil {
			return
		}
	}
}

// listen makes one connection and returns why it ended. It chooses the server
// and reads the credentials anew, since either may have changed.
func listen(ctx context.Context, config Config, heard func(events.Notice)) error {
	session, err := Connect(ctx, config)
	if err != nil {
		return err
	}
	bus, err := fetchJSON[Bus](ctx, session, request{path: "/bunraku/v1/subscription/" + config.Certname})
	session.Close()
	if err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(session.Address)
	closed := make(chan struct{})
	connection, err := nats.Connect("tls://"+net.JoinHostPort(host, strconv.Itoa(bus.Port)),
		nats.Secure(session.tls), nats.TLSHandshakeFirst(), nats.NoReconnect(), nats.Timeout(handshakeLimit),
		nats.PingInterval(pingInterval), nats.ClosedHandler(func(*nats.Conn) { close(closed) }))
	if err != nil {
		return err
	}
	defer connection.Close()
	_, err = connection.Subscribe(events.CatalogSubject(config.Certname), func(message *nats.Msg) {
		// A notice that cannot be read still says to look.
		var notice events.Notice
		_ = json.Unmarshal(message.Data, &notice)
		heard(notice)
	})
	// Once the server has the subscription, nothing newer than the next look can be missed.
	if err := errors.Join(err, connection.FlushTimeout(handshakeLimit), connection.LastError()); err != nil {
		return err
	}
	config.Log.Info().Str("server", session.Address).Msg("subscribed")
	heard(events.Notice{})
	select {
	case <-closed:
		return errors.Join(errors.New("the connection to the bus ended"), connection.LastError())
	case <-ctx.Done():
		return nil
	}
}
