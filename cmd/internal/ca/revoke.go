package ca

import (
	"cmp"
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
	"bunraku/events/journal"
	"bunraku/projections"
)

// noCertificateError reports a revocation that took effect for a certname with no certificate in the log.
// Commands print it as a warning. Puppet's API returns the status that Puppet Server would.
type noCertificateError struct {
	certname   string
	hasRequest bool
}

func (e *noCertificateError) Error() string {
	message := fmt.Sprintf("no certificate of %s is on record", e.certname)
	if e.hasRequest {
		message += ", only a request, which `ca clean` removes"
	}
	return message + "; any certificate issued to that name until now is revoked"
}

func newNoCertificateError(certname string, hasRequest bool) error {
	status := http.StatusNotFound
	if hasRequest {
		status = http.StatusConflict
	}
	return &web.Error{Status: status, Cause: &noCertificateError{certname, hasRequest}}
}

// Revoke revokes every certificate issued to certname until now, whether or not the log has it.
func (a *Authority) Revoke(ctx context.Context, actor, certname string) error {
	holder, err := a.revokeName(ctx, actor, certname)
	if err == nil && (holder == nil || len(holder.Serials) == 0) {
		return newNoCertificateError(certname, holder != nil)
	}
	return err
}

// revokeForPuppetAPI is Revoke, except that a certname without a holder can still enroll:
// provisioning tools revoke the name of each new host, and take the 404 to mean that it is free.
func (a *Authority) revokeForPuppetAPI(ctx context.Context, actor, certname string) error {
	state, err := a.view.Current(ctx)
	if err != nil {
		return err
	}
	wasBlocked := state.Certificates.RevokedNames.Get(certname).BlocksEnrollment
	result := a.Revoke(ctx, actor, certname)
	if _, ok := errors.AsType[*noCertificateError](result); !ok || wasBlocked {
		return result
	}
	return cmp.Or(a.decide(ctx, actor, certname, func(_ *projections.Certificates, holder *projections.Holder) (events.Body, error) {
		if holder != nil {
			return nil, nil
		}
		return &events.CertificateCleaned{}, nil
	}), result)
}

// revokeName logs the revocation of certname, and returns its holder, if any.
func (a *Authority) revokeName(ctx context.Context, actor, certname string) (revoked *projections.Holder, err error) {
	if err := identity.CheckName(certname); err != nil {
		return nil, &web.Error{Status: http.StatusNotFound, Cause: err}
	}
	err = a.decide(ctx, actor, certname, func(record *projections.Certificates, holder *projections.Holder) (events.Body, error) {
		revoked = holder
		return a.newRevocation(record, certname), nil
	})
	if err != nil {
		return revoked, err
	}
	// The file is written before the revocation is acknowledged, since a restore recovers revocations from it.
	if err := a.saveCRL(); err != nil {
		a.log.Error().Err(err).Str("node", certname).Msg("the revocation is in the log, but not in the CRL file")
	}
	return revoked, nil
}

// newRevocation returns the event that revokes certname. During a rolling upgrade it covers only
// the known serial numbers; if there are none, appending it fails with journal.ErrClusterVersion.
func (a *Authority) newRevocation(record *projections.Certificates, certname string) *events.CertificateRevoked {
	revocation := &events.CertificateRevoked{IssuedUntil: nextIssueTime(record, certname).UTC()}
	if holder := record.Holders.Get(certname); holder != nil && len(holder.Serials) > 0 && !a.store.Log.CanAppend(revocation) {
		return &events.CertificateRevoked{}
	}
	return revocation
}

// Clean revokes certname's certificates, withdraws its exports, and lets it enroll again.
func (a *Authority) Clean(ctx context.Context, actor, certname string) error {
	revoked, err := a.revokeName(ctx, actor, certname)
	if revoked != nil && errors.Is(err, journal.ErrClusterVersion) {
		return a.dropRequest(ctx, actor, certname)
	}
	for cleaned := false; !cleaned && err == nil; {
		err = a.decide(ctx, actor, certname, func(record *projections.Certificates, holder *projections.Holder) (events.Body, error) {
			// Another request may have signed a certificate since the revocation.
			cleaned = holder == nil || !slices.ContainsFunc(holder.Serials, func(s events.Serial) bool { return !record.IsRevoked(s.Number) })
			if !cleaned {
				return a.newRevocation(record, certname), nil
			}
			// Anyone can file a request under any name, so dropping one withdraws nothing.
			if holder == nil || len(holder.Serials) > 0 {
				if err := a.withdraw(ctx, actor, certname); err != nil {
					return nil, err
				}
			}
			return &events.CertificateCleaned{}, nil
		})
	}
	if err == nil && revoked == nil {
		return newNoCertificateError(certname, false)
	}
	return err
}

// dropRequest removes certname's pending request, and revokes nothing.
func (a *Authority) dropRequest(ctx context.Context, actor, certname string) error {
	return a.decide(ctx, actor, certname, func(_ *projections.Certificates, holder *projections.Holder) (events.Body, error) {
		if holder == nil || len(holder.Request) == 0 {
			return nil, noRequestError(certname)
		}
		return &events.CertificateCleaned{}, nil
	})
}

// isRevoked reports whether certificate is revoked by serial number or by name.
func isRevoked(record *projections.Certificates, certificate *x509.Certificate) bool {
	if record.IsRevoked(serialOf(certificate).Number) {
		return true
	}
	issuedUntil := record.RevokedNames.Get(holderNameOf(certificate)).IssuedUntil
	return !issuedUntil.IsZero() && !earliestIssueTime(certificate).After(issuedUntil)
}

func revokedError(certificate *x509.Certificate) error {
	return fmt.Errorf("the certificate of %s is revoked", certificate.Subject.CommonName)
}

// holderNameOf returns the name under which the log records certificate.
func holderNameOf(certificate *x509.Certificate) string {
	if slices.Contains(certificate.DNSNames, "localhost") && identity.RoleOf(certificate) == identity.Server {
		return serverRecord
	}
	return certificate.Subject.CommonName
}

// earliestIssueTime returns a lower bound of the time at which certificate was signed.
// The bound is exact to the second for Bunraku's certificates. The backdating of others is unknown.
func earliestIssueTime(certificate *x509.Certificate) time.Time {
	if hasRandomSerial(certificate) {
		return certificate.NotBefore.Add(backdating)
	}
	return certificate.NotBefore
}

// nextIssueTime returns the current time, or else the first whole second after the last revocation of holderName.
// A new certificate is thus never covered by an earlier revocation, despite truncation and clock skew between members.
func nextIssueTime(record *projections.Certificates, holderName string) time.Time {
	afterRevocation := record.RevokedNames.Get(holderName).IssuedUntil.Truncate(time.Second).Add(time.Second)
	if now := time.Now(); now.After(afterRevocation) {
		return now
	}
	return afterRevocation
}
