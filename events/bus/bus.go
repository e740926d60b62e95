// Package bus runs NATS inside the process, decides who may connect to it, and
// carries the notices on catalog subjects.
package bus

import (
	"context"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"bunraku/events/vault"
)

const (
	maxPayload = 8 << 20
	// handshakeSeconds allows for a whole fleet that reconnects at once.
	handshakeSeconds = 30
)

// Options describe an embedded server.
type Options struct {
	// Folder holds JetStream's files. Without one, the bus carries only notices.
	Folder string
	Key    *vault.Key
	// Listen is the address for nodes. Without one, nothing listens.
	Listen string
	// Cluster is set for a member.
	Cluster *Cluster
	// Unsynced is for a scratch copy, whose loss does not matter.
	Unsynced bool
	Logger   zerolog.Logger
	// Fatal is called when the server cannot go on.
	Fatal func(error)
	// BeforeJoin, if set, must succeed before another process is admitted as a worker.
	BeforeJoin func() error
}

// Bus is this process's connection to NATS, and the server itself if it runs here.
type Bus struct {
	server *server.Server
	conn   *nats.Conn
	gate   *gate
}

// Start runs a server and connects to it.
func Start(ctx context.Context, options Options) (*Bus, error) {
	peers, err := peerTLS(options.Key)
	if err != nil {
		return nil, err
	}
	b := &Bus{gate: newGate(peers)}
	b.gate.beforeJoin = options.BeforeJoin
	settings, err := b.settings(options)
	if err != nil {
		return nil, err
	}
	if b.server, err = StartServer(ctx, settings, options.Logger, options.Fatal); err != nil {
		return nil, fmt.Errorf("starting the bus: %w", err)
	}
	b.conn, err = nats.Connect("", nats.InProcessServer(b.server), nats.Token(b.gate.token), nats.Name(localConnectionName()),
		nats.Timeout(handshakeSeconds*time.Second), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.ErrorHandler(logErrors(options.Logger)))
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("connecting to the bus: %w", err)
	}
	return b, nil
}

func (b *Bus) settings(options Options) (*server.Options, error) {
	settings := &server.Options{
		NoSigs:                     true,
		DontListen:                 options.Listen == "",
		MaxPayload:                 maxPayload,
		AuthTimeout:                handshakeSeconds,
		CustomClientAuthentication: b.gate,

		JetStream:       options.Folder != "",
		StoreDir:        options.Folder,
		SyncAlways:      !options.Unsynced,
		JetStreamKey:    hex.EncodeToString(options.Key.Derive("jetstream")),
		JetStreamCipher: server.AES,
		// Left unset, the limit would follow the free space at each start.
		JetStreamMaxStore:  1 << 50,
		JetStreamMaxMemory: 1 << 30,
	}
	if options.Listen == "" {
		return settings, nil
	}
	var err error
	if settings.Host, settings.Port, err = SplitAddress(options.Listen); err != nil {
		return nil, fmt.Errorf("listening for the bus: %w", err)
	}
	settings.TLSConfig = &tls.Config{GetConfigForClient: b.gate.configFor, ClientAuth: tls.RequireAndVerifyClientCert}
	settings.TLSHandshakeFirst, settings.TLSTimeout = true, handshakeSeconds
	if options.Cluster != nil {
		err = options.Cluster.configure(settings, options.Key, b.gate.peers)
	}
	return settings, err
}

// SplitAddress reads a HOST:PORT. For port 0 it gives what asks NATS for any free one.
func SplitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("the address %q has no port number", address)
	}
	if number == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, int(number), nil
}

func logErrors(log zerolog.Logger) nats.ErrHandler {
	return func(_ *nats.Conn, _ *nats.Subscription, err error) {
		// A follower that lags reads what it missed from the store.
		if !errors.Is(err, nats.ErrSlowConsumer) {
			log.Warn().Err(err).Msg("trouble on the bus")
		}
	}
}

// Conn returns this process's connection, which has every right.
func (b *Bus) Conn() *nats.Conn { return b.conn }

// Address returns the host and port that the bus listens on, or nothing.
func (b *Bus) Address() string {
	if address := b.server.Addr(); address != nil {
		return address.String()
	}
	return ""
}

// Alone reports whether no other process has been able to write since the start.
func (b *Bus) Alone() bool {
	return b.server != nil && !b.server.JetStreamIsClustered() && !b.gate.joined.Load()
}

// Leads reports whether this process is the one, among the members, that runs
// timed work. For a moment after a failure it may be true of two, or of none.
func (b *Bus) Leads() bool {
	return b.server != nil && (!b.server.JetStreamIsClustered() || b.server.JetStreamIsLeader())
}

// Close stops the server.
func (b *Bus) Close() {
	if b.conn != nil {
		b.conn.Close()
	}
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
}
