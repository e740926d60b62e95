// Package diff says how two catalogs differ, in a form that is safe to show.
package diff

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Action is what happened to a resource.
type Action string

// The actions. Moved is a change of the order in which an agent applies resources.
const (
	Added   Action = "added"
	Removed Action = "removed"
	Changed Action = "changed"
	Moved   Action = "moved"
)

// Change is the difference in one resource. All its text is masked.
type Change struct {
	// Resource is a reference. An export's starts with @@.
	Resource   string      `json:"resource"`
	Action     Action      `json:"action"`
	File       string      `json:"file,omitzero"`
	Line       int         `json:"line,omitzero"`
	Parameters []Parameter `json:"parameters,omitempty"`
}

// Parameter is the difference in one parameter, or in "(tags)" or "(container)".
type Parameter struct {
	Name string `json:"name"`
	// Before and After are JSON, and empty where the parameter is not set.
	Before string `json:"before,omitzero"`
	After  string `json:"after,omitzero"`
	// Patch stands in for them where the text has several lines: it is a unified diff's hunks.
	Patch string `json:"patch,omitzero"`
	// Secret is set when all of the difference is in what is masked.
	Secret bool `json:"secret,omitzero"`
}

// Catalogs compares two catalogs, either of which may be nil. Where a resource
// is declared is no difference. The mask must hold both catalogs' secrets.
func Catalogs(before, after *catalog.Catalog, secrets mask.Mask) []Change {
	none := &catalog.Catalog{}
	return comparison{secrets: secrets}.run(cmp.Or(before, none), cmp.Or(after, none))
}

// Exports compares two lists of one node's exports.
func Exports(before, after []*catalog.Resource, secrets mask.Mask) []Change {
	return comparison{secrets, "@@"}.run(&catalog.Catalog{Resources: before}, &catalog.Catalog{Resources: after})
}

type comparison struct {
	secrets mask.Mask
	prefix  string
}

func (c comparison) run(before, after *catalog.Catalog) []Change {
	var changes []Change
	note := func(resource *catalog.Resource, action Action, parameters []Parameter) {
		changes = append(changes, Change{c.prefix + c.secrets.Text(resource.Ref()), action, resource.File, resource.Line, parameters})
	}
	positions, removed := align(before.Resources, after.Resources)
	for _, resource := range removed {
		note(resource, Removed, nil)
	}
	moved, containers := movedPositions(positions), changedContainers(before.Edges, after.Edges)
	for i, resource := range after.Resources {
		if positions[i] == absent {
			note(resource, Added, c.parameters(&catalog.Resource{}, resource))
			continue
		}
		old, contained := before.Resources[positions[i]], containers[nameOf(resource)]
		parameters := slices.Concat(c.parameters(old, resource),
			c.set("(tags)", old.Tags, resource.Tags), c.set("(container)", contained.before, contained.after))
		if len(parameters) > 0 {
			note(resource, Changed, parameters)
		} else if moved[positions[i]] {
			note(resource, Moved, nil)
		}
	}
	return changes
}

func (c comparison) parameters(before, after *catalog.Resource) (differences []Parameter) {
	if before == after {
		return nil
	}
	for _, key := range before.Parameters.Merge(after.Parameters).Keys() {
		name := string(key.(value.String))
		old, _ := before.Parameters.Lookup(name)
		current, _ := after.Parameters.Lookup(name)
		wasSensitive, isSensitive := slices.Contains(before.Sensitive, name), slices.Contains(after.Sensitive, name)
		if wasSensitive == isSensitive && identical(old, current) {
			continue
		}
		old, wasSet := c.secrets.Parameter(before, name)
		current, isSet := c.secrets.Parameter(after, name)
		if wasSet && isSet && (wasSensitive || isSensitive || identical(old, current)) {
			differences = append(differences, Parameter{Name: name, Secret: true})
		} else {
			differences = append(differences, describe(name, old, current))
		}
	}
	return differences
}

func identical(a, b value.Value) bool {
	if text, ok := a.(value.String); ok {
		return b == value.Value(text)
	}
	return bytes.Equal(value.AppendExact(nil, a), value.AppendExact(nil, b))
}

func describe(name string, before, after value.Value) Parameter {
	old, wasText := before.(value.String)
	current, isText := after.(value.String)
	if (wasText || before == value.Undef) && (isText || after == value.Undef) && strings.Contains(string(old+current), "\n") {
		unified := udiff.Unified("", "", string(old), string(current))
		return Parameter{Name: name, Patch: unified[max(0, strings.Index(unified, "@@")):]}
	}
	return Parameter{Name: name, Before: spell(before), After: spell(after)}
}

func spell(v value.Value) string {
	if v == value.Undef {
		return ""
	}
	text, _ := value.AppendJSON(nil, v) // a catalog holds plain data
	return string(text)
}

// set describes what left and what joined a list whose order means nothing.
func (c comparison) set(name string, before, after []string) []Parameter {
	if slices.Equal(before, after) {
		return nil
	}
	only := func(these, not []string) value.Value {
		rest := slices.DeleteFunc(slices.Clone(these), func(item string) bool { return slices.Contains(not, item) })
		if len(rest) == 0 {
			return value.Undef
		}
		return value.Strings(c.secrets.Resource(&catalog.Resource{Tags: rest}).Tags)
	}
	left, joined := only(before, after), only(after, before)
	if left == value.Undef && joined == value.Undef {
		return nil
	}
	return []Parameter{describe(name, left, joined)}
}
