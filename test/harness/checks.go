package harness

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Files maps relative paths to their content.
type Files map[string]string

// Write puts the files below a folder. Those that start with #! are executable.
func (files Files) Write(t testing.TB, folder string) {
	t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(folder, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
}

// TempFile writes one file in a new temporary folder and returns its path.
func TempFile(t testing.TB, name, content string) string {
	t.Helper()
	folder := t.TempDir()
	Files{name: content}.Write(t, folder)
	return filepath.Join(folder, name)
}

// Eventually waits until reached is true. state names it in the failure.
func Eventually(t testing.TB, state string, reached func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !reached(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", state)
		}
		time.Sleep(pause)
	}
}

// Contains requires each of the parts in the text.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// Lacks requires none of the parts in the text.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("unwanted %q in:\n%s", part, text)
		}
	}
}

// Decode reads JSON that a command or a request gave.
func Decode[T any](t testing.TB, text string) T {
	t.Helper()
	var decoded T
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return decoded
}
