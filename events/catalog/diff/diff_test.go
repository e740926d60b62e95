package diff_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bunraku/events/catalog"
	"bunraku/events/catalog/diff"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// files makes a catalog from titles and contents in turn.
func files(titlesAndContents ...string) *catalog.Catalog {
	var made catalog.Catalog
	for pair := range slices.Chunk(titlesAndContents, 2) {
		parameters := value.HashOf(value.String("content"), value.String(pair[1]))
		made.Resources = append(made.Resources, &catalog.Resource{Type: "File", Title: pair[0], Parameters: parameters})
	}
	return &made
}

func TestEachKindOfChangeIsShownAndSecretsAreNot(t *testing.T) {
	before := files("/gone", "", "/late", "", "/conf", "a\nb\n", "/auth", "pw oldsecret\n", "/same", "x", "/mode", "1")
	after := files("/conf", "a\nc\n", "/auth", "pw newsecret\n", "/same", "x", "/mode", "2", "/late", "", "/new", "newsecret")
	after.Resources[2].Line = 7
	var shown strings.Builder
	for _, change := range diff.Catalogs(before, after, mask.New("oldsecret", "newsecret")) {
		shown.WriteString(change.String())
	}
	const want = `- File[/gone]
~ File[/conf]
    content:
      @@ -1,2 +1,2 @@
       a
      -b
      +c
~ File[/auth]
    content: a secret changed
~ File[/mode]
    content: "1" → "2"
↕ File[/late] is applied in another order
+ File[/new]
    content: "[redacted]"
`
	if shown.String() != want {
		t.Errorf("got:\n%s", &shown)
	}
}

func TestAValueThatBecomesSensitiveIsNotShown(t *testing.T) {
	after := files("/key", "private")
	after.Resources[0].Sensitive = []string{"content"}
	changes := diff.Catalogs(files("/key", "private"), after, mask.Mask{})
	if len(changes) != 1 || strings.Contains(changes[0].String(), "private") {
		t.Errorf("got %v", changes)
	}
}

func TestLikeChangesAreGrouped(t *testing.T) {
	var groups diff.Groups
	for i, server := range []string{"b", "b", "c"} {
		node := fmt.Sprintf("web%d", 3-i)
		groups.Add(node, diff.Catalogs(files("/ntp", fmt.Sprintf("# %d\nserver a\n", i)),
			files("/ntp", fmt.Sprintf("# %d\nserver %s for %s\n", i, server, node)), mask.Mask{}))
	}
	list := groups.List()
	if len(list) != 2 || !slices.Equal(list[0].Nodes, []string{"web2", "web3"}) || !strings.Contains(list[0].Change.String(), "+server b for web2") {
		t.Errorf("got %v", list)
	}
}

func TestExactlyTheEditsAreFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before, after catalog.Catalog
		add := func(to *catalog.Catalog, resource *catalog.Resource, containers ...string) {
			to.Resources = append(to.Resources, resource)
			for _, container := range containers {
				to.Edges = append(to.Edges, catalog.Edge{Source: container, Target: resource.Ref()})
			}
		}
		want := map[string]string{}
		for i, edit := range rapid.SliceOf(rapid.IntRange(0, 8)).Draw(t, "edits") {
			resource := &catalog.Resource{Type: "File", Title: fmt.Sprintf("/[%d]", i)}
			if edit != 8 {
				add(&before, resource, "a", "b")
			}
			switch edit {
			case 8:
				want[resource.Ref()] = "added []"
				add(&after, resource, "a")
			case 7:
				want[resource.Ref()] = "removed []"
			case 6:
				want[resource.Ref()] = `changed [{(container) ["b"] ["c"]  false}]`
				add(&after, resource, "a", "c")
			case 5:
				want[resource.Ref()] = `changed [{(tags)  ["new"]  false}]`
				add(&after, &catalog.Resource{Type: "File", Title: resource.Title, Tags: []string{"new"}}, "a", "b")
			case 4:
				add(&after, new(*resource), "b", "a")
			default:
				add(&after, resource, "a", "b")
			}
		}
		got := map[string]string{}
		for _, change := range diff.Catalogs(&before, &after, mask.New()) {
			got[change.Resource] += fmt.Sprint(change.Action, " ", change.Parameters)
		}
		if !maps.Equal(got, want) {
			t.Fatalf("found %v, not %v", got, want)
		}
	})
}
