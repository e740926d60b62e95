package ca

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"bunraku/events/identity"
	"bunraku/projections"
)

// Folder is the files of a Puppet CA's folder, by relative path.
type Folder map[string][]byte

// The files of a Folder.
const (
	BundleFile    = "ca_crt.pem"
	KeyFile       = "ca_key.pem"
	ListsFile     = "ca_crl.pem"
	rootKeyFile   = "root_key.pem"
	inventoryFile = "inventory.txt"
	serialFile    = "serial"
	signedDir     = "signed/"
	requestsDir   = "requests/"
)

// ReadFolder reads a Puppet CA's folder, or the one within an ssldir.
func ReadFolder(dir string) (Folder, error) {
	if _, err := os.Stat(filepath.Join(dir, "ca", BundleFile)); err == nil {
		dir = filepath.Join(dir, "ca")
	}
	if _, err := os.Stat(filepath.Join(dir, BundleFile)); err != nil {
		return nil, fmt.Errorf("%s is not a Puppet CA's folder: %w", dir, err)
	}
	names := []string{BundleFile, KeyFile, ListsFile, rootKeyFile, inventoryFile}
	for _, inner := range []string{signedDir, requestsDir} {
		entries, err := os.ReadDir(filepath.Join(dir, inner))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".pem") {
				names = append(names, inner+entry.Name())
			}
		}
	}
	folder := Folder{}
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			folder[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return folder, nil
}

// Write lays the files out in a folder, which must be new or empty.
func (f Folder) Write(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty", dir)
	}
	for _, inner := range []string{signedDir, requestsDir} {
		if err := os.MkdirAll(filepath.Join(dir, inner), 0o700); err != nil {
			return err
		}
	}
	for name, content := range f {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q is outside the folder", name)
		}
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// export returns the CA as a folder that Puppet Server can take over.
func (a *Authority) export(ctx context.Context) (Folder, error) {
	state, err := a.view.Current(ctx)
	if err != nil {
		return nil, err
	}
	record := &state.Certificates
	key, err := a.store.Key.Decrypt(keyPurpose, record.Authority.SealedKey)
	if err != nil {
		return nil, err
	}
	list, err := a.revocationList()
	if err != nil {
		return nil, err
	}
	folder := Folder{
		BundleFile: []byte(record.Authority.Chain), KeyFile: key, ListsFile: list.text, inventoryFile: {},
		serialFile: fmt.Appendf(nil, "%04X", nextCountedSerial(record)),
	}
	for name, holder := range record.Holders.All() {
		if len(holder.Request) > 0 {
			folder[requestsDir+name+".pem"] = identity.EncodePEM(identity.RequestBlock, holder.Request)
		} else if len(holder.Certificate) > 0 && name != serverRecord {
			folder[signedDir+name+".pem"] = identity.EncodePEM(identity.CertificateBlock, holder.Certificate)
		}
		for _, serial := range holder.Serials {
			folder[inventoryFile] = fmt.Appendf(folder[inventoryFile], "0x%s %s %s /CN=%s\n",
				strings.ToUpper(serial.Number), holder.Changed.Time.Format(puppetTime), serial.Expires.UTC().Format(puppetTime), name)
		}
	}
	return folder, nil
}

// nextCountedSerial is where Puppet Server can count on from. It reads the number
// into 32 bits, so the random serials given here are beyond its reach. The gap
// allows for its serials that no import has seen, such as those of expired certificates.
func nextCountedSerial(record *projections.Certificates) int64 {
	const gap = 1 << 16
	var highest int64
	note := func(number string) {
		if counted, err := strconv.ParseInt(number, 16, 31); err == nil {
			highest = max(highest, counted)
		}
	}
	for _, holder := range record.Holders.All() {
		for _, serial := range holder.Serials {
			note(serial.Number)
		}
	}
	for number := range record.Revoked.All() {
		note(number)
	}
	return highest + gap
}
