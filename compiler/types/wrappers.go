package types

import (
	"slices"

	"bunraku/events/value"
)

// wrapper is the part common to types whose one parameter is a type. Without it, inner is nil.
type wrapper struct {
	header
	inner Type
}

func (w *wrapper) wrapped() Type { return w.inner }

func (w *wrapper) parameters() []value.Value {
	if w.inner == nil {
		return nil
	}
	return []value.Value{w.inner}
}

// keyParameters shows Optional['name'] with its string, which other types leave out.
func (w *wrapper) keyParameters() []value.Value {
	if text, ok := w.inner.(*stringType); ok && text.literal {
		return []value.Value{value.String(text.text)}
	}
	return w.parameters()
}

// coversInner compares the parameters of two wrappers of one kind.
func (w *wrapper) coversInner(other Type, g *guard) bool {
	return w.inner == nil || other != nil && g.assignable(w.inner, other)
}

// wrapping is a type with a wrapper.
type wrapping interface {
	Type
	wrapped() Type
	// around makes the same kind of type with another parameter.
	around(inner Type) Type
}

type optionalType struct{ wrapper }

func optionalOf(inner Type) Type { return named("Optional", &optionalType{wrapper{inner: inner}}) }

func (*optionalType) around(inner Type) Type      { return optionalOf(inner) }
func (t *optionalType) parameters() []value.Value { return t.keyParameters() }

func (t *optionalType) accepts(v value.Value, g *guard) bool {
	return v.Kind() == value.KindUndef || t.inner != nil && g.accepts(t.inner, v)
}

func (t *optionalType) covers(other Type, g *guard) bool {
	return other == Undef || t.coversInner(other, g)
}

type notUndefType struct{ wrapper }

func notUndefOf(inner Type) Type {
	if inner == Any {
		inner = nil
	}
	return named("NotUndef", &notUndefType{wrapper{inner: inner}})
}

func (*notUndefType) around(inner Type) Type      { return notUndefOf(inner) }
func (t *notUndefType) parameters() []value.Value { return t.keyParameters() }

func (t *notUndefType) accepts(v value.Value, g *guard) bool {
	return v.Kind() != value.KindUndef && (t.inner == nil || g.accepts(t.inner, v))
}

func (t *notUndefType) covers(other Type, g *guard) bool {
	return !g.assignable(other, Undef) && t.coversInner(other, g)
}

// metaType is Type[T], whose instances are types.
type metaType struct{ wrapper }

func typeOf(inner Type) Type { return named("Type", &metaType{wrapper{inner: inner}}) }

func (*metaType) around(inner Type) Type { return typeOf(inner) }

func (t *metaType) accepts(v value.Value, g *guard) bool {
	instance, ok := v.(Type)
	return ok && t.coversInner(instance, g)
}

func (t *metaType) covers(other Type, g *guard) bool {
	meta, ok := other.(*metaType)
	return ok && t.coversInner(meta.inner, g)
}

// TypeParameter returns the T of Type[T], or nil for any other type.
func TypeParameter(t Type) Type {
	if meta, ok := t.(*metaType); ok {
		return meta.inner
	}
	return nil
}

type sensitiveType struct{ wrapper }

// sensitiveOf generalises, so that a type never gives a secret away.
func sensitiveOf(inner Type) Type {
	return named("Sensitive", &sensitiveType{wrapper{inner: Generalize(inner)}})
}

func (*sensitiveType) around(inner Type) Type { return sensitiveOf(inner) }

func (t *sensitiveType) accepts(v value.Value, g *guard) bool {
	sensitive, ok := v.(*value.Sensitive)
	return ok && g.accepts(t.inner, sensitive.Secret)
}

func (t *sensitiveType) covers(other Type, g *guard) bool {
	sensitive, ok := other.(*sensitiveType)
	return ok && t.coversInner(sensitive.inner, g)
}

func (t *sensitiveType) parameters() []value.Value {
	if t.inner == Any {
		return nil
	}
	return t.wrapper.parameters()
}

type iteratorType struct{ wrapper }

func iteratorOf(inner Type) Type { return named("Iterator", &iteratorType{wrapper{inner: inner}}) }

func (*iteratorType) around(inner Type) Type { return iteratorOf(inner) }

func (t *iteratorType) accepts(v value.Value, g *guard) bool {
	iterator, ok := v.(*Iterator)
	return ok && (t.inner == nil || g.assignable(t.inner, iterator.elementType(g)))
}

