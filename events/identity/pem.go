package identity

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// The types of PEM block.
const (
	CertificateBlock = "CERTIFICATE"
	RequestBlock     = "CERTIFICATE REQUEST"
	ListBlock        = "X509 CRL"
	keyBlock         = "PRIVATE KEY"
)

// blocks returns the PEM blocks whose type ends in kind. There must be one at least.
func blocks(text []byte, kind string) ([]*pem.Block, error) {
	var found []*pem.Block
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, kind) {
			found = append(found, block)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("found no %s in PEM form", strings.ToLower(kind))
	}
	return found, nil
}

// ParsePEM parses each block of a type. There must be one at least.
func ParsePEM[T any](text []byte, kind string, parse func([]byte) (T, error)) ([]T, error) {
	found, err := blocks(text, kind)
	if err != nil {
		return nil, err
	}
	parsed := make([]T, len(found))
	for i, block := range found {
		if parsed[i], err = parse(block.Bytes); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

// ParseCertificates reads a certificate or a bundle.
func ParseCertificates(text []byte) ([]*x509.Certificate, error) {
	return ParsePEM(text, CertificateBlock, x509.ParseCertificate)
}

// ParseLists reads revocation lists.
func ParseLists(text []byte) ([]*x509.RevocationList, error) {
	return ParsePEM(text, ListBlock, x509.ParseRevocationList)
}

// ParseKey reads a private key in any form that Puppet writes.
func ParseKey(text []byte) (crypto.Signer, error) {
	found, err := blocks(text, keyBlock)
	if err != nil {
		return nil, err
	}
	var key any
	switch block := found[0]; {
	case block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "":
		return nil, errors.New("it has a passphrase; remove that with `openssl pkey -in OLD -out NEW`")
	case block.Type == "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case block.Type == "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(block.Bytes)
	default:
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	if err != nil {
		return nil, err
	}
	signing, ok := key.(crypto.Signer)
	if !ok {
		return nil, errors.New("it cannot sign")
	}
	return signing, nil
}

// EncodePEM writes one block.
func EncodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// EncodeCertificates is the reverse of ParseCertificates.
func EncodeCertificates(certificates ...*x509.Certificate) []byte {
	var text []byte
	for _, certificate := range certificates {
		text = append(text, EncodePEM(CertificateBlock, certificate.Raw)...)
	}
	return text
}

// EncodeKey is the reverse of ParseKey.
func EncodeKey(key crypto.Signer) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return EncodePEM(keyBlock, der), err
}
