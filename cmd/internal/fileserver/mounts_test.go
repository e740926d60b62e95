package fileserver

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMistakeInAMountNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"path /srv":                   "f:1: expected a mount's name",
		"[a]\npath /a\n\n[a]":         "f:4: the mount a is there twice",
		"[a]\n# note\nallow_ip 10.0.": "f:3: expected path, allow or deny",
		"[a]\nallow /(/":              "f:2: error parsing regexp",
		"[a]\npath = /a":              "needs an absolute path",
	} {
		if _, err := parseMounts("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestACertnameCannotSteerAMountsPath(t *testing.T) {
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "domains", "example.com"), 0o755); err != nil {
		t.Fatal(err)
	}
	mounts, err := parseMounts("f", "\ufeff[plugins]\r\nallow *\r\n[own] # by domain\r\n\tpath "+root+"/domains/%d\r\n\tallow * # all\r\n")
	if err != nil || len(mounts) != 1 {
		t.Fatalf("got %v, %v", mounts, err)
	}
	for certname, want := range map[string]error{"web.example.com": nil, "web...": fs.ErrNotExist, "web..": fs.ErrNotExist, "web.": fs.ErrNotExist} {
		if _, err := mounts["own"].locate("own", "", Node{Certname: certname}); !errors.Is(err, want) {
			t.Errorf("%s: got %v", certname, err)
		}
	}
}

func FuzzMounts(f *testing.F) {
	f.Add("[a]\npath /srv/%H # note\nallow *.example.com, pp_role=web\ndeny /^x/\n")
	f.Fuzz(func(t *testing.T, text string) {
		mounts, _ := parseMounts("f", text)
		for name, mount := range mounts {
			if !filepath.IsAbs(mount.Path) || moduleFolders[name].name != "" {
				t.Errorf("the mount %s has the path %q", name, mount.Path)
			}
		}
	})
}
