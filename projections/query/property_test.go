package query_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
	"bunraku/projections/query"
)

// Queries work on JSON text and take short cuts. These tests hold them to plain scans of decoded values.

var words = rapid.SampledFrom([]string{"a", "b", "0", `q"}`, `\`, "é\n", "hunter2", `pass "word"`})

func values(depth int) *rapid.Generator[value.Value] {
	return rapid.Custom(func(t *rapid.T) value.Value {
		switch kind := rapid.IntRange(0, 1+min(2*depth, 2)).Draw(t, "kind"); kind {
		case 0:
			return value.String(words.Draw(t, "word"))
		case 1:
			return rapid.SampledFrom(value.Array{
				value.Undef, value.Bool(true), value.Bool(false), value.Int(0), value.Int(-5), value.Float(0.5), value.Float(1e30), value.BigInt("99999999999999999999"),
			}).Draw(t, "scalar")
		case 2:
			return value.Array(rapid.SliceOfN(values(depth-1), 0, 3).Draw(t, "items"))
		}
		return hashes(words, values(depth-1)).Draw(t, "hash")
	})
}

// hashes have their keys in order, so that equal ones are spelt alike.
func hashes(keys *rapid.Generator[string], members *rapid.Generator[value.Value]) *rapid.Generator[*value.Hash] {
	return rapid.Map(rapid.MapOfN(keys, members, 0, 4), func(drawn map[string]value.Value) *value.Hash {
		built := value.NewHashBuilder(len(drawn))
		for _, key := range slices.Sorted(maps.Keys(drawn)) {
			built.Put(key, drawn[key])
		}
		return built.Hash()
	})
}

func spell(v value.Value) string { return string(must(value.AppendJSON(nil, v))) }

// expectRows runs an AST, and requires rows with these cells, in any order.
func expectRows(t *rapid.T, source query.Source, options query.Options, ast string, want []string) {
	var got []string
	for _, row := range must(must(query.Compile(must(value.ParseJSON([]byte(ast))), options)).Rows(t.Context(), source)) {
		var cells value.Array
		for _, cell := range row.(*value.Hash).All() {
			cells = append(cells, cell)
		}
		got = append(got, spell(cells))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("%s\n got %s\nwant %s", ast, got, want)
	}
}

func eachLeaf(path value.Array, v value.Value, visit func(path value.Array, leaf value.Value)) {
	switch v := v.(type) {
	case *value.Hash:
		for key, member := range v.All() {
			eachLeaf(append(slices.Clone(path), key), member, visit)
		}
	case value.Array:
		for i, item := range v {
			eachLeaf(append(slices.Clone(path), value.Int(i)), item, visit)
		}
	default:
		visit(path, v)
	}
}

func typeOf(leaf value.Value) value.String {
	return map[string]value.String{
		"value.String": "string", "value.Int": "integer", "value.BigInt": "integer", "value.Float": "float", "value.Bool": "boolean", "value.undef": "null",
	}[fmt.Sprintf("%T", leaf)]
}

func TestFactQueriesAgreeWithAPlainScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, wanted := newFleet(), values(1).Filter(func(v value.Value) bool { return v != value.Undef }).Draw(t, "wanted")
		source.nodes = nil
		var equal, paths, leaves []string
		leavesAt, leavesOfDepth := map[string][]string{}, map[int][]string{}
		for i, facts := range rapid.SliceOfN(hashes(words, values(3)), 1, 4).Draw(t, "facts") {
			certname := value.String(source.set(fmt.Sprint("n", i), "Web", spell(facts)).Certname)
			facts = facts.With(value.String("trusted"), hash(`{"extensions":{"pp_role":"Web"}}`))
			for name, fact := range facts.All() {
				if spell(fact) == spell(wanted) {
					equal = append(equal, spell(value.Array{certname, name}))
				}
			}
			eachLeaf(nil, facts, func(path value.Array, leaf value.Value) {
				row := spell(value.Array{certname, path, leaf})
				leaves, leavesAt[spell(path)], leavesOfDepth[len(path)] = append(leaves, row), append(leavesAt[spell(path)], row), append(leavesOfDepth[len(path)], row)
				if row := spell(value.Array{path, typeOf(leaf)}); !slices.Contains(paths, row) {
					paths = append(paths, row)
				}
			})
		}
		expect := func(entity, columns, filter string, want []string) {
			expectRows(t, source, query.Options{}, fmt.Sprintf(`["from",%q,["extract",%s,%s]]`, entity, columns, filter), want)
		}
		const contents = `["certname","path","value"]`
		path, depth := rapid.SampledFrom(slices.Sorted(maps.Keys(leavesAt))).Draw(t, "path"), rapid.IntRange(1, 4).Draw(t, "depth")
		expect("facts", `["certname","name"]`, `["=","value",`+spell(wanted)+`]`, equal)
		expect("facts", `["certname","name"]`, `["in","value",["array",[`+spell(wanted)+`]]]`, equal)
		expect("fact_contents", contents, "null", leaves)
		expect("fact_contents", contents, `["=","path",`+path+`]`, leavesAt[path])
		expect("fact_contents", contents, `["~>","path",[".*"`+strings.Repeat(`,".*"`, depth-1)+`]]`, leavesOfDepth[depth])
		expect("fact_paths", `["path","type"]`, "null", paths)
		expect("fact_paths", `["path","type"]`, `["=","type","float"]`, slices.DeleteFunc(paths, func(row string) bool { return !strings.HasSuffix(row, `,"float"]`) }))
	})
}

func TestResourcesAreMaskedAsDecodedOnesAre(t *testing.T) {
	nested := rapid.Just[value.Value](value.Array{hash(`{"__ptype":"Sensitive","__pvalue":"inner"}`)})
	rapid.Check(t, func(t *rapid.T) {
		resource := &catalog.Resource{
			Type: "File", Title: words.Draw(t, "title"), Tags: []string{"file", words.Draw(t, "tag")},
			Parameters: hashes(words, rapid.OneOf(values(2), nested)).Draw(t, "parameters"), Sensitive: rapid.SliceOfN(words, 0, 1).Draw(t, "sensitive"),
		}
		secrets := mask.New(rapid.SliceOfN(rapid.SampledFrom([]string{"hunter2", "Hunter2", "b", "first line\npass \"word\"\n"}), 0, 2).Draw(t, "secrets")...)
		source := newFleet()
		source.nodes = source.nodes[:1]
		reader := query.ResourceReader{Namevar: func(string) string { return "path" }, Secrets: secrets}
		source.resources[source.nodes[0]] = query.NewResources(nil, reader.Applied(listed([]*catalog.Resource{resource})))

		kept := value.NewHashBuilder(0)
		for name, parameter := range resource.Parameters.All() {
			if !slices.Contains(resource.Sensitive, string(name.(value.String))) {
				kept.Set(name, mask.Mask{}.Value(parameter))
			}
		}
		whole := &catalog.Resource{Title: resource.Title, Tags: resource.Tags, Parameters: kept.Hash()}
		shown := secrets.Resource(whole)
		expectRows(t, source, query.Options{}, `["from","resources",["extract",["title","tags","parameters"]]]`,
			[]string{spell(value.Array{value.String(shown.Title), value.Strings(shown.Tags), shown.Parameters})})
		expectRows(t, source, query.Options{ShowSecrets: true}, `["from","resources",["extract",["title","parameters"]]]`,
			[]string{spell(value.Array{value.String(whole.Title), whole.Parameters})})
	})
}
