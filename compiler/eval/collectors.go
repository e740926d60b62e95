package eval

import (
	"fmt"
	"slices"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// collector is Type <| query |> { overrides }, or its exported form. It runs
// again and again until the catalog stops growing. As a value, it can stand on
// either side of an arrow.
type collector struct {
	scope     *scope
	kind      *resourceKind
	query     *query // nil takes all
	exported  bool
	overrides []parameter
	at        site

	collected []*resource
	seen      map[*resource]bool
	// imported is set once other nodes' exports have been asked for.
	imported bool
	// behind is what stands before it in a chain of arrows, should it collect nothing.
	behind value.Array
	// resolving is set while behind is being followed, which may lead back to this collector.
	resolving bool
}

// Kind implements value.Value.
func (*collector) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (k *collector) Identity() string { return fmt.Sprintf("collector %p", k) }

// String spells the collector where it is interpolated.
func (k *collector) String() string {
	if k.exported {
		return "Exported-Collector[" + k.kind.name + "]"
	}
	return "Catalog-Collector[" + k.kind.name + "]"
}

func (t *translator) collector(node *syntax.Collector) expr {
	kindOf, attributes, at := t.resourceKind(node.Type), t.attributes(node.Attributes), t.site(node)
	queryOf := t.query(node.Query)
	return func(s *scope) (_ value.Value, err error) {
		k := &collector{scope: s, exported: node.Exported, at: at, seen: map[*resource]bool{}}
		if k.kind, err = kindOf(s); err != nil {
			return nil, at.locate(err)
		} else if k.kind == classKind {
			return nil, at.errorf("classes cannot be collected")
		}
		if k.overrides, err = s.appendParameters(nil, attributes, at); err != nil {
			return nil, err
		}
		if k.query, err = queryOf(s); err != nil {
			return nil, at.locate(err)
		}
		if c := s.compile; k.exported && !c.settings.Storeconfigs {
			c.warn(diagnostic.Warningf(at.place(), "this collects nothing, as storeconfigs is off"))
		} else {
			c.gatherers = append(c.gatherers, k)
		}
		return k, nil
	}
}

// gatherer is a collector or a call of realize.
type gatherer interface {
	// gather realizes what it can, and reports whether any of that was new to it.
	gather(c *compile) (bool, error)
}

func (k *collector) gather(c *compile) (_ bool, err error) {
	defer func() { err = k.at.locate(err) }()
	defer types.Recover(&err)
	before := len(k.collected)
	if shelf := c.shelves[k.kind.name]; shelf != nil {
		for _, r := range shelf.candidates(k.query) {
			if (r.exported || !k.exported) && r != c.mainStage && k.query.matches(r, k.exported) && !k.seen[r] {
				k.collected = append(k.collected, r)
			}
		}
	}
	if k.exported && !k.imported {
		k.imported = true
		if err := k.importExports(c); err != nil {
			return false, err
		}
	}
	for _, r := range k.collected[before:] {
		k.seen[r], r.virtual = true, false
		if err := k.override(c, r); err != nil {
			return false, err
		}
	}
	c.memory.addRecord((len(k.collected) - before) * referenceBytes)
	return len(k.collected) > before, c.checkLimits()
}

func (k *collector) override(c *compile, r *resource) error {
	if len(k.overrides) == 0 {
		return nil
	}
	if r.exported && r.declared == nil {
		declared := *r
		declared.parameters, declared.tags = slices.Clone(r.parameters), slices.Clone(r.tags)
		r.declared = &declared
	}
	c.collecting[k.scope.source] = true
	// The defaults of the collector's scope come along with its overrides.
	parameters := k.scope.appendDefaults(slices.Clip(k.overrides), k.kind.name)
	return c.applyOverride(r, &override{parameters: parameters, source: k.scope.source, at: k.at})
}

// realization is a call of realize, with the resources that it has yet to find.
type realization struct {
	waiting []reference
	at      site
}

func (z *realization) gather(c *compile) (found bool, err error) {
	missing := z.waiting[:0]
	for _, ref := range z.waiting {
		r, err := c.find(ref)
		if err != nil {
			return false, z.at.locate(err)
		} else if r == nil {
			missing = append(missing, ref)
		} else {
			r.virtual, found = false, true
		}
	}
	z.waiting = missing
	return found, z.at.locate(c.checkLimits())
}

// checkRealizations fails if realize never found a resource.
func (c *compile) checkRealizations() error {
	for _, g := range c.gatherers {
		if z, ok := g.(*realization); ok && len(z.waiting) > 0 {
			return z.at.errorf("%s is realized, but never declared", z.waiting[0])
		}
	}
	return nil
}

// generate runs collectors and evaluates defined resources, in turns, until neither has more to do.
func (c *compile) generate() error {
	for range maxPasses {
		busy := false
		for _, g := range c.gatherers {
			found, err := g.gather(c)
			if err != nil {
				return err
			}
			busy = busy || found
		}
		evaluated, err := c.evaluateWaiting()
		if err != nil || !busy && !evaluated {
			return err
		}
	}
	last := c.resources[len(c.resources)-1]
	return last.at.errorf("defined resources nest more than %d deep, down to %s: the recursion seems endless", maxPasses, last)
}

// evaluateWaiting evaluates the classes and defined resources that are declared
// and not virtual. What those declare waits for the next turn.
func (c *compile) evaluateWaiting() (bool, error) {
	var due, virtual []*resource
	for _, r := range c.unevaluated {
		if r.virtual {
			virtual = append(virtual, r)
		} else if !r.evaluated {
			due = append(due, r)
		}
	}
	c.unevaluated = virtual
	for _, r := range due {
		if err := c.uncaught(c.evaluate(r)); err != nil {
			for outer := r.scope.resource; outer != c.top.resource; outer = outer.scope.resource {
				err = entered(err, outer.String(), outer.at)
			}
			return false, err
		}
	}
	return len(due) > 0, nil
}
