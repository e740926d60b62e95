package inputs

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// Tree is the files that compiles read: a snapshot, or the disk itself. Paths
// are absolute and name where the file was on the operator's disk, so that
// catalogs and errors show the places that Puppet would. Links are followed.
type Tree interface {
	// Covers reports whether the tree answers for a path, present or not.
	// Reading any other path is a volatile call.
	Covers(path string) bool
	// IsDir, ReadDir and ReadFile fail with fs.ErrNotExist for a missing path.
	IsDir(path string) (bool, error)
	// ReadDir returns names in sorted order.
	ReadDir(path string) ([]string, error)
	ReadFile(path string) ([]byte, error)
	// DiskRoot returns the folder under which Ruby finds every covered path,
	// unpacking the tree if need be. It is empty for the disk itself.
	DiskRoot() (string, error)
}

// Code is a Tree with each answer remembered. Compiles share it.
type Code struct {
	tree  Tree
	files sync.Map // path → *File

	mutex sync.Mutex
	count int

	nameBytes, textBytes atomic.Int64
}

// NewCode returns the shared view of a tree.
func NewCode(tree Tree) *Code { return &Code{tree: tree} }

// Tree returns the tree behind the code.
func (c *Code) Tree() Tree { return c.tree }

// File returns the one handle for a path, which need not exist. Whatever is
// cached across compiles keeps the handles that it was made from, and each
// compile that uses it passes them to Reader.Touch.
func (c *Code) File(name string) *File {
	if file, ok := c.files.Load(name); ok {
		return file.(*File)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// The name may be a substring of a large fact.
	name = strings.Clone(name)
	c.CountName(name)
	clean := path.Clean(name)
	file, loaded := c.files.LoadOrStore(clean, &File{Path: clean, code: c, number: c.count})
	if !loaded {
		c.count++
	}
	c.files.Store(name, file)
	return file.(*File)
}

// File is one path of the code: a file, a folder or nothing.
type File struct {
	Path   string
	code   *Code
	number int

	coverOnce sync.Once
	covered   bool

	statOnce sync.Once
	isDir    bool
	statErr  error

	readOnce sync.Once
	text     string
	digest   [sha256.Size]byte
	readErr  error

	listOnce sync.Once
	names    []string
	listErr  error
}

// Covered reports whether the tree answers for the path.
func (f *File) Covered() bool {
	f.coverOnce.Do(func() { f.covered = f.code.tree.Covers(f.Path) })
	return f.covered
}

func (f *File) stat() {
	f.statOnce.Do(func() { f.isDir, f.statErr = f.code.tree.IsDir(f.Path) })
}

// Exists reports whether anything is at the path. A path that cannot be
// examined exists, so that reading it fails loudly.
func (f *File) Exists() bool {
	f.stat()
	return !errors.Is(f.statErr, fs.ErrNotExist) && !errors.Is(f.statErr, syscall.ENOTDIR)
}

// IsDir reports whether the path is a folder.
func (f *File) IsDir() bool {
	f.stat()
	return f.isDir
}

// Text returns the file's bytes.
func (f *File) Text() (string, error) {
	f.readOnce.Do(func() {
		content, err := f.code.tree.ReadFile(f.Path)
		f.code.textBytes.Add(int64(len(content)))
		f.text, f.digest, f.readErr = string(content), sha256.Sum256(content), err
	})
	return f.text, f.readErr
}

// Digest returns the SHA-256 of the file's bytes.
func (f *File) Digest() ([sha256.Size]byte, error) {
	_, err := f.Text()
	return f.digest, err
}

// Names lists the folder in sorted order.
func (f *File) Names() ([]string, error) {
	f.listOnce.Do(func() { f.names, f.listErr = f.code.tree.ReadDir(f.Path) })
	return f.names, f.listErr
}
