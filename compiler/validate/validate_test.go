package validate_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bunraku/compiler/internal/scratch"
	"bunraku/compiler/validate"
)

func places(t *testing.T, root string, options validate.Options, paths ...string) (found []string) {
	t.Helper()
	report, err := validate.Paths(paths, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, problem := range report.Problems {
		found = append(found, fmt.Sprintf("%s:%d %s", strings.TrimPrefix(problem.File, root+"/"), problem.Line, problem.Severity))
	}
	return found
}

func TestEveryMistakeInATree(t *testing.T) {
	root, settings := scratch.Site(t, map[string]string{
		"manifests/site.pp":             "$a = /(/\n$b = {k => 1, k => 2}\nnotice(1 2)\ninclude m\n",
		"hiera.yaml":                    "version: 5\nhierarchy:\n  - name: a\n    paths: ['%{x}.yaml', a.json]\n  - name: b\n    pth: b\n",
		"data/common.yaml":              "a: ::1\nb: \"%{lokup('x')}\"\nlookup_options: {c: {merge: deeper}}\nd: 1\nd: 2\n",
		"data/a.json":                   "{\n\"a\": }",
		"modules/m/manifests/a.pp":      "class m::b {}",
		"modules/m/examples/init.pp":    "include m",
		"modules/m/templates/a.epp":     "text\n<%= 1 + %>",
		"modules/m/templates/a.erb":     "text\n<% if @a -%>\n<%= 1 2 %>\n<% end %>",
		"modules/m/templates/good.erb":  "<% exit!(1) -%>\n<%= @a %>",
		"modules/m/plans/bolt.pp":       "plan m::bolt () {}",
		"modules/m/files/not_hiera.yml": "{",
		"not_hiera.yaml":                "{",
		".git/x.pp":                     "{",
	})
	if err := os.Symlink(root, root+"/modules/loop"); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"data/a.json:2 error", "data/common.yaml:1 error", "data/common.yaml:2 error", "data/common.yaml:3 error", "data/common.yaml:5 warning",
		"hiera.yaml:6 error", "manifests/site.pp:1 error", "manifests/site.pp:2 error", "manifests/site.pp:3 error",
		"modules/m/manifests/a.pp:1 error", "modules/m/templates/a.epp:2 error", "modules/m/templates/a.erb:3 error",
	}
	if diff := cmp.Diff(want, places(t, root, validate.Options{Settings: settings}, root, root+"/manifests/site.pp")); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutRubyTheRestIsStillChecked(t *testing.T) {
	root, settings := scratch.Site(t, map[string]string{
		"a.erb": "", "checkout/metadata.json": `{"name": "acme-ntp"}`, "checkout/manifests/init.pp": "class ntp {}\nclass other {}",
	})
	got := places(t, root, validate.Options{Settings: settings, Ruby: root + "/no-ruby"}, root+"/a.erb", root+"/checkout/manifests/init.pp")
	if diff := cmp.Diff([]string{"a.erb:0 error", "checkout/manifests/init.pp:2 error"}, got); diff != "" {
		t.Error(diff)
	}
}
