package projections

import (
	"crypto/x509"
	"slices"
	"time"

	"bunraku/events"
)

// Certificates is the CA's record.
type Certificates struct {
	Authority *Authority     `json:"authority,omitzero"`
	Holders   Table[*Holder] `json:"holders"`
	// Waiting counts the requests that are not signed yet.
	Waiting int `json:"waiting"`
	// Revoked holds the time of each revocation, by serial number in hexadecimal.
	Revoked Table[time.Time] `json:"revoked"`
	// RevokedNames holds the last revocation of each certname. An entry outlives its Holder.
	RevokedNames Table[NameRevocation] `json:"revoked_names,omitzero"`
	// Listed is the last change to any revocation list.
	Listed Stamp `json:"listed"`
}

// NameRevocation revokes the certificates of a certname whether or not the log has their serial numbers.
type NameRevocation struct {
	// IssuedUntil is the latest issue time that is revoked.
	IssuedUntil time.Time `json:"issued_until"`
	// BlocksEnrollment is true until the certname is cleaned.
	BlocksEnrollment bool `json:"blocks_enrollment,omitzero"`
}

// Authority is the CA that signs. Its Revoked is empty: see Certificates.
type Authority struct {
	events.AuthorityEstablished
	Stamp Stamp `json:"stamp"`
}

// Holder is a name that has asked for a certificate or has one.
type Holder struct {
	Name string `json:"name"`
	// Request is DER, and set only while it waits.
	Request []byte `json:"request,omitempty"`
	// Certificate is the latest, in DER.
	Certificate []byte `json:"certificate,omitempty"`
	// Serials are all of the name's certificates that may still be in use, the latest last.
	Serials []events.Serial `json:"serials,omitempty"`
	// FirstNotBefore is the NotBefore of the certificate from which Certificate descends by renewal. It is zero if there was no renewal.
	FirstNotBefore time.Time `json:"first_not_before,omitzero"`
	Changed        Stamp     `json:"changed"`
}

// CertificateState is where a name stands with the CA, in Puppet's words.
type CertificateState string

// The states of a Holder.
const (
	Requested CertificateState = "requested"
	Signed    CertificateState = "signed"
	Revoked   CertificateState = "revoked"
)

// IsRevoked reports whether a serial number, in hexadecimal, is on the list.
func (c *Certificates) IsRevoked(number string) bool { return !c.Revoked.Get(number).IsZero() }

// StateOf returns a holder's state.
func (c *Certificates) StateOf(holder *Holder) CertificateState {
	switch {
	case len(holder.Request) > 0:
		return Requested
	case len(holder.Serials) > 0 && c.IsRevoked(holder.Serials[len(holder.Serials)-1].Number):
		return Revoked
	}
	return Signed
}

func (c *Certificates) apply(event events.Event) {
	switch body := event.Body.(type) {
	case *events.AuthorityEstablished:
		c.establish(body, stampOf(event))
	case *events.CertificatesImported:
		for _, imported := range body.Holders {
			c.change(imported.Name, event, func(holder *Holder) { holder.merge(imported) })
		}
	case *events.CertificateRequested:
		c.change(event.Node, event, func(holder *Holder) { holder.Request = body.Request })
	case *events.CertificateSigned:
		c.change(event.Node, event, func(holder *Holder) {
			holder.setCertificate(body.Certificate, body.Renews != nil)
			holder.Serials = slices.DeleteFunc(holder.Serials, func(s events.Serial) bool { return s.Expires.Before(event.Time) })
			if body.Renews != nil {
				holder.addEarlier(*body.Renews)
			}
			holder.Serials = append(holder.Serials, body.Serial)
		})
	case *events.CertificateRevoked:
		c.change(event.Node, event, func(holder *Holder) {
			for _, serial := range holder.Serials {
				c.revoke(serial.Number, event.Time)
			}
		})
		if !body.IssuedUntil.IsZero() {
			c.RevokedNames = c.RevokedNames.With(event.Node, NameRevocation{IssuedUntil: body.IssuedUntil.UTC(), BlocksEnrollment: true})
		}
		c.Listed = stampOf(event)
	case *events.CertificateDiscovered:
		c.applyDiscovery(event, body)
	case *events.CertificateCleaned:
		c.change(event.Node, event, func(holder *Holder) { *holder = Holder{} })
		if revocation := c.RevokedNames.Get(event.Node); revocation.BlocksEnrollment {
			c.RevokedNames = c.RevokedNames.With(event.Node, NameRevocation{IssuedUntil: revocation.IssuedUntil})
		}
	}
}

func (c *Certificates) applyDiscovery(event events.Event, body *events.CertificateDiscovered) {
	c.change(event.Node, event, func(holder *Holder) {
		if body.Latest {
			holder.setCertificate(body.Certificate, false)
			holder.Serials = slices.DeleteFunc(holder.Serials, func(s events.Serial) bool { return s.Number == body.Serial.Number })
			holder.Serials = append(holder.Serials, body.Serial)
		} else if len(holder.Certificate) > 0 {
			holder.addEarlier(body.Serial)
		}
	})
	for _, number := range body.Revoked {
		c.revoke(number, event.Time)
		c.Listed = stampOf(event)
	}
}

func (c *Certificates) establish(body *events.AuthorityEstablished, stamp Stamp) {
	if c.Authority != nil && c.Authority.Fingerprint != body.Fingerprint {
		*c = Certificates{}
	}
	c.Authority, c.Listed = &Authority{*body, stamp}, stamp
	c.Authority.Revoked = nil
	for _, revocation := range body.Revoked {
		c.revoke(revocation.Number, revocation.Time)
	}
}

func (c *Certificates) revoke(number string, when time.Time) {
	if !c.IsRevoked(number) {
		c.Revoked = c.Revoked.With(number, when.UTC())
	}
}

// change replaces a holder with a changed copy, or drops it if nothing is left.
func (c *Certificates) change(name string, event events.Event, change func(*Holder)) {
	holder := Holder{Name: name}
	if known := c.Holders.Get(name); known != nil {
		holder = *known
		holder.Serials = slices.Clone(known.Serials)
	}
	c.Waiting -= min(1, len(holder.Request))
	change(&holder)
	c.Waiting += min(1, len(holder.Request))
	holder.Changed = stampOf(event)
	if len(holder.Request) == 0 && len(holder.Serials) == 0 {
		c.Holders = c.Holders.Without(name)
	} else {
		c.Holders = c.Holders.With(name, &holder)
	}
}

// merge adds what an import knows. A second import of one CA must not undo what was signed here since the first.
func (h *Holder) merge(imported events.ImportedHolder) {
	if len(h.Certificate) > 0 {
		for _, serial := range imported.Serials {
			h.addEarlier(serial)
		}
		return
	}
	h.Request, h.Certificate, h.Serials = imported.Request, imported.Certificate, imported.Serials
}

func (h *Holder) setCertificate(der []byte, isRenewal bool) {
	if !isRenewal {
		h.FirstNotBefore = time.Time{}
	} else if previous, err := x509.ParseCertificate(h.Certificate); err == nil && h.FirstNotBefore.IsZero() {
		h.FirstNotBefore = previous.NotBefore.UTC()
	}
	h.Request, h.Certificate = nil, der
}

// HasSerial reports whether Serials contains number.
func (h *Holder) HasSerial(number string) bool {
	return slices.ContainsFunc(h.Serials, func(known events.Serial) bool { return known.Number == number })
}

func (h *Holder) addEarlier(serial events.Serial) {
	if !h.HasSerial(serial.Number) {
		h.Serials = slices.Insert(h.Serials, 0, serial)
	}
}
