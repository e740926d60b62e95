package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"bunraku/agent/source"
	"bunraku/agent/system"
	"bunraku/events/identity"
)

const (
	caAPI      = "/puppet-ca/v1/"
	pemType    = "text/plain"
	authority  = "certificate/ca"
	revocation = "certificate_revocation_list/ca"
)

// ErrUnsigned says that the node's request waits for an operator.
var ErrUnsigned = errors.New("the certificate request has not been signed yet")

func exists(path string) bool {
	_, err := os.Stat(path)
	return !source.Missing(err)
}

// Enroll gets whichever of the node's credentials are missing. With all in
// place it needs no server. The error may be ErrUnsigned.
func Enroll(ctx context.Context, config Config) error {
	ssl := config.SSL
	if !exists(ssl.Authority) {
		if err := fetchAuthority(ctx, config); err != nil {
			return fmt.Errorf("fetching the CA's certificate: %w", err)
		}
	}
	needsList := !ssl.IgnoreRevocations && !exists(ssl.Revocations)
	if !needsList && exists(ssl.Certificate) {
		return nil
	}
	secure, err := ssl.trusting()
	if err != nil {
		return err
	}
	session := open(ctx, config, secure, caService)
	defer session.Close()
	if needsList {
		if err := download(ctx, session, revocation, ssl.Revocations, time.Time{}, identity.ParseLists); err != nil {
			return fmt.Errorf("fetching the revocation list: %w", err)
		}
	}
	if exists(ssl.Certificate) {
		return nil
	}
	return session.requestCertificate(ctx)
}

// fetchAuthority trusts the server this once, as a stock agent does, unless a fingerprint is set.
func fetchAuthority(ctx context.Context, config Config) error {
	session := open(ctx, config, &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}, caService)
	defer session.Close()
	bundle, _, err := session.fetch(ctx, request{path: caAPI + authority, accept: pemType})
	if err != nil {
		return err
	}
	sum := sha256.Sum256(bundle)
	if wanted := strings.ReplaceAll(config.SSL.Fingerprint, ":", ""); wanted != "" && !strings.EqualFold(wanted, hex.EncodeToString(sum[:])) {
		return fmt.Errorf("its SHA-256 is %x, which is not ca_fingerprint", sum)
	}
	if _, err := identity.ParseCertificates(bundle); err != nil {
		return err
	}
	return system.WriteFile(config.SSL.Authority, bundle, 0o644)
}

// download saves what the CA has at a path, if it is newer than since and well formed.
func download[T any](ctx context.Context, s *Session, what, path string, since time.Time, parse func([]byte) (T, error)) error {
	text, _, err := s.fetch(ctx, request{path: caAPI + what, accept: pemType, modifiedSince: since})
	if hasStatus(err, http.StatusNotModified) {
		return os.Chtimes(path, time.Time{}, time.Now())
	} else if err != nil {
		return err
	}
	if _, err := parse(text); err != nil {
		return err
	}
	return system.WriteFile(path, text, 0o644)
}

func (s *Session) requestCertificate(ctx context.Context) error {
	name := s.config.Certname
	signing, err := s.config.SSL.signingRequest(name)
	if err != nil {
		return err
	}
	// A refusal may only mean that an earlier request is there, or is signed already.
	_, _, refusal := s.fetch(ctx, request{method: http.MethodPut, path: caAPI + "certificate_request/" + name, accept: pemType, contentType: pemType, body: bytes.NewReader(signing)})
	if refusal != nil && !hasStatus(refusal, http.StatusBadRequest) {
		return fmt.Errorf("requesting a certificate: %w", refusal)
	}
	certificate, _, err := s.fetch(ctx, request{path: caAPI + "certificate/" + name, accept: pemType})
	if hasStatus(err, http.StatusNotFound) {
		return errors.Join(fmt.Errorf("%w; to sign it, run on the server: bunraku ca sign --certname %s", ErrUnsigned, name), refusal)
	} else if err != nil {
		return fmt.Errorf("fetching the certificate: %w", err)
	}
	return s.config.SSL.saveCertificate(name, certificate)
}

func (s SSL) saveCertificate(name string, certificate []byte) error {
	key, err := os.ReadFile(s.Key)
	if err != nil {
		return err
	}
	if _, err := tls.X509KeyPair(certificate, key); err != nil {
		return fmt.Errorf("the server's certificate for %s does not fit this node's key (%w); to replace it, run on the server: bunraku ca clean --certname %[1]s", name, err)
	}
	return system.WriteFile(s.Certificate, certificate, 0o644)
}

// Maintain refreshes the CA's bundle and revocations once they are old, and
// renews the certificate near its end. When nothing is due it needs no server.
func Maintain(ctx context.Context, config Config) error {
	ssl := config.SSL
	var due []func(*Session) error
	if since, old := ssl.age(ssl.Authority); old {
		due = append(due, func(s *Session) error {
			return download(ctx, s, authority, ssl.Authority, since, identity.ParseCertificates)
		})
	}
	if since, old := ssl.age(ssl.Revocations); old {
		due = append(due, func(s *Session) error {
			return download(ctx, s, revocation, ssl.Revocations, since, identity.ParseLists)
		})
	}
	own, err := readPEM(ssl.Certificate, identity.ParseCertificates)
	if err != nil {
		return err
	}
	if time.Until(own[0].NotAfter) < ssl.RenewWithin {
		due = append(due, func(s *Session) error { return s.renew(ctx) })
	}
	if due == nil {
		return nil
	}
	session, err := connect(ctx, config, caService)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, task := range due {
		err = errors.Join(err, task(session))
	}
	return err
}

func (s SSL) age(path string) (modified time.Time, old bool) {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), time.Since(info.ModTime()) > s.RefreshAfter
}

func (s *Session) renew(ctx context.Context) error {
	renewed, _, err := s.fetch(ctx, request{method: http.MethodPost, path: caAPI + "certificate_renewal", accept: pemType, contentType: pemType, body: bytes.NewReader(nil)})
	if err != nil {
		return fmt.Errorf("renewing the certificate, which ends soon: %w", err)
	}
	s.config.Log.Info().Msg("renewed the certificate")
	return s.config.SSL.saveCertificate(s.config.Certname, renewed)
}
