package puppetconf_test

import (
	"maps"
	"strings"
	"testing"

	"bunraku/compiler/puppetconf"
)

func TestSettingsAreReadAsPuppetReadsThem(t *testing.T) {
	file, err := puppetconf.Parse("puppet.conf", "\uFEFFa = top\r\n  # note\n[server]\nb = \"quoted\"\nb = second\n"+
		"c = /ssl { owner = service, mode = 0750 }\n[main]\nb=main\nd = x # not a comment\ne =\n")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"a": "top", "b": "quoted", "c": "/ssl", "d": "x # not a comment", "e": ""}
	if got := file.Values("server", puppetconf.Main); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for _, text := range []string{"\n[production]\n", "a = 1\n; comment\n"} {
		if _, err := puppetconf.Parse("puppet.conf", text); err == nil || !strings.HasPrefix(err.Error(), "puppet.conf:2: ") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestExpand(t *testing.T) {
	settings := map[string]string{"a": "/etc", "b": "${a}/b", "loop": "$loop"}
	lookup := func(name string) (string, bool) { text, set := settings[name]; return text, set }
	for text, want := range map[string]string{"$b:$a $": "/etc/b:/etc $", "$loop": "$loop refers to itself", "$nope": "$nope is not a setting"} {
		got, err := puppetconf.Expand(text, lookup)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gave %q", text, got)
		}
	}
}
