package eval

import (
	"slices"
	"strings"

	"bunraku/compiler/syntax"
	"bunraku/events/value"
)

// findAliasScopes returns s, and the scopes that hold the changed value because
// one of them read it from a variable of another. An equal address alone is not
// enough: two evaluations of a literal or a lookup share one here, but not in Puppet.
func (ch change) findAliasScopes(s *scope) []*scope {
	found := []*scope{s}
	add := func(other *scope) {
		if !slices.Contains(found, other) {
			found = append(found, other)
		}
	}
	for i := 0; i < len(found); i++ {
		holder := found[i]
		names := ch.listHoldingVariables(holder)
		if len(names) == 0 && holder != s {
			continue
		}
		// A template can read any variable of an outer scope.
		for outer := holder.outer; outer != nil; outer = outer.outer {
			add(outer)
		}
		for _, reference := range holder.getVariableReferences().qualified {
			if owner, name := holder.resolveVariable(reference); owner != nil && !slices.Contains(found, owner) && ch.isHeldBy(owner, name) {
				add(owner)
			}
		}
		for _, reader := range s.compile.classScopes {
			if reader.readsAnyVariable(holder, names) {
				add(reader)
			}
		}
	}
	return found
}

func (ch change) isHeldBy(s *scope, name string) bool {
	_, holds := ch.apply(s.peekVariable(name))
	return holds
}

// listHoldingVariables returns the names of the variables of s that are the changed value, or contain it.
func (ch change) listHoldingVariables(s *scope) (names []string) {
	for f := s.local; f != nil; f = f.parent {
		names = f.appendNames(names)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !ch.isHeldBy(s, name) })
}

// readsAnyVariable reports whether the code of s names one of some variables of owner.
func (s *scope) readsAnyVariable(owner *scope, names []string) bool {
	for _, name := range names {
		for _, reference := range s.getVariableReferences().byName[name] {
			if resolved, _ := s.resolveVariable(reference); resolved == owner {
				return true
			}
		}
	}
	return false
}

// variableReferences are the distinct variables that a class or a defined type names.
type variableReferences struct {
	qualified []string
	// byName has every reference, under its unqualified name.
	byName map[string][]string
}

func findVariableReferences(definition syntax.Node) variableReferences {
	references := variableReferences{byName: map[string][]string{}}
	syntax.Walk(definition, func(node syntax.Node) bool {
		variable, ok := node.(*syntax.Variable)
		if !ok {
			return true
		}
		name := variable.Name[strings.LastIndex(variable.Name, ":")+1:]
		if !slices.Contains(references.byName[name], variable.Name) {
			references.byName[name] = append(references.byName[name], variable.Name)
			if name != variable.Name {
				references.qualified = append(references.qualified, variable.Name)
			}
		}
		return true
	})
	return references
}

func (s *scope) getVariableReferences() variableReferences {
	if s.source == nil || s.source.variableReferences == nil {
		return variableReferences{}
	}
	return s.source.variableReferences()
}

// resolveVariable returns the scope that has the variable which reference names in s, or nil, and its unqualified name.
func (s *scope) resolveVariable(reference string) (owner *scope, name string) {
	owner, name = s, reference
	if class, unqualified, isQualified := strings.CutLast(reference, "::"); isQualified && class == "" {
		owner, name = s.compile.top, unqualified
	} else if isQualified {
		owner, name = s.compile.classScopes[className(class)], unqualified
	}
	for owner != nil && owner.peekVariable(name) == nil {
		owner = owner.outer
	}
	return owner, name
}

// peekVariable is ownVariable, except that it returns nil for a variable whose evaluation is deferred, and so records no read.
func (s *scope) peekVariable(name string) value.Value {
	for f := s.local; f != nil; f = f.parent {
		if slot, known := f.layout.slots[name]; known && f.slots[slot] == nil {
			continue
		} else if v := f.get(name); v != nil {
			return v
		}
	}
	return nil
}
