package plugins

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"bunraku/agent/source"
	"bunraku/agent/system"
)

// server serves a folder, and can be made to send what it did not list.
type server struct {
	source.Local
	folder    string
	downloads atomic.Int32
	corrupt   bool
	extra     []source.Metadata
}

func (s *server) Walk(ctx context.Context, location string, query source.Query) ([]source.Metadata, error) {
	entries, err := s.Local.Walk(ctx, s.folder+strings.TrimPrefix(location, source.Scheme), query)
	return append(entries, s.extra...), err
}

func (s *server) Open(ctx context.Context, location string) (io.ReadCloser, error) {
	if s.downloads.Add(1); s.corrupt {
		return io.NopCloser(strings.NewReader("something else")), nil
	}
	return s.Local.Open(ctx, location)
}

func TestSync(t *testing.T) {
	remote, folder := &server{folder: t.TempDir()}, Folder(t.TempDir())
	write := func(path, content string, mode os.FileMode) {
		if err := system.WriteFile(path, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	local := func(name string) string { return filepath.Join(folder.Current().Libraries[0], name) }
	sync := func(step string, downloads int32, content string) error {
		wanted, err := List(t.Context(), remote)
		if remote.downloads.Store(0); err == nil && !folder.Holds(t.Context(), wanted) {
			err = folder.Sync(t.Context(), remote, wanted)
		}
		got, _ := os.ReadFile(local("facter/a.rb"))
		entries, _ := os.ReadDir(string(folder))
		if string(got) != content || remote.downloads.Load() != downloads || len(entries) != 2 || err == nil && !folder.Holds(t.Context(), wanted) {
			t.Fatalf("%s: %q after %d downloads, in %v (%v)", step, got, remote.downloads.Load(), entries, err)
		}
		return err
	}
	succeed := func(step string, downloads int32, content string) {
		if err := sync(step, downloads, content); err != nil {
			t.Fatalf("%s: %v", step, err)
		}
	}

	write(remote.folder+"/plugins/facter/a.rb", "one", 0o644)
	write(remote.folder+"/pluginfacts/b.sh", "b", 0o755)
	succeed("the first sync", 2, "one")
	succeed("no change", 0, "one")
	write(local("facter/a.rb"), "edited", 0o644)
	succeed("a local edit", 1, "one")
	write(local("planted.rb"), "", 0o644)
	succeed("a local addition", 0, "one")

	write(remote.folder+"/plugins/facter/a.rb", "two", 0o644)
	if remote.corrupt = true; sync("a bad download", 1, "one") == nil {
		t.Error("a bad download was accepted")
	}
	remote.corrupt, remote.extra = false, []source.Metadata{{Relative: "../../outside", Kind: source.File}}
	if sync("a path outside", 0, "one") == nil {
		t.Error("a path outside the folder was accepted")
	}
	remote.extra = nil
	succeed("a change", 1, "two")
}
