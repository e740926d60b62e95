package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"

	"bunraku/events"
)

// Identity is a datacenter's key for its links. Peers pin it, so it is in no
// CA's hands, and a node's certificate opens no link.
type Identity struct {
	// Key is the sum of the public key.
	Key         events.Hash
	certificate tls.Certificate
}

// NewIdentity derives an identity from 32 secret bytes.
func NewIdentity(seed []byte) (Identity, error) {
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Identity{}, err
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		return Identity{}, err
	}
	return Identity{keyOf(parsed), tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}}, nil
}

func keyOf(certificate *x509.Certificate) events.Hash {
	return events.Sum(certificate.RawSubjectPublicKeyInfo)
}

// listening asks for any certificate. The hub then checks its key.
func (i Identity) listening() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{i.certificate}, ClientAuth: tls.RequireAnyClientCert, MinVersion: tls.VersionTLS13}
}

// dialling accepts one key, in place of a chain and a host name.
func (i Identity) dialling(peer events.Hash) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{i.certificate}, MinVersion: tls.VersionTLS13, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if keyOf(state.PeerCertificates[0]) != peer {
				return errors.New("the peer does not have the key that its invitation named")
			}
			return nil
		},
	}
}
