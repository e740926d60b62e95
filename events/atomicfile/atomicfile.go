// Package atomicfile replaces files so that a crash leaves the old content or
// the new, never a part.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces a file with the given content.
func Write(path string, content []byte, mode fs.FileMode) error {
	return Stream(path, mode, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// Stream replaces a file with what fill writes, unless that fails.
func Stream(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	aside, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(aside.Name())
	if err := errors.Join(fill(aside), aside.Chmod(mode), aside.Sync(), aside.Close()); err != nil {
		return err
	}
	if err := os.Rename(aside.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
