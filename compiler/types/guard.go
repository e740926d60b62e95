package types

import (
	"fmt"
	"sync"

	"bunraku/compiler/regex"
	"bunraku/events/value"
)

// The limits of one operation on types, such as an instance check.
const (
	// maxGuardDepth allows ten levels of types for each level of the deepest value.
	maxGuardDepth = 10 * value.MaxDepth
	// maxGuardSteps allows a check of the largest value against Data.
	maxGuardSteps = 10 * MaxItems
	// allocationSteps is the cost of a step that builds a type or a value.
	allocationSteps = 10
)

var (
	errTypeTooDeep    = fmt.Errorf("an operation on types nests more than %d deep: a type seems to refer to itself without end", maxGuardDepth)
	errTypeTooComplex = fmt.Errorf("an operation on types takes more than the limit of %d steps", maxGuardSteps)
)

// guard bounds the depth and the cost of one operation. Aliases and object
// types form cyclic graphs, so everything that follows them takes a guard, and
// must pass it on: a call of an exported function would reset the counters.
// Past a limit, its methods panic with an *Abort.
type guard struct {
	depth, steps int
	// assumptions are the assignability checks on aliases that are in progress.
	// Meeting one again means that the types recur in step, which is no reason to say no.
	assumptions [][2]Type
	deadline    regex.Deadline
}

// guardPool spares each instance check an allocation.
var guardPool = sync.Pool{New: func() any { return new(guard) }}

func acquireGuard() *guard { return guardPool.Get().(*guard) }

func (g *guard) release() {
	*g = guard{assumptions: g.assumptions[:0]}
	guardPool.Put(g)
}

// enter counts one level of recursion, at a cost in steps. A call of leave must follow.
func (g *guard) enter(steps int) {
	g.depth++
	if g.depth > maxGuardDepth {
		panic(&Abort{errTypeTooDeep})
	}
	g.addSteps(steps)
}

func (g *guard) leave() { g.depth-- }

func (g *guard) addSteps(steps int) {
	g.steps += steps
	if g.steps > maxGuardSteps {
		panic(&Abort{errTypeTooComplex})
	}
}

// checkDeadline must precede each regular expression search.
func (g *guard) checkDeadline() {
	if err := g.deadline.Check(); err != nil {
		panic(&Abort{err})
	}
}

// guardedType is a type whose instance check recurses, or takes more than constant time.
// Any other type overrides header.Accepts.
type guardedType interface {
	accepts(v value.Value, g *guard) bool
}

// Accepts implements Type for a guardedType.
func (h *header) Accepts(v value.Value) bool {
	g := acquireGuard()
	defer g.release()
	return h.self.(guardedType).accepts(v, g)
}

// accepts reports whether v is an instance of t.
func (g *guard) accepts(t Type, v value.Value) bool {
	guarded, ok := t.(guardedType)
	if !ok {
		const bytesPerStep = 256
		text, _ := v.(value.String)
		g.addSteps(1 + len(text)/bytesPerStep)
		return t.Accepts(v)
	}
	g.enter(1)
	accepted := guarded.accepts(v, g)
	g.leave()
	return accepted
}
