package query

import (
	"regexp"
	"strings"

	"bunraku/events/value"
)

// field is a column, and for a column that holds JSON, a path into it.
type field struct {
	*column
	// spelling is the field as the query wrote it.
	spelling string
	path     []step
}

// step is a member's name or index, or a pattern for several.
type step struct {
	name    string
	pattern *regexp.Regexp
}

func (e *entity) field(operand value.Value) (field, error) {
	spelling, ok := operand.(value.String)
	if !ok {
		return field{}, mistakef("expected the name of a field, not %s", show(operand))
	}
	name, rest, dotted := strings.Cut(string(spelling), ".")
	found := field{column: e.column(strings.ReplaceAll(name, "-", "_")), spelling: string(spelling)}
	if found.column == nil {
		return found, mistakef("%q is not a field of %s, which has: %s", name, e.name, strings.Join(e.columnNames(), ", "))
	}
	if dotted && found.member == nil {
		return found, mistakef("%s: the field %s has no members", spelling, name)
	}
	for dotted {
		steps, after, err := parseStep(rest)
		if err != nil {
			return found, mistakef("%s: %v", spelling, err)
		}
		found.path = append(found.path, steps...)
		if rest, dotted = strings.CutPrefix(after, "."); !dotted && after != "" {
			return found, mistakef("%s: expected a dot before %s", spelling, after)
		}
	}
	return found, nil
}

// parseStep reads a name, a "quoted name" or a match("pattern"), and any [index] after it.
func parseStep(text string) (steps []step, rest string, err error) {
	var first step
	closed := true
	if inner, ok := strings.CutPrefix(text, `match("`); ok {
		if first.name, rest, closed = strings.Cut(inner, `")`); closed {
			first.pattern, err = compileWhole(first.name)
		}
	} else if inner, ok := strings.CutPrefix(text, `"`); ok {
		first.name, rest, closed = strings.Cut(inner, `"`)
	} else {
		end := strings.IndexAny(text+".", ".[")
		first.name, rest = text[:end], text[end:]
	}
	if !closed || first.name == "" {
		return nil, "", mistakef("expected a name at %q", text)
	}
	steps = []step{first}
	for strings.HasPrefix(rest, "[") {
		var index string
		if index, rest, closed = strings.Cut(rest[1:], "]"); !closed {
			return nil, "", mistakef("expected ] after [%s", index)
		}
		steps = append(steps, step{name: index})
	}
	return steps, rest, err
}

func (f field) hasPattern() bool {
	for _, step := range f.path {
		if step.pattern != nil {
			return true
		}
	}
	return false
}

// find follows a path without patterns.
func (f field) find(r *run) (encoded, bool) {
	found, present := f.member(r, f.path[0].name)
	for i := 1; present && i < len(f.path); i++ {
		found, present = found.member(f.path[i].name)
	}
	return found, present
}

// cell returns the field's value in the current row.
func (f field) cell(r *run) value.Value {
	if f.path == nil {
		return f.get(r)
	}
	if found, present := f.find(r); present {
		return found
	}
	return value.Undef
}

// findAll follows a path that has patterns, and returns all that it leads to.
func (f field) findAll(r *run) []encoded {
	var reached []encoded
	path := f.path
	if path[0].pattern == nil {
		if top, ok := f.member(r, path[0].name); ok {
			reached = append(reached, top)
		}
		path = path[1:]
	} else if whole, ok := f.get(r).(encoded); ok {
		reached = append(reached, whole)
	}
	for _, step := range path {
		var next []encoded
		for _, container := range reached {
			for name, member := range container.members() {
				if step.pattern == nil && name == step.name || step.pattern != nil && step.pattern.MatchString(name) {
					next = append(next, member)
				}
			}
		}
		reached = next
	}
	return reached
}
