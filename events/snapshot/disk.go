package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// stamp changes whenever a file or a folder's listing does. The zero stamp is that of nothing.
type stamp struct {
	device, inode     uint64
	size              int64
	modified, changed int64
}

func stampOf(status *unix.Stat_t) stamp {
	return stamp{device: status.Dev, inode: status.Ino, size: status.Size, modified: status.Mtim.Nano(), changed: status.Ctim.Nano()}
}

// recent reports whether a second change could still get the same time as the last.
func (s stamp) recent(now time.Time) bool {
	tick := 20 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick += time.Second // This file system keeps whole seconds.
	}
	return now.Sub(time.Unix(0, s.changed)).Abs() < tick
}

// changing is the error of a capture that must start again.
type changing struct{ path string }

func (c changing) Error() string { return c.path + " keeps changing" }

// disk is one attempt to read this host's files as they are at one instant.
type disk struct {
	ctx    context.Context
	packer *packer
	// moved maps a real path to the folder that is read in its place.
	moved  map[string]string
	stamps map[string]stamp
}

func (d *disk) locate(real string) string {
	located, longest := real, 0
	for folder, replacement := range d.moved {
		if rest, ok := within(real, folder); ok && len(folder) > longest {
			located, longest = replacement+rest, len(folder)
		}
	}
	return located
}

func (d *disk) look(real string) (*node, error) {
	if err := d.ctx.Err(); err != nil {
		return nil, err
	}
	name := d.locate(real)
	var status unix.Stat_t
	switch err := unix.Lstat(name, &status); {
	case isAbsence(err):
		return &node{Kind: absent}, d.note(name, stamp{})
	case errors.Is(err, fs.ErrPermission):
		return &node{Kind: Unreadable}, nil
	case err != nil:
		return nil, pathError("stat", name, err)
	}
	found := &node{Kind: Unreadable, Mode: status.Mode & 0o7777, Owner: status.Uid, Group: status.Gid}
	switch status.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		// Most folders are only passed through, and may change as they like.
		found.Kind = Directory
		return found, nil
	case unix.S_IFREG:
		found.Kind, found.Size = File, status.Size
	case unix.S_IFLNK:
		target, err := os.Readlink(name)
		if err != nil {
			return nil, errors.Join(changing{name}, err)
		}
		found.Kind, found.Target = Link, target
	default:
		return found, nil
	}
	return found, d.note(name, stampOf(&status))
}

func (d *disk) note(name string, now stamp) error {
	if before, seen := d.stamps[name]; seen && before != now || now.recent(time.Now()) {
		return changing{name}
	}
	d.stamps[name] = now
	return nil
}

func (d *disk) read(real string, found *node) (*node, error) {
	name := d.locate(real)
	if found.Kind == File && d.packer.recall(d.stamps[name], found) {
		return found, nil
	}
	// Without blocking, in case a pipe has just taken the file's place.
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return &node{Kind: Unreadable}, nil
	case isAbsence(err) || errors.Is(err, unix.ELOOP):
		return nil, changing{name}
	case err != nil:
		return nil, err
	}
	defer file.Close()
	if err := d.noteOpen(file); err != nil {
		return nil, err
	}
	if found.Kind == Directory {
		if found.names, err = file.Readdirnames(0); isAbsence(err) {
			return nil, changing{name}
		}
		slices.Sort(found.names)
		return found, err
	}
	if err := d.packer.add(file, found); err != nil {
		return nil, fmt.Errorf("capturing %s: %w", name, err)
	}
	if err := d.noteOpen(file); err != nil {
		return nil, err
	}
	d.packer.remember(d.stamps[name], found)
	return found, nil
}

func (d *disk) noteOpen(file *os.File) error {
	var status unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &status); err != nil {
		return pathError("stat", file.Name(), err)
	}
	return d.note(file.Name(), stampOf(&status))
}

// confirm checks that nothing has changed since it was read. If so, everything
// was as it was read at the instant before this check began.
func (d *disk) confirm() error {
	for name, before := range d.stamps {
		var status unix.Stat_t
		if err := unix.Lstat(name, &status); err != nil && !isAbsence(err) {
			return pathError("stat", name, err)
		}
		if stampOf(&status) != before {
			return changing{name}
		}
	}
	return nil
}
