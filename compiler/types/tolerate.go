package types

import (
	"slices"

	"bunraku/events/value"
)

// Tolerates reports whether a value that t does not accept still passes as the
// argument of a class, a defined type or a template. Puppet rejects one only
// if it can describe the mismatch. It describes the type's normal form, and
// goes by the value's type, so it finds no fault with any value for a bare
// Optional, or with a negative integer for an Iterable.
func Tolerates(t Type, v value.Value) bool {
	g := new(guard)
	return g.tolerates(g.normalize(t), v)
}

// passes is for the members of a collection. Only there does any string do for a bare Enum.
func (g *guard) passes(t Type, v value.Value) bool {
	return g.accepts(t, v) || g.assignable(t, g.infer(v)) || g.tolerates(t, v)
}

func (g *guard) tolerates(t Type, v value.Value) bool {
	g.enter(1)
	defer g.leave()
	array, isArray := v.(value.Array)
	hash, isHash := v.(*value.Hash)
	switch t := Resolve(t).(type) {
	case *optionalType:
		return t.inner == nil || v == value.Undef || g.tolerates(t.inner, v)
	case *variantType:
		return slices.ContainsFunc(t.choices, func(choice Type) bool { return g.tolerates(choice, v) })
	case *arrayType:
		return len(array) > 0 && t.size.holds(len(array)) && all(array, func(item value.Value) bool { return g.passes(t.element, item) })
	case *tupleType:
		return isArray && t.tolerates(array, g)
	case *hashType:
		return isHash && t.size.holds(hash.Len()) && all(hash.Keys(), func(key value.Value) bool {
			item, _ := hash.Get(key)
			return is[value.String](key) && g.passes(t.key, key) && g.passes(t.value, item)
		})
	case *structType:
		return isHash && t.tolerates(hash, g)
	case *enumType, *patternType:
		return g.accepts(t, v)
	}
	return g.accepts(t, v) || g.assignable(t, g.infer(v))
}

func (t *tupleType) tolerates(array value.Array, g *guard) bool {
	for i, item := range array {
		if !g.passes(t.at(i), item) {
			return false
		}
	}
	return t.bounds().holds(len(array))
}

func (t *structType) tolerates(hash *value.Hash, g *guard) bool {
	present := 0
	return all(t.fields, func(f field) bool {
		item, found := hash.Lookup(f.name)
		if !found {
			return f.optional
		}
		present++
		return g.passes(f.value, item)
	}) && present == hash.Len()
}
