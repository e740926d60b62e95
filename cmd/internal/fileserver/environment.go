package fileserver

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"bunraku/events/recent"
	"bunraku/events/snapshot"
)

// moduleFolders says which folder of a module each built-in mount serves.
// Nothing else of a module or an environment can be read.
var moduleFolders = map[string]struct {
	name string
	// merged lays all modules' folders over each other. Otherwise a path begins with its module.
	merged bool
}{
	"modules":     {name: "files"},
	"scripts":     {name: "scripts"},
	"tasks":       {name: "tasks"},
	"plugins":     {name: "lib", merged: true},
	"pluginfacts": {name: "facts.d", merged: true},
	"locales":     {name: "locales", merged: true},
}

// The limits of an Environment's caches, in bytes.
const (
	listingCacheBytes  = 8 << 20
	checksumCacheBytes = 2 << 20
	// CacheBytes is the most that an Environment retains besides its snapshot.
	CacheBytes = listingCacheBytes + checksumCacheBytes
)

// Module is one module of an environment.
type Module struct{ Name, Dir string }

// Environment is the files of one environment in one snapshot. It is safe for concurrent use.
type Environment struct {
	area area
	dir  string
	log  zerolog.Logger
	// folders holds a module's folder by mount and module name, as in modules/ntp.
	folders map[string]folder
	// merged holds the folders of a merged mount, in the order of the modulepath.
	merged map[string][]folder
	// static holds each files folder by its path in a content_uri.
	static map[string]folder

	listings  *recent.Cache[string, []byte]
	checksums *recent.Cache[checksumKey, string]
}

// folder is one served folder.
type folder struct {
	real string
	// shown is the path that agents are told, and static the one in a content_uri.
	shown, static string
}

// NewEnvironment indexes the modules, in the order of the modulepath, of the
// environment in dir. A snapshot keeps no times, so dateOf gives them by real path.
func NewEnvironment(files *snapshot.Tree, dir string, modules []Module, dateOf func(string) time.Time, log zerolog.Logger) (*Environment, error) {
	e := &Environment{
		area: area{snapshotTree{files, dateOf}, map[string]bool{}}, dir: dir, log: log,
		folders: map[string]folder{}, merged: map[string][]folder{}, static: map[string]folder{},
	}
	e.listings = recent.NewCache(listingCacheBytes, recent.SizeOfEntry[string, []byte])
	e.checksums = recent.NewCache(checksumCacheBytes, recent.SizeOfEntry[checksumKey, string])
	for _, module := range modules {
		realDir, err := files.Resolve(module.Dir)
		if err != nil {
			return nil, fmt.Errorf("module %s: %w", module.Name, err)
		}
		for mount, kind := range moduleFolders {
			// If the folder is itself a link, what it leads to gains nothing by that.
			served := folder{real: path.Join(realDir, kind.name), shown: path.Join(module.Dir, kind.name)}
			if _, err := e.area.lstat(served.real); err != nil {
				continue
			}
			e.area.roots[served.real] = true
			if mount == "modules" {
				var inside bool
				if served.static, inside = strings.CutPrefix(served.shown, dir+"/"); !inside {
					served.static = path.Join("modules", module.Name, kind.name)
				}
				e.static[served.static] = served
			}
			if kind.merged {
				e.merged[mount] = append(e.merged[mount], served)
			} else {
				e.folders[mount+"/"+module.Name] = served
			}
		}
	}
	return e, nil
}

// Locate finds where a path such as modules/ntp/ntp.conf would be.
func (e *Environment) Locate(urlPath string, mounts Mounts, node Node) (Location, error) {
	mount, relative, _ := strings.Cut(strings.Trim(urlPath, "/"), "/")
	kind, builtIn := moduleFolders[mount]
	switch {
	case kind.merged:
		return Location{environment: e, area: e.area, folders: e.merged[mount], relative: relative, mount: mount, merged: true}, nil
	case builtIn:
		module, relative, _ := strings.Cut(relative, "/")
		served, found := e.folders[mount+"/"+module]
		if !found {
			return Location{}, fs.ErrNotExist
		}
		return Location{environment: e, area: e.area, folders: []folder{served}, relative: relative, mount: mount + "/" + module}, nil
	case mounts[mount] != nil:
		location, err := mounts[mount].locate(mount, relative, node)
		location.environment = e
		return location, err
	}
	return Location{}, fmt.Errorf("%q %w: there is no such mount; a module's files are under modules/", mount, ErrUnservable)
}

// LocateStatic finds the path of a content_uri.
func (e *Environment) LocateStatic(uriPath string) (Location, error) {
	for prefix := path.Dir(uriPath); prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		if served, found := e.static[prefix]; found {
			return Location{environment: e, area: e.area, folders: []folder{served}, relative: strings.TrimPrefix(uriPath, prefix+"/")}, nil
		}
	}
	return Location{}, fs.ErrNotExist
}

// snapshotTree is a snapshot as a tree.
type snapshotTree struct {
	files  *snapshot.Tree
	dateOf func(real string) time.Time
}

func (s snapshotTree) lstat(real string) (entry, error) {
	stored, err := s.files.Lstat(real)
	if err != nil {
		return entry{}, err
	}
	date := s.dateOf(real)
	found := entry{
		real: real, mode: stored.Mode, owner: stored.Owner, group: stored.Group, size: stored.Size,
		modified: date, changed: date,
	}
	switch stored.Kind {
	case snapshot.File:
		found.kind, found.sha256 = regular, stored.Digest[:]
	case snapshot.Directory:
		found.kind = directory
	case snapshot.Link:
		found.kind, found.target = link, stored.Target
	default:
		found.kind = special
	}
	return found, nil
}

func (s snapshotTree) resolve(path string) (string, error) { return s.files.Resolve(path) }

func (s snapshotTree) names(real string) ([]string, error) { return s.files.ReadDir(real) }

func (s snapshotTree) open(real string) (io.ReadCloser, error) {
	return s.files.Open(real)
}
