package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheStateOfANewerReleaseIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	if err := os.WriteFile(path, []byte(`{"format":2,"plugin_environment":"production","resources":[]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if read, err := readState(path); err == nil || !strings.Contains(err.Error(), "format is 2") || read.PluginEnvironment != "" {
		t.Errorf("got %+v, %v", read, err)
	}
}
