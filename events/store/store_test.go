package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"

	"bunraku/events"
	"bunraku/events/blob"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/events/storetest"
	"bunraku/events/stream"
	"bunraku/events/vault"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

const secret = "correct-horse-battery"

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{seed}).Read(data))
	return data
}

// record appends an event that names a blob.
func record(t testing.TB, s *store.Store, content []byte) (events.Blob, error) {
	address, err := s.Blobs.Put(t.Context(), content)
	if err == nil {
		_, err = s.Log.Append(t.Context(), events.Draft{Node: secret, Actor: secret, Body: &events.Checkpoint{State: address}})
	}
	return address, err
}

func fill(t testing.TB, s *store.Store, count int) {
	for i := range count {
		must(record(t, s, fmt.Append(nil, secret, i)))
	}
}

// filled returns the folder of a closed store.
func filled(t testing.TB, count int) string {
	data := t.TempDir()
	s := storetest.Open(t, data)
	fill(t, s, count)
	check(s.Close())
	return data
}

func blockOf(data, stream string) string {
	return filepath.Join(data, "streams/jetstream/$G/streams", stream, "msgs/1.blk")
}

func flipBit(path string) {
	content := must(os.ReadFile(path))
	content[len(content)/2] ^= 1
	check(os.WriteFile(path, content, 0o600))
}

func refusal(t *testing.T, options store.Options) error {
	t.Helper()
	s, err := store.Open(t.Context(), options)
	if err == nil {
		check(s.Close())
		t.Fatal("the store opened")
	}
	return err
}

func TestDamageIsRefused(t *testing.T) {
	for name, damage := range map[string]func(data string){
		"a flipped bit in the log": func(data string) { flipBit(blockOf(data, journal.StreamName)) },
		"a flipped bit in a blob":  func(data string) { flipBit(blockOf(data, blob.StreamName)) },
		"a flipped bit, and no index": func(data string) {
			flipBit(blockOf(data, journal.StreamName))
			check(os.Remove(filepath.Join(filepath.Dir(blockOf(data, journal.StreamName)), "index.db")))
		},
		"half of the log": func(data string) {
			block := blockOf(data, journal.StreamName)
			check(os.Truncate(block, must(os.Stat(block)).Size()/2))
		},
		"no streams":      func(data string) { check(os.RemoveAll(data + "/streams")) },
		"no mark":         func(data string) { check(os.Remove(data + "/store.mark")) },
		"an altered mark": func(data string) { flipBit(data + "/store.mark") },
		"the streams of an earlier day": func(data string) {
			check(os.CopyFS(data+"/earlier", os.DirFS(data+"/streams")))
			s := storetest.Open(t, data)
			fill(t, s, 1)
			check(errors.Join(s.Close(), os.RemoveAll(data+"/streams"), os.Rename(data+"/earlier", data+"/streams")))
		},
		"another history of the same length": func(data string) {
			other := storetest.With(t, store.Options{Data: data + "/other", KeyFile: data + "/store.key", Scratch: true})
			fill(t, other, 40)
			check(errors.Join(storetest.Open(t, data).Close(), other.Close()))
			check(errors.Join(os.RemoveAll(data+"/streams"), os.Rename(data+"/other/streams", data+"/streams")))
		},
		"an event added without the key": func(data string) {
			s := storetest.Open(t, data)
			must(s.Bus.Conn().Request("log.facts.a", []byte(`{"type":"facts.submitted"}`), time.Minute))
			check(s.Close())
		},
		"a purge that retention did not record": func(data string) {
			s := storetest.Open(t, data)
			log := must(must(jetstream.New(s.Bus.Conn())).Stream(t.Context(), journal.StreamName))
			check(errors.Join(log.Purge(t.Context(), jetstream.WithPurgeSequence(10)), s.Close()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			data := filled(t, 40)
			damage(data)
			// A second try must not find that the first has made the damage look whole.
			for range 2 {
				err := refusal(t, store.Options{Data: data})
				if _, damaged := errors.AsType[*stream.Damage](err); !damaged || !strings.Contains(err.Error(), "bunraku restore") {
					t.Fatalf("got %v", err)
				}
			}
		})
	}
}

func TestDamageFoundWhileServingEndsTheStore(t *testing.T) {
	s := storetest.New(t)
	must(s.Bus.Conn().RequestMsg(&nats.Msg{Subject: "log.facts.a", Data: []byte("{}")}, time.Minute))
	fill(t, s, 1)
	if _, err := s.Check(t.Context()); err == nil {
		t.Fatal("the check passed")
	}
	<-s.Done()
	if !strings.Contains(s.Err().Error(), "event 1 was altered") {
		t.Error(s.Err())
	}
}

func TestFolderIsGuarded(t *testing.T) {
	data := filled(t, 1)
	s := storetest.Open(t, data)
	if err := refusal(t, store.Options{Data: data}); !errors.Is(err, store.ErrInUse) {
		t.Errorf("a second process got %v", err)
	}
	check(s.Close())

	other := t.TempDir() + "/other.key"
	check(os.WriteFile(other, vault.NewKey().Export(), 0o600))
	for want, keyFile := range map[string]string{"is encrypted under key": other, "--store-key": other + ".missing"} {
		if err := refusal(t, store.Options{Data: data, KeyFile: keyFile}); !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: %v", keyFile, err)
		}
	}
	check(os.WriteFile(data+"/store.json", []byte(`{"format":2,"key":["another","shape"]}`), 0o600))
	if err := refusal(t, store.Options{Data: data}); !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}
	check(os.WriteFile(other, []byte(`{"bunraku_invitation":2,"members":{}}`), 0o600))
	if _, err := store.ReadInvitation(other); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer invitation gave %v", err)
	}
	if _, err := store.OpenExisting(t.Context(), store.Options{Data: data + "/typo"}); !errors.Is(err, store.ErrNoStore) {
		t.Errorf("a folder without a store gave %v", err)
	}
}

