package events

import (
	"fmt"
	"strings"
	"time"
)

// Serial names a certificate, and says how long it matters.
type Serial struct {
	// Number is in hexadecimal.
	Number  string    `json:"number"`
	Expires time.Time `json:"expires"`
}

// Revocation is one entry of the CA's revocation list.
type Revocation struct {
	Number string    `json:"number"`
	Time   time.Time `json:"time"`
}

// AuthorityEstablished makes a CA the one that signs. If its key differs from
// the last one's, all that the last one signed is forgotten.
type AuthorityEstablished struct {
	// Chain is PEM, from the signing certificate to the root.
	Chain string `json:"chain"`
	// Fingerprint sums the public key. SealedKey is the private one, encrypted under the store's key.
	Fingerprint Hash   `json:"fingerprint"`
	SealedKey   []byte `json:"sealed_key"`
	// ParentLists is PEM: the revocation lists of the CAs above the signing one.
	ParentLists string `json:"parent_lists,omitzero"`
	// Revoked adds to the revocation list.
	Revoked []Revocation `json:"revoked,omitempty"`
}

// ImportedHolder is what another CA's folder says of one name.
type ImportedHolder struct {
	Name string `json:"name"`
	// Request and Certificate are DER.
	Request     []byte `json:"request,omitempty"`
	Certificate []byte `json:"certificate,omitempty"`
	// Serials are all of its certificates that have not expired, the current one last.
	Serials []Serial `json:"serials,omitempty"`
}

// CertificatesImported takes over some of an imported CA's records.
type CertificatesImported struct {
	Holders []ImportedHolder `json:"holders"`
}

// CertificateRequested is a node's request, in DER.
type CertificateRequested struct {
	Request []byte `json:"request"`
}

// CertificateSigned gives a node a certificate, in DER.
type CertificateSigned struct {
	Certificate []byte `json:"certificate"`
	Serial      Serial `json:"serial"`
	// Renews is the certificate that the node showed, which stays valid.
	Renews *Serial `json:"renews,omitzero"`
}

// CertificateRevoked revokes every certificate of a node.
type CertificateRevoked struct {
	// IssuedUntil also revokes the certificates that the log does not have, if they were issued at or before this time.
	IssuedUntil time.Time `json:"issued_until,omitzero"`
}

// EventSchema implements MultiSchema.
func (b *CertificateRevoked) EventSchema() int {
	if b.IssuedUntil.IsZero() {
		return 1
	}
	return 2
}

// CertificateDiscovered records a certificate, in DER, that the CA signed without this log recording it:
// after the backup that was restored, or after the last import.
type CertificateDiscovered struct {
	Certificate []byte `json:"certificate"`
	Serial      Serial `json:"serial"`
	// Latest makes it the node's current certificate, and drops a pending request.
	Latest bool `json:"latest,omitzero"`
	// Revoked has the serial numbers that it adds to the CRL: its own, or those of the certificates that it supersedes.
	Revoked []string `json:"revoked,omitempty"`
}

// CertificateCleaned forgets a node's request or its revoked certificates, so that it can enroll anew.
type CertificateCleaned struct{}

// EventType implements Body.
func (*AuthorityEstablished) EventType() Type { return "ca.established" }

// EventType implements Body.
func (*CertificatesImported) EventType() Type { return "ca.imported" }

// EventType implements Body.
func (*CertificateRequested) EventType() Type { return "certificate.requested" }

// EventType implements Body.
func (*CertificateSigned) EventType() Type { return "certificate.signed" }

// EventType implements Body.
func (*CertificateRevoked) EventType() Type { return "certificate.revoked" }

// EventType implements Body.
func (*CertificateDiscovered) EventType() Type { return "certificate.discovered" }

// EventType implements Body.
func (*CertificateCleaned) EventType() Type { return "certificate.cleaned" }

// Summary implements Summarized.
func (b *AuthorityEstablished) Summary() string {
	return "key " + b.Fingerprint.Short()
}

// Summary implements Summarized.
func (b *CertificatesImported) Summary() string {
	return fmt.Sprintf("%d names", len(b.Holders))
}

// Summary implements Summarized.
func (b *CertificateDiscovered) Summary() string {
	if len(b.Revoked) == 0 {
		return "serial " + b.Serial.Number
	}
	return fmt.Sprintf("serial %s, revoking %s", b.Serial.Number, strings.Join(b.Revoked, ", "))
}

// Summary implements Summarized.
func (b *CertificateSigned) Summary() string {
	return fmt.Sprintf("serial %s, until %s", b.Serial.Number, b.Serial.Expires.Format(time.DateOnly))
}
