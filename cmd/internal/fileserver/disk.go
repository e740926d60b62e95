package fileserver

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// disk is a custom mount's folder, as it is now.
type disk struct{ root string }

func (disk) lstat(real string) (entry, error) {
	info, err := os.Lstat(real)
	if err != nil {
		return entry{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	found := entry{
		real: real, kind: special, mode: stat.Mode & 0o7777, owner: stat.Uid, group: stat.Gid,
		size: info.Size(), modified: info.ModTime(), changed: time.Unix(stat.Ctim.Unix()),
	}
	switch info.Mode().Type() {
	case 0:
		found.kind = regular
	case fs.ModeDir:
		found.kind = directory
	case fs.ModeSymlink:
		found.kind = link
		found.target, err = os.Readlink(real)
	}
	return found, err
}

func (disk) resolve(path string) (string, error) { return filepath.EvalSymlinks(path) }

func (disk) names(real string) ([]string, error) {
	entries, err := os.ReadDir(real)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// open stays within the mount even if a link has been put in the path since it was checked.
func (d disk) open(real string) (io.ReadCloser, error) {
	relative, err := filepath.Rel(d.root, real)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(d.root, relative)
}
