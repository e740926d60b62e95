package sandbox

import (
	"os"
	"path/filepath"

	"github.com/moby/sys/mountinfo"
)

type mountTable []*mountinfo.Info

func readMounts() (mountTable, error) { return mountinfo.GetMounts(nil) }

// findAliases returns the other paths at which bind mounts expose path, or something below it.
func (t mountTable) findAliases(path string) (aliases []string) {
	var owner *mountinfo.Info
	var pathInFileSystem string
	for _, mount := range t {
		relative, contains := cutDirectory(path, mount.Mountpoint)
		if contains && (owner == nil || len(mount.Mountpoint) >= len(owner.Mountpoint)) {
			owner, pathInFileSystem = mount, filepath.Join(mount.Root, relative)
		}
	}
	if owner == nil {
		return nil // In a chroot, the mount that holds the root directory is not listed.
	}
	for _, mount := range t {
		if mount == owner || mount.Major != owner.Major || mount.Minor != owner.Minor {
			continue
		}
		if relative, contains := cutDirectory(pathInFileSystem, mount.Root); contains {
			// Another mount may cover the alias.
			alias := filepath.Join(mount.Mountpoint, relative)
			if isSameFile(alias, path) || isSameFile(filepath.Dir(alias), filepath.Dir(path)) {
				aliases = append(aliases, alias)
			}
		} else if _, isBelow := cutDirectory(mount.Root, pathInFileSystem); isBelow {
			aliases = append(aliases, mount.Mountpoint)
		}
	}
	return aliases
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Lstat(a)
	second, secondErr := os.Lstat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
