package ca

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/projections"
	"bunraku/projections/live"
)

const (
	// serverActor is the actor of what the server does by itself.
	serverActor = "server"
	// keyPurpose ties the sealed key to this one use of the store's key.
	keyPurpose = "ca key"
	// revocationPause gathers a burst of revocations into one sweep of the
	// connections, and lets an operator who revokes their own certificate hear back.
	revocationPause = 200 * time.Millisecond
)

// Authority signs and revokes. Its record is the log, so each member of a
// cluster has one and they agree.
type Authority struct {
	keys   *Keys
	policy Policy
	store  *store.Store
	view   *live.View
	log    zerolog.Logger
	// withdraw takes a cleaned node's exports out of service.
	withdraw func(ctx context.Context, actor, certname string) error

	syncing sync.Mutex
	list    atomic.Pointer[revocationList]
	// crlFileMutex keeps an older CRL from overwriting a newer one on disk.
	crlFileMutex sync.Mutex
}

// Options are what an Authority is made of.
type Options struct {
	Keys     *Keys
	Policy   Policy
	Store    *store.Store
	View     *live.View
	Log      zerolog.Logger
	Withdraw func(ctx context.Context, actor, certname string) error
}

// NewAuthority joins a server's keys to its log. The log decides which CA is in
// force; only a log without one takes the CA from the keys.
func NewAuthority(ctx context.Context, options Options) (*Authority, error) {
	if err := options.Policy.complete(); err != nil {
		return nil, err
	}
	a := &Authority{
		keys: options.Keys, policy: options.Policy, store: options.Store, view: options.View,
		log: options.Log, withdraw: options.Withdraw,
	}
	a.keys.authority.Store(a)
	if err := a.importStaged(ctx); err != nil {
		return nil, err
	}
	if a.view.State().Certificates.Authority == nil {
		established, err := a.describe(a.keys.current.Load().signer)
		if err != nil {
			return nil, err
		}
		_, _, err = a.view.AppendAfter(ctx, events.Draft{Actor: serverActor, Body: established}, 0)
		if err != nil && !journal.IsConflict(err) {
			return nil, err
		}
	}
	if err := a.recoverRevocations(ctx); err != nil {
		return nil, err
	}
	return a, a.sync(ctx)
}

// Run keeps the keys in step with the log, and warns daily of what will expire, until the context ends.
func (a *Authority) Run(ctx context.Context) {
	daily := time.NewTimer(0)
	defer daily.Stop()
	for seen := a.list.Load().changed.Sequence; ; {
		state, changed := a.view.Changed()
		if listed := state.Certificates.Listed.Sequence; listed > seen {
			seen = listed
			a.refresh(ctx)
			time.Sleep(revocationPause)
			a.keys.announceRevocation()
		}
		select {
		case <-changed:
		case <-daily.C:
			daily.Reset(day)
			a.refresh(ctx)
			for _, warning := range a.Warnings(time.Now()) {
				a.log.Warn().Msg(warning)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (a *Authority) refresh(ctx context.Context) {
	if err := a.sync(ctx); err != nil && ctx.Err() == nil {
		a.log.Error().Err(err).Msg("the server's own certificates may be out of date")
	}
}

// sync adopts the log's CA, renews the server's own certificates if they need
// it, and puts them on record so that they can be revoked.
func (a *Authority) sync(ctx context.Context) error {
	a.syncing.Lock()
	defer a.syncing.Unlock()
	state, err := a.view.Current(ctx)
	if err != nil {
		return err
	}
	authority, err := a.unseal(state.Certificates.Authority)
	if err != nil {
		return err
	}
	if err := a.keys.adopt(authority); err != nil {
		return err
	}
	ring := a.keys.current.Load()
	for _, certificate := range []*x509.Certificate{ring.module.Leaf, ring.server.Leaf, ring.admin.Leaf} {
		err := a.decide(ctx, serverActor, holderNameOf(certificate), func(_ *projections.Certificates, holder *projections.Holder) (events.Body, error) {
			if holder != nil && holder.HasSerial(serialOf(certificate).Number) {
				return nil, nil
			}
			return signedEvent(certificate), nil
		})
		if err != nil {
			return err
		}
	}
	return a.saveCRL()
}

func (a *Authority) describe(authority *signer) (*events.AuthorityEstablished, error) {
	key, err := identity.EncodeKey(authority.key)
	if err != nil {
		return nil, err
	}
	return &events.AuthorityEstablished{
		Chain:       string(identity.EncodeCertificates(authority.chain...)),
		Fingerprint: authority.fingerprint(),
		SealedKey:   a.store.Key.Encrypt(keyPurpose, key),
	}, nil
}

func (a *Authority) unseal(authority *projections.Authority) (*signer, error) {
	key, err := a.store.Key.Decrypt(keyPurpose, authority.SealedKey)
	if err != nil {
		return nil, fmt.Errorf("the CA's key in the log: %w", err)
	}
	return parseSigner([]byte(authority.Chain), key)
}

// signer returns the CA in force, which an import may have changed a moment ago.
func (a *Authority) signer(record *projections.Certificates) (*signer, error) {
	if current := a.keys.current.Load().signer; current.fingerprint() == record.Authority.Fingerprint {
		return current, nil
	}
	return a.unseal(record.Authority)
}

// decide logs the event, if any, that a decision about one name gives. If
// another request or member acts on that name first, it decides again.
func (a *Authority) decide(ctx context.Context, actor, certname string, decision func(*projections.Certificates, *projections.Holder) (events.Body, error)) error {
	for {
		last, err := a.store.Log.Last(ctx, "certificate", certname)
		if err != nil && !errors.Is(err, journal.ErrNotFound) {
			return err
		}
		if _, err := a.view.Current(ctx); err != nil {
			return err
		}
		// The last event may be stored but not yet acknowledged, and Current does not wait for that.
		state, err := a.view.Await(ctx, func(s *projections.State) bool { return s.Sequence >= last.Sequence })
		if err != nil {
			return err
		}
		body, err := decision(&state.Certificates, state.Certificates.Holders.Get(certname))
		if body == nil || err != nil {
			return err
		}
		_, _, err = a.view.AppendAfter(ctx, events.Draft{Node: certname, Actor: actor, Body: body}, last.Sequence)
		if !journal.IsConflict(err) {
			return err
		}
	}
}

func unknown(certname string) error {
	return web.Errorf(http.StatusNotFound, "the CA knows nothing of %s", certname)
}

func serialOf(certificate *x509.Certificate) events.Serial {
	return events.Serial{Number: certificate.SerialNumber.Text(16), Expires: certificate.NotAfter}
}

func signedEvent(certificate *x509.Certificate) *events.CertificateSigned {
	return &events.CertificateSigned{Certificate: certificate.Raw, Serial: serialOf(certificate)}
}

// Certificate returns a node's latest certificate, or nil if it has none.
func Certificate(state *projections.State, certname string) *x509.Certificate {
	holder := state.Certificates.Holders.Get(certname)
	if holder == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(holder.Certificate) // it was parsed before it was logged
	return certificate
}
