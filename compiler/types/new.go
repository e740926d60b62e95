package types

import (
	"errors"
	"fmt"
	"slices"

	"bunraku/events/value"
)

// constructor is one way to make a type's instances.
type constructor struct {
	signature *Signature
	build     func(args []value.Value, l Loader) (value.Value, error)
}

// New makes an instance of t from the arguments, as T(args) does.
func New(t Type, args []value.Value, l Loader) (_ value.Value, err error) {
	defer Recover(&err)
	if len(args) == 1 && !is[*initType](t) && t.Accepts(args[0]) {
		return args[0], nil
	}
	made, err := construct(t, args, l)
	if err != nil {
		return nil, fmt.Errorf("cannot make %s: %w", withArticle(spell(t, printer{})), err)
	}
	if !t.Accepts(made) {
		return nil, fmt.Errorf("the value made by %s.new %s", spell(t, printer{}), Mismatch(t, made))
	}
	return made, nil
}

var errNoConstructor = errors.New("the type has no constructor")

func construct(t Type, args []value.Value, l Loader) (value.Value, error) {
	constructors := new(guard).constructorsOf(t)
	if constructors == nil {
		return nil, errNoConstructor
	}
	for _, c := range constructors {
		if c.signature.Accepts(args) {
			return c.build(args, l)
		}
	}
	return nil, errors.New(ArgumentMismatch(args, mapped(constructors, func(c constructor) *Signature { return c.signature })...))
}

var anyArgument = Takes("Any")

func (g *guard) constructorsOf(t Type) []constructor {
	g.enter(allocationSteps)
	defer g.leave()
	switch t := Resolve(t).(type) {
	case *optionalType:
		return g.constructorsOf(orElse(t.inner, Undef))
	case *notUndefType:
		if t.inner == nil {
			return []constructor{{anyArgument, func(args []value.Value, _ Loader) (value.Value, error) { return args[0], nil }}}
		}
		return g.constructorsOf(t.inner)
	case *initType:
		if t.inner == nil {
			return nil
		}
		return []constructor{{anyArgument, t.convert}}
	case *Object:
		return t.constructors(g)
	case *refinement:
		return t.base.constructors(g)
	case *tupleType:
		return builtinConstructors("Array")
	case *structType:
		return builtinConstructors("Hash")
	case Resource:
		return nil
	default:
		return builtinConstructors(t.Name())
	}
}

// initType holds the values from which its inner type can be made.
type initType struct {
	header
	inner Type
	// extra are the constructor's arguments after the value.
	extra value.Array
}

func initFrom(keys []value.Value) (Type, error) {
	inner, ok := keys[0].(Type)
	if !ok {
		return nil, fmt.Errorf("expected a type, got %s", Label(keys[0]))
	}
	return named("Init", &initType{inner: inner, extra: slices.Clone(keys[1:])}), nil
}

// signatures lists what the inner type's constructors take.
func (t *initType) signatures(g *guard) []*tupleType {
	constructors := g.constructorsOf(t.inner)
	if constructors == nil || is[*initType](t.inner) || is[*optionalType](t.inner) || is[*notUndefType](t.inner) {
		panic(&Abort{fmt.Errorf("the type Init[%s] is not valid: %w", t.inner.Name(), errNoConstructor)})
	}
	return mapped(constructors, func(c constructor) *tupleType { return c.signature.tuple() })
}

func (t *initType) takes(args value.Array, g *guard) bool {
	return slices.ContainsFunc(t.signatures(g), func(s *tupleType) bool { return s.acceptsAll(args, g) })
}

// spread reports whether v is an array that holds all of a constructor's arguments.
func (t *initType) spread(v value.Value, g *guard) bool {
	args, ok := v.(value.Array)
	return ok && len(t.extra) == 0 && slices.ContainsFunc(t.signatures(g), func(s *tupleType) bool { return s.size != exactly(1) && s.acceptsAll(args, g) })
}

func (t *initType) accepts(v value.Value, g *guard) bool {
	if t.inner == nil {
		return g.accepts(RichData, v)
	}
	g.addSteps(len(t.extra))
	return t.takes(append(value.Array{v}, t.extra...), g) || g.accepts(t.inner, v) || t.spread(v, g)
}

func (t *initType) convert(args []value.Value, l Loader) (value.Value, error) {
	if t.spread(args[0], new(guard)) && !t.inner.Accepts(args[0]) {
		return New(t.inner, args[0].(value.Array), l)
	}
	return New(t.inner, append(value.Array{args[0]}, t.extra...), l)
}

func (t *initType) covers(other Type, g *guard) bool {
	if o, ok := other.(*initType); ok {
		return t.inner == nil || o.inner != nil && g.assignable(t.inner, o.inner)
	} else if t.inner == nil {
		return g.assignable(RichData, other)
	}
	call := tupleOf(append([]Type{other}, mapped(t.extra, g.infer)...), anySize)
	return g.assignable(t.inner, other) || slices.ContainsFunc(t.signatures(g), func(s *tupleType) bool {
		return g.assignable(s, call) || len(t.extra) == 0 && s.size != exactly(1) && g.assignable(s, other)
	})
}

func (t *initType) parameters() []value.Value {
	if t.inner == nil {
		return nil
	}
	return append([]value.Value{t.inner}, t.extra...)
}

// ComparesAsUndef reports whether Puppet gives undef, and not false, for an
// operator whose first step is to find that from is not assignable to to. It does
// when an Init decides whose constructors each take exactly one argument.
func ComparesAsUndef(to, from Type) bool {
	g := acquireGuard()
	defer g.release()
	return g.failsAsUndef(to, from) && !g.assignable(to, from)
}

func (g *guard) failsAsUndef(to, from Type) bool {
	g.enter(1)
	defer g.leave()
	to, from = Resolve(to), Resolve(from)
	switch from := from.(type) {
	case nil, *variantType:
		return false
	case *optionalType:
		if !g.assignable(to, Undef) {
			return g.failsAsUndef(to, Undef)
		}
		return g.failsAsUndef(to, from.inner)
	}
	switch to := to.(type) {
	case *initType:
		return to.inner != nil && !is[*initType](from) &&
			(len(to.extra) > 0 || all(to.signatures(g), func(s *tupleType) bool { return s.size == exactly(1) }))
	case *optionalType:
		return to.inner != nil && g.failsAsUndef(to.inner, from)
	case *notUndefType:
		return to.inner != nil && !g.assignable(from, Undef) && g.failsAsUndef(to.inner, from)
	case *arrayType:
		array, ok := from.(*arrayType)
		return ok && to.size.covers(array.size) && g.failsAsUndef(to.element, array.element)
	case wrapping:
		other, ok := from.(wrapping)
		return ok && to.Name() == other.Name() && to.wrapped() != nil && g.failsAsUndef(to.wrapped(), other.wrapped())
	}
	return false
}
