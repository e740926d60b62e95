package core

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"bunraku/events"
	"bunraku/events/atomicfile"
	"bunraku/events/recent"
	"bunraku/events/snapshot"
	"bunraku/projections"
)

const (
	// baselinesFile, in the data directory, is a cache: without it a member only publishes less at its start.
	baselinesFile    = "watched.json"
	baselinesVersion = 1
	digestCacheBytes = 1 << 20
)

// OutdatedCopyError says that this member's copy of a watched directory would undo changes that the log has.
type OutdatedCopyError struct {
	Directory, File string
}

func (e *OutdatedCopyError) Error() string {
	return fmt.Sprintf("this member's copy of %s is out of date (%s differs), so the cluster's data stays in force; "+
		"sync it, or run `bunraku deploy --force` here to make it the cluster's", e.Directory, e.File)
}

// storedBaselines is the content of baselinesFile.
type storedBaselines struct {
	Version int `json:"version"`
	// Digests has the digest of each directory's listing when it last matched the log.
	Digests map[string]events.Hash `json:"digests"`
}

type listingKey struct {
	snapshot  events.Hash
	directory string
}

// dataCopies is what a member knows of its own copies of the watched directories. Disks
// have no common clock, so a copy counts as newer only by what has changed on that disk.
type dataCopies struct {
	path    string
	digests *recent.Cache[listingKey, events.Hash]

	mutex sync.Mutex
	// baselines has each copy as it was when it last matched the log, or else as first
	// seen. A directory is absent from the start, or from its loss, until it is seen.
	baselines map[string]snapshot.Listing
	stored    map[string]events.Hash
	// failures has the reason for which the watcher does not publish a directory.
	failures map[string]string
}

func loadDataCopies(path string) *dataCopies {
	copies := &dataCopies{
		path: path, digests: recent.NewCache(digestCacheBytes, recent.SizeOfEntry[listingKey, events.Hash]),
		baselines: map[string]snapshot.Listing{}, stored: map[string]events.Hash{}, failures: map[string]string{},
	}
	var stored storedBaselines
	text, err := os.ReadFile(path)
	if err == nil && json.Unmarshal(text, &stored) == nil && stored.Version == baselinesVersion {
		maps.Copy(copies.stored, stored.Digests)
	}
	return copies
}

// checkOrder returns an OutdatedCopyError unless disk, this member's copy of directory,
// is the same as logged or follows from it. superseded lists the digests of earlier content.
func (c *dataCopies) checkOrder(directory string, disk, logged snapshot.Listing, superseded []events.Hash) error {
	different := slices.AppendSeq(slices.Collect(maps.Keys(disk)), maps.Keys(logged))
	different = slices.DeleteFunc(different, func(file string) bool { return !differsIn(disk, logged, file) })
	if len(different) == 0 {
		return nil
	}
	slices.Sort(different)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	baseline, isObserved := c.baselines[directory]
	switch {
	case isObserved && maps.Equal(baseline, logged):
		return nil // The copy was current and has been seen to change, so even a revert is deliberate.
	case slices.Contains(superseded, disk.Digest()):
	case !isObserved && c.stored[directory] == logged.Digest():
		return nil // The copy was current, and has changed while the member was down.
	case isObserved:
		// A copy that was behind has overtaken the log once every file that differs has changed here.
		different = slices.DeleteFunc(different, func(file string) bool { return differsIn(disk, baseline, file) })
		if len(different) == 0 {
			return nil
		}
	default:
	}
	if !isObserved {
		c.baselines[directory] = disk
	}
	return &OutdatedCopyError{directory, different[0]}
}

func differsIn(a, b snapshot.Listing, file string) bool {
	digestA, inA := a[file]
	digestB, inB := b[file]
	return inA != inB || digestA != digestB
}

