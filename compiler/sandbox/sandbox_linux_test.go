package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
)

// runShell runs script in directory, under sandbox if that is not nil.
func runShell(sandbox *Sandbox, directory, script string) (string, error) {
	var output bytes.Buffer
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Stdout, command.Stderr = directory, &output, &output
	err := sandbox.Start(command)
	if err == nil {
		err = command.Wait()
	}
	return output.String(), err
}

func requireShell(t *testing.T, sandbox *Sandbox, directory, script string) string {
	t.Helper()
	output, err := runShell(sandbox, directory, script)
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return output
}

// newFixture returns a directory whose protected files contain "secret", and its sandbox.
func newFixture(t *testing.T) (string, *Sandbox) {
	t.Helper()
	if _, err := LandlockVersion(); err != nil {
		t.Fatal(err)
	}
	directory := t.TempDir()
	requireShell(t, nil, directory, `
		mkdir -p data/admin data/public keys/v1 links code-1 work
		for name in data/admin/key.pem data/store.key data/.store.key.123 keys/v1/key; do echo secret > $name; done
		echo public | tee data/public/file data/notes code-1/file
		ln -s ../keys/v1/key links/key; ln -s data alias; ln -s ../data/store.key work/link`)
	policy := Policy{
		Denied:   []string{directory + "/data/admin", directory + "/data/store.key", directory + "/data/missing", directory + "/links/key", os.DevNull, ""},
		ReadOnly: []string{directory + "/code-*"},
	}
	return directory, New(func() Policy { return policy })
}

var deniedFiles = []string{"data/store.key", "data/admin/key.pem", "data/.store.key.123", "keys/v1/key", "links/key", "alias/store.key", "work/link"}

func TestProtectedPathsAreInaccessible(t *testing.T) {
	directory, sandbox := newFixture(t)
	scripts := []string{
		"echo x > data/store.key", "truncate -s 0 data/store.key", "rm data/store.key", "mv data work/moved", "ln data/store.key work/hard",
		"echo x > data/missing", "echo x > data/admin/new", "ln -sf /dev/null links/key",
		"echo x > code-1/file", "echo x > code-1/new", "rm code-1/file", "ln code-1/file work/hard",
		fmt.Sprintf("cat /proc/%d/environ", os.Getpid()), fmt.Sprintf("true < /proc/%d/mem", os.Getpid()),
		fmt.Sprintf("cat /proc/%d/root%s/data/store.key", os.Getpid(), directory), "cat /proc/self/root$PWD/data/store.key",
	}
	for _, name := range deniedFiles {
		scripts = append(scripts, "cat "+name)
	}
	for _, script := range scripts {
		output, err := runShell(sandbox, directory, "export LC_ALL=C; "+script)
		if err == nil || !strings.Contains(output, "Permission denied") && !strings.Contains(output, "cross-device") {
			t.Errorf("%s: got %.100q, %v; want a permission error", script, output, err)
		}
	}
}

func TestOtherPathsStayAccessible(t *testing.T) {
	directory, sandbox := newFixture(t)
	got := requireShell(t, sandbox, directory, `
		cat data/notes alias/public/file code-1/file; ls / data /proc/self/fd > /dev/null; head -c 1 /dev/urandom /proc/self/status > /dev/null
		echo appended >> data/notes; mkdir work/a; echo moved > work/a/file; ln work/a/file data/public/hard; cat data/public/hard; rm -r work/a
		name=$(mktemp); echo temporary > $name; cat $name; rm $name`)
	if want := "public\npublic\npublic\nmoved\ntemporary\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNewEntriesOfAncestorsAreGranted(t *testing.T) {
	directory, sandbox := newFixture(t)
	for i := range 20 {
		requireShell(t, nil, directory, fmt.Sprintf("echo %d > new; mv new data/notes; echo secret > new; mv new data/store.key", i))
		if got, want := requireShell(t, sandbox, directory, "cat data/notes; ! cat data/store.key 2> /dev/null"), fmt.Sprintln(i); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	requireShell(t, nil, directory, "mkdir keys/v2; echo secret > keys/v2/key; ln -sf ../keys/v2/key links/key")
	requireShell(t, sandbox, directory, "! cat keys/v2/key")
}

func TestListingIgnoresChangesThatNeedNoRule(t *testing.T) {
	directory := t.TempDir()
	requireShell(t, nil, directory, "mkdir old")
	root := &pathNode{}
	root.insert(directory+"/code-*", readOnly)
	listing := &directoryListing{path: directory, node: root.find(directory)}
	listing.entries, _ = listing.readEntries()
	requireShell(t, nil, directory, "mkdir code-2; rmdir old")
	if listing.hasNewEntry() {
		t.Error("a removed entry or a read-only one invalidated the ruleset")
	}
	requireShell(t, nil, directory, "mkdir new")
	if !listing.hasNewEntry() {
		t.Error("a new entry did not invalidate the ruleset")
	}
}

func TestChildEnvironmentHasNoServerSettings(t *testing.T) {
	t.Setenv("BUNRAKU_NATS", "nats://user:password@localhost")
	t.Setenv("SITE_SETTING", "kept")
	directory, sandbox := newFixture(t)
	if got := requireShell(t, sandbox, directory, `echo "$BUNRAKU_NATS|$SITE_SETTING"`); got != "|kept\n" {
		t.Errorf("got %q", got)
	}
}

func TestOpenRefusesDeniedPaths(t *testing.T) {
	directory, sandbox := newFixture(t)
	key, err := os.Open(directory + "/data/store.key")
	if err != nil {
		t.Fatal(err)
	}
	defer key.Close()
	t.Chdir(directory)
	for _, name := range append([]string{"/proc/self/environ", "/proc/thread-self/mem", fmt.Sprintf("/proc/self/fd/%d", key.Fd())}, deniedFiles...) {
		if _, err := sandbox.Open(name); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s: got %v, want a permission error", name, err)
		}
	}
	for _, name := range []string{"data/notes", "code-1/file", "/proc/mounts", os.DevNull} {
		file, err := sandbox.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		file.Close()
	}
}

func TestBindMountAliasesAreFound(t *testing.T) {
	// A link stands for the bind mount of volume/state at data.
	directory := t.TempDir()
	requireShell(t, nil, directory, "mkdir -p volume/state/admin covered/state; ln -s volume/state data")
	mounts := mountTable{
		{Mountpoint: "/", Root: "/", Minor: 1},
		&mountinfo.Info{Mountpoint: directory + "/volume", Root: "/", Minor: 2},
		{Mountpoint: directory + "/covered", Root: "/", Minor: 2},
		{Mountpoint: directory + "/data", Root: "/state", Minor: 2},
		{Mountpoint: "/run/key", Root: "/state/admin/key.pem", Minor: 2},
	}
	got := mounts.findAliases(filepath.Join(directory, "data/admin"))
	if want := []string{directory + "/volume/state/admin", "/run/key"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
