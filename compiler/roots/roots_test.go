package roots_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bunraku/compiler/internal/scratch"
	"bunraku/compiler/roots"
)

func TestRootsCoverCodeAndDataAndNameTheKeys(t *testing.T) {
	root, settings := scratch.Site(t, map[string]string{
		"hiera.yaml":                        ":backends: yaml\n:yaml:\n  :datadir: ROOT/old/%{::environment}/data\n",
		"environments/dev/environment.conf": "modulepath = modules:ROOT/vendor/*/modules\nmanifest = ROOT/site.pp\n",
		"environments/dev/hiera.yaml": `version: 5
hierarchy:
  - {name: own, path: "nodes/%{trusted.certname}.yaml"}
  - {name: shared, path: "../../../shared/%{role}.yaml"}
  - name: private
    datadir: ROOT/private
    glob: "%{site}/*.eyaml"
    lookup_key: eyaml_lookup_key
    options: {pkcs7_private_key: ROOT/private/key.pem}
`,
		"vendor/a/modules/m/hiera.yaml": "version: 5\ndefaults: {datadir: ROOT/for_m, data_hash: yaml_data}\n",
	})
	got, err := roots.Find(settings, "dev")
	if err != nil {
		t.Fatal(err)
	}
	// The others are where Puppet's packages keep their own modules.
	got.Paths = slices.DeleteFunc(got.Paths, func(path string) bool { return strings.HasSuffix(path, "/puppet/vendor_modules") })
	below := func(names string) (paths []string) {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, root+"/"+name)
		}
		return paths
	}
	want := &roots.Roots{
		Dir:         root + "/environments/dev",
		Required:    below("environments/dev environments/dev/data environments/dev/modules for_m hiera.yaml old/dev/data private shared site.pp vendor vendor/a/modules"),
		Paths:       below("environments/dev for_m hiera.yaml old/dev/data private shared site.pp vendor"),
		Data:        below("for_m old/dev/data private shared"),
		PrivateKeys: map[string]string{root + "/private/key.pem": ""},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheWholeDiskIsNoRoot(t *testing.T) {
	_, settings := scratch.Site(t, map[string]string{"environments/dev/hiera.yaml": "version: 5\nhierarchy: [{name: a, path: '/%{x}/a.yaml'}]"})
	if _, err := roots.Find(settings, "dev"); err == nil || !strings.Contains(err.Error(), "hiera.yaml:2") {
		t.Errorf("got %v", err)
	}
}
