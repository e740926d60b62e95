package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/modules"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

func (t *translator) variable(node *syntax.Variable) expr {
	name, at := node.Name, t.site(node)
	if number := node.Match; number >= 0 {
		return func(s *scope) (value.Value, error) { return s.matchVariable(number), nil }
	}
	if name == "facts" || name == "::facts" {
		return func(s *scope) (value.Value, error) { return s.compile.reader.Node.Facts, nil }
	}
	if split := strings.LastIndex(name, "::"); split >= 0 {
		class, leaf := strings.ToLower(strings.TrimPrefix(name[:split], "::")), name[split+2:]
		return func(s *scope) (value.Value, error) {
			if v := s.compile.qualifiedVariable(class, leaf); v != nil {
				return v, nil
			}
			return s.unknownVariable(name, at)
		}
	}
	byName := func(s *scope) (value.Value, error) {
		if v := s.visibleVariable(name); v != nil {
			return v, nil
		}
		return s.unknownVariable(name, at)
	}
	// A body runs from top to bottom, so only assignments translated so far can have happened.
	for depth, l := 0, t.layout; l != nil; depth, l = depth+1, l.outer {
		if slot, declared := l.slots[name]; declared && l == t.pending {
			early := fmt.Errorf("a default value uses $%s before that parameter has a value", name)
			return slotVariable(depth, slot, func(*scope) (value.Value, error) { return nil, early })
		} else if declared {
			return slotVariable(depth, slot, byName)
		}
	}
	return byName
}

// slotVariable reads a slot some frames out, and falls back if nothing was assigned to it.
func slotVariable(depth, slot int, unassigned expr) expr {
	return func(s *scope) (value.Value, error) {
		f := s.local
		for range depth {
			f = f.parent
		}
		if v := f.slots[slot]; v != nil {
			return v, nil
		}
		return unassigned(s)
	}
}

// unknownVariable fails, warns or gives undef, as the settings say.
func (s *scope) unknownVariable(name string, at site) (value.Value, error) {
	c := s.compile
	problem := diagnostic.Errorf(at.place(), "unknown variable $%s", name)
	if !c.settings.StrictVariables && c.settings.Strict != modules.StrictError {
		return value.Undef, c.strictly(problem)
	}
	split := strings.LastIndex(name, "::")
	if split <= 0 {
		return nil, problem.WithSuggestion(nearestVariable("$", name, s))
	}
	class := strings.TrimPrefix(name[:split], "::")
	if owner := c.classScopes[class]; owner != nil {
		return nil, problem.WithSuggestion(nearestVariable("$"+class+"::", name[split+2:], owner))
	}
	problem.Message += fmt.Sprintf(": class %s has not been evaluated", class)
	return nil, problem
}

func nearestVariable(prefix, name string, s *scope) string {
	if nearest := diagnostic.Nearest(strings.TrimPrefix(name, "::"), slices.Values(s.variableNames())); nearest != "" {
		return prefix + nearest
	}
	return ""
}

// setter assigns a value to a variable, or spreads it over several.
type setter func(s *scope, v value.Value) error

func (t *translator) assignment(node *syntax.Assignment) expr {
	right, at := t.expr(node.Value), t.site(node)
	set := t.target(node.Target)
	return func(s *scope) (value.Value, error) {
		v, err := right(s)
		if err != nil {
			return nil, err
		}
		return v, at.locate(set(s, v))
	}
}

func (t *translator) target(node syntax.Node) setter {
	refuse := func(err error) setter { return func(*scope, value.Value) error { return err } }
	if list, ok := node.(*syntax.Array); ok {
		return t.targets(list)
	}
	variable, ok := node.(*syntax.Variable)
	if !ok {
		return refuse(errors.New("only variables can be assigned"))
	}
	name := variable.Name
	if err := assignable(name); err != nil {
		return refuse(err)
	}
	if t.layout == t.pending {
		return refuse(errors.New("a default value cannot assign a variable"))
	}
	slot := t.layout.declare(name)
	return func(s *scope, v value.Value) error {
		if s.local.slots[slot] != nil || s.local.moment(name) != nil || s.bringsVariable(name) {
			return reassigned(name)
		}
		s.local.slots[slot] = v
		return nil
	}
}

func (t *translator) targets(list *syntax.Array) setter {
	setters, names := make([]setter, len(list.Items)), targetNames(list).(value.Array)
	for i, target := range list.Items {
		setters[i] = t.target(target)
	}
	return func(s *scope, v value.Value) error {
		values, err := s.spread(v, names)
		for i := 0; err == nil && i < len(values); i++ {
			err = setters[i](s, values[i])
		}
		return err
	}
}

// targetNames gives a variable's name, or an array of those for a list of targets.
func targetNames(target syntax.Node) value.Value {
	switch target := target.(type) {
	case *syntax.Variable:
		return value.String(target.Name)
	case *syntax.Array:
		names := make(value.Array, len(target.Items))
		for i, item := range target.Items {
			names[i] = targetNames(item)
		}
		return names
	}
	return value.Undef
}

// spread picks the values for [$a, $b] = v: by key from a hash, by name from a
// class, else by position.
func (s *scope) spread(v value.Value, names value.Array) (value.Array, error) {
	var pick func(name value.Value) (value.Value, bool)
	switch v := v.(type) {
	case *value.Hash:
		pick = v.Get
	case types.Class:
		pick = func(name value.Value) (value.Value, bool) { return s.variable(v.ClassName + "::" + types.Text(name)) }
	default:
		values := asArray(v)
		if len(values) != len(names) {
			return nil, fmt.Errorf("cannot assign %d value(s) to %d variable(s)", len(values), len(names))
		}
		return values, nil
	}
	values := make(value.Array, len(names))
	for i, name := range names {
		var found bool
		if values[i], found = pick(name); !found {
			return nil, fmt.Errorf("the right side of the assignment has no value for $%s", types.Text(name))
		}
	}
	return values, nil
}

// asArray wraps anything but an array in one.
func asArray(v value.Value) value.Array {
	if array, ok := v.(value.Array); ok {
		return array
	}
	return value.Array{v}
}

// appendFlat appends v, or if it is an array, its items at any depth.
func appendFlat(out value.Array, v value.Value) value.Array {
	array, ok := v.(value.Array)
	if !ok {
		return append(out, v)
	}
	flat, err := types.Flatten(array)
	if err != nil {
		panic(&types.Abort{Err: err})
	}
	return append(out, flat...)
}
