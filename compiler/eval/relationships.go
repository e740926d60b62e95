package eval

import (
	"fmt"
	"slices"

	"bunraku/compiler/resourcetype"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// arrow is one -> or ~> between references or collectors. It becomes
// parameters once the catalog is complete.
type arrow struct {
	sources, targets value.Array
	parameter        string
	at               site
}

func (t *translator) relationship(node *syntax.Relationship) expr {
	left, right, at := t.expr(node.Left), t.expr(node.Right), t.site(node)
	parameter := "before"
	if node.Op == syntax.Notify || node.Op == syntax.Subscribe {
		parameter = "notify"
	}
	return func(s *scope) (value.Value, error) {
		a, b, err := both(s, left, right)
		if err != nil {
			return nil, err
		}
		c := s.compile
		first, err := c.arrowEnds(a)
		if err != nil {
			return nil, at.locate(err)
		}
		second, err := c.arrowEnds(b)
		if err != nil {
			return nil, at.locate(err)
		} else if len(second) == 0 {
			return first, nil
		}
		c.memory.addRecord((len(first) + len(second)) * referenceBytes)
		if node.Op == syntax.Require || node.Op == syntax.Subscribe {
			c.arrows = append(c.arrows, arrow{second, first, parameter, at})
		} else {
			c.arrows = append(c.arrows, arrow{first, second, parameter, at})
		}
		if k, ok := second[0].(*collector); ok && len(second) == 1 {
			k.behind = first
		}
		return second, nil
	}
}

// arrowEnds returns the distinct references and collectors on one side of an arrow.
func (c *compile) arrowEnds(v value.Value) (value.Array, error) {
	all := appendFlat(nil, v)
	ends := all[:0]
	var seen map[value.Value]bool
	if len(all) > 1 {
		seen = make(map[value.Value]bool, len(all))
	}
	for _, end := range all {
		if text, ok := end.(value.String); ok {
			var err error
			if end, err = types.Parse(string(text), c); err != nil {
				return nil, err
			}
		}
		switch typed := end.(type) {
		case *collector, types.Class:
		case types.Resource:
			typed.Bound = false
			end = typed
		default:
			return nil, fmt.Errorf("an arrow joins resources, references and collectors, and not %s", types.Label(end))
		}
		if !seen[end] {
			ends = append(ends, end)
		}
		if seen != nil {
			seen[end] = true
		}
	}
	return ends, nil
}

// arrowEnd is a resource at one end of an arrow, and the name that it went by.
type arrowEnd struct {
	resource *resource // nil if it is not declared
	ref      reference
}

// resolveEnd lists the resources that a reference or a collector stands for.
// As a source, an empty collector passes on whatever came before it.
func (c *compile) resolveEnd(out []arrowEnd, end value.Value, isSource bool) (_ []arrowEnd, err error) {
	k, ok := end.(*collector)
	if !ok {
		ref, _ := referenceTo(end)
		r, err := c.find(ref)
		return append(out, arrowEnd{r, ref}), err
	}
	for _, r := range k.collected {
		out = append(out, arrowEnd{r, reference{r.kind.name, r.title}})
	}
	if isSource && len(k.collected) == 0 && !k.resolving {
		if err := c.descend(); err != nil {
			return nil, err
		}
		k.resolving = true
		defer func() {
			k.resolving = false
			c.ascend()
		}()
		for i := 0; i < len(k.behind) && err == nil; i++ {
			out, err = c.resolveEnd(out, k.behind[i], true)
			if len(out) > types.MaxItems {
				err = types.ErrTooManyItems
			}
		}
	}
	return out, err
}

// applyArrows turns every arrow into before and notify parameters.
func (c *compile) applyArrows() (err error) {
	var sources, targets []arrowEnd
	for _, a := range c.arrows {
		for _, source := range a.sources {
			for _, target := range a.targets {
				if err := c.checkLimits(); err != nil {
					return a.at.locate(err)
				}
				if sources, err = c.resolveEnd(sources[:0], source, true); err != nil {
					return a.at.locate(err)
				}
				if targets, err = c.resolveEnd(targets[:0], target, false); err != nil {
					return a.at.locate(err)
				}
				if err := c.join(sources, targets, a); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *compile) join(sources, targets []arrowEnd, a arrow) error {
	if len(sources) == 0 || len(targets) == 0 {
		return nil
	}
	for _, ends := range [...][]arrowEnd{sources, targets} {
		if i := slices.IndexFunc(ends, func(end arrowEnd) bool { return end.resource == nil }); i >= 0 {
			return a.at.locate(c.undeclared(ends[i].ref, "an arrow"))
		}
	}
	if c.joined += len(sources) * len(targets); c.joined > types.MaxItems {
		return a.at.errorf("arrows make more than the limit of %d relationships", types.MaxItems)
	}
	names := make(value.Array, len(targets))
	for i, target := range targets {
		names[i] = c.spellArrowTarget(target.ref)
	}
	for _, source := range sources {
		list := source.resource.chainedList(a.parameter)
		*list = append(*list, names...)
	}
	return nil
}

// chainedList returns the list that arrows add to for a parameter.
func (r *resource) chainedList(name string) *value.Array {
	i := indexOf(r.parameters, name)
	if i < 0 {
		i, r.parameters = len(r.parameters), append(r.parameters, parameter{name: name, value: value.Undef, source: r.source})
	}
	p := &r.parameters[i]
	if p.chained == nil {
		p.chained = new(value.Array)
		if p.value != value.Undef {
			*p.chained = slices.Clip(asArray(p.value))
		}
	}
	return p.chained
}

// checkRelationships fails if a relationship parameter names a resource that is
// not declared. What arrows add has been checked already.
func (c *compile) checkRelationships(r *resource) error {
	for i := range r.parameters {
		if p := &r.parameters[i]; resourcetype.IsRelationship(p.name) {
			if err := c.checkTargets(r, p.name, p.value); err != nil {
				return p.at().or(r.at).locate(err)
			}
		}
	}
	return nil
}

func (c *compile) checkTargets(r *resource, name string, v value.Value) error {
	switch v := v.(type) {
	case *value.Sensitive:
		return c.checkTargets(r, name, v.Secret)
	case value.Array:
		for _, target := range v {
			if err := c.checkTargets(r, name, target); err != nil {
				return err
			}
		}
		return nil
	}
	if v == value.Undef {
		return nil
	}
	ref, err := parseReference(v)
	if err != nil {
		return fmt.Errorf("'%s' of %s: %w", name, r, err)
	}
	if target, err := c.find(ref); target != nil || err != nil {
		return err
	}
	return c.undeclared(ref, fmt.Sprintf("'%s' of %s", name, r))
}

func (c *compile) undeclared(ref reference, user string) error {
	var declared []string
	if shelf := c.shelves[ref.typeName]; shelf != nil {
		for _, r := range shelf.resources {
			declared = append(declared, r.String())
		}
	}
	return errorNear(ref.String(), declared, "%s names %s, which is not declared", user, ref)
}
