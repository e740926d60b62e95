package eval

import (
	"fmt"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// The limits of one compile, all far above real use.
const (
	maxDepth     = 1000       // nested lambdas, functions, templates and classes
	maxSteps     = 10_000_000 // runs of those
	maxResources = 500_000
	maxPasses    = 1000 // rounds of collectors and defined resources
	// maxExpressionDepth bounds nested expressions, summed over all calls in
	// progress. With maxDepth, it keeps the goroutine's stack far below Go's limit.
	maxExpressionDepth = 50_000
	maxAttributeCount  = 10_000 // in a hash that is given as a resource's attributes
	maxTagCount        = 10_000 // of one resource
	maxNameLength      = 1024   // of a class, a defined type or a data type
	maxCatalogBytes    = 512 << 20
)

// budget counts what a compile has used.
type budget struct {
	depth, steps, expressionDepth int
	// joined counts the relationships that arrows have made.
	joined       int
	catalogBytes int
	gauge        types.Gauge
	memory       memoryAccount
}

// checkLimits fails if the compile's context is done or its memory exceeds
// maxHeldBytes. Every loop whose length the code controls calls it.
func (c *compile) checkLimits() error {
	if err := c.ctx.Err(); err != nil {
		return fmt.Errorf("the compile was stopped: %w", err)
	}
	if c.memory.upperBound > maxHeldBytes {
		return c.measureMemory()
	}
	return nil
}

// descend counts the start of a body. Unless it fails, ascend must follow.
func (c *compile) descend() error {
	c.steps++
	switch {
	case c.depth >= maxDepth:
		return fmt.Errorf("calls and classes nest more than %d deep: the recursion seems endless", maxDepth)
	case c.steps > maxSteps:
		return fmt.Errorf("lambdas and functions ran more than %d times: a loop seems to run away", maxSteps)
	}
	if err := c.checkLimits(); err != nil {
		return err
	}
	c.depth++
	return nil
}

func (c *compile) ascend() { c.depth-- }

// depthCheckInterval is the number of syntax levels between two checks of
// maxExpressionDepth. Few bodies nest that deep, so most have no check.
const depthCheckInterval = 32

// limitExpressionDepth counts levelCount levels of nesting while inner runs.
func limitExpressionDepth(inner expr, levelCount int, at site) expr {
	return func(s *scope) (value.Value, error) {
		c := s.compile
		if c.expressionDepth+levelCount > maxExpressionDepth {
			return nil, at.errorf("the expressions of all calls in progress nest more than %d deep: the recursion seems endless", maxExpressionDepth)
		}
		c.expressionDepth += levelCount
		v, err := inner(s)
		c.expressionDepth -= levelCount
		return v, err
	}
}

// produced checks the size of a value that the expression at a site made.
func (c *compile) produced(v value.Value, at site) (value.Value, error) {
	size, err := c.gauge.Measure(v)
	if err != nil {
		return nil, at.locate(err)
	}
	c.memory.addTemporary(v, size.Bytes())
	return v, at.locate(c.checkLimits())
}

// countCatalogBytes adds r's serialized size to the catalog's, in which a shared value counts each time that it occurs.
func (c *compile) countCatalogBytes(r *resource) error {
	c.catalogBytes += len(r.title) * (1 + len(r.containers) + len(r.contents))
	for _, tag := range r.tags {
		c.catalogBytes += len(tag)
	}
	for i := range r.parameters {
		p := &r.parameters[i]
		v := p.value
		if p.chained != nil {
			v = *p.chained
		}
		size, err := c.gauge.Measure(v)
		if err != nil {
			return fmt.Errorf("parameter '%s': %w", p.name, err)
		}
		c.catalogBytes += len(p.name) + size.Bytes()
	}
	if c.catalogBytes > maxCatalogBytes {
		return fmt.Errorf("the catalog is larger than the limit of %d MiB", maxCatalogBytes>>20)
	}
	return c.checkLimits()
}
