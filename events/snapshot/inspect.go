package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"bunraku/events"
)

// Presence says whether a path of a snapshot has content. Its values complete the sentence "PATH is …".
type Presence string

// The values of Presence.
const (
	// Populated is a non-empty file, or a directory with a readable, non-hidden file at any depth.
	Populated    Presence = "populated"
	Empty        Presence = "empty"
	Missing      Presence = "missing"
	Inaccessible Presence = "unreadable"
	Uncovered    Presence = "outside the snapshot"
)

// GetPresence classifies what name leads to. Hidden files do not count as
// content, since deploy tools leave theirs in an otherwise empty directory.
func (t *Tree) GetPresence(name string) Presence {
	_, found, err := t.find("stat", name, true)
	switch {
	case errors.Is(err, ErrNotCovered), err == nil && found.Kind == passage:
		return Uncovered
	case errors.Is(err, syscall.EACCES):
		return Inaccessible
	case err != nil:
		return Missing
	case found.Kind == File && found.Size == 0:
		return Empty
	}
	presence := Empty
	t.walkVisibleFiles(name, map[string]bool{}, func(_ string, file *node) bool {
		if presence = Inaccessible; file.Kind == File {
			presence = Populated
		}
		return presence != Populated
	})
	return presence
}

// walkVisibleFiles calls visit, until it returns false, for each file or unreadable
// entry at or below name. It follows links, and enters each directory once.
func (t *Tree) walkVisibleFiles(name string, visited map[string]bool, visit func(name string, file *node) bool) bool {
	real, found, err := t.find("stat", name, true)
	switch {
	case err != nil || found.Kind == passage || visited[real]:
		return true
	case found.Kind != Directory:
		return visit(name, found)
	}
	visited[real] = true
	for _, child := range found.names {
		isHidden := strings.HasPrefix(child, ".") || child == "lost+found"
		if !isHidden && !t.walkVisibleFiles(path.Join(name, child), visited, visit) {
			return false
		}
	}
	return true
}

// ListLinksAndUnreadables returns the real paths of all links and unreadable entries, sorted.
func (t *Tree) ListLinksAndUnreadables() (paths []string) {
	for real, found := range t.nodes {
		if found.Kind == Link || found.Kind == Unreadable {
			paths = append(paths, real)
		}
	}
	slices.Sort(paths)
	return paths
}

// Listing maps paths to the digests of their content. It has no owners, modes or
// hidden files, so that two hosts' copies of one directory have equal listings.
type Listing map[string]events.Hash

// ListFiles returns the listing of the files at or below root.
func (t *Tree) ListFiles(root string) Listing {
	listing := Listing{}
	t.walkVisibleFiles(root, map[string]bool{}, func(name string, file *node) bool {
		listing[name] = file.Digest
		return true
	})
	return listing
}

// Digest sums the listing.
func (l Listing) Digest() events.Hash {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(l)) {
		fmt.Fprintf(hash, "%s\x00%s\x00", name, l[name])
	}
	return events.Hash(hash.Sum(nil))
}
