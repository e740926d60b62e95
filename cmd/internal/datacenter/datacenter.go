// Package datacenter shares exports with other datacenters.
//
// Each side sends the other the difference between what it should have and what
// it has. Nothing rests on a position in either log, so a cut, a restore from
// backup and a change of terms all heal in the same way.
package datacenter

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/core"
	"bunraku/events/link"
	"bunraku/projections"
)

const (
	// heartbeat is how often an idle link compares its two sides, and a broken one is tried.
	heartbeat = time.Second

	keyPurpose   = "datacenter link key"
	tokenPurpose = "datacenter link token"
)

// Config says where this member takes links.
type Config struct {
	// Listen is the address of the port, which is open only while it is needed.
	Listen string
	// Advertised is the address that an invitation gives, unless the operator names others.
	Advertised string
	Logger     zerolog.Logger
}

// Service keeps one member's links.
type Service struct {
	core     *core.Service
	config   Config
	identity link.Identity
	health   *healthBoard

	// mutex guards the hub and the running links, which reconcile alone changes.
	mutex   sync.Mutex
	hub     *link.Hub
	running map[string]*session
}

// New returns a service with no link running.
func New(pipeline *core.Service, config Config) (*Service, error) {
	identity, err := link.NewIdentity(pipeline.Store.Key.Derive(keyPurpose))
	if err != nil {
		return nil, err
	}
	health, err := newHealthBoard(pipeline.Store.Bus.Conn())
	return &Service{core: pipeline, config: config, identity: identity, health: health, running: map[string]*session{}}, err
}

// Run keeps the links that the log lists, until the context ends.
func (s *Service) Run(ctx context.Context) {
	defer func() { _ = s.reconcile(ctx, &projections.State{}) }() // With no link to start, nothing fails.
	for ctx.Err() == nil {
		state := s.core.View.State()
		if err := s.reconcile(ctx, state); err != nil && ctx.Err() == nil {
			s.config.Logger.Error().Err(err).Msg("starting a datacenter link failed")
		}
		s.await(ctx, func(now *projections.State) bool { return now.Links.Peers.Len() != state.Links.Peers.Len() })
	}
}

// await waits for a condition, but no longer than a heartbeat.
func (s *Service) await(ctx context.Context, met func(*projections.State) bool) {
	brief, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	if _, err := s.core.View.Await(brief, met); err != nil {
		<-brief.Done()
	}
}

// reconcile starts and stops the port and the links to suit a state.
func (s *Service) reconcile(ctx context.Context, state *projections.State) (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// Of a cluster's members one connects. Every member takes connections.
	dials := s.core.Store.Bus.Leads()
	for peer, running := range s.running {
		now := state.Links.Peers.Get(peer)
		if now == nil || now.Stamp != running.established || len(now.Addresses) > 0 && !dials {
			running.stop()
			delete(s.running, peer)
			if now == nil && s.hub != nil {
				s.hub.Drop(peer)
			}
		}
	}
	if wanted := takesConnections(state); wanted && s.hub == nil {
		admit := func(caller link.Caller) error { return s.admit(ctx, caller) }
		s.hub, err = link.Listen(ctx, s.config.Listen, s.identity, admit, s.config.Logger)
	} else if !wanted && s.hub != nil {
		s.hub.Close()
		s.hub = nil
	}
	for peer, known := range state.Links.Peers.All() {
		if joined := len(known.Addresses) > 0; s.running[peer] == nil && (joined && dials || !joined && s.hub != nil) {
			started, startErr := s.start(ctx, state.Datacenter, known)
			if startErr != nil {
				return startErr
			}
			s.running[peer] = started
		}
	}
	return err
}

func takesConnections(state *projections.State) bool {
	for _, offer := range state.Links.Offers.All() {
		if time.Now().Before(offer.Expires) {
			return true
		}
	}
	for _, known := range state.Links.Peers.All() {
		if len(known.Addresses) == 0 {
			return true
		}
	}
	return false
}

// session is one link while it runs.
type session struct {
	established projections.Stamp
	channel     *link.Channel
	stop        func()
}

func (s *Service) start(ctx context.Context, name string, known *projections.Link) (*session, error) {
	ctx, cancel := context.WithCancel(ctx)
	channel, err := s.connect(ctx, name, known)
	if err != nil {
		cancel()
		return nil, err
	}
	var sending sync.WaitGroup
	sending.Go(func() { (&sender{Service: s, peer: known.Peer, terms: known.Terms, channel: channel}).run(ctx) })
	return &session{known.Stamp, channel, func() {
		cancel()
		sending.Wait()
		channel.Close()
	}}, nil
}

func (s *Service) connect(ctx context.Context, name string, known *projections.Link) (*link.Channel, error) {
	receive := func(request []byte) []byte { return s.receive(ctx, known.Peer, request) }
	if len(known.Addresses) == 0 {
		return s.hub.Open(known.Peer, receive)
	}
	token, err := s.core.Store.Key.Decrypt(tokenPurpose, known.Token)
	if err != nil {
		return nil, err
	}
	remote := link.Remote{Addresses: known.Addresses, Key: known.Key, Name: name, Token: string(token)}
	return link.Dial(ctx, s.identity, remote, receive, s.config.Logger.With().Str("peer", known.Peer).Logger())
}
