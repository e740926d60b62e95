package core

import (
	"context"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"time"

	"bunraku/compiler/modules"
	"bunraku/compiler/roots"
	"bunraku/events"
	"bunraku/events/snapshot"
	"bunraku/events/wait"
	"bunraku/projections"
)

// Data directories are polled, since notifications miss network file systems and swapped
// links. A poll waits this long, or this many times the shorter of the last two, so that one
// which a failover held up causes no long pause.
const (
	dataPollInterval = 250 * time.Millisecond
	dataPollShare    = 50
)

// errDataChanged ends a refresh whose directory changed again after it was checked. The next poll sees that.
var errDataChanged = errors.New("a watched directory changed while it was captured")

// watchedDirectory is the watcher's state for one directory.
type watchedDirectory struct {
	path string
	// polled is its content at the last poll.
	polled events.SnapshotRef
	// handledID is the content that was last published or refused, when Code.Last was handledSequence.
	handledID       events.Hash
	handledSequence uint64
}

// dataUpdate is a directory's stable content on this disk, which may differ from the log's.
type dataUpdate struct {
	*watchedDirectory
	privateKeys []string
	tree        *snapshot.Tree
	listing     snapshot.Listing
	digest      events.Hash
	// includesMetadata publishes a change that the listing does not show, as of a mode or a hidden file.
	includesMetadata bool
	// refusal is a LostInputError or an OutdatedCopyError.
	refusal error
}

func (s *Service) watchData(ctx context.Context) {
	directories := map[string]*watchedDirectory{}
	var lastFailure string
	var durations [2]time.Duration
	for wait.For(ctx, max(dataPollInterval, dataPollShare*min(durations[0], durations[1]))) == nil {
		started := time.Now()
		updates, sequence, err := s.pollData(ctx, directories)
		durations = [2]time.Duration{durations[1], time.Since(started)}
		if len(updates) > 0 {
			err = s.publishData(ctx, updates, sequence)
		}
		if err == nil || errors.Is(err, errDataChanged) {
			lastFailure = ""
		} else if err.Error() != lastFailure {
			lastFailure = err.Error()
			s.report(ctx, "watching data directories", err)
		}
	}
}

// pollData returns the directories that must be compared with the log as of the returned
// Code.Last. Each is unchanged for two consecutive polls, so no file in it is half written.
func (s *Service) pollData(ctx context.Context, directories map[string]*watchedDirectory) (updates []*dataUpdate, sequence uint64, _ error) {
	code := &s.View.State().Code
	watched, privateKeys, err := watchedBy(code)
	if err != nil {
		return nil, 0, err
	}
	for path := range directories {
		if !slices.Contains(watched, path) {
			delete(directories, path)
			s.dataCopies.forget(path)
		}
	}
	for _, path := range watched {
		if directories[path] == nil {
			directories[path] = &watchedDirectory{path: path}
		}
		update, err := s.pollDirectory(ctx, code, directories[path], privateKeys)
		if err != nil {
			// One directory's I/O error must not hold up the others.
			directories[path].handledSequence = 0
			s.setDataFailure(ctx, path, err)
		} else if update != nil {
			updates = append(updates, update)
		}
	}
	return updates, code.Last, nil
}

// pollDirectory returns nil if the directory is still changing, or neither it nor the log has changed since it was handled.
func (s *Service) pollDirectory(ctx context.Context, code *projections.Code, directory *watchedDirectory, privateKeys []string) (*dataUpdate, error) {
	previous := directory.polled
	current, err := s.Store.Snapshots.Capture(ctx, []string{directory.path}, privateKeys, previous)
	if err != nil {
		return nil, err
	}
	directory.polled = current
	isStable, isHandled := current.ID == previous.ID, current.ID == directory.handledID && code.Last == directory.handledSequence
	if isHandled || !isStable && !previous.IsZero() {
		return nil, nil
	}
	update := &dataUpdate{watchedDirectory: directory, privateKeys: privateKeys}
	if update.tree, err = s.Store.Snapshots.Open(ctx, current); err != nil {
		return nil, err
	}
	update.listing = update.tree.ListFiles(directory.path)
	update.digest = update.listing.Digest()
	if !isStable {
		// The first poll needs no second one if it finds what the log has.
		logged, err := s.getListingDigest(ctx, code.FindLatestWatcher(directory.path).Snapshot, directory.path)
		if err != nil || logged != update.digest {
			return nil, err
		}
	}
	// Members' copies may always differ in their owners, which is no change.
	update.includesMetadata = current.ID != directory.handledID && (!directory.handledID.IsZero() || !s.Store.IsClusterMember())
	return update, nil
}

func (s *Service) setDataFailure(ctx context.Context, path string, failure error) {
	if !s.dataCopies.setFailure(path, failure) {
		return
	}
	if isOutdatedCopy(failure) {
		// Every replica is behind for a moment after each change.
		s.config.Logger.Warn().Msg(failure.Error())
	} else {
		s.report(ctx, "publishing the watched directory "+path, failure)
	}
}

