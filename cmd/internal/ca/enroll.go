package ca

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/projections"
)

const (
	// mostWaiting bounds what callers without a certificate can make the server keep.
	mostWaiting = 20_000
	// mostCertificates bounds the unexpired certificates that renewal gives one name.
	mostCertificates = 100
)

// Submit files a request, and signs it if the policy says to.
func (a *Authority) Submit(ctx context.Context, certname string, text []byte) error {
	request, err := parseRequest(certname, text)
	if err != nil {
		return web.BadRequest(err)
	}
	err = a.decide(ctx, certname, certname, func(record *projections.Certificates, holder *projections.Holder) (events.Body, error) {
		switch {
		case holder == nil || len(holder.Certificate)+len(holder.Request) == 0:
			if record.RevokedNames.Get(certname).BlocksEnrollment {
				return nil, web.Errorf(http.StatusBadRequest, "%s is revoked; clean it to enroll again", certname)
			}
		case len(holder.Request) == 0:
			return nil, web.Errorf(http.StatusBadRequest, "%s already has a %s certificate; clean it to enroll again", certname, record.StateOf(holder))
		case request.repeats(holder.Request):
			return nil, nil
		default:
			return nil, web.Errorf(http.StatusBadRequest, "another request for %s is waiting; clean it to enroll again", certname)
		}
		if record.Waiting >= mostWaiting {
			return nil, web.Busy(fmt.Errorf("%d requests are waiting already", record.Waiting))
		}
		return &events.CertificateRequested{Request: request.Raw}, nil
	})
	if err != nil {
		return err
	}
	return a.autosign(ctx, request)
}

func (a *Authority) autosign(ctx context.Context, request *request) error {
	certname := request.Subject.CommonName
	approved, err := a.policy.approves(ctx, request)
	if err != nil {
		a.log.Error().Err(err).Str("node", certname).Msg("autosigning failed, so the request waits")
	}
	if !approved {
		a.log.Info().Str("node", certname).Msg("a certificate request is waiting")
		return nil
	}
	terms := Terms{AllowAltNames: a.policy.AllowAltNames}
	if err := errors.Join(request.permitted(terms), a.policy.tooValuable(request, a.keys.serverNames())); err != nil {
		a.log.Warn().Err(err).Str("node", certname).Msg("not autosigned")
		return web.Errorf(http.StatusBadRequest, "the request waits for an operator: %w", err)
	}
	err = a.sign(ctx, "autosign", certname, terms, request)
	if failure, ok := errors.AsType[*web.Error](err); ok && failure.Status == http.StatusNotFound {
		return nil // signed or cleaned while the policy ran
	}
	return err
}

func noRequestError(certname string) error {
	return web.Errorf(http.StatusNotFound, "no request from %s is waiting", certname)
}

// Terms are what the signer of a request allows.
type Terms struct {
	// Seconds, if set, replaces the server's lifetime for certificates.
	Seconds            uint32 `json:"seconds,omitzero"`
	AllowAltNames      bool   `json:"allow_subject_alt_names,omitzero"`
	AllowAuthorization bool   `json:"allow_authorization_extensions,omitzero"`

	// allowRoles lets a request become an operator's or a server's certificate.
	allowRoles bool
}

// Sign signs a waiting request for a caller who manages the CA.
func (a *Authority) Sign(ctx context.Context, caller web.Caller, certname string, terms Terms) error {
	terms.AllowAltNames = terms.AllowAltNames || a.policy.AllowAltNames
	terms.AllowAuthorization = terms.AllowAuthorization || a.policy.AllowAuthorization
	terms.allowRoles = caller.Has(web.Operate)
	return a.sign(ctx, caller.Certname, certname, terms, nil)
}

// sign signs the waiting request, which must be the approved one if that is given.
func (a *Authority) sign(ctx context.Context, actor, certname string, terms Terms, approved *request) error {
	return a.decide(ctx, actor, certname, func(record *projections.Certificates, holder *projections.Holder) (events.Body, error) {
		if holder == nil || len(holder.Request) == 0 || approved != nil && !approved.repeats(holder.Request) {
			return nil, noRequestError(certname)
		}
		request, err := parseRequest(certname, identity.EncodePEM(identity.RequestBlock, holder.Request))
		if err == nil {
			err = request.permitted(terms)
		}
		if err != nil {
			return nil, web.Errorf(http.StatusConflict, "cannot sign %s: %w", certname, err)
		}
		return a.issue(record, leaf{
			certname: certname, publicKey: request.PublicKey, dnsNames: request.DNSNames, addresses: request.IPAddresses,
			extensions: puppetExtensions(request.Extensions), lifetime: a.policy.lifetime(request, terms),
		})
	})
}

func (a *Authority) issue(record *projections.Certificates, subject leaf) (*events.CertificateSigned, error) {
	authority, err := a.signer(record)
	if err != nil {
		return nil, err
	}
	subject.issueTime = nextIssueTime(record, subject.certname)
	certificate, err := authority.issue(subject)
	if err != nil {
		return nil, err
	}
	return signedEvent(certificate), nil
}

// Renew returns, in DER, a new certificate with the key, names and extensions of one in use.
func (a *Authority) Renew(ctx context.Context, shown *x509.Certificate) (renewed []byte, err error) {
	certname := shown.Subject.CommonName
	if identity.RoleOf(shown) != identity.Node && (certname == AdminName || slices.Contains(shown.DNSNames, "localhost")) {
		return nil, web.Errorf(http.StatusForbidden, "the server renews its own certificates")
	}
	err = a.decide(ctx, certname, certname, func(record *projections.Certificates, holder *projections.Holder) (events.Body, error) {
		serial := serialOf(shown)
		if isRevoked(record, shown) {
			return nil, web.Errorf(http.StatusForbidden, "the certificate is revoked")
		}
		if holder != nil && len(holder.Certificate) > 0 {
			latest, err := x509.ParseCertificate(holder.Certificate)
			if err != nil || !bytes.Equal(latest.RawSubjectPublicKeyInfo, shown.RawSubjectPublicKeyInfo) || record.StateOf(holder) == projections.Revoked {
				return nil, web.Errorf(http.StatusForbidden, "another certificate has replaced this one")
			}
			if len(holder.Serials) >= mostCertificates && holder.Serials[0].Expires.After(time.Now()) {
				renewed = holder.Certificate
				return nil, nil
			}
		}
		signed, err := a.issue(record, leaf{
			certname: certname, publicKey: shown.PublicKey, dnsNames: shown.DNSNames, addresses: shown.IPAddresses,
			extensions: puppetExtensions(shown.Extensions), lifetime: a.policy.RenewedLifetime,
		})
		if err != nil {
			return nil, err
		}
		signed.Renews, renewed = &serial, signed.Certificate
		return signed, nil
	})
	return renewed, err
}
