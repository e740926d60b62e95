package diagnostic_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"bunraku/compiler/diagnostic"
)

func sample() *diagnostic.Diagnostic {
	source := diagnostic.NewSource("first\r\n\té = \x1b$nmae\r\n")
	d := diagnostic.Errorf(source.PlaceAt("a.pp", strings.Index(source.Text, "$")), "unknown variable").WithSuggestion("$name")
	d.Chain = []diagnostic.Note{{Message: "Class[A]", File: "site.pp", Line: 3}}
	return d.WithNote(source.PlaceOf("a.pp", 1, 0), "see also")
}

func TestRenderPointsAtTheCharacterAndHidesControlCodes(t *testing.T) {
	want := "a.pp:2:7: error: unknown variable\n  2 | \té = \uFFFD$nmae\n    | \t     ^\n  did you mean $name?\n" +
		"a.pp:1: note: see also\n  1 | first\n  in Class[A], from site.pp:3\n"
	if got := sample().Render(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestJSONKeepsEverythingShown(t *testing.T) {
	text, err := json.Marshal(sample())
	var read diagnostic.Diagnostic
	if err := errors.Join(err, json.Unmarshal(text, &read)); err != nil {
		t.Fatal(err)
	}
	if read.Render() != sample().Render() || !strings.Contains(string(text), `"file":"a.pp","line":2,"column":7`) {
		t.Errorf("read back %s", text)
	}
}

func TestFromCopiesAndKeepsTheCause(t *testing.T) {
	cached := diagnostic.Errorf(diagnostic.Place{}, "reading: %w", fs.ErrNotExist)
	copied := diagnostic.From(fmt.Errorf("wrapped: %w", cached), diagnostic.Place{File: "a.pp", Line: 1}).WithNote(diagnostic.Place{}, "note")
	if copied.Error() != "a.pp:1: reading: file does not exist; note" || !errors.Is(copied, fs.ErrNotExist) || cached.Line != 0 || cached.Notes != nil {
		t.Errorf("the copy is %v, and the original %v", copied, cached)
	}
}

func TestNearest(t *testing.T) {
	names := []string{"owner", "ensure", "mode", "node", "x"}
	for name, want := range map[string]string{"ensrue": "ensure", "Owner": "owner", "ode": "mode", "content": "", "y": ""} {
		if got := diagnostic.Nearest(name, slices.Values(names)); got != want {
			t.Errorf("%s suggests %q, want %q", name, got, want)
		}
	}
}
