package diff

import (
	"cmp"
	"slices"
	"strings"
)

// Group is one difference and the nodes that have it.
type Group struct {
	// Change is as the first of the nodes has it.
	Change Change   `json:"change"`
	Nodes  []string `json:"nodes"`
}

// Groups gathers the differences of many nodes. The zero value is empty. It is
// not safe for concurrent use.
type Groups struct{ byKey map[string]*Group }

// Add takes in one node's differences. Two are alike if they add and remove the
// same, whatever the lines around it and apart from the node's own name.
func (g *Groups) Add(node string, changes []Change) {
	if g.byKey == nil {
		g.byKey = map[string]*Group{}
	}
	for _, change := range changes {
		key := strings.ReplaceAll(change.essence(), node, "\x00")
		group := g.byKey[key]
		if group == nil {
			group = &Group{Change: change}
			g.byKey[key] = group
		} else if node < group.Nodes[0] {
			group.Change = change
			group.Nodes = append(group.Nodes, group.Nodes[0])
			group.Nodes[0] = node
			continue
		}
		group.Nodes = append(group.Nodes, node)
	}
}

func (c Change) essence() string {
	parts := []string{string(c.Action), c.Resource}
	for _, parameter := range c.Parameters {
		parts = append(parts, parameter.Name, parameter.Before, parameter.After)
		for line := range strings.Lines(parameter.Patch) {
			if line[0] == '+' || line[0] == '-' {
				parts = append(parts, line)
			}
		}
	}
	return strings.Join(parts, "\x01")
}

// List returns the groups, the largest first.
func (g *Groups) List() []Group {
	groups := make([]Group, 0, len(g.byKey))
	for _, group := range g.byKey {
		groups = append(groups, Group{group.Change, slices.Compact(slices.Sorted(slices.Values(group.Nodes)))})
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(len(b.Nodes), len(a.Nodes)), cmp.Compare(a.Change.Resource, b.Change.Resource), slices.Compare(a.Nodes, b.Nodes))
	})
	return groups
}
