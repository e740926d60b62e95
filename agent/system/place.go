package system

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const maxLinks = 40

// Place is a name in a folder that is held open. Whatever is done through it
// happens in that folder, even if someone swaps part of the path for a link.
type Place struct {
	Folder *os.Root
	Name   string
}

// Close releases the folder.
func (p Place) Close() { p.Folder.Close() }

// Locate opens the folder that holds an absolute path, one step at a time. It
// refuses a link that an unprivileged user could have put there, unless that
// leads to something of the same user's. With follow, a link at the end is
// followed too.
func Locate(path string, follow bool) (Place, error) {
	if os.Geteuid() != 0 {
		// Without privilege there is none to abuse, and folders may not be readable.
		return locatePlainly(path, follow)
	}
	w := walker{pending: steps(path)}
	defer w.leaveAll()
	if err := w.restart(); err != nil {
		return Place{}, err
	}
	for {
		if len(w.pending) == 0 {
			w.pending = []step{{name: "."}}
		}
		next := w.pending[0]
		w.pending = w.pending[1:]
		arrived, err := w.take(next, follow)
		if err != nil {
			return Place{}, fmt.Errorf("%s: %w", path, err)
		}
		if arrived {
			place := Place{Folder: w.here(), Name: next.name}
			w.folders = w.folders[:len(w.folders)-1]
			return place, nil
		}
	}
}

func locatePlainly(path string, follow bool) (Place, error) {
	if target, err := filepath.EvalSymlinks(path); follow && err == nil {
		path = target
	}
	folder, err := os.OpenRoot(filepath.Dir(path))
	return Place{Folder: folder, Name: filepath.Base(path)}, err
}

type step struct {
	name string
	// owners are the unprivileged users whose links end at this step.
	owners []uint32
}

func steps(path string) []step {
	var all []step
	for name := range strings.SplitSeq(path, "/") {
		if name != "" {
			all = append(all, step{name: name})
		}
	}
	return all
}

type walker struct {
	folders []*os.Root
	pending []step
	links   int
}

func (w *walker) here() *os.Root { return w.folders[len(w.folders)-1] }

func (w *walker) leaveAll() {
	for _, folder := range w.folders {
		folder.Close()
	}
	w.folders = nil
}

func (w *walker) restart() error {
	w.leaveAll()
	top, err := os.OpenRoot("/")
	if err == nil {
		w.folders = []*os.Root{top}
	}
	return err
}

// take makes one step, and reports whether it was the last.
func (w *walker) take(next step, follow bool) (arrived bool, err error) {
	if next.name == ".." {
		if len(w.folders) > 1 {
			w.here().Close()
			w.folders = w.folders[:len(w.folders)-1]
		}
		w.pending = append([]step{{name: ".", owners: next.owners}}, w.pending...)
		return false, nil
	}
	last := len(w.pending) == 0
	info, err := w.here().Lstat(next.name)
	if last && (!follow || errors.Is(err, fs.ErrNotExist) && next.owners == nil) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		return false, w.followLink(next, info)
	}
	for _, owner := range next.owners {
		if owner != Stat(info).Uid {
			return false, fmt.Errorf("not following a link of user %d to %s, which is another user's", owner, next.name)
		}
	}
	if last || next.name == "." {
		return last, nil
	}
	folder, err := w.here().OpenRoot(next.name)
	if err != nil {
		return false, err
	}
	w.folders = append(w.folders, folder)
	if opened, err := folder.Stat("."); err != nil || !os.SameFile(info, opened) {
		return false, errSwapped
	}
	return false, nil
}

var errSwapped = errors.New("it was replaced while it was being opened")

func (w *walker) followLink(link step, info fs.FileInfo) error {
	if w.links++; w.links > maxLinks {
		return syscall.ELOOP
	}
	target, err := w.here().Readlink(link.name)
	if err != nil {
		return err
	}
	if again, err := w.here().Lstat(link.name); err != nil || !SameVersion(info, again) {
		return errSwapped
	}
	folder, err := w.here().Stat(".")
	if err != nil {
		return err
	}
	owners := link.owners
	if owner := Stat(info).Uid; owner != 0 && (Stat(folder).Uid != 0 || folder.Mode()&0o022 != 0) {
		owners = append(owners, owner)
	}
	detour := steps(target)
	if len(detour) == 0 {
		detour = []step{{name: "."}}
	}
	detour[len(detour)-1].owners = owners
	w.pending = append(detour, w.pending...)
	if filepath.IsAbs(target) {
		return w.restart()
	}
	return nil
}

// Open opens what is at the place for reading, and refuses a link.
func (p Place) Open() (*os.File, error) {
	expected, err := p.Folder.Lstat(p.Name)
	if err != nil {
		return nil, err
	}
	file, err := p.Folder.OpenFile(p.Name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(expected, opened) {
		file.Close()
		return nil, fmt.Errorf("%s: %w", p.Name, errSwapped)
	}
	return file, nil
}

// Stat returns the Unix details of a file.
func Stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// Times returns when a file was last read and when its inode last changed.
func Times(info fs.FileInfo) (accessed, changed time.Time) {
	return time.Unix(Stat(info).Atim.Unix()), time.Unix(Stat(info).Ctim.Unix())
}
