package console

import (
	"time"

	"bunraku/cmd/internal/ca"
	"bunraku/projections"
)

type certificatesPage struct {
	listing[requestRow]
	Signed, Revoked int
}

type requestRow struct {
	Name, Fingerprint string
	Asked             time.Time
}

func listCertificates(v *visit) (shown certificatesPage, _ error) {
	var rows []requestRow
	for name, holder := range v.state.Certificates.Holders.All() {
		switch v.state.Certificates.StateOf(holder) {
		case projections.Signed:
			shown.Signed++
		case projections.Revoked:
			shown.Revoked++
		case projections.Requested:
			rows = append(rows, requestRow{name, ca.Fingerprint(holder.Request), holder.Changed.Time})
		}
	}
	shown.listing = paginate(v, rows)
	return shown, nil
}
