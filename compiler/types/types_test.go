package types

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	"bunraku/compiler/regex"
	"bunraku/events/value"
)

// What the language does with types and values is tested against Puppet's
// recorded answers, in test/differential. These tests cover what Go callers rely on.

var sampleTypes = []string{
	"Any", "Undef", "Integer", "Integer[1]", "Integer[default, 5]", "Float[1.0, 2.0]", "Numeric", "String", "String[1, 3]", "Boolean",
	"Enum['a', 'b', true]", "Pattern[/a/, /b/]", "Regexp[/a/]", "Scalar", "ScalarData", "Data", "RichData", "Array", "Array[String, 1]",
	"Hash[String, Data]", "Hash[0, 0]", "Collection[1, 2]", "Tuple[String, Integer, 1, 3]", "Optional[String]", "NotUndef[Data]",
	"Struct[{'a' => Integer, Optional['b'] => String, NotUndef['c'] => Any}]", "Variant[String, Integer[0, 9]]", "Type[Integer]", "Sensitive",
	"Iterable[String]", "Callable[[String, 1, 2], Integer]", "Init[Integer, 2]", "Timespan['0-00:00:01.0']", "SemVer['1.x']", "URI",
	"Class[a::b]", "Resource", "Deferred", "Error['kind']", "Binary",
}

func parse(t testing.TB, text string) Type {
	t.Helper()
	parsed, err := Parse(text, nil)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func made(typeName string, args ...value.Value) value.Value {
	return must(New(must(Parse(typeName, nil)), args, nil))
}

func anyValue(depth int) *rapid.Generator[value.Value] {
	leaves := []value.Value{
		value.Undef, value.Default, value.Bool(true), value.Int(1), value.Int(7), value.Float(1.5), value.String("a"), value.String(""),
		value.String(TypeKey), value.Binary("\xff"), regex.MustCompile("a/"), made("Timestamp", value.Float(-1.25)), made("Timespan", value.Float(-1.25)),
		made("SemVer", value.String("1.2.3-a")), made("SemVerRange", value.String("1.x")), made("URI", value.String("http://a/b")), ResourceRef("file", "/a"),
	}
	return rapid.Custom(func(t *rapid.T) value.Value {
		shape := rapid.IntRange(0, 5).Draw(t, "shape")
		if depth == 0 || shape < 2 {
			return rapid.SampledFrom(leaves).Draw(t, "leaf")
		}
		items := value.Array(rapid.SliceOfN(anyValue(depth-1), 0, 4).Draw(t, "items"))
		return []value.Value{items, value.HashOf(items[:len(items)/2*2]...), &value.Sensitive{Secret: items}, NewDeferred("f", items)}[shape-2]
	})
}

func TestTypesSurviveTextAndRichData(t *testing.T) {
	for _, text := range sampleTypes {
		original := parse(t, text)
		if got := original.String(); got != text && text != "Deferred" {
			t.Errorf("%s prints as %s", text, got)
		}
		if back, err := FromData(ToData(original), nil); err != nil || !value.Equal(back, original) {
			t.Errorf("%s comes back from rich data as %v, %v", text, back, err)
		}
	}
}

func TestValuesSurviveRichData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := anyValue(3).Draw(t, "value")
		text, err := value.AppendJSON(nil, ToData(v))
		if err != nil {
			t.Fatal(err)
		}
		if back, err := FromData(must(value.ParseJSON(text)), nil); err != nil || !value.Equal(back, v) {
			t.Fatalf("%s comes back as %v, %v", text, back, err)
		}
	})
}

func TestBadRichDataIsAnError(t *testing.T) {
	for _, text := range []string{
		`{"__ptype": "Nothing"}`, `{"__ptype": "Hash", "__pvalue": [1]}`, `{"__ptype": "Binary", "__pvalue": "!"}`, `{"__ptype": "Deferred"}`,
		`{"__ptype": ""}`, `{"__ptype": "Pcore::NothingType"}`, `{"__ptype": "Pcore::IntegerType", "from": "a"}`, `{"__ptype": "Pcore::StructType", "elements": [1]}`,
	} {
		if v, err := FromData(must(value.ParseJSON([]byte(text))), nil); err == nil {
			t.Errorf("%s gave %v", text, v)
		}
	}
}

func TestAValueIsAnInstanceOfItsType(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Puppet infers one type for [undef, 1] that leaves undef out, and Sensitive holds such a type.
		v := anyValue(1).Filter(func(v value.Value) bool { return !is[*value.Sensitive](v) }).Draw(t, "value")
		if inferred := Infer(v); !inferred.Accepts(v) {
			t.Fatalf("%s is not a %s", Inspect(v), inferred)
		}
	})
}