func requireNoSecret(t *testing.T, folder string) {
	t.Helper()
	check(filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(secret+"1")) {
			t.Errorf("%s holds a secret in the clear", path)
		}
		return err
	}))
}

func TestFilesAreEncrypted(t *testing.T) {
	data := filled(t, 5)
	must(storetest.Open(t, data).BackupTo(t.Context(), data+"/backup"))
	requireNoSecret(t, data)
	if bytes.Contains(must(os.ReadFile(blockOf(data, journal.StreamName))), []byte(secret)) {
		t.Error("the log is in the clear")
	}
}

func TestFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=70m"); err != nil {
		t.Fatalf("this test mounts a small file system, so it needs root: %v", err)
	}
	t.Cleanup(func() { check(unix.Unmount(disk, unix.MNT_DETACH)) })
	check(os.WriteFile(disk+"/ballast", make([]byte, 3<<20), 0o600))
	s := storetest.With(t, store.Options{Data: disk + "/data"})
	written := uint64(0)
	for ; ; written++ {
		if _, err := record(t, s, noise(byte(written), 200<<10)); errors.Is(err, store.ErrDiskFull) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	check(os.Remove(disk + "/ballast"))
	fill(t, s, 1)

	// Another program may take the reserve too.
	if err := os.WriteFile(disk+"/ballast", make([]byte, 70<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	if _, err := record(t, s, []byte("more")); !errors.Is(err, store.ErrDiskFull) {
		t.Errorf("writing to a full disk: %v", err)
	}
	check(errors.Join(s.Close(), os.Remove(disk+"/ballast")))
	if summary := must(storetest.Open(t, disk+"/data").Check(t.Context())); summary.End.Sequence != written+1 || written == 0 {
		t.Errorf("%d events were acknowledged, and the store has %v", written+1, summary)
	}
}

func TestRetentionKeepsWhatIsStillNamed(t *testing.T) {
	data := t.TempDir()
	s, ctx := storetest.Open(t, data), t.Context()
	old := must(record(t, s, []byte("old")))
	held := must(record(t, s, []byte("held by the state")))
	// The state is large enough to be split, which must not hide what it links to.
	state := must(s.Blobs.PutJSON(ctx, struct {
		Padding []byte
		Held    events.Document
	}{noise(1, 1<<20), events.Document{Base: held}}))
	at := must(s.Log.Replay(ctx, events.Position{}, 0, func(events.Event) error { return nil }))
	must(s.Log.Checkpoint(ctx, at, state, 1))
	recent := must(record(t, s, []byte("recent")))

	const day = 24 * time.Hour
	if dropped := must(s.Retain(ctx, time.Now().Add(2*day), 3*day)); dropped != (store.Dropped{}) {
		t.Errorf("within the window, %+v went", dropped)
	}
	if dropped := must(s.Retain(ctx, time.Now().Add(time.Hour), time.Minute)); dropped != (store.Dropped{Events: 2}) {
		t.Errorf("while a writer may still count on every blob, %+v went", dropped)
	}
	if dropped := must(s.Retain(ctx, time.Now().Add(2*day), day)); dropped != (store.Dropped{Blobs: 1}) {
		t.Errorf("%+v went", dropped)
	}
	var saved bytes.Buffer
	before := must(s.Backup(ctx, &saved))
	restored := store.Options{Data: t.TempDir(), KeyFile: data + "/store.key"}
	if after := must(store.Restore(ctx, &saved, restored)); after != before || after.Start != at {
		t.Errorf("backed up %+v, restored %+v", before, after)
	}
	for _, s := range []*store.Store{s, storetest.With(t, restored)} {
		for address, kept := range map[events.Blob]bool{old: false, held: true, state: true, recent: true} {
			if _, err := s.Blobs.Get(ctx, address); (err == nil) != kept {
				t.Errorf("blob %s: %v", address, err)
			}
		}
	}
}

func TestRaceBackupWhileWriting(t *testing.T) {
	data := filled(t, 20)
	s, file := storetest.Open(t, data), t.TempDir()+"/backup"
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := range 100 {
			must(record(t, s, noise(byte(i), 20<<10)))
		}
	}()
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		acknowledged := must(s.Log.Head(t.Context()))
		written := must(s.BackupTo(t.Context(), file))
		if read := must(store.CheckBackup(t.Context(), file, store.Options{Data: data})); read.End != written.End || read.End.Sequence < acknowledged {
			t.Fatalf("with %d acknowledged, wrote %v and read %v", acknowledged, written, read)
		}
	}
}

