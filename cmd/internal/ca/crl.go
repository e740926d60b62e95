package ca

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"math/big"
	"slices"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/projections"
)

// revocationList is the PEM that agents fetch: the CA's own list, then its parents'.
type revocationList struct {
	changed projections.Stamp
	text    []byte
}

// revocationList signs the list when it has changed.
func (a *Authority) revocationList() (*revocationList, error) {
	record := &a.view.State().Certificates
	if cached := a.list.Load(); cached != nil && cached.changed.Sequence == record.Listed.Sequence {
		return cached, nil
	}
	authority, err := a.signer(record)
	if err != nil {
		return nil, err
	}
	entries := make([]x509.RevocationListEntry, 0, record.Revoked.Len())
	for number, when := range record.Revoked.All() {
		serial, _ := new(big.Int).SetString(number, 16)
		entries = append(entries, x509.RevocationListEntry{SerialNumber: serial, RevocationTime: when})
	}
	own, err := authority.signList(entries, record.Listed.Time)
	if err != nil {
		return nil, err
	}
	list := &revocationList{changed: record.Listed, text: append(identity.EncodePEM(identity.ListBlock, own), record.Authority.ParentLists...)}
	a.list.Store(list)
	return list, nil
}

// signList makes a list that lasts as long as the CA. Puppet 7 agents never
// fetch a list twice, and one that lapsed would cut them off for good.
func (s *signer) signList(entries []x509.RevocationListEntry, changed time.Time) ([]byte, error) {
	issuer := *s.certificate()
	issuer.KeyUsage |= x509.KeyUsageCRLSign // a CA that states no usage has them all
	return x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		// A number from the clock rises on every member, and past an imported counter.
		Number:                    big.NewInt(changed.UnixMilli()),
		ThisUpdate:                changed.Add(-backdating),
		NextUpdate:                slices.MaxFunc([]time.Time{issuer.NotAfter, changed}, time.Time.Compare),
		RevokedCertificateEntries: entries,
	}, &issuer, s.key)
}

func parseLists(text []byte) ([]*x509.RevocationList, error) {
	if len(text) == 0 {
		return nil, nil
	}
	return identity.ParseLists(text)
}

func isListSignedBy(list *x509.RevocationList, issuer *x509.Certificate) bool {
	return bytes.Equal(list.RawIssuer, issuer.RawSubject) &&
		issuer.CheckSignature(list.SignatureAlgorithm, list.RawTBSRevocationList, list.Signature) == nil
}

// newestList returns the latest of the lists that a CA signed, or nil.
func newestList(lists []*x509.RevocationList, issuer *x509.Certificate) (newest *x509.RevocationList) {
	for _, list := range lists {
		if isListSignedBy(list, issuer) && (newest == nil || !list.ThisUpdate.Before(newest.ThisUpdate)) {
			newest = list
		}
	}
	return newest
}

// parentLists picks a list for each CA above the signing one. Agents need them all.
func (s *signer) parentLists(lists []*x509.RevocationList) (string, error) {
	var text []byte
	for _, parent := range s.chain[1:] {
		list := newestList(lists, parent)
		if list == nil {
			return "", fmt.Errorf("found no revocation list signed by %q", parent.Subject)
		}
		text = append(text, identity.EncodePEM(identity.ListBlock, list.Raw)...)
	}
	return string(text), nil
}

// UpdateLists takes newer CRLs of the CAs above the signing one, and the entries of the signing CA's
// own CRLs that the log lacks. It returns the number of those entries.
func (a *Authority) UpdateLists(ctx context.Context, actor string, text []byte) (int, error) {
	offered, err := identity.ParseLists(text)
	if err != nil {
		return 0, web.BadRequest(err)
	}
	state, err := a.view.Current(ctx)
	if err != nil {
		return 0, err
	}
	authority, err := a.signer(&state.Certificates)
	if err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(authority.chain, func(issuer *x509.Certificate) bool { return newestList(offered, issuer) != nil }) {
		return 0, web.BadRequest(fmt.Errorf("no CRL is signed by %q or a CA above it", authority.certificate().Subject))
	}
	current := state.Certificates.Authority.AuthorityEstablished
	known, err := parseLists([]byte(current.ParentLists))
	if err != nil {
		return 0, err
	}
	updated := current
	if updated.ParentLists, err = authority.parentLists(append(known, offered...)); err != nil {
		return 0, err
	}
	updated.Revoked = authority.findMissingRevocations(offered, &state.Certificates)
	if len(updated.Revoked) == 0 && updated.ParentLists == current.ParentLists {
		return 0, nil
	}
	if _, _, err = a.view.Append(ctx, events.Draft{Actor: actor, Body: &updated}); err != nil {
		return 0, err
	}
	return len(updated.Revoked), nil
}

// findMissingRevocations returns the entries that record lacks, from all lists that s signed.
// After a restore, the newest list is not a superset of the others.
func (s *signer) findMissingRevocations(lists []*x509.RevocationList, record *projections.Certificates) []events.Revocation {
	var missing []events.Revocation
	added := map[string]bool{}
	for _, list := range lists {
		if !isListSignedBy(list, s.certificate()) {
			continue
		}
		for _, entry := range list.RevokedCertificateEntries {
			if number := entry.SerialNumber.Text(16); !record.IsRevoked(number) && !added[number] {
				added[number] = true
				missing = append(missing, events.Revocation{Number: number, Time: entry.RevocationTime})
			}
		}
	}
	return missing
}
