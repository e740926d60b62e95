package stored_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/store"
	"bunraku/events/storetest"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/query"
	"bunraku/projections/query/stored"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

var types = []string{"File", "File_line", "Service"}

// site is a fleet's state, and beside it the rows that each node should give.
type site struct {
	store *store.Store
	state *projections.State
	rows  map[string][]string
}

func (s *site) apply(node string, body events.Body) {
	s.state = s.state.Apply(events.Event{Sequence: s.state.Sequence + 1, Type: body.EventType(), Node: node, Body: body})
}

// compile gives a node a catalog that shares runs with the others', whatever their secrets are.
func (s *site) compile(t *rapid.T, node string) {
	secrets, changed := rapid.SliceOfN(rapid.Just("hunter2"), 0, 1).Draw(t, "secrets"), rapid.IntRange(0, 47).Draw(t, "changed")
	compiled := &catalog.Catalog{Name: node}
	s.rows[node] = nil
	for i := range rapid.SampledFrom([]int{0, 48, 48}).Draw(t, "size") {
		content := "hunter2"
		if i == changed {
			content = node
		}
		resource := &catalog.Resource{
			Type: types[i%len(types)], Title: fmt.Sprint("r", i), File: strings.Repeat("/long", 100),
			Parameters: value.HashOf(value.String("content"), value.String(content), value.String("type"), value.HashOf(value.String("type"), value.String("File"))),
		}
		compiled.Resources = append(compiled.Resources, resource)
		s.rows[node] = append(s.rows[node], fmt.Sprint(node, " ", resource.Type, " ", resource.Title, " ", mask.New(secrets...).Text(content)))
	}
	slices.Sort(s.rows[node])
	s.apply(node, &events.FactsSubmitted{})
	s.apply(node, &events.CatalogPublished{
		Catalog: must(s.store.Catalogs.Put(t.Context(), compiled)), Secrets: must(s.store.Blobs.PutJSON(t.Context(), secrets)),
		Basis: events.Basis{Position: s.state.Sequence},
	})
}

func TestHeldResourcesAreThoseOfTheLatestCatalogs(t *testing.T) {
	opened := storetest.New(t)
	rapid.Check(t, func(t *rapid.T) {
		s := &site{store: opened, state: &projections.State{}, rows: map[string][]string{}}
		fleet := stored.New(opened, stored.Dialect{Namevar: func(string) string { return "name" }})
		s.apply("n2, which has no catalog", &events.FactsSubmitted{})
		for range 5 {
			for _, node := range rapid.SliceOfN(rapid.SampledFrom(strings.Fields("n1 n2 n3 n4 n5")), 0, 3).Draw(t, "nodes") {
				s.compile(t, node)
			}
			typeName, filter := rapid.SampledFrom(append([]string{""}, types...)).Draw(t, "type"), ""
			if typeName != "" {
				filter = fmt.Sprintf("type = %q", typeName)
			}
			var got, want []string
			for _, node := range slices.Sorted(maps.Keys(s.rows)) {
				want = append(want, slices.DeleteFunc(slices.Clone(s.rows[node]), func(row string) bool {
					return typeName != "" && strings.Fields(row)[1] != typeName
				})...)
			}
			plan := must(query.Prepare(value.String("resources { "+filter+" }"), query.Options{}))
			for _, row := range must(plan.Rows(t.Context(), must(fleet.At(t.Context(), s.state)))) {
				got = append(got, fmt.Sprintf("%s %s %s %s",
					value.Dig(row, "certname"), value.Dig(row, "type"), value.Dig(row, "title"), value.Dig(row, "parameters", "content")))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("for %s:\n got %q\nwant %q", cmp.Or(typeName, "all types"), got, want)
			}
		}
	})
}
