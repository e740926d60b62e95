package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// DiskRoot returns a folder under which every path of the snapshot is a real
// file, for Ruby. The folder lasts for as long as the tree is in use.
func (t *Tree) DiskRoot() (string, error) {
	t.unpacking.Lock()
	defer t.unpacking.Unlock()
	if t.diskRoot == "" {
		root, err := t.store.copies.unpack(t)
		if err != nil {
			return "", fmt.Errorf("unpacking snapshot %s: %w", t.id.Short(), err)
		}
		t.diskRoot = root
		runtime.AddCleanup(t, t.store.copies.remove, root)
	}
	return t.diskRoot, nil
}

// copies is this process's unpacked snapshots. They hold Hiera data in the clear, so
// they are kept out of the data folder, in memory if the host allows, and are
// removed at the end. Equal files are hard links to one in a pool.
type copies struct {
	mutex sync.Mutex
	// home is locked while this process lives.
	home *os.File
	// parent holds home. It is empty until it is chosen.
	parent string
}

const (
	homePrefix   = "bunraku-code-"
	poolFolder   = "pool"
	sharedMemory = "/dev/shm"
	varTmp       = "/var/tmp"
)

// scratchFolder prefers shared memory, unless it is as small as a container's.
func scratchFolder() string {
	const enough = 512 << 20
	var space unix.Statfs_t
	if unix.Statfs(sharedMemory, &space) == nil && space.Bavail*uint64(space.Bsize) >= enough && unix.Access(sharedMemory, unix.W_OK) == nil {
		return sharedMemory
	}
	// Module code cannot create files in the directory that holds the copies, and may need to in /tmp.
	if os.Getenv("TMPDIR") == "" && unix.Access(varTmp, unix.W_OK) == nil {
		return varTmp
	}
	return os.TempDir()
}

// UnpackPattern matches the directories that hold unpacked snapshots: this process's, and its neighbors'.
func (s *Store) UnpackPattern() string {
	s.copies.mutex.Lock()
	defer s.copies.mutex.Unlock()
	return filepath.Join(s.copies.chooseParent(), homePrefix+"*")
}

// chooseParent needs the mutex held.
func (c *copies) chooseParent() string {
	if c.parent == "" {
		c.parent = scratchFolder()
	}
	return c.parent
}

func (c *copies) open() error {
	home, err := os.MkdirTemp(c.chooseParent(), homePrefix)
	if err != nil {
		return err
	}
	if c.home, err = os.Open(home); err != nil {
		return err
	}
	if err := unix.Flock(int(c.home.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	return os.Mkdir(filepath.Join(home, poolFolder), 0o700)
}

// RemoveAbandoned removes the copies of this user's processes that were killed.
func RemoveAbandoned() {
	// Each candidate: what was left in the first may have filled it.
	removeAbandoned(sharedMemory)
	removeAbandoned(varTmp)
	removeAbandoned(os.TempDir())
}

// removeAbandoned looks for pools. A home gets its pool only once it is locked,
// so one that is being made is never taken.
func removeAbandoned(scratch string) {
	pools, _ := filepath.Glob(filepath.Join(scratch, homePrefix+"*", poolFolder))
	for _, pool := range pools {
		home, err := os.OpenFile(filepath.Dir(pool), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_DIRECTORY, 0)
		if err != nil {
			continue
		}
		var status unix.Stat_t
		if unix.Fstat(int(home.Fd()), &status) == nil && int(status.Uid) == os.Geteuid() &&
			unix.Flock(int(home.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			os.RemoveAll(home.Name())
		}
		home.Close()
	}
}

func (c *copies) unpack(tree *Tree) (string, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.home == nil {
		if err := c.open(); err != nil {
			return "", err
		}
	}
	root, err := os.MkdirTemp(c.home.Name(), tree.id.Short()+"-")
	if err != nil {
		return "", err
	}
	for _, real := range slices.Sorted(maps.Keys(tree.nodes)) {
		switch found := tree.nodes[real]; found.Kind {
		case Directory, passage:
			if real != "/" {
				err = os.Mkdir(root+real, 0o700)
			}
		case Link:
			err = os.Symlink(tree.unpackedTarget(root, real), root+real)
		case File:
			err = c.place(tree, found, root+real)
		}
		if err != nil {
			return "", errors.Join(err, os.RemoveAll(root))
		}
	}
	return root, nil
}

// unpackedTarget keeps a link within the copy, unless it leads out of the snapshot.
func (t *Tree) unpackedTarget(root, link string) string {
	target := t.nodes[link].Target
	switch covered := t.Covers(link); {
	case covered && path.IsAbs(target):
		return root + target
	case !covered && !path.IsAbs(target):
		return path.Join(path.Dir(link), target)
	}
	return target
}

func (c *copies) place(tree *Tree, file *node, name string) error {
	mode := fs.FileMode(file.Mode&0o555 | 0o400)
	pooled := filepath.Join(c.home.Name(), poolFolder, fmt.Sprintf("%s-%o", file.Digest, mode))
	// A link fails if the pool lacks the file, or it has all the links it can take.
	if os.Link(pooled, name) == nil {
		return nil
	}
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	for _, at := range file.extents {
		piece, err := tree.piece(at)
		if err == nil {
			_, err = out.Write(piece)
		}
		if err != nil {
			return errors.Join(err, out.Close())
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	if err := os.Link(name, pooled); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// remove drops one copy, and the pooled files that only it used.
func (c *copies) remove(root string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.home == nil {
		return
	}
	os.RemoveAll(root)
	pooled, _ := filepath.Glob(filepath.Join(c.home.Name(), poolFolder, "*"))
	for _, name := range pooled {
		var status unix.Stat_t
		if unix.Lstat(name, &status) == nil && status.Nlink == 1 {
			os.Remove(name)
		}
	}
}

func (c *copies) close() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	home := c.home
	if home == nil {
		return nil
	}
	c.home = nil
	return errors.Join(os.RemoveAll(home.Name()), home.Close())
}
