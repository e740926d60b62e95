package mask_test

import (
	"strings"
	"testing"

	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

func TestText(t *testing.T) {
	m := mask.New("hunter2", "r2d2", "ab", "", "first line\nsecond line\n", `quo"te`, "cho\"mped\n")
	for text, want := range map[string]string{
		"auth admin:hunter2\n":         "auth admin:[redacted]\n",
		"hunter2d2!":                   "[redacted]!",
		"about ab cab":                 "about [redacted] cab",
		"  first line\n  second line":  "  [redacted]\n  [redacted]",
		`{"password": "quo\"te"}`:      `{"password": "[redacted]"}`,
		`{"password": "cho\"mped"}`:    `{"password": "[redacted]"}`,
		"nothing that needs hiding...": "nothing that needs hiding...",
	} {
		if got := m.Text(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestCatalogShowsNoSecret(t *testing.T) {
	whole, err := catalog.Parse([]byte(`{"resources":[{"type":"Exec","title":"set Hunter2","tags":["hunter2"],
		"parameters":{"a":"bare","b":[{"__ptype":"Sensitive","__pvalue":"nested"}],"c":{"Hunter2":987654},"d":"shown"},
		"sensitive_parameters":["a"]}],"edges":[{"source":"Class[main]","target":"Exec[set Hunter2]"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	shown, _ := mask.New("Hunter2", "987654").Catalog(whole).AppendJSON(nil)
	for _, secret := range []string{"unter2", "bare", "nested", "987654"} {
		if strings.Contains(string(shown), secret) {
			t.Errorf("%s shows in %s", secret, shown)
		}
	}
	if !strings.Contains(string(shown), `"d":"shown"`) || value.Dig(whole.Resources[0].Parameters, "a") != value.String("bare") {
		t.Errorf("masking went too far: %s", shown)
	}
}

func TestSparesSeesThroughEscapes(t *testing.T) {
	m := mask.New("first line\npass \"word\"\tnext\n", ` back\slash `)
	for _, text := range []string{"  pass \"word\"\tnext", `a back\slash.`} {
		if quoted, _ := value.AppendJSONString(nil, text); m.Spares(string(quoted)) || m.Text(text) == text {
			t.Errorf("%s is spared", quoted)
		}
	}
	if !m.Spares(`"another text"`) {
		t.Error("a text without a secret is not spared")
	}
}
