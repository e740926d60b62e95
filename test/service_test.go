package test

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"bunraku/test/harness"
)

func TestTheServerTellsSystemdWhenItIsReady(t *testing.T) {
	address := filepath.Join(t.TempDir(), "notify")
	systemd, err := net.ListenPacket("unixgram", address)
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	t.Setenv("NOTIFY_SOCKET", address)
	server := harness.NewServer(t, nil)
	server.Launch()

	notice := make([]byte, 64)
	_ = systemd.SetDeadline(time.Now().Add(harness.Patience)) // fails only once it is closed
	if size, _, err := systemd.ReadFrom(notice); err != nil || string(notice[:size]) != "READY=1" {
		t.Fatalf("systemd heard %q: %v", notice[:size], err)
	}
	server.Run("status")
}

func TestRootLeavesNoFilesInTheServiceUsersFolder(t *testing.T) {
	old, backup, authority := harness.StartServer(t, nil), filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "ca")
	old.Run("backup", backup)
	old.Run("ca", "export", authority)
	const nobody = 65534
	data := t.TempDir()
	if err := os.Chown(data, nobody, nobody); err != nil {
		t.Fatal("this test needs root: ", err)
	}
	for _, args := range [][]string{{"restore", backup, "--store-key", filepath.Join(old.Data, "store.key")}, {"ca", "import", authority}} {
		harness.Contains(t, harness.Try(t, append(args, "--data", data)...).Stderr, "run as that user")
		if left, _ := os.ReadDir(data); len(left) > 0 {
			t.Errorf("%s left %v", args[0], left)
		}
	}
}
