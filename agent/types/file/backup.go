package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bunraku/agent/report"
	"bunraku/agent/system"
	"bunraku/agent/types/filebucket"
)

// backUp keeps what is about to be replaced: beside itself if backup is a
// suffix, and otherwise in the filebucket of that name.
func (t *turn) backUp(ctx context.Context, place system.Place, current state) error {
	switch {
	case t.backup == "false" || current != regular && current != directory:
		return nil
	case t.backup == "true":
		return copyBeside(place, ".puppet-bak", current)
	case strings.HasPrefix(t.backup, "."):
		return copyBeside(place, t.backup, current)
	}
	bucket, ok := t.scope.Catalog.Find("filebucket", t.backup).(*filebucket.Bucket)
	if !ok {
		return fmt.Errorf("there is no filebucket named %q", t.backup)
	}
	if current == regular {
		return t.keep(ctx, bucket, place, t.path)
	}
	folder, err := place.Folder.OpenRoot(place.Name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return fs.WalkDir(folder.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return t.keep(ctx, bucket, system.Place{Folder: folder, Name: name}, filepath.Join(t.path, name))
	})
}

func (t *turn) keep(ctx context.Context, bucket *filebucket.Bucket, place system.Place, path string) error {
	return onOpened(place, func(old *os.File, _ uint32) error {
		sum, err := bucket.Keep(ctx, path, old)
		if err == nil {
			t.scope.Logf(report.Info, "kept %s in the filebucket %s as %s", path, t.backup, t.conceal(sum.Hex))
		}
		return err
	})
}

func copyBeside(place system.Place, suffix string, current state) error {
	beside := system.Place{Folder: place.Folder, Name: place.Name + suffix}
	if current == directory {
		return place.Folder.Rename(place.Name, beside.Name)
	}
	return onOpened(place, func(old *os.File, bits uint32) error {
		info, err := old.Stat()
		if err != nil {
			return err
		}
		return beside.Replace(func(backup *os.File) error {
			_, err := io.Copy(backup, old)
			if details := system.Stat(info); err == nil && os.Geteuid() == 0 {
				err = backup.Chown(int(details.Uid), int(details.Gid))
			}
			return errors.Join(err, backup.Chmod(fileMode(bits)))
		}, func(staged string) error { return place.Folder.Chtimes(staged, info.ModTime(), info.ModTime()) })
	})
}
