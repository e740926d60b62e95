package client

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"time"

	"bunraku/events/identity"
)

// SSL names a stock agent's credentials, and says how to get new ones.
type SSL struct {
	// These are the paths of PEM files.
	Certificate, Key, Authority, Revocations string
	// IgnoreRevocations is certificate_revocation = false.
	IgnoreRevocations bool
	// Fingerprint, if set, is the SHA-256 that the CA's bundle must have when it is first fetched.
	Fingerprint string
	// Attributes is the path of csr_attributes.yaml.
	Attributes string
	AltNames   []string
	// RSABits is 0 for a key on the curve P-256.
	RSABits int
	// RenewWithin is how long before its end a certificate is renewed.
	RenewWithin time.Duration
	// RefreshAfter is the age at which the CA's bundle and its revocations are fetched again.
	RefreshAfter time.Duration
}

func readPEM[T any](path string, parse func([]byte) (T, error)) (parsed T, _ error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(text); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return parsed, err
}

// trusting verifies servers against the CA alone, not yet against its revocations.
func (s SSL) trusting() (*tls.Config, error) {
	authorities, err := readPEM(s.Authority, identity.ParseCertificates)
	roots := x509.NewCertPool()
	for _, authority := range authorities {
		roots.AddCert(authority)
	}
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, err
}

// withCertificate verifies servers in full, and presents the node's certificate.
func (s SSL) withCertificate() (*tls.Config, error) {
	secure, err := s.trusting()
	if err != nil {
		return nil, err
	}
	pair, err := tls.LoadX509KeyPair(s.Certificate, s.Key)
	if err != nil {
		return nil, fmt.Errorf("%s with %s: %w", s.Certificate, s.Key, err)
	}
	secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	if s.IgnoreRevocations {
		return secure, nil
	}
	lists, err := readPEM(s.Revocations, identity.ParseLists)
	secure.VerifyConnection = func(state tls.ConnectionState) error { return checkRevocations(state.VerifiedChains[0], lists) }
	return secure, err
}

func checkRevocations(chain []*x509.Certificate, lists []*x509.RevocationList) error {
	for _, certificate := range chain {
		listed := func(entry x509.RevocationListEntry) bool {
			return entry.SerialNumber.Cmp(certificate.SerialNumber) == 0
		}
		for _, list := range lists {
			if bytes.Equal(list.RawIssuer, certificate.RawIssuer) && slices.ContainsFunc(list.RevokedCertificateEntries, listed) {
				return fmt.Errorf("the certificate of %s has been revoked", certificate.Subject.CommonName)
			}
		}
	}
	return nil
}
