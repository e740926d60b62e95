package migrate

import (
	"fmt"
	"testing"

	"bunraku/compiler"
	"bunraku/events/catalog"
	"bunraku/events/catalog/diff"
	"bunraku/events/mask"
	"bunraku/events/value"
)

func parsed(t *testing.T, resources string) *catalog.Catalog {
	t.Helper()
	whole, err := catalog.Parse([]byte(`{"environment":"production","resources":[` + resources + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return whole
}

func TestOnlyWhatPuppetDBDoesToCollectedResourcesIsExpected(t *testing.T) {
	theirs := parsed(t, `
		{"type":"File","title":"own","tags":["a"]},
		{"type":"File","title":"second"}, {"type":"File","title":"first","parameters":{"path":"/p","alias":["/p"]}},
		{"type":"File","title":"secret"},
		{"type":"File","title":"given","exported":true}`)
	var ours compiler.Result
	ours.Catalog = parsed(t, `
		{"type":"File","title":"first","tags":["role"],"parameters":{"path":"/p"}}, {"type":"File","title":"own","tags":["b"]},
		{"type":"File","title":"second"},
		{"type":"File","title":"secret","parameters":{"content":"hunter2"},"sensitive_parameters":["content"]}`)
	ours.Exports = parsed(t, `{"type":"File","title":"given","exported":true}`).Resources
	foreign := compiler.Origin{Exporter: "web1"}
	ours.Provenance = map[string]compiler.Origin{"File[first]": foreign, "File[secret]": foreign, "File[second]": {Classes: []string{"File[first]"}}}

	names := func(changes []diff.Change) (names []string) {
		for _, change := range changes {
			names = append(names, change.Resource)
		}
		return names
	}
	differences, expected := judge(theirs, &ours, mask.Mask{})
	if got := fmt.Sprint(names(differences), names(expected)[0]); got != "[File[own] File[secret]]File[first]" {
		t.Errorf("got %s", got)
	}
}

func TestAnImportKeepsOnlyDeclaredAliases(t *testing.T) {
	for stored, want := range map[string]string{
		`{"alias":["/p"],"path":"/p"}`:        `{"path":"/p"}`,
		`{"alias":["mine","/p"],"path":"/p"}`: `{"path":"/p","alias":["mine"]}`,
	} {
		var parameters value.Hash
		if err := parameters.UnmarshalJSON([]byte(stored)); err != nil {
			t.Fatal(err)
		}
		if got, _ := withoutAddedAlias(&parameters).MarshalJSON(); string(got) != want {
			t.Errorf("%s gave %s", stored, got)
		}
	}
}
