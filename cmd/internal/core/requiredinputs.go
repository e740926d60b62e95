package core

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"bunraku/compiler/classify"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/roots"
	"bunraku/events/snapshot"
	"bunraku/projections"
)

// LostInputError says that a path has content in the deployed code and none on disk.
// That is more often a missing mount or a failed checkout than a wish to serve nothing.
type LostInputError struct {
	Path     string
	Presence snapshot.Presence
}

func (e *LostInputError) Error() string {
	return fmt.Sprintf("%s is %s, so its deployed content stays in force; restore it, or run `bunraku deploy --force`", e.Path, e.Presence)
}

func isLostInput(err error) bool {
	_, isLost := errors.AsType[*LostInputError](err)
	return isLost
}

// findLostInput returns a LostInputError for the first path that has no content in
// disk, and has some in the first of the deployments that covers it. It checks the
// required paths, and each directory that is now a link or unreadable.
func (s *Service) findLostInput(ctx context.Context, disk *snapshot.Tree, required []string, getDeployments func(path string) []*projections.Deployment) error {
	for i, name := range slices.Concat(required, disk.ListLinksAndUnreadables()) {
		presence := disk.GetPresence(name)
		if presence == snapshot.Populated || presence == snapshot.Uncovered {
			continue
		}
		for _, deployment := range getDeployments(name) {
			deployed, err := s.Store.Snapshots.Open(ctx, deployment.Snapshot)
			if err != nil {
				return err
			}
			if !deployed.Covers(name) {
				continue
			}
			isDirectory, _ := deployed.IsDir(name) // A missing path is no directory.
			if (isDirectory || i < len(required)) && deployed.GetPresence(name) == snapshot.Populated {
				return &LostInputError{name, presence}
			}
			break
		}
	}
	return nil
}

// checkEnvironmentInputs returns a LostInputError if disk, a capture of an environment
// with the given roots, lacks an input that the deployed code has.
func (s *Service) checkEnvironmentInputs(ctx context.Context, state *projections.State, name string, found *roots.Roots, disk *snapshot.Tree) error {
	var own, others []*projections.Deployment
	for environment, deployment := range state.Code.Current.Environments.All() {
		if environment == name {
			own = append(own, deployment)
		} else {
			others = append(others, deployment)
		}
	}
	if len(own) > 0 {
		if err := s.checkRelocation(ctx, state, own[0], found.Dir, disk); err != nil {
			return err
		}
	}
	return s.findLostInput(ctx, disk, found.Required, func(path string) []*projections.Deployment {
		if modules.Within(path, found.Dir) {
			return own
		}
		// A new environment shares modules and data with the deployed ones.
		return slices.Concat(own, others)
	})
}

// checkRelocation checks an environment that is now found in another directory than it was deployed from.
func (s *Service) checkRelocation(ctx context.Context, state *projections.State, deployed *projections.Deployment, directory string, disk *snapshot.Tree) error {
	layout, err := s.openLayout(ctx, deployed)
	if err != nil || layout.Dir == directory {
		return err
	}
	if presence := disk.GetPresence(directory); presence != snapshot.Populated {
		return &LostInputError{directory, presence}
	}
	entry := path.Dir(layout.Dir)
	if !s.isInEnvironmentPath(entry) {
		return nil
	}
	if names, err := listEnvironmentsIn(entry); err != nil || len(names) > 0 {
		return err
	}
	return &LostInputError{entry, getDirectoryPresence(entry)}
}

// checkRemoval returns a LostInputError unless the absence of a deployed environment
// from onDisk looks deliberate, as that of a merged branch does.
func (s *Service) checkRemoval(ctx context.Context, state *projections.State, removed *projections.Deployment, onDisk []string) error {
	layout, err := s.openLayout(ctx, removed)
	if err != nil {
		return err
	}
	if entry := path.Dir(layout.Dir); s.isInEnvironmentPath(entry) {
		if err := s.checkEnvironmentPathEntry(ctx, state, entry, removed.Environment, onDisk); err != nil {
			return err
		}
	}
	// Lstat finds a link whose target is gone, and fails if the directory is unreadable.
	_, err = os.Lstat(layout.Dir)
	isBroken := !errors.Is(err, fs.ErrNotExist) && s.isInEnvironmentPath(path.Dir(layout.Dir))
	if isBroken || len(onDisk) == 0 || removed.Environment == classify.DefaultEnvironment {
		return &LostInputError{layout.Dir, snapshot.Missing}
	}
	return nil
}

// checkEnvironmentPathEntry requires evidence that the directory entry, from which the
// environment removed is gone, is still mounted: another deployed environment, intact.
func (s *Service) checkEnvironmentPathEntry(ctx context.Context, state *projections.State, entry, removed string, onDisk []string) error {
	names, err := listEnvironmentsIn(entry)
	if err != nil {
		return err
	}
	var damage error
	for _, name := range names {
		if deployment := state.Code.Current.Environments.Get(name); deployment != nil {
			if _, damage = s.differenceFromDisk(ctx, state, deployment); damage == nil {
				return nil
			}
		}
	}
	if damage != nil {
		return damage
	}
	presence := getDirectoryPresence(entry)
	if presence == snapshot.Empty && len(onDisk) > 0 && isLastUnusedBranch(state, removed, onDisk) {
		return nil
	}
	if len(names) > 0 {
		return &LostInputError{path.Join(entry, removed), snapshot.Missing}
	}
	return &LostInputError{entry, presence}
}

// isLastUnusedBranch reports whether name is the only deployed environment that is not on disk, and no active node is in it.
func isLastUnusedBranch(state *projections.State, name string, onDisk []string) bool {
	for other := range state.Code.Current.Environments.All() {
		if other != name && !slices.Contains(onDisk, other) {
			return false
		}
	}
	for _, node := range state.Nodes.All() {
		if node.Active() && node.Environment() == name {
			return false
		}
	}
	return true
}

func (s *Service) isInEnvironmentPath(directory string) bool {
	return slices.ContainsFunc(s.config.Site.Settings.EnvironmentPath, func(entry string) bool { return path.Clean(entry) == directory })
}

func listEnvironmentsIn(directory string) ([]string, error) {
	return Site{Settings: modules.Settings{EnvironmentPath: []string{directory}}}.environments()
}

// getDirectoryPresence classifies a directory on disk that is known to have no content.
func getDirectoryPresence(directory string) snapshot.Presence {
	switch _, err := os.ReadDir(directory); {
	case err == nil:
		return snapshot.Empty
	case errors.Is(err, fs.ErrNotExist):
		return snapshot.Missing
	}
	return snapshot.Inaccessible
}

// openLayout reads a deployment's environment.conf, without loading its code into the engine's cache.
func (s *Service) openLayout(ctx context.Context, deployment *projections.Deployment) (*modules.Environment, error) {
	var settings modules.Settings
	if err := json.Unmarshal(deployment.Settings, &settings); err != nil {
		return nil, err
	}
	tree, err := s.Store.Snapshots.Open(ctx, deployment.Snapshot)
	if err != nil {
		return nil, err
	}
	return modules.Open(inputs.NewCode(tree), settings, modules.NewCache(), deployment.Environment)
}
