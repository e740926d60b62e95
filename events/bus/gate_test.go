package bus_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"bunraku/events"
	"bunraku/events/bus"
	"bunraku/events/store"
	"bunraku/events/storetest"
	"bunraku/events/vault"
)

const patience = time.Minute

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// issue makes a certificate, which signs itself if there is no issuer.
func issue(name string, issuer *tls.Certificate) tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	encoded := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, public, issuer.PrivateKey))
	return tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: private, Leaf: must(x509.ParseCertificate(encoded))}
}

type site struct {
	*store.Store
	t         *testing.T
	authority tls.Certificate
	trusted   *x509.CertPool
	revoked   atomic.Bool
}

func newSite(t *testing.T) *site {
	s := &site{t: t, authority: issue("CA", nil), trusted: x509.NewCertPool()}
	s.Store = storetest.With(t, store.Options{Data: t.TempDir(), BusListen: "127.0.0.1:0", Scratch: true})
	s.trusted.AddCert(s.authority.Leaf)
	return s
}

func (s *site) admit() *site {
	s.Bus.AdmitNodes(bus.NodeGate{
		TLS: &tls.Config{Certificates: []tls.Certificate{issue("server", &s.authority)}, ClientCAs: s.trusted, ClientAuth: tls.VerifyClientCertIfGiven},
		Check: func(*x509.Certificate) error {
			if s.revoked.Load() {
				return errors.New("revoked")
			}
			return nil
		},
	})
	return s
}

func (s *site) connect(certificates []tls.Certificate, options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(s.Bus.Address(), append(options, nats.TLSHandshakeFirst(), nats.NoReconnect(), nats.Timeout(patience),
		nats.Secure(&tls.Config{RootCAs: s.trusted, Certificates: certificates}))...)
	s.t.Cleanup(conn.Close)
	return conn, err
}

func (s *site) as(name string) []tls.Certificate { return []tls.Certificate{issue(name, &s.authority)} }

func TestOnlyASignedCertificateConnects(t *testing.T) {
	s := newSite(t)
	if _, err := s.connect(s.as("a")); err == nil {
		t.Error("a node connected before any were admitted")
	}
	s.admit()
	for name, certificates := range map[string][]tls.Certificate{"no": nil, "a self-signed": {issue("a", nil)}, "a nameless": s.as("")} {
		if _, err := s.connect(certificates); err == nil {
			t.Errorf("a client connected with %s certificate", name)
		}
	}
	if _, err := bus.Join([]string{s.Bus.Address()}, vault.NewKey(), zerolog.Nop()); err == nil || !s.Bus.Alone() {
		t.Error("a worker connected with another key")
	}
	must(bus.Join([]string{s.Bus.Address()}, s.Key, zerolog.Nop())).Close()
	if s.Bus.Alone() {
		t.Error("after a worker has connected, the server still counts on being the only writer")
	}
}

func TestNodeHearsItsOwnCatalogsAndDoesNothingElse(t *testing.T) {
	s := newSite(t).admit()
	for _, name := range []string{"a.example", "*", ">", "peer.bunraku.invalid"} {
		refusals := make(chan error, 16)
		conn := must(s.connect(s.as(name), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err })))
		refused := func(what string, err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			select {
			case refusal := <-refusals:
				t.Log(refusal)
			case <-time.After(patience):
				t.Fatalf("%s may %s", name, what)
			}
		}
		own := must(conn.SubscribeSync(events.CatalogSubject(name)))
		for _, subject := range []string{events.CatalogSubject("b.example"), "catalog.*", ">", "live.>", "_INBOX.>"} {
			_, err := conn.SubscribeSync(subject)
			refused("subscribe to "+subject, err)
		}
		for _, subject := range []string{own.Subject, events.LogSubject("facts", name), "$JS.API.DIRECT.GET.BUNRAKU_LOG", "$JS.API.CONSUMER.CREATE.BUNRAKU_LOG"} {
			refused("publish to "+subject, conn.PublishRequest(subject, events.CatalogSubject("b.example"), []byte(`{"seq":1}`)))
		}
		if !s.Bus.HasSubscriber(name) || s.Bus.HasSubscriber("b.example") {
			t.Errorf("the subscribers are not %s alone", name)
		}
		if err := errors.Join(s.Bus.Announce("b.example", events.Notice{Sequence: 1}), s.Bus.Announce(name, events.Notice{Sequence: 2})); err != nil {
			t.Fatal(err)
		}
		if heard := string(must(own.NextMsg(patience)).Data); heard != `{"sequence":2}` {
			t.Errorf("%s heard %s", name, heard)
		}
	}
}

func TestRevocationEndsTheConnection(t *testing.T) {
	s, closed := newSite(t).admit(), make(chan struct{})
	certificate := s.as("a")
	must(s.connect(certificate, nats.ClosedHandler(func(*nats.Conn) { close(closed) })))
	s.revoked.Store(true)
	s.Bus.Recheck()
	select {
	case <-closed:
	case <-time.After(patience):
		t.Error("the connection is still open")
	}
	if _, err := s.connect(certificate); err == nil {
		t.Error("a revoked certificate connected")
	}
}
