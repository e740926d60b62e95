package modules_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
)

// The order decides which of Hiera's files wins. The answers are those of Ruby 3.3's Dir.glob.
func TestGlobKeepsRubysOrder(t *testing.T) {
	root := t.TempDir() + "/"
	for name := range strings.FieldsSeq("B.yml a.yaml c.yml a/z.yaml a/y.yml a/s/x.yml b/z.yaml b/y.yml .d/h.yml .h.yml") {
		if err := os.MkdirAll(filepath.Dir(root+name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root+name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	reader := modules.NewReader(inputs.NewCode(inputs.Disk{}))
	for pattern, want := range map[string]string{
		"**/*.{yml,yaml}":     "B.yml a/s/x.yml a/y.yml a/z.yaml a.yaml b/y.yml b/z.yaml c.yml",
		"*/*.{yml,yaml}":      "a/y.yml a/z.yaml b/y.yml b/z.yaml",
		"*/{z,y}.*":           "a/z.yaml a/y.yml b/z.yaml b/y.yml",
		"{b,a}/*.y*":          "b/y.yml b/z.yaml a/y.yml a/z.yaml",
		"**/{z.yaml,s/x.yml}": "a/z.yaml b/z.yaml a/s/x.yml",
		"**/{b,a}/*.yml":      "a/y.yml b/y.yml",
		"{a/{z,y}*,c*}":       "a/z.yaml a/y.yml c.yml",
		"{y,c,c}.yml":         "c.yml c.yml",
		"**/**/*.yml":         "B.yml a/s/x.yml a/y.yml b/y.yml c.yml",
		"a/**":                "a/s a/y.yml a/z.yaml",
		"**/.h*":              ".h.yml",
	} {
		if got := strings.ReplaceAll(strings.Join(modules.Glob(reader, root+pattern), " "), root, ""); got != want {
			t.Errorf("%s gave %s, want %s", pattern, got, want)
		}
	}
}