func TestInstanceChecksAllocateNothing(t *testing.T) {
	var v value.Value = value.HashOf(value.String("a"), value.Array{value.String("abc"), value.Int(1000), value.Undef, value.Float(1.5)})
	for _, text := range []string{
		"Data", "RichData", "Hash[String[1, 5], Array[Optional[Variant[Enum[x], Integer[0], Float[1, 2], String]]]]",
		"Struct[{a => Tuple[String, Numeric, Any, Scalar], b => Optional[Boolean]}]",
	} {
		wanted := parse(t, text)
		if allocations := testing.AllocsPerRun(100, func() { _ = wanted.Accepts(v) }); !wanted.Accepts(v) || allocations > 0 {
			t.Errorf("%s: accepts %v, with %v allocations", text, wanted.Accepts(v), allocations)
		}
	}
}

func TestInstanceChecksReadOnlyWhatTheyNeed(t *testing.T) {
	facts := value.Trace(value.HashOf(value.String("uptime"), value.Int(1)))
	if !Hash.Accepts(facts) || !Iterable.Accepts(facts) || facts.Footprint().Keys {
		t.Error("Hash and Iterable listed the keys")
	}
	if !parse(t, "Hash[String, Any]").Accepts(facts) || len(facts.Footprint().Entries) > 0 {
		t.Error("Hash[String, Any] read a value")
	}
}

func TestMismatch(t *testing.T) {
	secret := &value.Sensitive{Secret: value.String("hunter2")}
	for _, c := range []struct {
		wanted string
		v      value.Value
		want   string
	}{
		{"String", value.Int(1), "expects a String value, got Integer"},
		{"Optional[Enum[a, b]]", value.String("c"), "expects an Optional[Enum['a', 'b']] value, got 'c'"},
		{"Integer[1, 5]", value.Int(9), "expects an Integer[1, 5] value, got 9"},
		{"Array[Hash[String, Integer]]", value.Array{value.HashOf(value.String("k"), value.Undef)}, "index 0 entry 'k' expects an Integer value, got Undef"},
		{"Array[String, 1]", value.Array{}, "expects its size to be at least 1, got 0"},
		{"Struct[{a => Integer}]", value.HashOf(), "expects a value for the key 'a'"},
		{"Struct[{a => Any}]", value.HashOf(value.String("b"), value.Undef), "has the unknown key 'b'"},
		{"Sensitive[Integer]", secret, "expects a Sensitive[Integer] value, got Sensitive[String]"},
	} {
		if got := Mismatch(parse(t, c.wanted), c.v); got != c.want {
			t.Errorf("%s: got %q, want %q", c.wanted, got, c.want)
		}
	}
}

func TestRunawayResultsAreRefused(t *testing.T) {
	var bomb value.Value = value.String(string(make([]byte, 1<<20)))
	for range 60 {
		bomb = value.Array{bomb, bomb}
	}
	for name, operation := range map[string]func() error{
		"Text":    func() error { Text(bomb); return nil },
		"Gauge":   func() error { _, err := new(Gauge).Measure(bomb); return err },
		"Flatten": func() error { _, err := Flatten(bomb.(value.Array)); return err },
		"Array":   func() error { _, err := New(Array, []value.Value{value.Int(1 << 40)}, nil); return err },
	} {
		err := func() (err error) {
			defer Recover(&err)
			return operation()
		}()
		if !errors.Is(err, ErrTextTooLong) && !errors.Is(err, ErrTooManyItems) && !errors.Is(err, errValueTooLarge) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func FuzzFormats(f *testing.F) {
	for _, format := range []string{"%5.2f", "%#x", "%<a>s", "%1$*2$d", "%-D:%3N", "%10:z", "%F %T", ">=1.2 <2 || 3.x", "http://a/b?c", "\xff"} {
		f.Add(format, "2020-01-01 10:00:00")
	}
	f.Fuzz(func(_ *testing.T, format, text string) {
		for _, v := range []value.Value{value.Int(-255), value.Float(0.5), value.String(text), value.Array{value.Undef, value.HashOf()}} {
			_, _ = Sprintf(format, []value.Value{v, value.Int(3)})
			_, _ = Format(v, value.String(format))
		}
		_, _ = Timestamp{}.Format(format, text, nil)
		_, _ = Timespan{}.Format(format)
		for _, t := range []Type{anyTimestamp, anyTimespan, anySemVer, anySemVerRange, anyURI, Integer, Float, Numeric, Binary, typeOf(nil)} {
			_, _ = New(t, []value.Value{value.String(format)}, nil)
			_, _ = New(t, []value.Value{value.String(text), value.String(format)}, nil)
		}
	})
}

func BenchmarkAccepts(b *testing.B) {
	wanted := parse(b, `Optional[Hash[String[1], Variant[Boolean, Array[Pattern[/\A\/([^\n\/\0]+\/*)*\z/]]]]]`)
	var v value.Value = value.HashOf(value.String("a"), value.Bool(true), value.String("b"), value.Strings([]string{"/etc/apache2/conf.d", "/var/log"}))
	for b.Loop() {
		wanted.Accepts(v)
	}
}
