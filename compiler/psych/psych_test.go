package psych_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bunraku/compiler/psych"
	"bunraku/events/value"
)

// Scalars and merge keys are tested through Hiera, in ../testdata/hiera.pp.

func TestOnlyHieraRefusesDatesAndKeepsSymbols(t *testing.T) {
	const text = ":day: 2024-01-02\nkind: :linux\n"
	got, err := psych.Parse("f.yaml", text)
	if want := value.HashOf(value.String("day"), value.String("2024-01-02"), value.String("kind"), value.String("linux")); err != nil || !value.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := psych.ParseData("f.yaml", text); err == nil || !strings.HasPrefix(err.Error(), "f.yaml:1:7: ") {
		t.Errorf("a date gave %v", err)
	}
}

func TestByteOrderMarkAndCRLFChangeNothing(t *testing.T) {
	const text = "a: 1\nb: |\n  x\n  y\n"
	want, _ := psych.ParseData("", text)
	if got, err := psych.ParseData("", "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")); err != nil || !value.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestLimits(t *testing.T) {
	lists, merges := "a0: &a0 [x, x]\n", "a0: &a0 {k: v}\n"
	for i := range 60 {
		lists += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: *a%d, k%[1]d: *a%[2]d}\n", i+1, i)
	}
	for text, want := range map[string]string{
		lists: "limit", merges: "limit", "a: &a [*a]": "its own anchor",
		strings.Repeat("[", 100_000): "depth", "a: !ruby/object:File {}": "Ruby class",
	} {
		if _, err := psych.Parse("f.yaml", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gave %v, want an error about %q", text, err, want)
		}
	}
}

func plainData(depth int) *rapid.Generator[value.Value] {
	lookalikes := []string{"", "yes", "~", "1,000", "0755", "1:30", ":a", "2024-01-02", "<<", ".inf", "1e3", "a: b", " a", "a\n", "\xff", "---"}
	return rapid.Custom(func(t *rapid.T) value.Value {
		switch kind := rapid.IntRange(0, 4+2*min(depth, 1)).Draw(t, "kind"); kind {
		case 0:
			return rapid.SampledFrom([]value.Value{value.Undef, value.Bool(true), value.Float(math.Inf(-1)), value.BigInt("99999999999999999999")}).Draw(t, "special")
		case 1:
			return value.Int(rapid.Int64().Draw(t, "integer"))
		case 2:
			return value.Float(rapid.Float64().Draw(t, "float"))
		case 3, 4:
			return value.String(rapid.OneOf(rapid.String(), rapid.SampledFrom(lookalikes)).Draw(t, "text"))
		case 5:
			return append(value.Array{}, rapid.SliceOfN(plainData(depth-1), 0, 3).Draw(t, "items")...)
		}
		return value.HashOf(value.String(rapid.SampledFrom(lookalikes).Draw(t, "key")), plainData(depth-1).Draw(t, "value"))
	})
}

func TestWhatIsDumpedReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := plainData(3).Draw(t, "data")
		text, err := psych.Dump(want)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := psych.ParseData("", string(text)); err != nil || !value.Equal(got, want) {
			t.Fatalf("%s reads back as %#v, %v", text, got, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("a: &a {b: [1_0, 0x1, 1:30.5, :'s', !!float 1, !!binary aGk=]}\nc: {<<: [*a]}\n")
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := psych.ParseData("", text); err == nil && v == nil {
			t.Error("neither a value nor an error")
		}
	})
}

func TestNestingThroughAliasesHasALimit(t *testing.T) {
	nest := func(inner string) string { return strings.Repeat("[", 600) + inner + strings.Repeat("]", 600) }
	anchored := "a: &a " + nest("1") + "\n"
	if _, err := psych.Parse("f.yaml", anchored+"b: [*a]\nc: "+nest("2")); err != nil {
		t.Error(err)
	}
	if _, err := psych.Parse("f.yaml", anchored+"b: "+nest("*a")); err == nil || !strings.Contains(err.Error(), "f.yaml:2:") {
		t.Errorf("got %v, want an error at line 2", err)
	}
}
