package source

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

// Web is the Store of http: and https: URLs, for one run.
type Web struct {
	// Client is called for each request, so that a run without any loads no certificates.
	Client func() *http.Client
	// Checksums outlives the run. It must not be nil.
	Checksums ChecksumCache
	// fetched has the content that Stat had to download, for Open.
	fetched map[string]*os.File
}

// ChecksumCache holds the checksums of earlier downloads, by the digest of their URLs, which may contain credentials.
type ChecksumCache map[string]CachedChecksum

// CachedChecksum is the checksum of one version of a URL's content.
type CachedChecksum struct {
	// Validators are the response headers that identify the version.
	Validators string `json:"validators"`
	Checksum   string `json:"checksum"`
	// Checked is the Unix time of the last use.
	Checked int64 `json:"checked"`
}

func computeCacheKey(location string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(location)))
}

// formatValidators returns "" if header does not identify a version of the content.
func formatValidators(header http.Header) string {
	if modified, tag := header.Get("Last-Modified"), header.Get("ETag"); modified != "" || tag != "" {
		return fmt.Sprintf("%q %q", modified, tag)
	}
	return ""
}

// OnWeb reports whether a location is the Web's.
func OnWeb(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

// request returns nil if there is nothing at the URL.
func (w *Web) request(ctx context.Context, method, location string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, location, nil)
	if err != nil {
		return nil, err
	}
	// Some servers label an archive as compressed in transit, and it must stay an archive.
	request.Header.Set("Accept-Encoding", "identity")
	reply, err := w.Client().Do(request)
	if err != nil || reply.StatusCode == http.StatusOK {
		return reply, err
	}
	if reply.Body.Close(); reply.StatusCode == http.StatusNotFound {
		return nil, nil
	}
	return nil, fmt.Errorf("%s answered %s", request.URL.Redacted(), reply.Status)
}

// Stat takes the checksum from the reply's headers. Without one it takes that of an
// earlier download of the same version, and else downloads the content.
func (w *Web) Stat(ctx context.Context, location string, query Query) (*Metadata, error) {
	found := &Metadata{Location: location, Relative: ".", Kind: File, Owner: os.Geteuid(), Group: os.Getegid(), Mode: 0o644}
	key := computeCacheKey(location)
	// Signed URLs often allow nothing but GET, so a refusal here is no failure.
	if reply, _ := w.request(ctx, http.MethodHead, location); reply != nil {
		reply.Body.Close()
		found.Checksum = advertised(reply.Header)
		if found.Checksum.Hex != "" {
			return found, nil
		}
		cached := w.Checksums[key]
		found.Checksum = ParseChecksum(cached.Checksum)
		if cached.Validators == formatValidators(reply.Header) && found.Checksum.Hex != "" && found.Checksum.Algorithm == query.Algorithm {
			cached.Checked = time.Now().Unix()
			w.Checksums[key] = cached
			return found, nil
		}
	}
	reply, err := w.request(ctx, http.MethodGet, location)
	if reply == nil {
		return nil, err
	}
	defer reply.Body.Close()
	spool, err := os.CreateTemp("", "bunraku-")
	if err != nil {
		return nil, err
	}
	if w.fetched == nil {
		w.fetched = map[string]*os.File{}
	}
	w.fetched[location] = spool
	if err := os.Remove(spool.Name()); err != nil {
		return nil, err
	}
	found.Checksum, err = query.Algorithm.Sum(io.TeeReader(reply.Body, spool))
	if validators := formatValidators(reply.Header); err == nil && validators != "" {
		w.Checksums[key] = CachedChecksum{Validators: validators, Checksum: found.Checksum.String(), Checked: time.Now().Unix()}
	}
	return found, err
}

func advertised(header http.Header) Checksum {
	for _, algorithm := range []Algorithm{SHA256, "sha1", "md5"} {
		if digits := header.Get("X-Checksum-" + string(algorithm)); digits != "" {
			return Checksum{algorithm, strings.ToLower(digits)}
		}
	}
	if digest, err := base64.StdEncoding.DecodeString(header.Get("Content-MD5")); err == nil && len(digest) > 0 {
		return Checksum{"md5", hex.EncodeToString(digest)}
	}
	return Checksum{}
}

// Walk implements Store.
func (*Web) Walk(context.Context, string, Query) ([]Metadata, error) {
	return nil, errors.New("a web server's folders cannot be listed")
}

// Open implements Store.
func (w *Web) Open(ctx context.Context, location string) (io.ReadCloser, error) {
	if spool := w.fetched[location]; spool != nil {
		_, err := spool.Seek(0, io.SeekStart)
		return io.NopCloser(spool), err
	}
	// If the content has changed under the same validators, this download fails its checksum, and the next run must not repeat that.
	delete(w.Checksums, computeCacheKey(location))
	reply, err := w.request(ctx, http.MethodGet, location)
	if reply == nil {
		return nil, errors.Join(err, errors.New("the source could not be fetched"))
	}
	return reply.Body, nil
}

// Close drops the downloads.
func (w *Web) Close() {
	for _, spool := range w.fetched {
		spool.Close()
	}
}