func TestRestoreRefusesAndLeavesNothing(t *testing.T) {
	data := filled(t, 5)
	var saved bytes.Buffer
	must(storetest.Open(t, data).Backup(t.Context(), &saved))
	whole, key := saved.Bytes(), data+"/store.key"
	altered := bytes.Clone(whole)
	altered[len(altered)-40] ^= 1
	for _, c := range []struct {
		want, key string
		backup    []byte
	}{
		{"cut short", key, whole[:len(whole)-1]},
		{"cut short", key, whole[:bytes.IndexByte(whole, '\n')+1]},
		{"altered", key, altered},
		{"not a Bunraku backup", key, nil},
		{"upgrade", key, bytes.Replace(whole, []byte("backup 1"), []byte("backup 2"), 1)},
		{"encrypted under key", filled(t, 0) + "/store.key", whole},
		{"--store-key", "", whole},
	} {
		target := t.TempDir()
		_, err := store.Restore(t.Context(), bytes.NewReader(c.backup), store.Options{Data: target, KeyFile: c.key})
		if left := must(os.ReadDir(target)); err == nil || !strings.Contains(err.Error(), c.want) || len(left) != 1 {
			t.Errorf("want %q, got %v, leaving %v", c.want, err, left)
		}
	}
	if _, err := store.Restore(t.Context(), &saved, store.Options{Data: filled(t, 1), KeyFile: key}); err == nil {
		t.Error("a restore replaced a store")
	}
}
