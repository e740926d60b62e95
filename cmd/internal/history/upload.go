package history

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
)

// An environment travels to the server as an archive, since the server may be
// on another host, or unable to read the operator's folder.
const (
	largestUpload   = 512 << 20
	largestUnpacked = 4 << 30
)

// Pack archives an environment's folder, less its version control. Links stay
// links, and so point where they would once deployed.
func Pack(folder string) ([]byte, error) {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(compressor)
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		} else if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return packEntry(archive, filepath.Join(folder, name), name, entry)
	})
	if err = errors.Join(err, archive.Close(), compressor.Close()); err == nil && packed.Len() > largestUpload {
		err = fmt.Errorf("%s is over %d MiB compressed", folder, largestUpload>>20)
	}
	return packed.Bytes(), err
}

func packEntry(archive *tar.Writer, path, name string, entry fs.DirEntry) (err error) {
	header := &tar.Header{Name: name, Typeflag: tar.TypeDir}
	var content []byte
	switch {
	case entry.Type().IsRegular():
		content, err = os.ReadFile(path)
		header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
	case entry.Type()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
	case !entry.IsDir():
		return nil
	}
	info, infoErr := entry.Info()
	if err = errors.Join(err, infoErr); err != nil {
		return err
	}
	header.Mode = int64(info.Mode().Perm())
	if err = archive.WriteHeader(header); err == nil {
		_, err = archive.Write(content)
	}
	return err
}

// unpack fills an empty folder, and writes nowhere else.
func unpack(packed []byte, folder string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	decompressor, err := zstd.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	archive := tar.NewReader(io.LimitReader(decompressor, largestUnpacked))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = unpackEntry(root, header, archive)
		}
		if err != nil {
			return fmt.Errorf("unpacking the environment, which may be %d GiB at most: %w", largestUnpacked>>30, err)
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(header.Name, 0o755)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(header.FileInfo().Mode().Perm()), file.Close())
}
