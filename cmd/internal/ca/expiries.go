package ca

import (
	"fmt"
	"strings"
	"time"

	"bunraku/projections"
)

const (
	// How long before an expiry the warnings begin. Agents that renew do so with 30 days left.
	authorityNotice = 180 * day
	nodeNotice      = 21 * day
	// namedInWarning is how many expiring nodes one warning names.
	namedInWarning = 10
)

// Expiries says when the CA's chain first ends, and when this server's own certificate does.
func (k *Keys) Expiries() map[string]time.Time {
	ring := k.current.Load()
	expiries := map[string]time.Time{"server": ring.server.Leaf.NotAfter, "ca": ring.chain[0].NotAfter}
	for _, certificate := range ring.chain {
		if certificate.NotAfter.Before(expiries["ca"]) {
			expiries["ca"] = certificate.NotAfter
		}
	}
	return expiries
}

// expirations are the ends of the CA's certificates and revocation lists, by issuer.
type expirations struct {
	Certificates map[string]string `json:"ca-certs"`
	Lists        map[string]string `json:"crls"`
}

func (a *Authority) expirations() (expirations, error) {
	ends := expirations{map[string]string{}, map[string]string{}}
	for _, certificate := range a.keys.current.Load().chain {
		ends.Certificates[certificate.Subject.CommonName] = certificate.NotAfter.UTC().Format(puppetTime)
	}
	current, err := a.revocationList()
	if err != nil {
		return ends, err
	}
	lists, err := parseLists(current.text)
	for _, list := range lists {
		ends.Lists[list.Issuer.CommonName] = list.NextUpdate.UTC().Format(puppetTime)
	}
	return ends, err
}

// Warnings says what has expired or soon will.
func (a *Authority) Warnings(now time.Time) []string {
	var warnings []string
	warn := func(subject string, end time.Time, remedy string) {
		if !end.IsZero() && end.Sub(now) < authorityNotice {
			warnings = append(warnings, fmt.Sprintf("%s is valid only until %s: %s", subject, end.Format(time.DateOnly), remedy))
		}
	}
	for _, certificate := range a.keys.current.Load().chain {
		warn(fmt.Sprintf("the CA certificate %q", certificate.Subject.CommonName), certificate.NotAfter,
			"extend it with the same key, then import it with `bunraku ca import`")
	}
	record := &a.view.State().Certificates
	lists, _ := parseLists([]byte(record.Authority.ParentLists)) // they were parsed before they were logged
	for _, list := range lists {
		warn(fmt.Sprintf("the revocation list of %q", list.Issuer.CommonName), list.NextUpdate,
			"PUT a newer one to /puppet-ca/v1/certificate_revocation_list")
	}
	if names := expiring(record, now); len(names) > 0 {
		listed := strings.Join(names[:min(len(names), namedInWarning)], ", ")
		if len(names) > namedInWarning {
			listed += fmt.Sprintf(" and %d more", len(names)-namedInWarning)
		}
		warnings = append(warnings, fmt.Sprintf("certificates end within %d days, or have ended: %s", nodeNotice/day, listed))
	}
	return warnings
}

func expiring(record *projections.Certificates, now time.Time) (names []string) {
	for name, holder := range record.Holders.All() {
		if len(holder.Certificate) > 0 && record.StateOf(holder) == projections.Signed &&
			holder.Serials[len(holder.Serials)-1].Expires.Sub(now) < nodeNotice {
			names = append(names, name)
		}
	}
	return names
}
