// Package link connects two datacenters over a NATS leaf node with mutual TLS.
//
// Links run on NATS servers of their own, which have no JetStream and no way
// to the log, and each peer has an account of its own there. So all that a peer
// can reach is the one handler that answers its requests.
package link

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"bunraku/events"
	"bunraku/events/bus"
)

// MaxMessage is the most bytes in a request or a reply.
const MaxMessage = 8 << 20

const (
	// A try that began during a cut holds up the next for this long.
	handshakeSeconds = 4
	// A connection that drops packets in silence is given up after three of these.
	pingInterval = 2 * time.Second

	toInviter, toJoiner = "to.inviter", "to.joiner"
)

// ErrDown says that the peer is not connected.
var ErrDown = errors.New("the peer is not connected")

// Handler answers a peer's requests, one at a time.
type Handler func(request []byte) (reply []byte)

// Channel carries requests to one peer.
type Channel struct {
	conn     *nats.Conn
	outgoing string
	// server is set where the channel has one to itself.
	server *server.Server
}

func openChannel(via *server.Server, incoming, outgoing string, handle Handler, credentials ...nats.Option) (*Channel, error) {
	conn, err := nats.Connect("", append(credentials, nats.InProcessServer(via), nats.Timeout(handshakeSeconds*time.Second), nats.NoEcho())...)
	if err != nil {
		return nil, err
	}
	subscription, err := conn.Subscribe(incoming, func(request *nats.Msg) {
		_ = request.Respond(handle(request.Data)) // A peer that misses the reply asks again.
	})
	if err == nil {
		err = subscription.SetPendingLimits(16, 2*MaxMessage)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Channel{conn: conn, outgoing: outgoing}, nil
}

// Request sends a request and waits for the peer's reply.
func (c *Channel) Request(ctx context.Context, request []byte) ([]byte, error) {
	reply, err := c.conn.RequestWithContext(ctx, c.outgoing, request)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, ErrDown
	} else if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

// Close ends the channel.
func (c *Channel) Close() {
	c.conn.Close()
	if c.server != nil {
		c.server.Shutdown()
		c.server.WaitForShutdown()
	}
}

func settings() *server.Options {
	return &server.Options{
		ServerName: "link-" + rand.Text(), DontListen: true, NoSigs: true, NoSystemAccount: true, MaxPayload: MaxMessage, MaxPingsOut: 2,
		LeafNode: server.LeafNodeOpts{PingInterval: pingInterval, ReconnectInterval: 500 * time.Millisecond},
	}
}

func startServer(ctx context.Context, options *server.Options, log zerolog.Logger) (*server.Server, error) {
	// A link's trouble does not stop the datacenter.
	return bus.StartServer(ctx, options, log, func(err error) { log.Error().Err(err).Msg("a link's NATS server failed") })
}

// Remote is a peer that invited this datacenter.
type Remote struct {
	Addresses []string
	Key       events.Hash
	// Name and Token are what this datacenter says of itself.
	Name, Token string
}

// Dial returns a channel at once. It connects, and connects again, in the background.
func Dial(ctx context.Context, own Identity, to Remote, handle Handler, log zerolog.Logger) (*Channel, error) {
	remote := &server.RemoteLeafOpts{TLS: true, TLSConfig: own.dialling(to.Key), TLSHandshakeFirst: true, TLSTimeout: handshakeSeconds}
	for _, address := range to.Addresses {
		remote.URLs = append(remote.URLs, &url.URL{Scheme: "tls", Host: address, User: url.UserPassword(to.Name, to.Token)})
	}
	options := settings()
	options.LeafNode.Remotes = []*server.RemoteLeafOpts{remote}
	via, err := startServer(ctx, options, log)
	if err != nil {
		return nil, err
	}
	channel, err := openChannel(via, toJoiner, toInviter, handle)
	if err != nil {
		via.Shutdown()
		return nil, err
	}
	channel.server = via
	return channel, nil
}
