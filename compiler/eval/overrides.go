package eval

import (
	"fmt"
	"slices"

	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

func (t *translator) resourceDefaults(node *syntax.ResourceDefaults) expr {
	named, attributes, at := t.expr(node.Type), t.attributes(node.Attributes), t.site(node)
	return func(s *scope) (value.Value, error) {
		v, err := named(s)
		if err != nil {
			return nil, err
		}
		return v, s.setDefaults(v, attributes, at)
	}
}

func (s *scope) setDefaults(of value.Value, attributes []attribute, at site) error {
	t, ok := of.(types.Resource)
	if !ok || t.TypeName == "" || t.HasTitle {
		return at.errorf("resource defaults need a resource type, such as File, and not %s", types.Text(of))
	}
	parameters, err := s.appendParameters(nil, attributes, at)
	if err != nil {
		return err
	}
	defaults := s.defaults[t.TypeName]
	for _, p := range parameters {
		if i := indexOf(defaults, p.name); i >= 0 {
			return p.at().errorf("this scope already has a default for %s { %s }", t.TypeName, p.name).WithNote(defaults[i].at().place(), "first set")
		}
	}
	if s.defaults == nil {
		s.defaults = map[string][]parameter{}
	}
	s.defaults[t.TypeName] = append(defaults, parameters...)
	return nil
}

// ownDefaults lists the resource defaults that this very scope sets for a type.
func (s *scope) ownDefaults(typeName string) []parameter {
	if s.commonDefaults == nil {
		return s.defaults[typeName]
	}
	return overlay(s.defaults[typeName], s.commonDefaults)
}

// isDefault reports whether a resource default that s can see has this value.
func (s *scope) isDefault(typeName, name string, v value.Value) bool {
	for ; s != nil; s = s.parent {
		defaults := s.ownDefaults(typeName)
		if i := indexOf(defaults, name); i >= 0 && value.Equal(defaults[i].value, v) {
			return true
		}
	}
	return false
}

// override is a change to a resource that was, or will be, declared elsewhere.
type override struct {
	target     reference
	parameters []parameter
	source     *definition
	at         site
	applied    bool
}

func (t *translator) resourceOverride(node *syntax.ResourceOverride) expr {
	targets, attributes, at := t.expr(node.Target), t.attributes(node.Attributes), t.site(node)
	return func(s *scope) (value.Value, error) {
		v, err := targets(s)
		if err != nil {
			return nil, err
		}
		parameters, err := s.appendParameters(nil, attributes, at)
		if err != nil {
			return nil, err
		}
		for _, target := range appendFlat(nil, v) {
			ref, ok := referenceTo(target)
			if !ok || ref.typeName == classKind.name {
				return nil, at.errorf("only resources can be overridden, and not %s", types.Text(target))
			}
			if err := s.compile.addOverride(&override{target: ref, parameters: parameters, source: s.source, at: at}); err != nil {
				return nil, at.locate(err)
			}
		}
		return v, nil
	}
}

// addOverride applies an override now if its resource is declared, else when the catalog is finished.
func (c *compile) addOverride(o *override) error {
	r, err := c.find(o.target)
	if err != nil {
		return err
	} else if r != nil {
		return c.applyOverride(r, o)
	}
	if c.waitingOverrides == nil {
		c.waitingOverrides = map[reference][]*override{}
	}
	c.waitingOverrides[o.target] = append(c.waitingOverrides[o.target], o)
	c.overrides = append(c.overrides, o)
	c.memory.addRecord(overrideBytes + len(o.parameters)*parameterBytes)
	return c.checkLimits()
}

func (c *compile) applyOverride(r *resource, o *override) error {
	o.applied = true
	if r.source != o.source && !c.outranks(o.source, r.source) {
		return o.at.errorf("%s can be overridden only where it is declared, by a class that inherits that one, or by a collector", r).
			WithNote(r.at.place(), "it is declared")
	}
	if r.evaluated {
		late := o.at.errorf("%s is already evaluated, so this override comes too late", r).WithNote(r.at.place(), "it is declared")
		if err := c.strictly(late); err != nil {
			return err
		}
	}
	parameterCount := len(r.parameters)
	for _, p := range o.parameters {
		if err := c.overrideParameter(r, p); err != nil {
			return p.at().locate(err)
		}
	}
	c.memory.addRecord((len(r.parameters) - parameterCount) * parameterBytes)
	return o.at.locate(c.checkLimits())
}

func (c *compile) overrideParameter(r *resource, p parameter) error {
	i := indexOf(r.parameters, p.name)
	if i < 0 {
		return r.put(p)
	}
	current := r.parameters[i]
	if r.scope.isDefault(r.kind.name, p.name, p.value) {
		return nil
	}
	if !c.outranks(p.source, current.source) && (p.source != current.source || !r.scope.isDefault(r.kind.name, p.name, current.value)) {
		return p.at().errorf("%s already has a value for '%s'; only a class that inherits, or a collector, can change it", r, p.name).
			WithNote(current.at().place(), "first set")
	}
	if p.written != nil && p.written.appends {
		p.value, p.chained = appendFlat(appendFlat(value.Array{}, current.value), p.value), nil
		if _, err := c.produced(p.value, p.at()); err != nil {
			return err
		}
	}
	return r.put(p)
}

// outranks reports whether code may change what other code has set: it may if
// it inherits that code. Puppet also lets any code do so once one of its
// collectors has overridden something.
func (c *compile) outranks(code, other *definition) bool {
	if c.collecting[code] {
		return true
	}
	// The classes were resolved when code was declared, so this cannot fail.
	ancestors, _ := c.ancestors(code)
	return slices.ContainsFunc(ancestors, func(d *definition) bool { return d == other || c.collecting[d] })
}

// checkOverrides fails if an override never found its resource.
func (c *compile) checkOverrides() error {
	for _, o := range c.overrides {
		if !o.applied {
			return o.at.locate(fmt.Errorf("%s is overridden, but never declared", o.target))
		}
	}
	return nil
}
