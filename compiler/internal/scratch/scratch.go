// Package scratch lays out files for the compiler's tests.
package scratch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/compiler/modules"
)

// Site writes files to a new folder, with that folder's path for ROOT in their
// text. It returns settings for ROOT/environments, ROOT/modules and ROOT/hiera.yaml.
func Site(t testing.TB, files map[string]string) (root string, settings modules.Settings) {
	t.Helper()
	root = t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", root)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	settings = modules.DefaultSettings()
	settings.EnvironmentPath, settings.BaseModulePath = []string{root + "/environments"}, []string{root + "/modules"}
	settings.HieraConfig, settings.Codedir = root+"/hiera.yaml", root
	return root, settings
}
