package eval

import (
	"strings"

	"bunraku/compiler/resourcetype"
	"bunraku/events/value"
)

// finish settles what had to wait until every resource was declared, and checks the whole.
func (c *compile) finish() error {
	if err := c.applyArrows(); err != nil {
		return err
	}
	for _, r := range c.resources {
		if err := c.finishResource(r); err != nil {
			return err
		}
	}
	if err := c.passDown(); err != nil {
		return err
	}
	if err := c.checkOverrides(); err != nil {
		return err
	}
	if err := c.checkRealizations(); err != nil {
		return err
	}
	for _, r := range c.resources {
		if err := c.checkLimits(); err != nil {
			return r.at.locate(err)
		}
		if !r.virtual {
			if err := c.checkRelationships(r); err != nil {
				return err
			}
		}
	}
	return c.checkFinalAliases()
}

// checkFinalAliases finds the duplicates that overrides or inheritance have made of aliases.
func (c *compile) checkFinalAliases() error {
	aliased := map[reference]*resource{}
	for _, r := range c.resources {
		aliases := r.get("alias")
		if aliases == value.Undef || r.virtual || strings.Contains(r.title, "[") {
			continue
		}
		for _, alias := range appendFlat(nil, aliases) {
			key := reference{r.kind.name, joinKey(value.Array{alias})}
			first := aliased[key]
			if titled := c.shelves[r.kind.name].named[key.title]; titled != nil && titled.title == key.title && !titled.virtual {
				first = titled
			}
			if first != nil && first != r {
				return duplicate(first, r)
			}
			aliased[key] = r
		}
	}
	return nil
}

func (c *compile) finishResource(r *resource) error {
	for _, o := range c.waitingOverrides[reference{r.kind.name, r.title}] {
		if err := c.applyOverride(r, o); err != nil {
			return err
		}
	}
	if !r.evaluated {
		tagCount := len(r.tags)
		r.inheritTags()
		c.memory.addRecord((len(r.tags) - tagCount) * referenceBytes)
	}
	if err := c.checkLimits(); err != nil {
		return r.at.locate(err)
	}
	if r.declared != nil {
		r.declared.inheritTags()
	}
	return c.validate(r)
}

// passDown hands tags and metaparameters such as noop from containers to their
// contents. As in Puppet, it reaches only what the main class contains: the top
// scope, the node, and the classes that those contain.
func (c *compile) passDown() error {
	for queue := []*resource{c.top.resource}; len(queue) > 0; queue = queue[1:] {
		container := queue[0]
		if container.walked {
			continue
		}
		container.walked = true
		for _, r := range container.contents {
			if err := c.checkLimits(); err != nil {
				return r.at.locate(err)
			}
			if err := r.inheritMetaparameters(container); err != nil {
				return r.at.locate(err)
			}
			if container == r.scope.resource {
				r.inheritTags()
			} else {
				r.tags.merge(container.tags)
			}
			if len(r.contents) > 0 {
				queue = append(queue, r)
			}
		}
	}
	return nil
}

func (r *resource) inheritMetaparameters(container *resource) error {
	for _, p := range container.parameters {
		if p.value != value.Undef && resourcetype.IsMetaparameter(p.name) && !resourcetype.IsRelationship(p.name) && r.get(p.name) == value.Undef {
			if err := r.set(p.name, p.value); err != nil {
				return err
			}
		}
	}
	return nil
}
