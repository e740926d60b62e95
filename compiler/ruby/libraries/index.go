package libraries

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

type digest = [sha256.Size]byte

const (
	// maxDepth ends the walk of a link to one of its own ancestors.
	maxDepth = 24
	// maxContentSize is the size above which a file counts by its size and modification time.
	maxContentSize = 64 << 20
	// maxPrimaryFiles is the size up to which a library is polled as often as the directories that list the libraries.
	maxPrimaryFiles = 2
)

// Dependencies are the libraries that some Ruby used, and their content at the time.
//
// A name is that of a library, installed or not; or an absolute path, for a
// file's content; or a path and a slash, for a directory's entries; or ? and a
// path, for whether it exists.
type Dependencies struct {
	// Names are sorted.
	Names []string `json:"names"`
	// Digest is equal on hosts that have the same versions of those libraries.
	Digest string `json:"digest"`
}

// Index is the installed libraries between two changes. It is safe for concurrent use.
type Index struct {
	// Generation is greater for each later index of a Monitor, and never zero.
	Generation uint64
	// Roots are the interpreter, and the directories from which it loads libraries.
	Roots []string

	layout layout
	// A shorter list is polled more often. explicitFiles are named by path, and
	// primaryFiles are the directories that list libraries, and the smallest libraries.
	explicitFiles, primaryFiles, allFiles watchList

	mutex   sync.Mutex
	digests map[string]digest
}

func (i *Index) hasChanged() bool {
	return i.explicitFiles.hasChanged() || i.primaryFiles.hasChanged() || i.allFiles.hasChanged()
}

// Track returns the dependencies on some libraries. From then on, a change to any of them ends the index.
func (i *Index) Track(names []string) Dependencies {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	i.mutex.Lock()
	defer i.mutex.Unlock()
	sum := sha256.New()
	sum.Write([]byte(i.layout.Version))
	for _, name := range names {
		library, known := i.digests[name]
		if !known {
			library = i.hashLibrary(name)
			i.digests[name] = library
		}
		sum.Write(library[:])
	}
	return Dependencies{Names: names, Digest: hex.EncodeToString(sum.Sum(nil))}
}

// Matches reports whether the libraries are as recorded.
func (i *Index) Matches(recorded Dependencies) bool {
	return i.Track(recorded.Names).Digest == recorded.Digest
}

func (i *Index) hashLibrary(name string) digest {
	sum := sha256.New()
	switch {
	case strings.HasPrefix(name, "?/"):
		key := i.explicitFiles.addExistence(name[1:])
		fmt.Fprintln(sum, key.exists, key.mode)
	case strings.HasPrefix(name, "/") && strings.HasSuffix(name, "/"):
		i.explicitFiles.add(name)
		fmt.Fprintf(sum, "%q", listNames(name))
	case strings.HasPrefix(name, "/"):
		hashContent(sum, name, i.explicitFiles.add(name))
	default:
		var paths []string
		for _, source := range i.layout.Sources[name] {
			paths = i.hashTree(sum, source, filepath.Base(source), paths)
		}
		if len(paths) <= maxPrimaryFiles {
			for _, path := range paths {
				i.primaryFiles.add(path)
			}
		}
	}
	return digest(sum.Sum(nil))
}

// hashTree adds path to sum under relativePath, and appends each path that it visits to visited.
func (i *Index) hashTree(sum hash.Hash, path, relativePath string, visited []string) []string {
	key := i.allFiles.add(path)
	fmt.Fprintf(sum, "%q\n", relativePath)
	visited = append(visited, path)
	if key.mode.IsDir() && strings.Count(relativePath, "/") < maxDepth {
		for _, name := range listNames(path) {
			visited = i.hashTree(sum, path+"/"+name, relativePath+"/"+name, visited)
		}
	} else if !isHostSpecific(relativePath) {
		hashContent(sum, path, key)
	}
	return visited
}

// isHostSpecific reports whether a file differs between hosts that have the same
// version of its library. Such a file counts by name: a gem's specification has
// the version in its name, and a call of an unknown native extension is volatile.
func isHostSpecific(relativePath string) bool {
	return relativePath == "rbconfig.rb" || slices.Contains([]string{".gemspec", ".so", ".bundle"}, filepath.Ext(relativePath))
}

func hashContent(sum hash.Hash, path string, key statKey) {
	fmt.Fprintln(sum, key.exists, key.mode.Type())
	if !key.exists || !key.mode.IsRegular() {
		return
	}
	fmt.Fprintln(sum, key.size)
	file, err := os.Open(path)
	if err != nil {
		return // Ruby cannot read it either.
	}
	defer file.Close()
	if key.size > maxContentSize {
		fmt.Fprintln(sum, key.modified)
	} else if _, err := io.CopyN(sum, file, key.size); err != nil {
		fmt.Fprintln(sum, err)
	}
}

// listNames returns no names for a directory that cannot be read.
func listNames(directory string) []string {
	entries, _ := os.ReadDir(directory)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}
