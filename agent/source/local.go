package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"bunraku/agent/system"
)

// Local is the Store of this host's own files.
type Local struct{}

// Missing reports whether an error means that nothing is at a path.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Stat implements Store.
func (Local) Stat(_ context.Context, location string, query Query) (*Metadata, error) {
	stat := os.Lstat
	if query.FollowLinks {
		stat = os.Stat
	}
	info, err := stat(location)
	if Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	details := system.Stat(info)
	found := &Metadata{
		Location: location, Relative: ".", Kind: Special,
		Owner: int(details.Uid), Group: int(details.Gid), Mode: details.Mode & 0o7777,
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		found.Kind = Directory
	case fs.ModeSymlink:
		found.Kind = Link
		found.Destination, err = os.Readlink(location)
	case 0:
		if found.Kind = File; query.Algorithm != "" {
			found.Checksum, err = SumFile(location, query.Algorithm)
		}
	}
	return found, err
}

// SumFile digests a file.
func SumFile(path string, algorithm Algorithm) (Checksum, error) {
	// Without blocking, in case a pipe has taken the file's place.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Checksum{}, err
	}
	defer file.Close()
	return algorithm.Sum(file)
}

// Walk implements Store. Each folder comes before its content.
func (l Local) Walk(ctx context.Context, location string, query Query) ([]Metadata, error) {
	var all []Metadata
	var visit func(relative string, depth int) error
	visit = func(relative string, depth int) error {
		found, err := l.Stat(ctx, path.Join(location, relative), query)
		if found == nil || err != nil {
			return err
		}
		found.Relative = relative
		if all = append(all, *found); query.MaxFiles > 0 && len(all) > query.MaxFiles {
			return fmt.Errorf("%s holds more than max_files (%d) files", location, query.MaxFiles)
		}
		if found.Kind != Directory || depth == query.Depth {
			return nil
		}
		entries, err := os.ReadDir(found.Location)
		for _, entry := range entries {
			if err == nil && !ignored(query.Ignore, entry.Name()) {
				err = visit(path.Join(relative, entry.Name()), depth+1)
			}
		}
		return err
	}
	err := visit(".", 0)
	return all, err
}

// Open implements Store.
func (Local) Open(_ context.Context, location string) (io.ReadCloser, error) {
	return os.Open(location)
}

// ignored applies the shell's rule that a wildcard does not match a leading dot.
func ignored(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return Matches(pattern, name) && (name[0] != '.' || pattern[0] == '.')
	})
}

// Matches reports whether a file name fits a shell pattern.
func Matches(pattern, name string) bool {
	matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matches
}

// Modules is the Store of `apply`: it finds puppet: URLs in local module folders.
type Modules struct {
	Local
	// Folders has the folder of each module, by name.
	Folders map[string]string
}

func (m Modules) path(location string) (string, error) {
	_, served, _ := strings.Cut(strings.TrimPrefix(location, Scheme), "/")
	inModule, ok := strings.CutPrefix(served, "modules/")
	if !ok || slices.Contains(strings.Split(inModule, "/"), "..") {
		return "", fmt.Errorf("without a server, only puppet:///modules/ URLs work, not %s", location)
	}
	module, rest, _ := strings.Cut(inModule, "/")
	if m.Folders[module] == "" {
		return "", nil
	}
	return path.Join(m.Folders[module], "files", rest), nil
}

// Stat implements Store.
func (m Modules) Stat(ctx context.Context, location string, query Query) (*Metadata, error) {
	local, err := m.path(location)
	if local == "" {
		return nil, err
	}
	return m.Local.Stat(ctx, local, query)
}

// Walk implements Store.
func (m Modules) Walk(ctx context.Context, location string, query Query) ([]Metadata, error) {
	local, err := m.path(location)
	if local == "" {
		return nil, err
	}
	return m.Local.Walk(ctx, local, query)
}
