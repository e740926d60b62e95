package datacenter

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/link"
)

const (
	invitationLife = 24 * time.Hour
	joinPatience   = 30 * time.Second
	longestName    = 64
)

// The operator's endpoints.
var (
	Invite = operator.Endpoint[InviteRequest, Invitation]{Name: "datacenter/invite"}
	Join   = operator.Endpoint[Invitation, struct{}]{Name: "datacenter/join"}
	Unlink = operator.Endpoint[UnlinkRequest, UnlinkReply]{Name: "datacenter/unlink"}
)

// InviteRequest offers a link.
type InviteRequest struct {
	Peer  string       `json:"peer"`
	Terms events.Terms `json:"terms"`
	// Addresses are where the peer reaches this datacenter, if not where it takes itself to be.
	Addresses []string `json:"addresses,omitempty"`
}

// Invitation lets one datacenter link to another, once.
type Invitation struct {
	Version   int          `json:"bunraku_datacenter_invitation"`
	From      string       `json:"from"`
	To        string       `json:"to"`
	Addresses []string     `json:"addresses"`
	Key       events.Hash  `json:"key"`
	Token     string       `json:"token"`
	Expires   time.Time    `json:"expires"`
	Terms     events.Terms `json:"terms"`
}

// UnlinkRequest names a peer.
type UnlinkRequest struct {
	Peer string `json:"peer"`
}

// UnlinkReply says whether the peer has ended its side too.
type UnlinkReply struct {
	Told bool `json:"told"`
}

// Mount serves the endpoints. What they start runs until the context ends.
func (s *Service) Mount(serving context.Context, mux *web.Mux) {
	Invite.Serve(mux, func(ctx context.Context, caller web.Caller, in InviteRequest) (Invitation, error) {
		invitation, err := s.invite(ctx, caller.Certname, in)
		if err == nil {
			err = s.reconcile(serving, s.core.View.State())
		}
		return invitation, err
	})
	Join.Serve(mux, s.join)
	Unlink.Serve(mux, s.unlink)
}

// CheckName refuses what cannot name a datacenter.
func CheckName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if name == "" || len(name) > longestName || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("a datacenter's name has 1 to %d letters, digits, dots, hyphens and underscores, and %q does not", longestName, name)
	}
	return nil
}

func checkEnds(own, peer string, addresses []string) error {
	err := errors.Join(CheckName(own), CheckName(peer))
	if own == peer {
		err = fmt.Errorf("both datacenters are named %s: give each server its own with --datacenter", own)
	}
	if len(addresses) == 0 {
		err = errors.New("there is no address to connect to")
	}
	for _, address := range addresses {
		_, _, addressErr := net.SplitHostPort(address)
		err = errors.Join(err, addressErr)
	}
	if err != nil {
		return web.BadRequest(err)
	}
	return nil
}

func (s *Service) invite(ctx context.Context, actor string, in InviteRequest) (Invitation, error) {
	if len(in.Addresses) == 0 {
		in.Addresses = []string{s.config.Advertised}
	}
	invitation := Invitation{
		Version: protocol, From: s.core.View.State().Datacenter, To: in.Peer, Addresses: in.Addresses,
		Key: s.identity.Key, Token: rand.Text(), Expires: time.Now().Add(invitationLife).UTC().Truncate(time.Second), Terms: in.Terms,
	}
	if err := checkEnds(invitation.From, invitation.To, invitation.Addresses); err != nil {
		return Invitation{}, err
	}
	offer := &events.LinkOffered{Peer: in.Peer, Token: events.Sum([]byte(invitation.Token)), Expires: invitation.Expires, Terms: in.Terms}
	_, _, err := s.core.View.Append(ctx, events.Draft{Actor: actor, Body: offer})
	return invitation, err
}

// admit lets in a peer whose key is pinned, and pins the key of one that brings an invitation.
func (s *Service) admit(ctx context.Context, caller link.Caller) error {
	state, err := s.core.View.Current(ctx)
	if err != nil {
		return err
	}
	offer, known := state.Links.Offers.Get(caller.Name), state.Links.Peers.Get(caller.Name)
	switch {
	case offer != nil && offer.Token == events.Sum([]byte(caller.Token)) && time.Now().Before(offer.Expires):
		established := &events.LinkEstablished{Peer: caller.Name, Key: caller.Key, Terms: offer.Terms}
		_, _, err = s.core.View.AppendAfter(ctx, events.Draft{Actor: "datacenter " + caller.Name, Body: established}, state.Links.Last)
		return err
	case known != nil && known.Key == caller.Key && len(known.Addresses) == 0:
		return nil
	}
	return fmt.Errorf("%.80q has neither a link nor a valid invitation", caller.Name)
}

func (s *Service) join(ctx context.Context, caller web.Caller, in Invitation) (none struct{}, _ error) {
	state := s.core.View.State()
	switch {
	case in.Version != protocol:
		return none, web.BadRequest(errors.New("this is no invitation from a datacenter of this release"))
	case in.To != state.Datacenter:
		return none, web.BadRequest(fmt.Errorf("the invitation is for datacenter %q, and this is %q", in.To, state.Datacenter))
	case time.Now().After(in.Expires):
		return none, web.BadRequest(fmt.Errorf("the invitation expired at %s: ask %s for another", in.Expires.Format(time.RFC3339), in.From))
	}
	if err := checkEnds(in.To, in.From, in.Addresses); err != nil {
		return none, err
	}
	established := &events.LinkEstablished{
		Peer: in.From, Key: in.Key, Terms: in.Terms, Addresses: in.Addresses, Token: s.core.Store.Key.Encrypt(tokenPurpose, []byte(in.Token)),
	}
	began := time.Now()
	if _, _, err := s.core.View.Append(ctx, events.Draft{Actor: caller.Certname, Body: established}); err != nil {
		return none, err
	}
	for ; time.Since(began) < joinPatience && ctx.Err() == nil; time.Sleep(heartbeat / 20) {
		if health := s.health.of(in.From, time.Now()); health.heard.After(began) && health.delivered.After(began) {
			return none, nil
		}
	}
	return none, web.Errorf(http.StatusBadGateway, "%s does not answer at %s, or refuses the invitation; both servers' logs say more. "+
		"This one keeps trying until `datacenter unlink %[1]s`", in.From, strings.Join(in.Addresses, ", "))
}

func (s *Service) unlink(ctx context.Context, caller web.Caller, in UnlinkRequest) (reply UnlinkReply, _ error) {
	state, err := s.core.View.Current(ctx)
	if err != nil {
		return reply, err
	}
	if state.Links.Peers.Get(in.Peer) == nil && state.Links.Offers.Get(in.Peer) == nil {
		return reply, web.Errorf(http.StatusNotFound, "there is no link to %q", in.Peer)
	}
	s.mutex.Lock()
	running := s.running[in.Peer]
	s.mutex.Unlock()
	if running != nil {
		_, err := send(ctx, running.channel, batch{Farewell: true}, replyPatience)
		reply.Told = err == nil
	}
	_, _, err = s.core.View.Append(ctx, events.Draft{Actor: caller.Certname, Body: &events.LinkRemoved{Peer: in.Peer}})
	return reply, err
}
