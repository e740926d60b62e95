package ca

import (
	"context"
	"crypto/x509"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/projections"
)

// importBatch is how many certificates go into one event, well within an event's size.
const importBatch = 200

// ImportRequest is a CA to take over.
type ImportRequest struct {
	Folder Folder `json:"folder"`
	// Replace lets it displace a CA that has signed nodes, which must then enroll again.
	Replace bool `json:"replace,omitzero"`
}

// ImportSummary says what an import holds.
type ImportSummary struct {
	Authority    string   `json:"authority"`
	Certificates int      `json:"certificates"`
	Requests     int      `json:"requests"`
	Revoked      int      `json:"revoked"`
	Warnings     []string `json:"warnings"`
}

// Import takes over a CA. Importing the same one again adds what it has signed
// and revoked since, and so also finishes an import that was cut short.
func (a *Authority) Import(ctx context.Context, actor string, request ImportRequest) (ImportSummary, error) {
	found, err := request.Folder.parse()
	if err != nil {
		return ImportSummary{}, web.BadRequest(err)
	}
	state, err := a.view.Current(ctx)
	if err != nil {
		return ImportSummary{}, err
	}
	if stranded := strandedBy(found.signer, &state.Certificates); stranded > 0 && !request.Replace {
		return ImportSummary{}, web.Errorf(http.StatusConflict,
			"the present CA has signed %d nodes, which would have to enroll again; add --replace if that is meant", stranded)
	}
	established, err := a.describe(found.signer)
	if err != nil {
		return ImportSummary{}, err
	}
	established.ParentLists, established.Revoked = found.parentLists, found.revoked
	if err := a.appendImport(ctx, actor, established, found.holders); err != nil {
		return ImportSummary{}, err
	}
	return found.summary, a.sync(ctx)
}

func (a *Authority) appendImport(ctx context.Context, actor string, established *events.AuthorityEstablished, holders []events.ImportedHolder) error {
	// Until the last event is in, the server keeps its certificates and the caller its connection.
	a.syncing.Lock()
	defer a.syncing.Unlock()
	_, state, err := a.view.Append(ctx, events.Draft{Actor: actor, Body: established})
	if err != nil {
		return err
	}
	// A batch would undo the revocation or cleaning of these names, so only recordCertificate handles them.
	unrevoked := slices.DeleteFunc(slices.Clone(holders), func(holder events.ImportedHolder) bool {
		return !state.Certificates.RevokedNames.Get(holder.Name).IssuedUntil.IsZero()
	})
	for batch := range slices.Chunk(unrevoked, importBatch) {
		if _, _, err := a.view.Append(ctx, events.Draft{Actor: actor, Body: &events.CertificatesImported{Holders: batch}}); err != nil {
			return err
		}
	}
	// A batch never replaces a name's current certificate, which Puppet Server may have done since the last import.
	for _, holder := range holders {
		if len(holder.Certificate) == 0 {
			continue
		}
		certificate, err := x509.ParseCertificate(holder.Certificate)
		if err != nil {
			return err
		}
		if _, err := a.recordCertificate(ctx, actor, certificate); err != nil && !errors.Is(err, journal.ErrClusterVersion) {
			return err
		}
	}
	return nil
}

// strandedBy counts the nodes whose certificates another CA would end.
func strandedBy(other *signer, record *projections.Certificates) (count int) {
	if record.Authority == nil || record.Authority.Fingerprint == other.fingerprint() {
		return 0
	}
	for name, holder := range record.Holders.All() {
		if name != AdminName && name != serverRecord && record.StateOf(holder) == projections.Signed {
			count++
		}
	}
	return count
}

func stagedFile(dataDir string) string { return filepath.Join(dataDir, "ca", "import.json") }

// Stage checks a CA and leaves it for a stopped server to import as it starts.
func Stage(dataDir string, request ImportRequest) (ImportSummary, error) {
	summary, err := request.Folder.Summary()
	if err := errors.Join(err, store.CheckOwner(dataDir)); err != nil {
		return ImportSummary{}, err
	}
	text, err := json.Marshal(request)
	if err != nil {
		return ImportSummary{}, err
	}
	return summary, writeFile(stagedFile(dataDir), text)
}

func (a *Authority) importStaged(ctx context.Context) error {
	path := stagedFile(a.keys.config.DataDir)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var request ImportRequest
	if err == nil {
		err = json.Unmarshal(text, &request, json.RejectUnknownMembers(true))
	}
	if err == nil {
		_, err = a.Import(ctx, AdminName, request)
	}
	if err != nil {
		return fmt.Errorf("importing the CA left in %s (remove that file to start without it): %w", path, err)
	}
	return os.Remove(path)
}

// Summary checks a CA's folder, and says what an import would take from it.
func (f Folder) Summary() (ImportSummary, error) {
	found, err := f.parse()
	if err != nil {
		return ImportSummary{}, err
	}
	return found.summary, nil
}
