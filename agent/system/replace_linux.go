package system

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// createUnnamed makes a file that has no name until the returned function gives
// it one, so that a crash while it is written leaves nothing behind.
func createUnnamed(folder *os.Root, name string) (*os.File, func() error, error) {
	const descriptors = "/proc/self/fd/"
	if _, err := os.Stat(descriptors); err != nil {
		return nil, nil, errors.ErrUnsupported
	}
	var descriptor int
	err := inFolder(folder, func(at int) (err error) {
		descriptor, err = unix.Openat(at, ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
		return err
	})
	if err != nil {
		// Not every file system can. Other causes show again with a named file.
		return nil, nil, errors.ErrUnsupported
	}
	return os.NewFile(uintptr(descriptor), name), func() error {
		return inFolder(folder, func(at int) error {
			return unix.Linkat(unix.AT_FDCWD, descriptors+strconv.Itoa(descriptor), at, name, unix.AT_SYMLINK_FOLLOW)
		})
	}, nil
}

func inFolder(folder *os.Root, do func(descriptor int) error) error {
	opened, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer opened.Close()
	return do(int(opened.Fd()))
}
