package system

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Stage clears the name under which the next version of a place is prepared,
// and returns it, with a function that clears it again. The name is always the
// same, so crashes leave nothing to pile up, and the usual patterns of
// configuration folders do not match it.
func (p Place) Stage() (name string, discard func()) {
	name = fmt.Sprintf(".bunraku-%.8x~", sha256.Sum256([]byte(p.Name)))
	// If something stays in the way, making the new version fails.
	discard = func() { _ = p.Folder.Remove(name) }
	discard()
	return name, discard
}

// Replace puts a new file at the place in one step. fill writes it and sets
// its owner and mode; until then only the agent's user can read it. check, if
// not nil, is given the finished file's name in the folder and may refuse it.
func (p Place) Replace(fill func(*os.File) error, check func(name string) error) error {
	staged, discard := p.Stage()
	defer discard()
	file, name, err := createUnnamed(p.Folder, staged)
	if errors.Is(err, errors.ErrUnsupported) {
		name = func() error { return nil }
		file, err = p.Folder.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = name()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if check != nil {
		if err := check(staged); err != nil {
			return err
		}
	}
	return p.Folder.Rename(staged, p.Name)
}

// WriteFile replaces one of the agent's own files in one step, making its folder if need be.
func WriteFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	place, err := locatePlainly(path, true)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.Replace(func(file *os.File) error {
		_, err := file.Write(content)
		return errors.Join(err, file.Chmod(mode))
	}, nil)
}
