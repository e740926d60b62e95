package snapshot_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"bunraku/events"
	"bunraku/events/snapshot"
	"bunraku/events/store"
	"bunraku/events/storetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// write makes files under a folder. Content that begins with an arrow makes a link.
func write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.RemoveAll(name))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, name))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(content), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func open(t testing.TB, s *store.Store, ref events.SnapshotRef) *snapshot.Tree {
	return must(s.Snapshots.Open(t.Context(), ref))
}

func site(t *testing.T) string {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	write(t, dir, map[string]string{
		"production":                    "-> releases/1",
		"releases/1/site.pp":            "include web",
		"releases/1/empty":              "",
		"releases/1/caf\xe9":            "not UTF-8",
		"releases/1/large":              strings.Repeat("0123456789abcdef_", 50_000),
		"releases/1/.git/config":        "token",
		"releases/1/key.pem":            "private",
		"releases/1/loop":               "-> loop",
		"releases/1/dangling":           "-> ../../nowhere",
		"releases/1/modules/web":        "-> " + dir + "/shared/web",
		"shared/web/manifests/init.pp":  "class web {}",
		"shared/web/spec/fixtures/web":  "-> ../..",
		"shared/web/files/motd":         "hello",
		"shared/web/files/alias":        "-> motd",
		"shared/web/files/escape":       "-> ../../../secret",
		"shared/other/manifests/all.pp": "unrelated",
		"secret":                        "secret",
		"data/common.yaml":              "a: 1",
	})
	return dir
}

func TestAnUnpackedCopyGoesWithItsLastUser(t *testing.T) {
	s := storetest.Open(t, t.TempDir())
	ref := must(s.Snapshots.Capture(t.Context(), []string{site(t) + "/data"}, nil))
	kept := open(t, s, ref)
	inUse, unused := must(kept.DiskRoot()), must(open(t, s, ref).DiskRoot())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		runtime.GC()
		if _, err := os.Stat(unused); err != nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the copy of a snapshot that nothing uses is still there")
		}
	}
	must(os.Stat(inUse))
	runtime.KeepAlive(kept)
}

func TestSnapshotReadsAsTheDiskDid(t *testing.T) {
	dir, data := site(t), t.TempDir()
	s := storetest.Open(t, data)
	ref := must(s.Snapshots.Capture(t.Context(), []string{dir + "/production", dir + "/missing"}, []string{dir + "/production/key.pem"}))
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	tree := open(t, storetest.Open(t, data), ref)
	unpacked := must(tree.DiskRoot())

	for _, name := range []string{
		"production/site.pp", "production/empty", "production/caf\xe9", "production/large", "production/loop",
		"production/dangling", "production/none", "production/site.pp/x", "production/modules", "missing/x",
		"production/modules/web/files/alias", "production/modules/web/spec/fixtures/web/spec/fixtures/web/manifests/init.pp",
	} {
		name = dir + "/" + name
		want, wantErr := os.ReadFile(name)
		got, err := tree.ReadFile(name)
		if string(got) != string(want) || !errors.Is(err, errors.Unwrap(wantErr)) || !tree.Covers(name) {
			t.Errorf("%s: got %.20q, %v; want %.20q, %v", name, got, err, want, wantErr)
		}
		if got, _ := os.ReadFile(unpacked + name); string(got) != string(want) {
			t.Errorf("%s is unpacked as %.20q", name, got)
		}
	}
	for _, name := range []string{"production/key.pem", "production/.git/config", "production/modules/web/files/escape", "secret", "shared/other"} {
		name = dir + "/" + name
		if _, err := tree.ReadFile(name); !errors.Is(err, snapshot.ErrNotCovered) || errors.Is(err, fs.ErrNotExist) || tree.Covers(name) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if names := must(tree.ReadDir(dir + "/production/modules/web/files")); !slices.Equal(names, []string{"alias", "escape", "motd"}) {
		t.Errorf("the files folder lists %q", names)
	}
	if entry := must(tree.Stat(dir + "/production/modules/web/files/alias")); entry.Digest != events.Sum([]byte("hello")) || entry.Mode != 0o644 {
		t.Errorf("a file is %+v", entry)
	}
	if strings.HasPrefix(unpacked, data) {
		t.Errorf("code is unpacked in the data folder, at %s", unpacked)
	}
}

func TestChangesAreSeenThroughLinks(t *testing.T) {
	dir, s := site(t), storetest.New(t)
	roots := []string{dir + "/production"}
	first := must(s.Snapshots.Capture(t.Context(), roots, nil))
	if elsewhere := must(storetest.New(t).Snapshots.Capture(t.Context(), roots, nil)); elsewhere.ID != first.ID {
		t.Error("the same code has another ID in another store")
	}
	write(t, dir, map[string]string{"shared/web/manifests/init.pp": "class WEB {}", "shared/web/manifests/new.pp": ""})
	difference := snapshot.Compare(open(t, s, first), open(t, s, must(s.Snapshots.Capture(t.Context(), roots, nil, first))))
	for name, want := range map[string]bool{
		"manifests/init.pp": true, "manifests/new.pp": true, "manifests": true, "spec/fixtures/web/manifests/init.pp": true,
		"manifests/none.pp": false, "files/motd": false, "": false,
	} {
		if got := difference.Touches(dir + "/production/modules/web/" + name); got != want {
			t.Errorf("%q touched: %v", name, got)
		}
	}
	if paths := difference.Paths(); len(paths) != 2 {
		t.Errorf("changed: %q", paths)
	}
}

func TestRecaptureLetsNoUndeployedCodeIn(t *testing.T) {
	dir, s := site(t), storetest.New(t)
	write(t, dir, map[string]string{"data/site.pp": "-> ../production/site.pp"})
	roots := []string{dir + "/production", dir + "/data"}
	first := must(s.Snapshots.Capture(t.Context(), roots, nil))
	if same := must(s.Snapshots.Recapture(t.Context(), first, roots[1:])); same.ID != first.ID {
		t.Error("nothing changed, but the ID did")
	}
	write(t, dir, map[string]string{"data/common.yaml": "a: 2", "releases/1/site.pp": "undeployed"})
	if paths := snapshot.Compare(open(t, s, first), must(s.Snapshots.Scan(t.Context(), first, roots))).Paths(); len(paths) != 2 {
		t.Errorf("on the disk, these differ: %q", paths)
	}
	second := must(s.Snapshots.Recapture(t.Context(), first, roots[1:]))
	if paths := snapshot.Compare(open(t, s, first), open(t, s, second)).Paths(); !slices.Equal(paths, []string{dir + "/data/common.yaml"}) {
		t.Errorf("changed: %q", paths)
	}
}

func TestDraftStandsInAndStoresNothing(t *testing.T) {
	dir, s := site(t), storetest.New(t)
	write(t, dir, map[string]string{"branch/site.pp": "include db"})
	base := must(s.Snapshots.Capture(t.Context(), []string{dir + "/production", dir + "/data"}, nil))
	before := must(s.Blobs.Extent(t.Context()))
	ref, release, err := s.Snapshots.Draft(t.Context(), base, map[string]string{dir + "/production": dir + "/branch"})
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	tree := open(t, s, ref)
	if got := string(must(tree.ReadFile(dir+"/production/site.pp"))) + string(must(tree.ReadFile(dir+"/data/common.yaml"))); got != "include dba: 1" {
		t.Errorf("the draft reads %q", got)
	}
	if after := must(s.Blobs.Extent(t.Context())); after != before {
		t.Errorf("blobs went from %v to %v", before, after)
	}
}

func TestNoLinkLeadsToTheStoresKey(t *testing.T) {
	dir := site(t)
	s := storetest.Open(t, dir+"/releases/1/var")
	tree := open(t, s, must(s.Snapshots.Capture(t.Context(), []string{dir + "/production"}, nil)))
	if _, err := tree.ReadFile(dir + "/production/var/store.key"); !errors.Is(err, snapshot.ErrNotCovered) {
		t.Errorf("reading the key: %v", err)
	}
}

// A writer keeps "z" equal to "a" or one behind. A capture reads "a" first, so a
// torn one would find "z" ahead.
func TestCaptureIsNeverTorn(t *testing.T) {
	dir, s := t.TempDir(), storetest.New(t)
	files := map[string]string{"a": "000", "z": "000"}
	for i := range 300 {
		files[fmt.Sprint("m/", i)] = fmt.Sprint(i)
	}
	write(t, dir, files)
	done := make(chan struct{})
	go func() {
		defer close(done)
		aside := t.TempDir() + "/next"
		for i := range 40 {
			for _, name := range []string{"/a", "/z"} {
				if err := errors.Join(os.WriteFile(aside, fmt.Appendf(nil, "%03d", i), 0o644), os.Rename(aside, dir+name)); err != nil {
					t.Error(err)
				}
			}
			time.Sleep(time.Duration(i) * time.Millisecond)
		}
	}()
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		tree := open(t, s, must(s.Snapshots.Capture(t.Context(), []string{dir}, nil)))
		if a, z := string(must(tree.ReadFile(dir+"/a"))), string(must(tree.ReadFile(dir+"/z"))); z > a || !writing && z != "039" {
			t.Fatalf("captured a=%s with z=%s", a, z)
		}
	}
}

