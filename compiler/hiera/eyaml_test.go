package hiera_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"bunraku/compiler/hiera"
	"bunraku/compiler/inputs"
	"bunraku/compiler/internal/scratch"
	"bunraku/compiler/modules"
)

// testdata holds a key made for these tests alone, and values that the eyaml program encrypted for it.
func eyamlSite(t *testing.T) (keyPath string, settings modules.Settings) {
	read := func(name string) string {
		text, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	root, settings := scratch.Site(t, map[string]string{
		"environments/dev/hiera.yaml": "version: 5\nhierarchy:\n" +
			"  - {name: a, path: common.eyaml, lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: ROOT/key.pem}}",
		"environments/dev/data/common.eyaml": read("common.eyaml"),
		"key.pem":                            read("test_key.pem"),
	})
	return root + "/key.pem", settings
}

func TestEyamlIsDecryptedAndReportedToEachCompile(t *testing.T) {
	_, settings := eyamlSite(t)
	start := site(t, settings)
	for name, want := range map[string]string{"password": `correct "horse"`, "folded": `correct "horse"`, "nested": `{urls => [db://correct "horse"@Linux]}`} {
		n := start("kernel", "Linux")
		answer, explanation, err := n.Explain(n, key(name), hiera.Explaining{Keys: true})
		if got := n.ask(key(name)); got != want || err != nil || len(answer.Files) != 1 {
			t.Errorf("%s is %s from %v: %v", name, got, answer.Files, err)
		}
		if !slices.Equal(n.secrets.Texts(), []string{`correct "horse"`}) || strings.Contains(explanation, "horse") {
			t.Errorf("%s: the secrets are %q, and the explanation is\n%s", name, n.secrets.Texts(), explanation)
		}
	}
	for name, want := range map[string]string{"damaged": "common.eyaml: it cannot be decrypted", "other": "only PKCS7"} {
		if got := start().ask(key(name)); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", name, got)
		}
	}
}

func TestOnlyTheDeployedKeyIsUsed(t *testing.T) {
	keyPath, settings := eyamlSite(t)
	env, err := modules.Open(inputs.NewCode(inputs.Disk{}), settings, modules.NewCache(), "dev")
	if err != nil {
		t.Fatal(err)
	}
	sources, err := hiera.New(env).Sources(modules.NewReader(env.Code))
	if settings.PrivateKeys = sources.PrivateKeys; err != nil || !strings.HasPrefix(settings.PrivateKeys[keyPath], "sha256:") {
		t.Fatalf("got %v, %v", sources, err)
	}
	n := site(t, settings)()
	if got := n.ask(key("password")); got != `correct "horse"` || slices.Contains(n.reader.Reads().Files, keyPath) {
		t.Errorf("got %s, having read %v", got, n.reader.Reads().Files)
	}
	settings.PrivateKeys = map[string]string{keyPath: "sha256:other"}
	if got := site(t, settings)().ask(key("password")); !strings.Contains(got, "deployed with sha256:other") {
		t.Errorf("another key gave %s", got)
	}
}
