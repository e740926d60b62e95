package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// diskBytes is the size of a Disk that is not full. Only what is used takes memory.
const diskBytes = 4 << 30

// Disk is a tmpfs that a test can fill.
type Disk struct {
	t    testing.TB
	Path string
}

// MountDisk mounts a tmpfs until the test ends. It needs the private mount namespace that test/run makes.
func MountDisk(t testing.TB) *Disk {
	t.Helper()
	if os.Getenv("BUNRAKU_TEST_PRIVATE_MOUNTS") == "" {
		t.Fatal("this test mounts a file system: run it with test/run")
	}
	d := &Disk{t: t, Path: t.TempDir()}
	d.require(unix.Mount("tmpfs", d.Path, "tmpfs", 0, fmt.Sprint("size=", diskBytes)))
	t.Cleanup(func() { d.require(unix.Unmount(d.Path, unix.MNT_DETACH)) })
	return d
}

// Fill leaves freeBytes free, as another program that writes to the disk would.
func (d *Disk) Fill(freeBytes int64) {
	d.t.Helper()
	// Shrinking first keeps the ballast small.
	const marginBytes = 80 << 20
	var usage unix.Statfs_t
	d.require(unix.Statfs(d.Path, &usage))
	d.resize(int64(usage.Blocks-usage.Bfree)*usage.Bsize + marginBytes)
	ballast, err := os.Create(d.ballastPath())
	d.require(err)
	defer ballast.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, unix.ENOSPC) {
		d.t.Fatal(err)
	}
	info, err := ballast.Stat()
	d.require(err)
	d.require(ballast.Truncate(info.Size() - freeBytes))
}

// Free undoes Fill.
func (d *Disk) Free() {
	d.t.Helper()
	d.resize(diskBytes)
	d.require(os.Remove(d.ballastPath()))
}

func (d *Disk) ballastPath() string { return filepath.Join(d.Path, "ballast") }

func (d *Disk) resize(sizeBytes int64) {
	d.t.Helper()
	d.require(unix.Mount("tmpfs", d.Path, "tmpfs", unix.MS_REMOUNT, fmt.Sprint("size=", sizeBytes)))
}

func (d *Disk) require(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatalf("the tmpfs at %s: %v", d.Path, err)
	}
}
