package plugins

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"bunraku/agent/source"
)

const (
	// currentLink points at the one complete generation.
	currentLink = "current"
	libraries   = "lib"
	factFolder  = "facts.d"
	downloads   = 8
)

// Folder is where the copies are kept. A new generation is built beside the one
// in use and takes over in one rename, so a run never sees a mixture.
type Folder string

// file is what makes two copies of a plug-in the same.
type file struct {
	sum        source.Checksum
	executable bool
}

// Listing is a whole set of plug-ins, by path within a generation.
type Listing struct {
	files     map[string]file
	locations map[string]string
}

// List asks a server for its plug-ins.
func List(ctx context.Context, server source.Store) (Listing, error) {
	return list(ctx, server, source.Scheme+"/plugins", source.Scheme+"/pluginfacts")
}

func list(ctx context.Context, store source.Store, librariesAt, factsAt string) (Listing, error) {
	listing := Listing{files: map[string]file{}, locations: map[string]string{}}
	for folder, location := range map[string]string{libraries: librariesAt, factFolder: factsAt} {
		entries, err := store.Walk(ctx, location, source.Query{
			FollowLinks: true, Algorithm: source.SHA256, Permissions: folder == factFolder,
			Depth: -1, MaxFiles: -1, Ignore: []string{".svn", "CVS", ".git", ".hg"},
		})
		if err != nil {
			return listing, err
		} else if entries == nil {
			// An empty mount still lists itself, so this is no reason to drop all plug-ins.
			return listing, fmt.Errorf("%s is missing", location)
		}
		for _, entry := range entries {
			if !filepath.IsLocal(entry.Relative) {
				return listing, fmt.Errorf("%s lists %q, which is outside it", location, entry.Relative)
			}
			if path := filepath.Join(folder, entry.Relative); entry.Kind == source.File {
				listing.files[path] = file{entry.Checksum, folder == factFolder && entry.Mode&0o111 != 0}
				listing.locations[path] = entry.Location
			}
		}
	}
	return listing, nil
}

func setIn(generation string) Set {
	return Set{Libraries: []string{filepath.Join(generation, libraries)}, FactFolders: []string{filepath.Join(generation, factFolder)}}
}

// Current returns the plug-ins of the last sync, which are none if there was none.
func (f Folder) Current() Set { return setIn(f.generation()) }

func (f Folder) generation() string {
	name, err := os.Readlink(filepath.Join(string(f), currentLink))
	if err != nil {
		name = currentLink
	}
	return filepath.Join(string(f), name)
}

func (f Folder) list(ctx context.Context) (Listing, error) {
	set := f.Current()
	return list(ctx, source.Local{}, set.Libraries[0], set.FactFolders[0])
}

// Holds reports whether Current is exactly what a server has listed, by the hash of each file.
func (f Folder) Holds(ctx context.Context, wanted Listing) bool {
	have, err := f.list(ctx)
	return err == nil && maps.Equal(have.files, wanted.files)
}

// Sync makes Current hold what the server has listed. It downloads only what
// differs, and leaves Current alone if anything fails.
func (f Folder) Sync(ctx context.Context, server source.Store, wanted Listing) error {
	have, _ := f.list(ctx) // What cannot be read is downloaded.
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	defer f.prune()
	generation, err := os.MkdirTemp(string(f), "generation-")
	if err != nil {
		return err
	}
	// Facts and providers may run parts of it as other users.
	err = errors.Join(os.Chmod(generation, 0o755), os.Mkdir(filepath.Join(generation, libraries), 0o755), os.Mkdir(filepath.Join(generation, factFolder), 0o755))
	if err != nil {
		return err
	}
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(downloads)
	for path, plugin := range wanted.files {
		from, location := server, wanted.locations[path]
		if have.files[path].sum == plugin.sum {
			from, location = source.Local{}, have.locations[path]
		}
		copying.Go(func() error {
			if err := plugin.copy(ctx, from, location, filepath.Join(generation, path)); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return nil
		})
	}
	if err := copying.Wait(); err != nil {
		return err
	}
	link := generation + ".link"
	if err := os.Symlink(filepath.Base(generation), link); err != nil {
		return err
	}
	return os.Rename(link, filepath.Join(string(f), currentLink))
}

func (p file) copy(ctx context.Context, from source.Store, location, path string) error {
	content, err := from.Open(ctx, location)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if p.executable {
		mode = 0o755
	}
	copied, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return errors.Join(p.sum.Copy(copied, content), copied.Close())
}

// prune removes all but the current generation. What it cannot is tried again at the next change.
func (f Folder) prune() {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if path := filepath.Join(string(f), entry.Name()); entry.Name() != currentLink && path != f.generation() {
			_ = os.RemoveAll(path)
		}
	}
}