func (t *iteratorType) covers(other Type, g *guard) bool {
	iterator, ok := other.(*iteratorType)
	return ok && t.coversInner(iterator.inner, g)
}

type iterableType struct{ wrapper }

func iterableOf(inner Type) Type { return named("Iterable", &iterableType{wrapper{inner: inner}}) }

func (*iterableType) around(inner Type) Type { return iterableOf(inner) }

func (t *iterableType) accepts(v value.Value, g *guard) bool {
	if t.inner != nil && !g.assignable(t.inner, Any) {
		return g.assignable(t, g.inferReduced(v))
	}
	switch v := v.(type) {
	case value.Array, *value.Hash, value.String, *Iterator, *enumType:
		return true
	case value.Int:
		return v >= 0
	case *integerType:
		return v.finite()
	case *Alias:
		return g.accepts(t, Resolve(v))
	}
	return false
}

func (t *iterableType) covers(other Type, g *guard) bool {
	element, iterable := g.elementOf(other)
	return iterable && (t.inner == nil || g.assignable(t.inner, Any) || t.coversInner(element, g))
}

// elementOf gives the type of what iterating over t's instances yields, or nil if that is not known.
func (g *guard) elementOf(t Type) (element Type, iterable bool) {
	switch t := t.(type) {
	case *stringType, *enumType:
		return stringSized(exactly(1)), true
	case *integerType:
		return Integer, true
	case *collectionType:
		return nil, true
	case *arrayType:
		return t.element, true
	case *tupleType:
		g.addSteps(len(t.items) * allocationSteps)
		return variantOf(t.items...), true
	case *hashType:
		if t.key == Any && t.value == Any && !t.size.given() {
			return pairOf(unit, unit), true
		}
		return pairOf(t.key, t.value), true
	case *structType:
		if len(t.fields) == 0 {
			return pairOf(unit, unit), true
		}
		g.addSteps(len(t.fields) * allocationSteps)
		return pairOf(variantOf(mapped(t.fields, field.keyType)...), variantOf(mapped(t.fields, func(f field) Type { return f.value })...)), true
	case *iterableType:
		return t.inner, true
	case *iteratorType:
		return t.inner, true
	case *metaType:
		integers, ok := t.inner.(*integerType)
		return t.inner, ok && integers.finite() || is[*enumType](t.inner)
	}
	return nil, false
}

func pairOf(key, value Type) Type { return tupleOf([]Type{key, value}, exactly(2)) }

type variantType struct {
	header
	choices []Type
}

// variantOf flattens its choices and drops repeats. A single choice stands for itself.
func variantOf(choices ...Type) Type {
	flat := make([]Type, 0, len(choices))
	for _, choice := range choices {
		if nested, ok := choice.(*variantType); ok {
			flat = append(flat, nested.choices...)
		} else {
			flat = append(flat, choice)
		}
	}
	if flat = distinct(flat); len(flat) == 1 {
		return flat[0]
	}
	return named("Variant", &variantType{choices: flat})
}

func (t *variantType) accepts(v value.Value, g *guard) bool {
	for _, choice := range t.choices {
		if g.accepts(choice, v) {
			return true
		}
	}
	return false
}

func (t *variantType) covers(other Type, g *guard) bool {
	return slices.ContainsFunc(t.choices, func(choice Type) bool { return g.assignable(choice, other) })
}

func (t *variantType) parameters() []value.Value { return values(t.choices) }

// callableType describes a lambda. Lambdas are not values here, so it has no instances.
type callableType struct {
	header
	takes          *tupleType
	block, returns Type
}

func (*callableType) Accepts(value.Value) bool { return false }

func (t *callableType) covers(other Type, g *guard) bool {
	c, ok := other.(*callableType)
	if !ok || t.returns != nil && !g.assignable(t.returns, orElse(c.returns, Any)) {
		return false
	}
	return t.takes == nil || c.takes != nil && g.assignable(c.takes, t.takes) && g.assignable(orElse(c.block, Undef), orElse(t.block, Undef))
}

func orElse(t, fallback Type) Type {
	if t == nil {
		return fallback
	}
	return t
}

func (t *callableType) parameters() []value.Value {
	if t.takes == nil {
		return nil
	}
	size := t.takes.size
	if len(t.takes.items) == 0 {
		size = exactly(0)
	}
	list := slices.DeleteFunc(values(t.takes.items), func(item value.Value) bool { return item == unit })
	list = append(list, size.parameters()...)
	if t.block != nil {
		list = append(list, t.block)
	}
	if t.returns != nil {
		return []value.Value{list, t.returns}
	}
	return list
}
