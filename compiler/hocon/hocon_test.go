package hocon_test

import (
	"fmt"
	"strings"
	"testing"

	"bunraku/compiler/hocon"
	"bunraku/events/value"
)

// What documents mean is tested through Hiera, in ../testdata/hiera.pp.

func TestMistakesNameTheirLine(t *testing.T) {
	bomb := "a0 = [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d = ${a%d} ${a%[2]d}\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a = 1\nb = x@y":                  "f.conf:2:",
		"a = 1\nb = \"x\nc = 1":           "f.conf:2:5",
		"a {\n  b = 1\n":                  "expected a key",
		"a = ${b}\nb = ${a}":              "depends on itself",
		"a { b = ${a} }":                  "depends on itself",
		"a = [1] x":                       "cannot be joined",
		"a = 1\na = ${?PORT}":             "environment variables are not read",
		"a = ${HOME}":                     "not set in this file",
		"include \"other.conf\"":          "include is not supported",
		"a = " + strings.Repeat("[", 1e4): "nests deeper",
		bomb:                              "limit",
	} {
		if _, err := hocon.Parse("f.conf", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("\uFEFFa { b = 1, c: [1.5, \"x\\n\", 10s] }\r\na.d = ${a.b} x ${?e} // note\nl += \"\"\"raw\"\"\"\nm = ${a} { f = null }")
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := hocon.Parse("", text); err == nil && v.Kind() != value.KindHash {
			t.Errorf("got %v", v)
		}
	})
}
