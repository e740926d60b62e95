// Package snapshot captures code into blobs, and reads it back as a file tree.
//
// A snapshot holds files under their real absolute paths, and links as links, so
// that every name which a compile could use on the operator's disk leads to the
// same place in the snapshot.
package snapshot

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"bunraku/events"
)

// Kind says what is at a path. The numbers are stored.
type Kind uint8

// The kinds of entry.
const (
	File      Kind = 1
	Directory Kind = 2
	Link      Kind = 3
	// Unreadable is a device, a socket, a pipe, or what the server may not read.
	Unreadable Kind = 4
	// passage is a folder on the way to a root. What else it holds is not known.
	passage Kind = 5
	// absent is where a root, or the target of a link, would have been.
	absent Kind = 6
	// withheld is left out on purpose, as private keys are.
	withheld Kind = 7
)

// Entry describes one file, folder or link.
type Entry struct {
	Name string
	Kind Kind
	// Mode holds the Unix permission bits, with setuid, setgid and sticky.
	Mode         uint32
	Owner, Group uint32
	Size         int64
	// Digest is the SHA-256 of a file's content.
	Digest events.Hash
	// Target is a link's text.
	Target string
}

// node is an entry with what only the snapshot needs.
type node struct {
	Entry
	extents []extent
	// names lists a folder, sorted, apart from what is withheld from it.
	names, withheld []string
}

// extent is a stretch of a file's content within a pack, a blob that holds many files.
type extent struct {
	pack           *events.Blob
	offset, length int
}

// ErrNotCovered is returned for a path that the snapshot knows nothing of.
var ErrNotCovered = errors.New("the path is outside the deployed code")

// maxLinks is how many links one path may pass through, as in Linux.
const maxLinks = 40

// resolve follows a path as the kernel would, asking look about each real path on
// the way. It stops early at whatever it cannot pass through.
func resolve(name string, followLast bool, look func(real string) (*node, error)) (string, *node, error) {
	real, links := "/", 0
	for rest := name; ; {
		var part string
		part, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		real = path.Join(real, part)
		found, err := look(real)
		if err != nil {
			return real, nil, err
		}
		last := strings.Trim(rest, "/") == ""
		switch {
		case found.Kind == Link && (followLast || !last):
			if links++; links > maxLinks {
				return real, nil, syscall.ELOOP
			}
			real, rest = path.Dir(real), found.Target+"/"+rest
			if path.IsAbs(found.Target) {
				real = "/"
			}
		case found.Kind == absent:
			return real, nil, syscall.ENOENT
		case found.Kind == withheld:
			return real, nil, ErrNotCovered
		case last:
			return real, found, nil
		case found.Kind == File:
			return real, nil, syscall.ENOTDIR
		case found.Kind == Unreadable:
			return real, nil, syscall.EACCES
		}
	}
}

func pathError(operation, name string, err error) error {
	return &fs.PathError{Op: operation, Path: name, Err: err}
}

// within reports whether a path is a folder or lies beneath it, and gives the rest.
func within(name, folder string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(name, strings.TrimSuffix(folder, "/"))
	return rest, ok && (rest == "" || rest[0] == '/')
}