// watchedBy lists the directories that any node's code watches, and the keys to leave out of them.
func watchedBy(code *projections.Code) (directories, privateKeys []string, _ error) {
	for _, deployment := range code.ListDeployments() {
		var settings modules.Settings
		if err := json.Unmarshal(deployment.Settings, &settings); err != nil {
			return nil, nil, err
		}
		directories, privateKeys = append(directories, deployment.Watched...), slices.AppendSeq(privateKeys, maps.Keys(settings.PrivateKeys))
	}
	slices.Sort(directories)
	slices.Sort(privateKeys)
	return slices.Compact(directories), slices.Compact(privateKeys), nil
}

// publishData gives the updates to all nodes, those that wait for a wave too. The
// current release goes first: any that is held later is a copy of it.
func (s *Service) publishData(ctx context.Context, updates []*dataUpdate, sequence uint64) error {
	err := s.refreshRelease(ctx, "", updates)
	for held := range s.View.State().Code.Held.All() {
		err = errors.Join(err, s.refreshRelease(ctx, held, updates))
	}
	if err != nil {
		return err
	}
	for _, update := range updates {
		update.handledID, update.handledSequence = update.polled.ID, sequence
		if update.refusal == nil {
			err = errors.Join(err, s.dataCopies.setBaseline(update.path, update.listing))
		}
		s.setDataFailure(ctx, update.path, update.refusal)
	}
	return err
}

func (s *Service) refreshRelease(ctx context.Context, held string, updates []*dataUpdate) error {
	return s.changeCode(ctx, s.config.Name, func(state *projections.State) (_ events.Body, err error) {
		release, changed := state.Code.Release(held), events.DataChanged{Held: held}
		if release == nil {
			return nil, nil
		}
		for _, update := range updates {
			if err := s.checkUpdate(ctx, state, release, update); isLostInput(err) || isOutdatedCopy(err) {
				update.refusal = err
			} else if err != nil {
				return nil, err
			}
		}
		for _, deployment := range release.Environments.All() {
			fresh, err := s.applyUpdates(ctx, deployment, updates)
			if err == nil && fresh.Snapshot.ID != deployment.Snapshot.ID {
				changed.Environments, err = append(changed.Environments, fresh), s.dateFiles(ctx, deployment, fresh)
			}
			if err != nil {
				return nil, err
			}
		}
		if len(changed.Environments) == 0 {
			return nil, nil
		}
		if err := s.confirmUpdates(ctx, updates); err != nil {
			return nil, err
		}
		changed.SupersededData, err = s.findSupersededData(ctx, state, changed.Environments)
		return &changed, err
	})
}

// needsUpdate reports whether a deployment watches the update's directory, and may have other content of it.
func (s *Service) needsUpdate(ctx context.Context, deployment *projections.Deployment, update *dataUpdate) (bool, error) {
	if update.refusal != nil || !slices.Contains(deployment.Watched, update.path) {
		return false, nil
	}
	digest, err := s.getListingDigest(ctx, deployment.Snapshot, update.path)
	return err == nil && (digest != update.digest || update.includesMetadata), err
}

// checkUpdate returns a LostInputError or an OutdatedCopyError if an update must not be given to release.
func (s *Service) checkUpdate(ctx context.Context, state *projections.State, release *projections.Release, update *dataUpdate) error {
	isNeeded := false
	for _, deployment := range release.Environments.All() {
		if isDifferent, err := s.needsUpdate(ctx, deployment, update); err != nil {
			return err
		} else if !isDifferent {
			continue
		}
		isNeeded = true
		layout, err := s.openLayout(ctx, deployment)
		if err != nil {
			return err
		}
		// The directory may hold further datadirs. What lies outside it is not in update.tree.
		required, err := roots.ListRequired(layout)
		if err != nil {
			return err
		}
		err = s.findLostInput(ctx, update.tree, append([]string{update.path}, required...),
			func(string) []*projections.Deployment { return []*projections.Deployment{deployment} })
		if err != nil {
			return err
		}
	}
	if !isNeeded {
		return nil
	}
	return s.checkCopy(ctx, state, update.path, update.listing)
}

// applyUpdates returns a deployment with the directories that it needs read again.
func (s *Service) applyUpdates(ctx context.Context, deployment *projections.Deployment, updates []*dataUpdate) (_ *events.Deployment, err error) {
	fresh, paths := deployment.Deployment, []string(nil)
	for _, update := range updates {
		if isNeeded, err := s.needsUpdate(ctx, deployment, update); err != nil {
			return nil, err
		} else if isNeeded {
			paths = append(paths, update.path)
		}
	}
	if len(paths) > 0 {
		fresh.Snapshot, err = s.Store.Snapshots.Recapture(ctx, fresh.Snapshot, paths)
	}
	return &fresh, err
}

// confirmUpdates returns errDataChanged unless the disk still has the content that was checked.
func (s *Service) confirmUpdates(ctx context.Context, updates []*dataUpdate) error {
	for _, update := range updates {
		if update.refusal != nil {
			continue
		}
		current, err := s.Store.Snapshots.Capture(ctx, []string{update.path}, update.privateKeys, update.polled)
		if err != nil {
			return err
		}
		if current.ID != update.polled.ID {
			return errDataChanged
		}
	}
	return nil
}
