package link

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"bunraku/events"
	"bunraku/events/bus"
)

// Caller is what a peer that connects says of itself, and the key that it has proven to hold.
type Caller struct {
	Name, Token string
	Key         events.Hash
}

// Hub takes the connections of the peers that this datacenter invited.
type Hub struct {
	admit func(Caller) error
	log   zerolog.Logger
	// token is for this process's own channels.
	token string

	started chan struct{}
	server  *server.Server

	mutex sync.Mutex
	// connections holds the latest connection of each peer.
	connections map[string]uint64
}

// Listen starts a hub, which lets in the callers that admit accepts.
func Listen(ctx context.Context, address string, own Identity, admit func(Caller) error, log zerolog.Logger) (*Hub, error) {
	host, port, err := bus.SplitAddress(address)
	if err != nil {
		return nil, fmt.Errorf("the address for links: %w", err)
	}
	hub := &Hub{admit: admit, log: log, token: rand.Text(), started: make(chan struct{}), connections: map[string]uint64{}}
	defer close(hub.started)
	options := settings()
	options.CustomClientAuthentication = gate{hub}
	leaf := &options.LeafNode
	leaf.Host, leaf.Port, leaf.NoAdvertise, leaf.AuthTimeout = host, port, true, handshakeSeconds
	leaf.TLSConfig, leaf.TLSHandshakeFirst, leaf.TLSTimeout = own.listening(), true, handshakeSeconds
	if hub.server, err = startServer(ctx, options, log); err != nil {
		return nil, fmt.Errorf("listening for links on %s: %w", address, err)
	}
	return hub, nil
}

type gate struct{ *Hub }

// Check binds each connection to the account of the one peer that it is, or speaks to.
func (g gate) Check(client server.ClientAuthentication) bool {
	if <-g.started; g.server == nil {
		return false
	}
	claimed, secured := client.GetOpts(), client.GetTLSConnectionState()
	switch {
	case client.Kind() == server.CLIENT && subtle.ConstantTimeCompare([]byte(claimed.Password), []byte(g.token)) == 1:
	case client.Kind() != server.LEAF || secured == nil || len(secured.PeerCertificates) == 0:
		return false
	default:
		if err := g.admit(Caller{claimed.Username, claimed.Password, keyOf(secured.PeerCertificates[0])}); err != nil {
			g.log.Warn().Err(err).Stringer("from", client.RemoteAddress()).Msg("refused a link")
			return false
		}
		g.replace(claimed.Username, client.GetID())
	}
	account, _ := g.server.LookupOrRegisterAccount("peer " + claimed.Username)
	client.RegisterUser(&server.User{Account: account})
	return account != nil
}

// replace ends a peer's earlier connection, which may be one with a key that is no longer its own.
func (h *Hub) replace(peer string, connection uint64) {
	h.mutex.Lock()
	earlier := h.connections[peer]
	h.connections[peer] = connection
	h.mutex.Unlock()
	if earlier != 0 {
		_ = h.server.DisconnectClientByID(earlier) // It has most often ended already.
	}
}

// Open returns the channel to a peer, whether or not it is connected.
func (h *Hub) Open(peer string, handle Handler) (*Channel, error) {
	return openChannel(h.server, toInviter, toJoiner, handle, nats.UserInfo(peer, h.token))
}

// Drop ends a peer's connection.
func (h *Hub) Drop(peer string) { h.replace(peer, 0) }

// Close stops listening.
func (h *Hub) Close() {
	h.server.Shutdown()
	h.server.WaitForShutdown()
}
