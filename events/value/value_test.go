package value_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bunraku/events/value"
)

func parse(t *testing.T, text string) *value.Hash {
	t.Helper()
	parsed, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.(*value.Hash)
}

func TestJSONKeepsOrderAndNumberKinds(t *testing.T) {
	const text = `{"z":1,"a":1.0,"big":18446744073709551615,"tiny":1.0e-05,"huge":1.0e+16,"list":[null,true,"é\n"]}`
	got, err := value.AppendJSON(nil, parse(t, text))
	if err != nil || string(got) != text {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestJSONRefusesWhatItWouldChange(t *testing.T) {
	for _, text := range []string{"", "{} {}", `{"a":`, "1e999", strings.Repeat("[", value.MaxDepth+1) + strings.Repeat("]", value.MaxDepth+1)} {
		if _, err := value.ParseJSON([]byte(text)); err == nil {
			t.Errorf("parsed %.20q", text)
		}
	}
	for _, v := range []value.Value{value.String("\xff"), value.Default, &value.Sensitive{Secret: value.Int(1)}, value.HashOf(value.Int(1), value.Int(2))} {
		if _, err := value.AppendJSON(nil, v); err == nil {
			t.Errorf("wrote %v", v)
		}
	}
}

func TestHashKeysOfEveryKindStayApart(t *testing.T) {
	keys := value.Array{
		value.String("1"), value.Int(1), value.Float(1), value.Array{value.Int(1)}, value.Undef, value.Bool(true),
		value.Binary("1"), value.String("\xff\x03\x02"), value.HashOf(value.Int(1), value.Int(1)), value.String("a"), value.String("A"),
	}
	// Every size, so that both the scan and the index are tried.
	for size := range len(keys) + 1 {
		var builder value.HashBuilder
		for i, key := range keys[:size] {
			builder.Set(key, value.Undef)
			builder.Set(key, value.Int(i))
		}
		hash := builder.Hash()
		for i, key := range keys {
			if got, found := hash.Get(key); found != (i < size) || found && got != value.Int(i) {
				t.Errorf("size %d: key %v gives %v, %t", size, key, got, found)
			}
		}
	}
}

func TestFilteringByNameDoesNotReadTheValues(t *testing.T) {
	const shape = `{"mounts":{"/":{"free":%d,"type":"ext4"},"/srv":{"free":1,"type":%q}}%s}`
	facts := value.Trace(parse(t, fmt.Sprintf(shape, 1, "xfs", "")))
	for name, mount := range value.Dig(facts, "mounts").(*value.Hash).All() {
		if name == value.String("/srv") {
			value.Dig(mount, "type")
		}
	}
	facts.Lookup("role")
	footprint := facts.Footprint()
	digest := func(free int, kind, extra string) [32]byte {
		return footprint.Digest(parse(t, fmt.Sprintf(shape, free, kind, extra)))
	}
	before := digest(1, "xfs", "")
	if digest(2, "xfs", `,"uptime":5`) != before {
		t.Error("facts that were not read changed the digest")
	}
	if digest(1, "zfs", "") == before || digest(1, "xfs", `,"role":null`) == before {
		t.Error("a fact that was read, or missed, did not change the digest")
	}
}

func drawHash(t *rapid.T, depth int) *value.Hash {
	var builder value.HashBuilder
	for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 3).Draw(t, "keys") {
		if depth > 0 && rapid.Bool().Draw(t, "nested") {
			builder.Put(key, drawHash(t, depth-1))
		} else {
			builder.Put(key, value.Int(rapid.IntRange(0, 1).Draw(t, "leaf")))
		}
	}
	return builder.Hash()
}

// observe plays a little program against a hash and returns all that it saw.
func observe(hash *value.Hash, steps []string) string {
	var seen []byte
	for _, step := range steps {
		switch step {
		case "keys":
			seen = value.AppendExact(seen, hash.Keys())
		case "all":
			seen = value.AppendExact(seen, value.Detach(hash))
		default:
			found, _ := hash.Lookup(step)
			if nested, ok := found.(*value.Hash); ok {
				hash, seen = nested, append(seen, '{')
			} else {
				seen = value.AppendExact(seen, found)
			}
		}
	}
	return string(seen)
}

func TestEqualDigestsCannotBeToldApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "keys", "all"}), 0, 4).Draw(t, "steps")
		first := drawHash(t, 2)
		view := value.Trace(first)
		seen := observe(view, steps)
		footprint := view.Footprint()
		for range 20 {
			second := drawHash(t, 2)
			if footprint.Digest(first) == footprint.Digest(second) && observe(second, steps) != seen {
				t.Fatal("one digest, two observations")
			}
		}
	})
}
