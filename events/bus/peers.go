package bus

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"bunraku/events/vault"
)

// peerName is the TLS name by which members and workers ask for each other, and
// so are told from nodes. No host can have it.
const peerName = "peer.bunraku.invalid"

// peerTLS is mutual TLS among the holders of a store's key. They all derive the
// same certificate, and trust no other, so it owes nothing to the Puppet CA: that
// is in the log, which they must reach first.
func peerTLS(key *vault.Key) (*tls.Config, error) {
	private := ed25519.NewKeyFromSeed(key.Derive("peer certificate"))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: peerName}, DNSNames: []string{peerName},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private, Leaf: certificate}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: peerName, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
	}, nil
}

// Cluster is the servers that replicate one store.
type Cluster struct {
	// Members are the bus addresses by which they reach each other.
	Members []string `json:"members"`
	// Self is the index of this one.
	Self int `json:"self"`
}

// MemberName is what NATS calls a member.
func MemberName(index int) string { return "member-" + strconv.Itoa(index+1) }

// peerPing bounds how long a silent peer is believed to be there.
const peerPing = time.Second

// configure makes a server a member. Members talk on the port after the bus's.
func (c *Cluster) configure(settings *server.Options, key *vault.Key, peers *tls.Config) error {
	settings.ServerName = MemberName(c.Self)
	settings.Cluster = server.ClusterOpts{
		Name: "bunraku-" + key.Fingerprint(), Host: settings.Host, Port: settings.Port + 1,
		TLSConfig: peers, TLSTimeout: 5, NoAdvertise: true, PingInterval: peerPing, MaxPingsOut: 5,
	}
	// Each member reads its own copy. That is quicker, and shows whose copy is damaged.
	ownReads := &server.SubjectPermission{Deny: []string{"$JS.API.DIRECT.GET.>"}}
	settings.Cluster.Permissions = &server.RoutePermissions{Import: ownReads, Export: ownReads}
	for i, member := range c.Members {
		host, port, err := SplitAddress(member)
		if err != nil {
			return err
		}
		route := net.JoinHostPort(host, strconv.Itoa(port+1))
		if i == c.Self {
			settings.Cluster.Advertise = route
		} else {
			settings.Routes = append(settings.Routes, &url.URL{Scheme: "nats-route", Host: route})
		}
	}
	return nil
}

// Join connects to any of some members, as a worker does. It runs no server, so
// it has no subscribers of its own.
func Join(members []string, key *vault.Key, log zerolog.Logger) (*Bus, error) {
	peers, err := peerTLS(key)
	if err != nil {
		return nil, err
	}
	settings := nats.GetDefaultOptions()
	for _, member := range members {
		settings.Servers = append(settings.Servers, "tls://"+member)
	}
	settings.Secure, settings.TLSConfig, settings.TLSHandshakeFirst = true, peers, true
	conn, err := dial(settings, log)
	if err != nil {
		return nil, fmt.Errorf("reaching %v: %w", members, err)
	}
	return &Bus{conn: conn}, nil
}

// dial makes a connection that outlives any outage.
func dial(settings nats.Options, log zerolog.Logger) (*nats.Conn, error) {
	settings.Name, settings.MaxReconnect, settings.ReconnectWait = localConnectionName(), -1, 200*time.Millisecond
	settings.ReconnectJitterTLS, settings.IgnoreAuthErrorAbort = 200*time.Millisecond, true
	settings.PingInterval, settings.MaxPingsOut = peerPing, 3
	// What was sent into an outage is sent again by whoever still wants it.
	settings.ReconnectBufSize = -1
	settings.AsyncErrorCB = logErrors(log)
	return settings.Connect()
}
