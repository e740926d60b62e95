package ca

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"bunraku/cmd/internal/web"
)

// crlPath returns the path of the server's copy of the CRL. It is outside the store, so it survives damage to the log.
func crlPath(dataDir string) string { return filepath.Join(sslDir(dataDir), "crl.pem") }

func (a *Authority) saveCRL() error {
	a.crlFileMutex.Lock()
	defer a.crlFileMutex.Unlock()
	list, err := a.revocationList()
	if err != nil {
		return err
	}
	return errors.Join(writeFile(crlPath(a.keys.config.DataDir), list.text), writeFile(filepath.Join(a.keys.ModuleSSLDir(), "crl.pem"), list.text))
}

// recoverRevocations logs the entries of the CRL file that the log lacks, as it does after a restore.
func (a *Authority) recoverRevocations(ctx context.Context) error {
	path := crlPath(a.keys.config.DataDir)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	addedCount, err := a.UpdateLists(ctx, serverActor, text)
	if _, invalid := errors.AsType[*web.Error](err); invalid {
		a.log.Warn().Err(err).Str("file", path).Msg("replacing an invalid CRL file")
		return nil
	}
	if addedCount > 0 {
		a.log.Warn().Int("count", addedCount).Str("file", path).Msg("recovered revocations that the log lacked")
	}
	return err
}

// CopyCRLs gives the restored dataDir the CRLs that are readable in it or in oldDataDirs, and returns their paths.
// The server merges those that its CA signed when it starts.
func CopyCRLs(dataDir string, oldDataDirs ...string) (paths []string, err error) {
	var merged []byte
	for _, dir := range append(oldDataDirs, dataDir) {
		text, err := os.ReadFile(crlPath(dir))
		if lists, parseErr := parseLists(text); err == nil && parseErr == nil && len(lists) > 0 && !slices.Contains(paths, crlPath(dir)) {
			merged, paths = append(merged, text...), append(paths, crlPath(dir))
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	return paths, writeFile(crlPath(dataDir), merged)
}
