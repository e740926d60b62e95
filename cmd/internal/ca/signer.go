package ca

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"math/big"
	"net"
	"slices"
	"time"

	"bunraku/events"
	"bunraku/events/identity"
)

const (
	day  = 24 * time.Hour
	year = 365 * day

	authorityLifetime = 15 * year
	// DefaultLifetime is Puppet's ca_ttl.
	DefaultLifetime = 5 * year
	// backdating lets a node whose clock is behind use its certificate at once.
	backdating = day
)

// signer is the CA's key with its chain, from its own certificate to the root.
type signer struct {
	key   crypto.Signer
	chain []*x509.Certificate
}

func newKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// newSerial is random, so that members of a cluster sign without agreeing on a
// counter. It fits the 63 bits that Puppet's tools read from JSON, and lies far
// above any serial that Puppet Server has counted to.
func newSerial() *big.Int {
	var random [8]byte
	rand.Read(random[:])
	random[0] = random[0]&0x3f | 0x40
	return new(big.Int).SetBytes(random[:])
}

// hasRandomSerial reports whether certificate's serial number is in the range of newSerial, and so was not issued by Puppet.
func hasRandomSerial(certificate *x509.Certificate) bool {
	return certificate.SerialNumber.BitLen() == 63
}

func generateSigner(certname string) (*signer, error) {
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		SerialNumber:          newSerial(),
		Subject:               pkix.Name{CommonName: "Bunraku CA: " + certname},
		NotBefore:             time.Now().Add(-backdating),
		NotAfter:              time.Now().Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	certificate, err := createCertificate(template, template, key.Public(), key)
	return &signer{key: key, chain: []*x509.Certificate{certificate}}, err
}

// parseSigner reads a key and a bundle in any order, and checks that they make a CA.
func parseSigner(bundlePEM, keyPEM []byte) (*signer, error) {
	key, err := identity.ParseKey(keyPEM)
	if err != nil {
		return nil, fmt.Errorf("the CA's key: %w", err)
	}
	bundle, err := identity.ParseCertificates(bundlePEM)
	if err != nil {
		return nil, fmt.Errorf("the CA's certificates: %w", err)
	}
	own := slices.IndexFunc(bundle, func(c *x509.Certificate) bool { return holdsKey(c, key) })
	if own < 0 {
		return nil, errors.New("the CA's key belongs to none of its certificates")
	}
	if !bundle[own].IsCA {
		return nil, fmt.Errorf("%q is not a CA certificate", bundle[own].Subject)
	}
	chain := []*x509.Certificate{bundle[own]}
	for last := chain[0]; !bytes.Equal(last.RawIssuer, last.RawSubject); last = chain[len(chain)-1] {
		issuer := slices.IndexFunc(bundle, func(c *x509.Certificate) bool {
			return bytes.Equal(c.RawSubject, last.RawIssuer) && !slices.Contains(chain, c)
		})
		if issuer < 0 {
			return nil, fmt.Errorf("the CA's certificates lack %q, which signed %q", last.Issuer, last.Subject)
		}
		chain = append(chain, bundle[issuer])
	}
	return &signer{key: key, chain: chain}, nil
}

func (s *signer) certificate() *x509.Certificate { return s.chain[0] }

// signed reports whether this CA issued a certificate.
func (s *signer) signed(certificate *x509.Certificate) bool {
	return certificate.CheckSignatureFrom(s.certificate()) == nil
}

// leaf is what goes into a node's or a server's certificate.
type leaf struct {
	certname   string
	publicKey  crypto.PublicKey
	dnsNames   []string
	addresses  []net.IP
	extensions []pkix.Extension
	lifetime   time.Duration
	// issueTime is the result of nextIssueTime.
	issueTime time.Time
	// clientOnly is for a key that module code can read. Its certificate can neither serve TLS nor manage the CA.
	clientOnly bool
}

func (s *signer) issue(subject leaf) (*x509.Certificate, error) {
	if !slices.Contains(subject.dnsNames, subject.certname) && isHostname(subject.certname) {
		subject.dnsNames = append(slices.Clone(subject.dnsNames), subject.certname)
	}
	keyID, err := keyIdentifier(subject.publicKey)
	if err != nil {
		return nil, err
	}
	usages := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	if subject.clientOnly {
		usages = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	}
	return createCertificate(&x509.Certificate{
		SerialNumber:          newSerial(),
		Subject:               pkix.Name{CommonName: subject.certname},
		NotBefore:             subject.issueTime.Add(-backdating),
		NotAfter:              time.Now().Add(subject.lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage:           usages,
		BasicConstraintsValid: true,
		SubjectKeyId:          keyID,
		DNSNames:              subject.dnsNames,
		IPAddresses:           subject.addresses,
		ExtraExtensions:       subject.extensions,
	}, s.certificate(), subject.publicKey, s.key)
}

func createCertificate(template, parent *x509.Certificate, public crypto.PublicKey, key crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, public, key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func isHostname(name string) bool {
	return !slices.ContainsFunc([]byte(name), func(c byte) bool {
		return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '.' && c != '_'
	}) && name[len(name)-1] != '.'
}

func (s *signer) fingerprint() events.Hash {
	return events.Sum(s.certificate().RawSubjectPublicKeyInfo)
}

func holdsKey(certificate *x509.Certificate, key crypto.Signer) bool {
	held, ok := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return ok && held.Equal(key.Public())
}

func keyIdentifier(key crypto.PublicKey) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	digest := sha256.Sum256(der)
	return digest[:20], err
}
