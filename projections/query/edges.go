package query

import (
	"cmp"
	"slices"
	"strings"

	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// relationships gives each metaparameter's name for its edges, and whether they point at the resource that has it.
var relationships = []struct {
	parameter, name string
	inbound         bool
}{{"before", "before", false}, {"require", "required-by", true}, {"notify", "notifies", false}, {"subscribe", "subscription-of", true}}

// NewEdges lists a catalog's containment and relationships, with aliases resolved.
func NewEdges(c *catalog.Catalog, secrets mask.Mask, namevar Namevar) []Edge {
	refs := make(map[string]string, len(c.Resources))
	for _, resource := range c.Resources {
		name := value.Undef
		if key := namevar(resource.Type); !slices.Contains(resource.Sensitive, key) {
			name = value.Dig(resource.Parameters, key)
		}
		for _, alias := range aliasesOf(resource.Title, value.Dig(resource.Parameters, "alias"), name) {
			refs[resource.Type+"["+text(alias)+"]"] = resource.Ref()
		}
	}
	for _, resource := range c.Resources {
		refs[resource.Ref()] = resource.Ref()
	}
	var edges []Edge
	seen := map[Edge]bool{}
	add := func(source, target, relationship string) {
		edge := Edge{Relationship: relationship}
		edge.SourceType, edge.SourceTitle, _ = catalog.SplitRef(secrets.Text(source))
		edge.TargetType, edge.TargetTitle, _ = catalog.SplitRef(secrets.Text(target))
		if !seen[edge] {
			seen[edge], edges = true, append(edges, edge)
		}
	}
	for _, edge := range c.Edges {
		add(edge.Source, edge.Target, "contains")
	}
	for _, resource := range c.Resources {
		for _, relationship := range relationships {
			for _, ref := range flatten(value.Dig(resource.Parameters, relationship.parameter)) {
				source := resource.Ref()
				target := cmp.Or(refs[text(ref)], refs[strings.TrimRight(strings.TrimSuffix(text(ref), "]"), "/")+"]"], text(ref))
				if relationship.inbound {
					source, target = target, source
				}
				add(source, target, relationship.name)
			}
		}
	}
	return edges
}
