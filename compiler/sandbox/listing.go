package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// timestampResolution bounds how far a file's timestamp lags the clock.
const timestampResolution = 50 * time.Millisecond

// directoryListing is an ancestor of a protected path, as it was when a ruleset was built.
type directoryListing struct {
	path string
	node pathNode
	// modified is zero if the directory could have changed without a change of its timestamp.
	modified time.Time
	entries  map[string]entryIdentity
}

type entryIdentity struct {
	inode      uint64
	linkTarget string
}

// readEntries returns the directory's entries, and records its modification time.
func (d *directoryListing) readEntries() (map[string]entryIdentity, error) {
	d.modified = time.Time{}
	if info, err := os.Stat(d.path); err == nil && time.Since(info.ModTime()).Abs() > timestampResolution {
		d.modified = info.ModTime()
	}
	found, err := os.ReadDir(d.path)
	entries := make(map[string]entryIdentity, len(found))
	for _, entry := range found {
		info, err := entry.Info()
		if err != nil {
			continue // It was removed, or is a broken mount.
		}
		identity := entryIdentity{inode: info.Sys().(*syscall.Stat_t).Ino}
		if info.Mode()&fs.ModeSymlink != 0 {
			identity.linkTarget, _ = os.Readlink(filepath.Join(d.path, entry.Name())) // A removed link has no target.
		}
		entries[entry.Name()] = identity
	}
	return entries, err
}

// hasNewEntry reports whether an entry was added or replaced that a new ruleset would treat differently.
func (d *directoryListing) hasNewEntry() bool {
	if info, err := os.Stat(d.path); err != nil || info.ModTime().Equal(d.modified) {
		return false
	}
	entries, _ := d.readEntries() // An unlistable directory has no known entries.
	for name, identity := range entries {
		hasInheritedAccess := d.node.children[name] == nil && d.node.child(name).own >= d.node.below
		if identity != d.entries[name] && !hasInheritedAccess {
			d.modified = time.Time{}
			return true
		}
	}
	return false
}
