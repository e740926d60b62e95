package client

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"bunraku/agent/source"
	"bunraku/agent/system"
	"bunraku/compiler/psych"
	"bunraku/events/identity"
	"bunraku/events/value"
)

// renewalAttribute tells the CA that this agent renews its certificate.
const renewalAttribute = "1.3.6.1.4.1.34380.1.3.2"

// key loads the node's key, or makes it.
func (s SSL) key() (crypto.Signer, error) {
	if exists(s.Key) {
		return readPEM(s.Key, identity.ParseKey)
	}
	var key crypto.Signer
	var err error
	if s.RSABits == 0 {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	} else {
		key, err = rsa.GenerateKey(rand.Reader, s.RSABits)
	}
	if err != nil {
		return nil, err
	}
	text, err := identity.EncodeKey(key)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(s.Key), 0o750)
	}
	if err != nil {
		return nil, err
	}
	return key, system.WriteFile(s.Key, text, 0o600)
}

// signingRequest returns the node's request in PEM.
func (s SSL) signingRequest(certname string) ([]byte, error) {
	key, err := s.key()
	if err != nil {
		return nil, err
	}
	extensions, attributes, err := s.readAttributes()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Attributes, err)
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: certname}, ExtraExtensions: extensions}
	// addAttributes signs with SHA-256, whatever the key.
	template.SignatureAlgorithm = x509.ECDSAWithSHA256
	if _, isRSA := key.(*rsa.PrivateKey); isRSA {
		template.SignatureAlgorithm = x509.SHA256WithRSA
	}
	for _, name := range s.AltNames {
		if address, isAddress := strings.CutPrefix(name, "IP:"); isAddress {
			template.IPAddresses = append(template.IPAddresses, net.ParseIP(address))
		} else {
			template.DNSNames = append(template.DNSNames, strings.TrimPrefix(name, "DNS:"))
		}
	}
	if s.AltNames != nil {
		template.DNSNames = append(template.DNSNames, certname)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	if err == nil {
		der, err = addAttributes(der, attributes, key)
	}
	return identity.EncodePEM(identity.RequestBlock, der), err
}

// readAttributes returns what the certificate is to hold, and what only the request does.
func (s SSL) readAttributes() (extensions, attributes []pkix.Extension, err error) {
	text, err := os.ReadFile(s.Attributes)
	if err != nil && !source.Missing(err) {
		return nil, nil, err
	}
	data, err := psych.Parse(s.Attributes, string(text))
	if err != nil {
		return nil, nil, err
	}
	sections, _ := data.(*value.Hash)
	for name := range sections.All() {
		if name != value.String("extension_requests") && name != value.String("custom_attributes") {
			return nil, nil, fmt.Errorf("%q is neither extension_requests nor custom_attributes", name)
		}
	}
	requested, _ := value.Dig(sections, "extension_requests").(*value.Hash)
	custom, _ := value.Dig(sections, "custom_attributes").(*value.Hash)
	if extensions, err = encodeEntries(requested); err == nil {
		attributes, err = encodeEntries(custom.With(value.String(renewalAttribute), value.String("true")))
	}
	return extensions, attributes, err
}

func encodeEntries(entries *value.Hash) ([]pkix.Extension, error) {
	var encoded []pkix.Extension
	for key, entry := range entries.All() {
		name := fmt.Sprint(key)
		if name == "challengePassword" {
			name = "1.2.840.113549.1.9.7"
		}
		if kind := entry.Kind(); kind == value.KindHash || kind == value.KindArray || kind == value.KindUndef {
			return nil, fmt.Errorf("the value of %s must be text", key)
		}
		extension, err := identity.NewExtension(name, fmt.Sprint(entry))
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, extension)
	}
	return encoded, nil
}

// addAttributes signs a request again with more attributes. The standard
// library cannot write ones that hold plain text, such as a challenge password.
func addAttributes(der []byte, attributes []pkix.Extension, key crypto.Signer) ([]byte, error) {
	var signed struct {
		Content struct {
			Version      int
			Subject, Key asn1.RawValue
			Attributes   []asn1.RawValue `asn1:"tag:0,set"`
		}
		Algorithm pkix.AlgorithmIdentifier
		Signature asn1.BitString
	}
	if _, err := asn1.Unmarshal(der, &signed); err != nil {
		return nil, err
	}
	for _, attribute := range attributes {
		encoded, err := asn1.Marshal(struct {
			ID     asn1.ObjectIdentifier
			Values []asn1.RawValue `asn1:"set"`
		}{attribute.Id, []asn1.RawValue{{FullBytes: attribute.Value}}})
		if err != nil {
			return nil, err
		}
		signed.Content.Attributes = append(signed.Content.Attributes, asn1.RawValue{FullBytes: encoded})
	}
	content, err := asn1.Marshal(signed.Content)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(content)
	signature, err := key.Sign(rand.Reader, digest[:], crypto.SHA256)
	if err != nil {
		return nil, err
	}
	signed.Signature = asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)}
	return asn1.Marshal(signed)
}
