package catalog_test

import (
	"testing"

	"pgregory.net/rapid"

	"bunraku/events/catalog"
	"bunraku/events/value"
)

const sample = `{"tags":["settings"],"name":"web1","version":7,"code_id":null,"catalog_uuid":"u","catalog_format":2,` +
	`"environment":"production","resources":[{"type":"Class","title":"main","tags":[],"exported":false},` +
	`{"type":"File","title":"/a[1]","tags":["hcdv.conf-a-b"],"file":"/x.pp","line":3,"exported":true,"kind":"compilable_type",` +
	`"parameters":{"mode":"0644","backup":5,"owner":["a"]},"sensitive_parameters":["mode"]}],` +
	`"edges":[{"source":"Class[main]","target":"File[/a[1]]"}],"classes":["settings"]}`

func parseSample(t *testing.T) *catalog.Catalog {
	t.Helper()
	parsed, err := catalog.Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestJSONRoundTrip(t *testing.T) {
	if got, err := parseSample(t).AppendJSON(nil); err != nil || string(got) != sample {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestSelectorsMatchOtherNodesExports(t *testing.T) {
	file := parseSample(t).Resources[1]
	for _, c := range []struct {
		attribute string
		value     value.Value
		want      bool
	}{
		{"tag", value.String("hcdV.conf-a-b"), true},
		{"tag", value.String("hcdv"), false},
		{"title", value.String("/a[1]"), true},
		{"title", value.String("/A[1]"), false},
		{"backup", value.Int(5), true},
		{"backup", value.String("5"), false},
		{"owner", value.String("a"), false},
		{"owner", value.Array{value.String("a")}, true},
		{"group", value.Undef, false},
	} {
		for operator, want := range map[catalog.Operator]bool{catalog.Equal: c.want, catalog.NotEqual: !c.want} {
			where := &catalog.Condition{Operator: operator, Attribute: c.attribute, Value: value.Data{Value: c.value}}
			if got := (catalog.Selector{Type: "File", Where: where}).Matches(file); got != want {
				t.Errorf("%s %s %v: got %t", c.attribute, operator, c.value, got)
			}
		}
	}
}

func TestParseLikeSharesWhatIsEqualAndReadsTheRest(t *testing.T) {
	like := parseSample(t)
	like.Resources[1].Line++
	parsed, err := catalog.ParseLike([]byte(sample), like)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := parsed.AppendJSON(nil); string(got) != sample || parsed.Resources[0] != like.Resources[0] {
		t.Errorf("got %s", got)
	}
}

func TestParseLikeGivesWhatParseDoes(t *testing.T) {
	catalogs := rapid.Custom(func(t *rapid.T) *catalog.Catalog {
		c := &catalog.Catalog{Name: `,"resources":[`}
		for _, title := range rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "c", `],"edges":[`})).Draw(t, "titles") {
			c.Resources = append(c.Resources, &catalog.Resource{Type: "File", Title: title, Line: rapid.IntRange(1, 2).Draw(t, "line")})
			c.Edges = append(c.Edges, catalog.Edge{Source: "Class[main]", Target: "File[" + title + "]"})
		}
		return c
	})
	rapid.Check(t, func(t *rapid.T) {
		text, _ := catalogs.Draw(t, "stored").AppendJSON(nil)
		like := catalogs.Draw(t, "like")
		parsed, err := catalog.ParseLike(text, like)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := parsed.AppendJSON(nil); string(got) != string(text) {
			t.Fatalf("got %s, want %s", got, text)
		}
		if _, err := catalog.ParseLike(text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")], like); err == nil {
			t.Fatal("a catalog that was cut short was read")
		}
	})
}
