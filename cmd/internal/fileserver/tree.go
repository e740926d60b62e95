// Package fileserver finds what puppet:/// URLs name: modules' files and
// plug-ins in a code snapshot, and custom mounts on the live disk.
//
// A node may read only certain folders. Every path is walked one name at a
// time, and a link is followed only if it ends in one of those folders.
package fileserver

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"

	"bunraku/events/snapshot"
)

// The ways in which a request for a file is refused, besides fs.ErrNotExist.
var (
	// ErrOutside says that a link leads out of the folders that are served.
	ErrOutside = errors.New("leads outside the folders that are served")
	// ErrDenied says that a mount's rule leaves the caller out.
	ErrDenied = errors.New("is not open to this certificate")
	// ErrUnservable covers unknown mounts, broken or circular links, and listings that are too long.
	ErrUnservable = errors.New("cannot be served")
)

// kind is a file's type, in Puppet's words.
type kind string

const (
	regular   kind = "file"
	directory kind = "directory"
	link      kind = "link"
	special   kind = "special"
)

type entry struct {
	// real is the path with no link in its folders.
	real              string
	kind              kind
	mode              uint32
	owner, group      uint32
	size              int64
	modified, changed time.Time
	target            string
	// sha256 is empty unless the tree has it at no cost.
	sha256 []byte
}

// tree is a snapshot or the disk.
type tree interface {
	lstat(real string) (entry, error)
	// resolve follows every link in a path.
	resolve(path string) (string, error)
	names(real string) ([]string, error)
	open(real string) (io.ReadCloser, error)
}

// area is the part of a tree that may be read.
type area struct {
	tree
	// roots are real paths of folders.
	roots map[string]bool
}

func (a area) contains(real string) bool {
	for real != "/" && !a.roots[real] {
		real = path.Dir(real)
	}
	return a.roots[real]
}

// follow returns what a link leads to, and any other entry as it is.
func (a area) follow(from entry) (entry, error) {
	if from.kind != link {
		return from, nil
	}
	real, err := a.resolve(from.real)
	switch {
	case errors.Is(err, snapshot.ErrNotCovered), err == nil && !a.contains(real):
		return entry{}, fmt.Errorf("the link %s %w", from.real, ErrOutside)
	case isMissing(err):
		return entry{}, fmt.Errorf("the link %s leads nowhere: %w", from.real, fs.ErrNotExist)
	case err != nil:
		return entry{}, fmt.Errorf("the link %s %w: %w", from.real, ErrUnservable, err)
	}
	return a.lstat(real)
}

// find walks down from a served folder. A link at the end is not followed.
func (a area) find(root, relative string) (entry, error) {
	current, err := a.lstat(root)
	if err == nil {
		current, err = a.follow(current)
	}
	for name := range strings.SplitSeq(relative, "/") {
		if err != nil || name == "" || name == "." {
			continue
		}
		if name == ".." || strings.ContainsRune(name, 0) {
			return entry{}, fs.ErrNotExist
		}
		if current, err = a.follow(current); err == nil {
			current, err = a.lstat(path.Join(current.real, name))
		}
	}
	if isMissing(err) {
		return entry{}, fs.ErrNotExist
	}
	return current, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}
