package eval

import (
	"slices"
	"strings"

	"bunraku/compiler/syntax"
	"bunraku/events/value"
)

// change is a value that Ruby changed in place. Puppet has one object where we
// have an immutable value, so the new value takes the old one's place wherever
// a scope of this compile holds that object. What other compiles share is left alone.
type change struct {
	before, after value.Value
	// copyOwner is set if before is an array or a hash that this scope got as an argument.
	// Puppet copies those, so the change does not reach the outer scopes.
	copyOwner *scope
}

func (h rubyHost) Changed(name string, argument int, before, after value.Value) {
	if name == "" {
		name = h.compile.at.argumentVariable(argument)
	}
	change := change{before: before, after: after}
	owner, _ := h.resolveVariable(name)
	if owner != nil && before.Kind() != value.KindString && change.isInArgumentOf(owner) {
		change.copyOwner = owner
	}
	holders := change.findAliasScopes(h.scope)
	if owner != nil && owner != h.scope {
		holders = append(holders, change.findAliasScopes(owner)...)
	}
	if current, _ := h.variable(name); name != "" && value.Equal(current, before) {
		h.rebind(name, change)
	}
	for _, holder := range holders {
		change.applyIn(holder)
	}
	if before.Kind() == value.KindString {
		change.applyToResources(h.compile, holders)
	}
}

// isInArgumentOf reports whether the declaration of the resource of s gave it the changed value.
func (ch change) isInArgumentOf(s *scope) bool {
	if s.resource.definition == nil {
		return false
	}
	defaults := s.resource.definition.translated().defaults
	return slices.ContainsFunc(s.resource.parameters, func(p parameter) bool {
		for i := range defaults {
			if p.written == &defaults[i] {
				return false
			}
		}
		_, holds := ch.apply(p.value)
		return holds
	})
}

// isOutOfReach reports whether s is an outer scope of copyOwner.
func (ch change) isOutOfReach(s *scope) bool {
	for inner := ch.copyOwner; inner != nil; inner = inner.outer {
		if inner.outer == s {
			return true
		}
	}
	return false
}

// applyToResources changes a string in the resources that were declared by holders, or
// by the scopes that declared those. Puppet does not copy a string that is a parameter.
func (ch change) applyToResources(c *compile, holders []*scope) {
	declarers := map[*scope]bool{}
	for _, s := range holders {
		for ; s != nil; s = s.parent {
			declarers[s] = true
		}
	}
	for _, r := range c.resources {
		if !declarers[r.scope] {
			continue
		}
		ch.applyToParameters(r)
		if r.declared != nil {
			ch.applyToParameters(r.declared)
		}
	}
}

func (ch change) applyToParameters(r *resource) {
	for i, p := range r.parameters {
		r.parameters[i].value, _ = ch.apply(p.value)
	}
}

// argumentVariable returns the variable that is an argument of the call here, or "".
func (at site) argumentVariable(position int) (name string) {
	if !at.known() {
		return ""
	}
	syntax.Walk(at.manifest.Program.Body, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.Call); ok && call.Position() == at.pos && position < len(call.Args) {
			if variable, ok := call.Args[position].(*syntax.Variable); ok {
				name = variable.Name
			}
		}
		return name == ""
	})
	return name
}

// rebind changes a variable where it was assigned, and the parameter behind it.
func (s *scope) rebind(name string, change change) {
	c := s.compile
	if split := strings.LastIndex(name, "::"); split == 0 {
		s, name = c.top, name[2:]
	} else if split > 0 {
		s, name = c.classScopes[className(name[:split])], name[split+2:]
	}
	for ; s != nil; s = s.outer {
		for f := s.local; f != nil; f = f.parent {
			if f.get(name) == nil {
				continue
			}
			f.replace(name, change.after)
			if i := indexOf(s.resource.parameters, name); i >= 0 && f == &s.base && value.Equal(s.resource.parameters[i].value, change.before) {
				s.resource.parameters[i].value = change.after
			}
			change.applyIn(s)
			return
		}
	}
	c.top.base.put(name, change.after)
}

func (f *frame) replace(name string, v value.Value) {
	if slot, known := f.layout.slots[name]; known {
		f.slots[slot] = v
	} else {
		f.extra[slices.IndexFunc(f.extra, func(b binding) bool { return b.name == name })].value = v
	}
}

// applyIn changes the variables that a scope sees, and the parameters of their resources.
func (ch change) applyIn(s *scope) {
	for ; s != nil && !ch.isOutOfReach(s); s = s.outer {
		for f := s.local; f != nil; f = f.parent {
			for i, v := range f.slots {
				f.slots[i], _ = ch.apply(v)
			}
			for i, b := range f.extra {
				f.extra[i].value, _ = ch.apply(b.value)
			}
		}
		ch.applyToParameters(s.resource)
	}
}

func (ch change) apply(held value.Value) (_ value.Value, changed bool) {
	if value.Same(held, ch.before) {
		return ch.after, true
	}
	switch v := held.(type) {
	case value.Array:
		for i, item := range v {
			if item, differs := ch.apply(item); differs {
				if !changed {
					v, changed = slices.Clone(v), true
				}
				v[i] = item
			}
		}
		if changed {
			return v, true
		}
	case *value.Hash:
		if v.Traced() {
			break
		}
		for key, item := range v.All() {
			if item, differs := ch.apply(item); differs {
				v, changed = v.With(key, item), true
			}
		}
		return v, changed
	}
	return held, false
}
