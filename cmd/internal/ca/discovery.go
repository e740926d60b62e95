package ca

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/projections"
)

// discoveryTimeout bounds how long a TLS handshake waits for its certificate to be logged.
const discoveryTimeout = 5 * time.Second

// checkPresented logs a peer's certificate if the log lacks it, and returns an error if the peer must be rejected.
// If the log cannot be written, the decision still applies to this handshake, and the next one retries.
func (a *Authority) checkPresented(certificate *x509.Certificate) error {
	certname := certificate.Subject.CommonName
	if err := identity.CheckName(certname); err != nil {
		return fmt.Errorf("the certificate is rejected because it could not be revoked by name: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), discoveryTimeout)
	defer cancel()
	discovery, err := a.recordCertificate(ctx, serverActor, certificate)
	if discovery == nil {
		return nil
	}
	a.log.Warn().Err(err).Str("node", certname).Str("serial", discovery.Serial.Number).Strs("revoked", discovery.Revoked).
		Msg("a peer presented a certificate that was signed after the restored backup or the last import")
	if slices.Contains(discovery.Revoked, discovery.Serial.Number) {
		return revokedError(certificate)
	}
	return nil
}

// recordCertificate appends and returns the result of planDiscovery. It does no I/O if that is nil.
func (a *Authority) recordCertificate(ctx context.Context, actor string, certificate *x509.Certificate) (*events.CertificateDiscovered, error) {
	discovery := planDiscovery(&a.view.State().Certificates, certificate)
	if discovery == nil {
		return nil, nil
	}
	err := a.decide(ctx, actor, holderNameOf(certificate), func(record *projections.Certificates, _ *projections.Holder) (events.Body, error) {
		authority, err := a.signer(record)
		if err != nil {
			return nil, err
		}
		discovery = planDiscovery(record, certificate)
		// An import may have replaced the CA that verified certificate.
		if discovery == nil || !authority.signed(certificate) {
			discovery = nil
			return nil, nil
		}
		return discovery, nil
	})
	return discovery, err
}

// planDiscovery returns the event that adds certificate to record, or nil if record already accounts for it.
func planDiscovery(record *projections.Certificates, certificate *x509.Certificate) *events.CertificateDiscovered {
	name, serial := holderNameOf(certificate), serialOf(certificate)
	holder := cmp.Or(record.Holders.Get(name), &projections.Holder{})
	revoked := isRevoked(record, certificate)
	if record.IsRevoked(serial.Number) || !revoked && bytes.Equal(holder.Certificate, certificate.Raw) {
		return nil
	}
	discovery := &events.CertificateDiscovered{Certificate: certificate.Raw, Serial: serial}
	current, err := x509.ParseCertificate(holder.Certificate)
	if err != nil { // the holder has no certificate
		// A revoked certificate must not occupy a name that was cleaned or has a pending request.
		discovery.Latest = !revoked || record.RevokedNames.Get(name).BlocksEnrollment && len(holder.Request) == 0
	} else {
		// Keys are ordered by enrollment: renewing a replaced key after a restore must not make it the newer one.
		if !hasSameKey(certificate, current) && !holder.FirstNotBefore.IsZero() {
			current.NotBefore = holder.FirstNotBefore
		}
		isSuperseded := hasRandomSerial(certificate) && !holder.HasSerial(serial.Number) && supersedes(current, certificate)
		revoked = revoked || isSuperseded || isRenewalOfRevoked(record, certificate, current)
		discovery.Latest = !revoked && compareIssueOrder(certificate, current) > 0
	}
	switch {
	case revoked:
		discovery.Revoked = []string{serial.Number}
	case current != nil && supersedes(certificate, current):
		for _, earlier := range holder.Serials {
			if earlier.Number != serial.Number && !record.IsRevoked(earlier.Number) {
				discovery.Revoked = append(discovery.Revoked, earlier.Number)
			}
		}
	case !discovery.Latest && holder.HasSerial(serial.Number):
		return nil
	}
	return discovery
}

// isRenewalOfRevoked reports whether current is revoked, and certificate has the same key and either precedes
// it or was renewed by a Puppet Server that does not have the revocation.
func isRenewalOfRevoked(record *projections.Certificates, certificate, current *x509.Certificate) bool {
	if !hasSameKey(certificate, current) || !isRevoked(record, current) {
		return false
	}
	return compareIssueOrder(certificate, current) < 0 ||
		!hasRandomSerial(certificate) && record.RevokedNames.Get(holderNameOf(certificate)).BlocksEnrollment
}

// supersedes reports whether the signing of newer implies that older is obsolete. Bunraku signs a second key
// for a name only once the name is free. Puppet Server can allow duplicates, and cluster members share their two names.
func supersedes(newer, older *x509.Certificate) bool {
	name := holderNameOf(newer)
	return name != AdminName && name != serverRecord &&
		hasRandomSerial(newer) && !hasSameKey(newer, older) && compareIssueOrder(newer, older) > 0
}

func hasSameKey(a, b *x509.Certificate) bool {
	return bytes.Equal(a.RawSubjectPublicKeyInfo, b.RawSubjectPublicKeyInfo)
}

// compareIssueOrder orders certificates by NotBefore, which Bunraku and Puppet Server backdate equally,
// and then by Puppet Server's serial counter.
func compareIssueOrder(a, b *x509.Certificate) int {
	order := a.NotBefore.Compare(b.NotBefore)
	if order == 0 && !hasRandomSerial(a) && !hasRandomSerial(b) {
		return a.SerialNumber.Cmp(b.SerialNumber)
	}
	return order
}
