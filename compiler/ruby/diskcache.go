package ruby

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"syscall"
)

// diskCache keeps what is slow to work out between runs. It is only ever a
// cache: what cannot be read or written is worked out again. A nil one holds nothing.
type diskCache struct{ dir string }

// openDiskCache returns nil unless the folder is one that only this user can write to.
func openDiskCache(dir string) *diskCache {
	if dir == "" || os.MkdirAll(dir, 0o700) != nil {
		return nil
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm()&0o022 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return nil
	}
	return &diskCache{dir}
}

func (c *diskCache) path(key digest) string { return filepath.Join(c.dir, hex.EncodeToString(key[:])) }

// get returns nil for an entry that is missing or damaged. Each opens with its checksum.
func (c *diskCache) get(key digest) []byte {
	if c == nil {
		return nil
	}
	entry, err := os.ReadFile(c.path(key))
	if err != nil || len(entry) < sha256.Size {
		return nil
	}
	if sum := sha256.Sum256(entry[sha256.Size:]); !bytes.HasPrefix(entry, sum[:]) {
		return nil
	}
	return entry[sha256.Size:]
}

func (c *diskCache) put(key digest, content []byte) {
	if c == nil {
		return
	}
	file, err := os.CreateTemp(c.dir, "new-")
	if err != nil {
		return
	}
	sum := sha256.Sum256(content)
	_, err = file.Write(append(sum[:], content...))
	if file.Close() != nil || err != nil || os.Rename(file.Name(), c.path(key)) != nil {
		os.Remove(file.Name())
	}
}
