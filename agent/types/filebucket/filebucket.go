// Package filebucket is the filebucket type: where replaced files are kept.
package filebucket

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bunraku/agent/resource"
	"bunraku/agent/source"
	"bunraku/agent/system"
)

// Upload stores a file in a server's bucket. An empty address means the run's server.
type Upload func(ctx context.Context, address string, sum source.Checksum, path string, content io.ReadSeeker) error

// Bucket keeps files by their checksum, in a local folder or on a server.
type Bucket struct {
	resource.Inert
	name string
	// folder is empty for a bucket on a server.
	folder, address string
	upload          Upload
}

// Type returns the builder. Buckets are in folder unless they say otherwise;
// upload is nil where there is no server.
func Type(folder string, upload Upload) resource.Builder {
	return func(p *resource.Parameters) resource.Resource {
		b := &Bucket{name: p.Namevar("name"), folder: p.Text("path", folder), address: p.Text("server", ""), upload: upload}
		if port := p.Text("port", ""); port != "" {
			b.address += ":" + port
		}
		if b.folder == "false" {
			b.folder = ""
		} else if !filepath.IsAbs(b.folder) {
			p.Fail("path", "%q is neither an absolute path nor false", b.folder)
		}
		return b
	}
}

// Names implements resource.Named.
func (b *Bucket) Names() []string { return []string{b.name} }

// Keep stores the content of the file that was at path.
func (b *Bucket) Keep(ctx context.Context, path string, content io.ReadSeeker) (source.Checksum, error) {
	sum, err := source.SHA256.Sum(content)
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	switch {
	case err != nil:
		return sum, err
	case b.folder != "":
		return sum, b.keepLocally(sum, path, content)
	case b.upload == nil:
		return sum, errors.New("the filebucket " + b.name + " is on a server, and this run has none")
	}
	return sum, b.upload(ctx, b.address, sum, path, content)
}

// keepLocally uses the layout that `puppet filebucket --local` reads.
func (b *Bucket) keepLocally(sum source.Checksum, path string, content io.Reader) error {
	folder := filepath.Join(b.folder, filepath.Join(strings.Split(sum.Hex[:8], "")...), sum.Hex)
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	place, err := system.Locate(filepath.Join(folder, "contents"), false)
	if err != nil {
		return err
	}
	defer place.Close()
	if err := place.Replace(func(file *os.File) error { return sum.Copy(file, content) }, nil); err != nil {
		return err
	}
	paths, _ := place.Folder.ReadFile("paths")
	if slices.Contains(strings.Split(string(paths), "\n"), path) {
		return nil
	}
	return system.WriteFile(filepath.Join(folder, "paths"), append(paths, path+"\n"...), 0o640)
}
