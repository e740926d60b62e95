package test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// countingSite shows, in each catalog, which code and which facts it was compiled from.
func countingSite(version int) harness.Files {
	return harness.Files{"production/manifests/site.pp": `
		notify { 'counts': message => "` + strconv.Itoa(version) + ` ${facts['count']}" }
		@@notify { "from ${trusted['certname']}": }`}
}

func counted(name string, count int) harness.Node {
	return harness.Node{Certname: name, Facts: map[string]any{"count": count}}
}

func TestBackupWhileServingRestoresTheSameServer(t *testing.T) {
	server := harness.StartServer(t, countingSite(1))
	server.Submit(counted("a.example", 7))
	served, file := server.Run("catalog", "a.example"), filepath.Join(t.TempDir(), "backup")
	server.Run("backup", file)
	server.Run("fsck")
	server.Run("fsck", file)

	key := filepath.Join(server.Data, "store.key")
	restored := harness.NewServer(t, nil, "--store-key", key)
	if result := restored.Try("restore", file); result.ExitCode == 0 || !strings.Contains(result.Stderr, "--store-key") {
		t.Errorf("a restore without the key gave %+v", result)
	}
	restored.Run("restore", file, "--store-key", key)
	restored.Start()
	if got := restored.Run("catalog", "a.example"); got != served {
		t.Errorf("the restored server has\n%s\nin place of\n%s", got, served)
	}
	// Agents must go on trusting it.
	if before, after := readFile(t, server.Credential("ca.pem")), readFile(t, restored.Credential("ca.pem")); string(before) != string(after) {
		t.Error("the restored server has another CA")
	}
}

func TestDamagedLogIsNotServed(t *testing.T) {
	server := harness.StartServer(t, countingSite(1))
	server.Submit(counted("a.example", 1), counted("b.example", 1))
	server.Stop()
	server.Run("fsck")
	damageLog(t, server, "streams")
	if result := server.Try("fsck"); result.ExitCode == 0 || !strings.Contains(result.Stderr, "damaged") {
		t.Errorf("fsck gave %+v", result)
	}
	server.Launch()
	if server.Wait() == 0 || !strings.Contains(server.Output(), "bunraku restore") {
		t.Errorf("the server said %s", server.Output())
	}
}

// damageLog flips one bit of a stopped server's log.
func damageLog(t testing.TB, server *harness.Server, streams string) {
	t.Helper()
	blocks, err := filepath.Glob(filepath.Join(server.Data, streams, "jetstream/$G/streams/BUNRAKU_LOG/msgs/*.blk"))
	if err != nil || len(blocks) == 0 {
		t.Fatalf("the log has no files: %v", err)
	}
	block := blocks[len(blocks)-1]
	content := readFile(t, block)
	content[len(content)/2] ^= 1
	if err := os.WriteFile(block, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}
