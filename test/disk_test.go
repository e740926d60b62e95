package test

import (
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"bunraku/test/harness"
)

// startOnSmallDisk starts a server whose data directory is on a tmpfs of the given size, and returns the mount point.
func startOnSmallDisk(t *testing.T, size string, files harness.Files) (server *harness.Server, disk string) {
	t.Helper()
	disk = t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size="+size); err != nil {
		t.Fatalf("this test mounts a small file system, so it needs root: %v", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(disk, unix.MNT_DETACH)) })
	server = harness.NewServer(t, files)
	server.Data = filepath.Join(disk, "data")
	server.Start()
	return server, disk
}

// makeRandomText returns text that compresses to about five eighths of its length.
func makeRandomText(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text())
	}
	return text.String()[:length]
}

// checkInAsOperator submits facts without the limits of a node's own certificate.
func checkInAsOperator(t *testing.T, server *harness.Server, certname string, facts map[string]any) harness.Reply {
	t.Helper()
	return server.Request(http.MethodPost, "/puppet/v3/catalog/"+certname, harness.CatalogForm(t, certname, "production", facts).Encode(),
		"Content-Type", "application/x-www-form-urlencoded", "Accept", "application/json")
}

func TestFullDiskIsReportedAndRetentionFreesIt(t *testing.T) {
	t.Parallel()
	server, disk := startOnSmallDisk(t, "100m", harness.Files{"production/manifests/site.pp": "notify { $facts['role']: }"})
	expectState := func(state string, statusParts ...string) {
		t.Helper()
		harness.Contains(t, server.Run("status"), statusParts...)
		server.Request(http.MethodGet, "/metrics", "").Expect(t, http.StatusOK, `bunraku_disk_state{state="`+state+`"} 1`)
	}
	storeHistory := func() bool {
		return checkInAsOperator(t, server, "db1", map[string]any{"role": "db", "padding": makeRandomText(1 << 20)}).Status == http.StatusOK
	}
	node := server.Enroll("web1")
	node.Catalog("production", map[string]any{"role": "web"})
	expectState("ok", "of 100 MiB available")

	// 36 MiB are above the reserve, and 45 submissions take 28 of them.
	for range 45 {
		storeHistory()
	}
	expectState("low", "LOW", "--retention")
	for storeHistory() {
	}
	expectState("full", "FULL", "--retention")

	// Another program takes every byte that is left.
	server.Stop()
	otherFile := filepath.Join(disk, "other")
	if err := os.WriteFile(otherFile, make([]byte, 100<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	server.Launch()
	server.AwaitOutput(`ready`)
	expectState("full", "FULL")
	server.Stop()

	server.Args = []string{"--retention", "1s"}
	server.Launch()
	server.AwaitOutput("dropped old history")
	check(t, os.Truncate(otherFile, 10<<20))
	server.AwaitReady()
	harness.Eventually(t, "retention has freed the disk", func() bool {
		return strings.Contains(server.Request(http.MethodGet, "/metrics", "").Body, `bunraku_disk_state{state="ok"} 1`)
	})
	node.CheckIn("production", map[string]any{"role": "proxy"}).Expect(t, http.StatusOK, `"proxy"`)
	harness.Contains(t, server.Run("catalog", "db1"), `"db"`)
	harness.Contains(t, server.Run("fsck"), "no damage")
}
