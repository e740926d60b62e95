package core

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/roots"
	"bunraku/events"
	"bunraku/events/snapshot"
	"bunraku/events/value"
	"bunraku/projections"
)

// Site is what a deploy takes from this machine.
type Site struct {
	Settings    modules.Settings
	ServerFacts *value.Hash
	// DataFolders are snapshotted and watched, besides those that Hiera names.
	DataFolders []string
	// Ruby names the interpreter and Puppet library, or is nil.
	Ruby func() string
}

func (s Site) environments() ([]string, error) {
	return modules.Environments(inputs.NewCode(inputs.Disk{}), s.Settings)
}

// describe gives an environment as it is on disk, all but its files, and where those are.
func (s Site) describe(name string) (*events.Deployment, *roots.Roots, error) {
	places, err := roots.Find(s.Settings, name)
	if err != nil {
		return nil, nil, err
	}
	places.Paths, places.Required = slices.Concat(places.Paths, s.DataFolders), slices.Concat(places.Required, s.DataFolders)
	deployment := &events.Deployment{Environment: name, Watched: slices.Concat(places.Data, s.DataFolders), ServerFacts: s.ServerFacts}
	if s.Ruby != nil {
		deployment.Ruby = s.Ruby()
	}
	s.Settings.PrivateKeys = places.PrivateKeys
	deployment.Settings, err = json.Marshal(s.Settings, json.Deterministic(true))
	return deployment, places, err
}

// capture stores an environment's code. Files that the earlier snapshots hold are not stored again.
func (s *deployRun) capture(ctx context.Context, name string, like []events.SnapshotRef) (*events.Deployment, error) {
	deployment, places, err := s.config.Site.describe(name)
	if err != nil {
		return nil, err
	}
	privateKeys := slices.Sorted(maps.Keys(places.PrivateKeys))
	if deployment.Snapshot, err = s.Store.Snapshots.Capture(ctx, places.Paths, privateKeys, like...); err != nil {
		return nil, err
	}
	if err := s.checkCapture(ctx, deployment, places); err != nil {
		return nil, err
	}
	environment, err := s.Engine.Environment(ctx, &projections.Deployment{Deployment: *deployment})
	if err != nil {
		return nil, err
	}
	version, err := environment.Version(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	if printed, ok := version.(value.String); ok {
		deployment.Version = string(printed)
	}
	deployment.Plugins, err = s.sumPlugins(ctx, deployment.Snapshot, environment.Modules())
	return deployment, err
}

// sumPlugins sums the files that an agent syncs before it gathers facts.
func (s *Service) sumPlugins(ctx context.Context, ref events.SnapshotRef, environment *modules.Environment) (events.Hash, error) {
	tree, err := s.Store.Snapshots.Open(ctx, ref)
	if err != nil {
		return events.Hash{}, err
	}
	all, err := environment.Modules(modules.NewReader(environment.Code))
	if err != nil {
		return events.Hash{}, err
	}
	sum := sha256.New()
	for _, module := range all {
		for _, folder := range []string{"/lib", "/facts.d"} {
			if err := sumFiles(sum, tree, module.Dir, folder); err != nil {
				return events.Hash{}, err
			}
		}
	}
	return events.Hash(sum.Sum(nil)), nil
}

// deepestPlugin ends the walk of a link that leads to a folder above itself.
const deepestPlugin = 32

func sumFiles(sum hash.Hash, tree *snapshot.Tree, base, name string) error {
	entry, err := tree.Stat(base + name)
	if errors.Is(err, fs.ErrNotExist) || strings.Count(name, "/") > deepestPlugin {
		return nil
	} else if err != nil {
		fmt.Fprintf(sum, "%q unreadable\n", name)
		return nil
	}
	if entry.Kind != snapshot.Directory {
		fmt.Fprintf(sum, "%q %o %x\n", name, entry.Mode&0o111, entry.Digest)
		return nil
	}
	names, err := tree.ReadDir(base + name)
	for _, child := range names {
		err = errors.Join(err, sumFiles(sum, tree, base, name+"/"+child))
	}
	return err
}
