package puppetapi

import (
	"encoding/hex"
	"errors"
	"net/http"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"bunraku/agent/source"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/projections"
)

const (
	longestBackupPath = 4096
	// largestDiffed bounds the files that `puppet filebucket diff` compares.
	largestDiffed = 1 << 20
)

// backupName is a path such as sha256/1f…/etc/motd.
type backupName struct{ algorithm, sum, path string }

func (r request) backupName() (backupName, error) {
	if _, err := r.begin(octets); err != nil {
		return backupName{}, err
	}
	var name backupName
	name.algorithm, name.sum, _ = strings.Cut(r.PathValue("path"), "/")
	name.sum, name.path, _ = strings.Cut(name.sum, "/")
	if source.Algorithm(name.algorithm).New() == nil || name.sum == "" || len(name.path) > longestBackupPath {
		return name, web.Errorf(http.StatusBadRequest, "expected CHECKSUM_TYPE/CHECKSUM[/PATH]")
	}
	return name, nil
}

// findBackup looks in the caller's own bucket, and for an operator in everyone's if asked to.
func (a *API) findBackup(r request, checksum string, anyones bool) (*events.FileBackedUp, error) {
	state, err := a.Core.View.Current(r.Context())
	if err != nil {
		return nil, err
	}
	if file := state.Buckets.Get(r.Caller.Certname).Find(checksum); file != nil {
		return file, nil
	}
	if anyones && r.Caller.Has(web.Operate) {
		for _, bucket := range state.Buckets.All() {
			if file := bucket.Find(checksum); file != nil {
				return file, nil
			}
		}
	}
	return nil, notFound("%s has backed up no file with the checksum %s", r.Caller, checksum)
}

func (a *API) readBackup(r request, checksum string) ([]byte, error) {
	file, err := a.findBackup(r, checksum, true)
	if failure, ok := errors.AsType[*web.Error](err); ok && failure.Status == http.StatusNotFound {
		file, err = a.findUnlistedBackup(r, checksum, err)
	}
	if err != nil {
		return nil, err
	}
	return a.Core.Store.Blobs.Get(r.Context(), file.Content)
}

// findUnlistedBackup searches the log for a file that is older than those that a bucket lists.
func (a *API) findUnlistedBackup(r request, checksum string, errNotFound error) (*events.FileBackedUp, error) {
	filter := journal.Filter{Topic: new(events.FileBackedUp).EventType().Topic(), Node: r.Caller.Certname}
	if r.Caller.Has(web.Operate) {
		filter.Node = ""
	}
	for event, err := range a.Core.Store.Log.Read(r.Context(), filter) {
		if err != nil {
			return nil, err
		}
		if file, ok := event.Body.(*events.FileBackedUp); ok && file.Checksum == checksum {
			return file, nil
		}
	}
	return nil, errNotFound
}

func (a *API) hasBackup(_ http.ResponseWriter, r request) error {
	name, err := r.backupName()
	if err == nil {
		_, err = a.findBackup(r, name.algorithm+"/"+name.sum, false)
	}
	return err
}

func (a *API) getBackup(w http.ResponseWriter, r request) error {
	name, err := r.backupName()
	if err != nil {
		return err
	}
	content, err := a.readBackup(r, name.algorithm+"/"+name.sum)
	if err != nil {
		return err
	}
	if sum := r.parameters.Get("diff_with"); sum != "" {
		other, err := a.readBackup(r, name.algorithm+"/"+sum)
		if err != nil {
			return err
		}
		if max(len(content), len(other)) > largestDiffed {
			return web.Errorf(http.StatusBadRequest, "files of over %d bytes are not compared", largestDiffed)
		}
		content = []byte(udiff.Unified(name.sum, sum, string(content), string(other)))
	}
	return web.Reply(w, r.Request, octets, content)
}

// putBackup files the content under its true checksum, whatever the path claims.
func (a *API) putBackup(w http.ResponseWriter, r request) error {
	name, err := r.backupName()
	if err != nil {
		return err
	}
	content, err := r.ReadBody()
	if err != nil {
		return err
	}
	digest := source.Algorithm(name.algorithm).New()
	digest.Write(content)
	file := &events.FileBackedUp{Checksum: name.algorithm + "/" + hex.EncodeToString(digest.Sum(nil)), Size: int64(len(content))}
	if name.path != "" {
		file.Path = "/" + strings.ToValidUTF8(name.path, "?")
	}
	state, err := a.Core.View.Current(r.Context())
	if err != nil {
		return err
	}
	if state.Buckets.Get(r.Caller.Certname).Find(file.Checksum) != nil {
		return web.Reply(w, r.Request, octets, nil)
	}
	if usedBytes := state.UsedBucketBytes(r.Caller.Certname); usedBytes+projections.BackupBytes(file.Size) > projections.BucketBytes {
		return web.Errorf(http.StatusRequestEntityTooLarge,
			"the filebucket of %s holds %d of %d MiB, and has no space for %d bytes until the server's --retention drops older files or the node is deactivated",
			r.Caller, usedBytes>>20, projections.BucketBytes>>20, file.Size)
	}
	if file.Content, err = a.Core.Store.Blobs.Put(r.Context(), content); err != nil {
		return err
	}
	if _, _, err := a.Core.View.Append(r.Context(), events.Draft{Node: r.Caller.Certname, Actor: r.Caller.Certname, Body: file}); err != nil {
		return err
	}
	return web.Reply(w, r.Request, octets, nil)
}