var code = flag.String("code", "..", "the folder that BenchmarkSnapshot captures")

func BenchmarkSnapshot(b *testing.B) {
	roots, data := []string{must(filepath.Abs(*code))}, b.TempDir()
	b.Run("first capture", func(b *testing.B) {
		for b.Loop() {
			must(storetest.With(b, store.Options{Data: b.TempDir()}).Snapshots.Capture(b.Context(), roots, nil))
		}
	})
	s := storetest.Open(b, data)
	ref := must(s.Snapshots.Capture(b.Context(), roots, nil))
	b.Run("unchanged capture", func(b *testing.B) {
		for b.Loop() {
			must(s.Snapshots.Capture(b.Context(), roots, nil, ref))
		}
	})
	b.Run("restart and unpack", func(b *testing.B) {
		for b.Loop() {
			if err := s.Close(); err != nil {
				b.Fatal(err)
			}
			s = storetest.Open(b, data)
			must(open(b, s, ref).DiskRoot())
		}
	})
}

func TestUnpackedCopiesArePrivateAndOutliveNoProcess(t *testing.T) {
	dir, s := site(t), storetest.New(t)
	tree := open(t, s, must(s.Snapshots.Capture(t.Context(), []string{dir + "/data"}, nil)))
	root := must(tree.DiskRoot())
	if mode := must(os.Stat(filepath.Dir(root))).Mode().Perm(); mode != 0o700 {
		t.Errorf("the copies are in a folder of mode %o", mode)
	}

	// What a killed process leaves is a home that nobody has locked.
	t.Setenv("TMPDIR", t.TempDir())
	left := filepath.Join(os.TempDir(), "bunraku-code-1")
	write(t, left, map[string]string{"pool/data": "secret"})
	storetest.New(t)
	if _, err := os.Stat(left); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an abandoned copy is still there after a start: %v", err)
	}
	if got := string(must(os.ReadFile(root + dir + "/data/common.yaml"))); got != "a: 1" {
		t.Errorf("the copy of a live process has %q", got)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Dir(root)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the copies are still there after the end: %v", err)
	}
	runtime.KeepAlive(tree)
}