// setBaseline records that this member's copy of directory has matched the log.
func (c *dataCopies) setBaseline(directory string, listing snapshot.Listing) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.baselines[directory] = listing
	digest := listing.Digest()
	if c.stored[directory] == digest {
		return nil
	}
	c.stored[directory] = digest
	text, err := json.Marshal(storedBaselines{baselinesVersion, c.stored}, json.Deterministic(true))
	if err != nil {
		return err
	}
	return atomicfile.Write(c.path, text, 0o600)
}

// setFailure records why directory is not published, or nil, and reports whether that is a new failure.
func (c *dataCopies) setFailure(directory string, failure error) (isNew bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if failure == nil {
		delete(c.failures, directory)
		return false
	}
	if isLostInput(failure) {
		// What is mounted there next may be any copy.
		delete(c.baselines, directory)
	}
	isNew = c.failures[directory] != failure.Error()
	c.failures[directory] = failure.Error()
	return isNew
}

// forget drops all that is known of a directory that is no longer watched.
func (c *dataCopies) forget(directory string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.baselines, directory)
	delete(c.stored, directory)
	delete(c.failures, directory)
}

func (c *dataCopies) listFailures() []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Collect(maps.Values(c.failures))
}

func isOutdatedCopy(err error) bool {
	_, isOutdated := errors.AsType[*OutdatedCopyError](err)
	return isOutdated
}

// checkCopy returns an OutdatedCopyError if this server is a cluster member, and disk, its copy of directory, is behind the log.
func (s *Service) checkCopy(ctx context.Context, state *projections.State, directory string, disk snapshot.Listing) error {
	latest := state.Code.FindLatestWatcher(directory)
	if latest == nil || !s.Store.IsClusterMember() {
		return nil
	}
	logged, err := s.listFiles(ctx, latest.Snapshot, directory)
	if err != nil {
		return err
	}
	return s.dataCopies.checkOrder(directory, disk, logged, state.Code.SupersededData.Get(directory))
}

func (s *Service) listFiles(ctx context.Context, ref events.SnapshotRef, directory string) (snapshot.Listing, error) {
	tree, err := s.Store.Snapshots.Open(ctx, ref)
	if err != nil {
		return nil, err
	}
	return tree.ListFiles(directory), nil
}

// getListingDigest returns the digest of a directory's listing in a snapshot.
func (s *Service) getListingDigest(ctx context.Context, ref events.SnapshotRef, directory string) (events.Hash, error) {
	key := listingKey{ref.ID, directory}
	if digest, isCached := s.dataCopies.digests.Get(key); isCached {
		return digest, nil
	}
	listing, err := s.listFiles(ctx, ref, directory)
	if err != nil {
		return events.Hash{}, err
	}
	digest := listing.Digest()
	s.dataCopies.digests.Add(key, digest)
	return digest, nil
}

// findSupersededData returns, by directory, the digest of the watched data that the deployments would replace.
func (s *Service) findSupersededData(ctx context.Context, state *projections.State, deployments []*events.Deployment) (map[string]events.Hash, error) {
	superseded := map[string]events.Hash{}
	for _, deployment := range deployments {
		for _, directory := range deployment.Watched {
			latest := state.Code.FindLatestWatcher(directory)
			if latest == nil {
				continue
			}
			before, beforeErr := s.getListingDigest(ctx, latest.Snapshot, directory)
			after, afterErr := s.getListingDigest(ctx, deployment.Snapshot, directory)
			if err := errors.Join(beforeErr, afterErr); err != nil {
				return nil, err
			}
			if before != after {
				superseded[directory] = before
			}
		}
	}
	return superseded, nil
}

// copyLatestData gives deployment the log's latest content of a watched directory, if the log has any.
func (s *Service) copyLatestData(ctx context.Context, state *projections.State, deployment *events.Deployment, directory string) (err error) {
	if latest := state.Code.FindLatestWatcher(directory); latest != nil {
		deployment.Snapshot, err = s.Store.Snapshots.CopyRoots(ctx, deployment.Snapshot, latest.Snapshot, []string{directory})
	}
	return err
}
