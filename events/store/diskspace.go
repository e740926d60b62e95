package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// reserveBytes is the space that ordinary writes leave for JetStream's own files,
	// for a server's start and for retention. JetStream stops at its first ENOSPC.
	reserveBytes = 64 << 20
	// reserveFileBytes of the reserve are allocated to reserveFile, so that no other program can take them.
	reserveFileBytes = 32 << 20
	// minFreeBytes is what writes to the reserve must leave free.
	minFreeBytes = 8 << 20
	// A disk is low when less than a tenth of it is available, or maxLowBytes if that is less.
	lowDivisor, maxLowBytes = 10, 50 << 30
)

// ErrDiskFull is why writes are refused while the disk is nearly full.
var ErrDiskFull = errors.New("the disk is full")

// DiskState classifies the available space.
type DiskState string

// The disk states. Writes are refused with ErrDiskFull exactly in DiskFull.
const (
	DiskOK   DiskState = "ok"
	DiskLow  DiskState = "low"
	DiskFull DiskState = "full"
)

// DiskSpace describes the file system of the data directory.
type DiskSpace struct {
	State DiskState `json:"state"`
	// AvailableBytes is what can be written before writes are refused.
	AvailableBytes int64 `json:"available_bytes"`
	TotalBytes     int64 `json:"total_bytes"`
}

// DiskSpace measures the data directory's file system. A store whose streams are
// on another host, or on a file system without a size, has unlimited space and no TotalBytes.
func (s *Store) DiskSpace() (DiskSpace, error) {
	if s.folder == nil || s.folder.Mode == OnExternal {
		return unlimitedSpace, nil
	}
	return s.folder.measureDiskSpace()
}

var unlimitedSpace = DiskSpace{State: DiskOK, AvailableBytes: math.MaxInt64}

func (f *folder) statFilesystem() (freeBytes, totalBytes int64, err error) {
	var disk unix.Statfs_t
	err = unix.Fstatfs(int(f.lock.Fd()), &disk)
	return int64(disk.Bavail) * disk.Bsize, int64(disk.Blocks) * disk.Bsize, err
}

func (f *folder) measureDiskSpace() (DiskSpace, error) {
	freeBytes, totalBytes, err := f.statFilesystem()
	if err != nil || totalBytes == 0 {
		return unlimitedSpace, err
	}
	availableBytes := freeBytes + f.reservedBytes.Load() - reserveBytes
	space := DiskSpace{State: DiskOK, AvailableBytes: max(availableBytes, 0), TotalBytes: totalBytes}
	switch {
	case availableBytes < 0:
		space.State = DiskFull
	case availableBytes < min(totalBytes/lowDivisor, maxLowBytes):
		space.State = DiskLow
	}
	return space, nil
}

// writable refuses ordinary writes once only the reserve is left.
func (f *folder) writable() error {
	space, err := f.measureDiskSpace()
	if err != nil || space.State != DiskFull {
		return err
	}
	return fmt.Errorf("%w: %s has less than %d MiB free; free some space, or restart with a shorter --retention",
		ErrDiskFull, f.path, reserveBytes>>20)
}

// checkReserveWritable is writable for the writes that may use the reserve.
func (f *folder) checkReserveWritable() error {
	if err := f.adjustReserveFile(); err != nil {
		return err
	}
	freeBytes, totalBytes, err := f.statFilesystem()
	if err == nil && totalBytes > 0 && freeBytes < minFreeBytes {
		return fmt.Errorf("%w: %s has %d MiB free, and a start or retention needs %d MiB; free some space",
			ErrDiskFull, f.path, freeBytes>>20, minFreeBytes>>20)
	}
	return err
}

// RestoreReserve allocates the reserve file again if it was released and there is space for it.
func (s *Store) RestoreReserve() error {
	if space, err := s.DiskSpace(); err != nil || space.TotalBytes == 0 || space.State == DiskFull {
		return err
	}
	return s.folder.adjustReserveFile()
}

// adjustReserveFile deletes the reserve file when the disk is about to run out, and
// allocates it when the whole reserve is free.
func (f *folder) adjustReserveFile() error {
	f.reserveMutex.Lock()
	defer f.reserveMutex.Unlock()
	path := f.file(reserveFile)
	freeBytes, _, err := f.statFilesystem()
	if err != nil {
		return err
	}
	if freeBytes < 2*minFreeBytes {
		f.reservedBytes.Store(0)
		return removeIfExists(path)
	}
	if freeBytes >= reserveBytes && allocatedBytes(path) == 0 {
		if err := allocateFile(path, reserveFileBytes); err != nil {
			return fmt.Errorf("allocating %s: %w", path, err)
		}
	}
	f.reservedBytes.Store(min(allocatedBytes(path), reserveFileBytes))
	return nil
}

// allocatedBytes returns the disk space that a file takes, or 0 if it does not exist.
func allocatedBytes(path string) int64 {
	const statBlockBytes = 512
	var status unix.Stat_t
	if unix.Stat(path, &status) != nil {
		return 0
	}
	return status.Blocks * statBlockBytes
}

// allocateFile leaves the file's length at zero, so that a copy of the directory does not include its
// blocks. On a file system that cannot preallocate, it allocates nothing.
func allocateFile(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
	if errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, file.Close())
}

func removeIfExists(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
