package types

import (
	"slices"

	"bunraku/compiler/types/semver"
	"bunraku/events/value"
)

// Infer returns v's type in full detail, with tuples and structs for collections.
func Infer(v value.Value) Type {
	g := acquireGuard()
	defer g.release()
	return g.infer(v)
}

func (g *guard) infer(v value.Value) Type {
	g.enter(2)
	defer g.leave()
	switch v := v.(type) {
	case value.Array:
		if len(v) > 0 {
			return tupleOf(mapped(v, g.infer), anySize)
		}
	case *value.Hash:
		if v.Len() > 0 {
			return g.inferHash(v)
		}
	case *SemVer:
		return semVerIn([]*SemVerRange{semver.Between(v, v, false)})
	}
	return g.inferReduced(v)
}

func (g *guard) inferHash(hash *value.Hash) Type {
	keys := hash.Keys()
	if !all(keys, nonEmptyString.Accepts) {
		return hashOf(variantOf(mapped(keys, g.infer)...), variantOf(mapped(Values(hash), g.infer)...), exactly(len(keys)))
	}
	fields := make([]field, 0, len(keys))
	for key, item := range hash.All() {
		fields = append(fields, field{name: string(key.(value.String)), value: g.infer(item)})
	}
	return structOf(fields)
}

// InferReduced returns v's type, with one common type for a collection's elements.
func InferReduced(v value.Value) Type {
	g := acquireGuard()
	defer g.release()
	return g.inferReduced(v)
}

func (g *guard) inferReduced(v value.Value) Type {
	g.enter(2)
	defer g.leave()
	switch v := v.(type) {
	case value.String:
		return stringOf(string(v))
	case value.Int:
		return integerIn(between(int64(v), int64(v)))
	case value.BigInt:
		return wideIntegerIn(rangeOf("Integer", v, v))
	case value.Float:
		return rangeOf(floatName, v, v)
	case value.Bool:
		return booleanOf(v)
	case value.Binary:
		return Binary
	case value.Array:
		return arrayOf(g.commonOf(v), exactly(len(v)))
	case *value.Hash:
		return hashOf(g.commonOf(v.Keys()), g.commonOf(Values(v)), exactly(v.Len()))
	case *value.Sensitive:
		return sensitiveOf(g.inferReduced(v.Secret))
	case Type:
		return typeOf(v)
	case *pattern:
		return regexpOf(v)
	case Timestamp:
		return rangeOf(timestampName, v, v)
	case Timespan:
		return rangeOf(timespanName, v, v)
	case *SemVer:
		return anySemVer
	case *SemVerRange:
		return anySemVerRange
	case *URI:
		return uriLike(v)
	case *Iterator:
		return iteratorOf(v.elementType(g))
	case *Instance:
		return v.detailedType()
	case Foreign:
		return named("Runtime", &runtimeType{runtime: "ruby", class: v.RubyClass()})
	}
	switch v {
	case value.Undef:
		return Undef
	case value.Default:
		return Default
	}
	return named("Runtime", &runtimeType{})
}

func (g *guard) commonOf(items []value.Value) Type {
	if len(items) == 0 {
		return unit
	}
	// Joining enums one string at a time would take quadratic time.
	if len(items) > 2 && all(items, String.Accepts) {
		if enum := enumOf(mapped(items, Text), false); len(enum.choices) > 1 {
			return enum
		}
	}
	common := Undef
	for _, item := range items {
		common = g.commonType(common, g.inferReduced(item))
	}
	return common
}

// commonType finds a type that both are assignable to, as narrow as Puppet's.
func (g *guard) commonType(a, b Type) Type {
	switch {
	case a == Undef:
		return b
	case b == Undef:
		return a
	case a == unit:
		return b
	case g.assignable(a, b):
		return a
	case g.assignable(b, a):
		return b
	}
	if common := g.commonOfKind(a, b); common != nil {
		return common
	}
	for _, wide := range []Type{Numeric, ScalarData, Scalar, Data} {
		if g.assignable(wide, a) && g.assignable(wide, b) {
			return wide
		}
	}
	if a, b, ok := both[*metaType](a, b); ok {
		return typeOf(g.commonType(a.inner, b.inner))
	}
	if g.assignable(RichData, a) && g.assignable(RichData, b) {
		return RichData
	}
	return Any
}

func both[T any](a, b any) (first, second T, ok bool) {
	first, ok = a.(T)
	if ok {
		second, ok = b.(T)
	}
	return first, second, ok
}

func (g *guard) commonOfKind(a, b Type) Type {
	if a, b, ok := both[*arrayType](a, b); ok {
		return arrayOf(g.commonType(a.element, b.element), anySize)
	}
	if a, b, ok := both[*hashType](a, b); ok {
		return hashOf(g.commonType(a.key, b.key), g.commonType(a.value, b.value), anySize)
	}
	if a, b, ok := both[*integerType](a, b); ok {
		return a.join(b)
	}
	if a, b, ok := both[*rangeType](a, b); ok && a.name == floatName && b.name == floatName {
		return a.join(b)
	}
	if a, b, ok := both[*patternType](a, b); ok {
		g.addSteps((len(a.patterns) + len(b.patterns)) * allocationSteps)
		return patternOf(slices.Concat(a.patterns, b.patterns))
	}
	if a, b, ok := both[Resource](a, b); ok {
		if a.TypeName == b.TypeName {
			return Resource{TypeName: a.TypeName}
		}
		return Resource{}
	}
	switch {
	case is[*variantType](a) && is[*variantType](b):
		g.addSteps((len(a.parameters()) + len(b.parameters())) * allocationSteps)
		return variantOf(a, b)
	case is[Class](a) && is[Class](b):
		return Class{}
	case is[*regexpType](a) && is[*regexpType](b):
		return Regexp
	case is[*callableType](a) && is[*callableType](b):
		return anyCallable
	}
	return g.commonOfStrings(a, b)
}

func (g *guard) commonOfStrings(a, b Type) Type {
	var choices []string
	listed := true
	for _, t := range []Type{a, b} {
		switch t := t.(type) {
		case *enumType:
			choices = append(choices, t.choices...)
		case *stringType:
			choices, listed = append(choices, t.text), listed && t.literal
		default:
			return nil
		}
	}
	first, second, plain := both[*stringType](a, b)
	switch {
	case listed:
		g.addSteps(len(choices) / 4)
		return enumOf(choices, false)
	case !plain:
		return anyEnum
	case first.literal || second.literal:
		return String
	}
	return stringSized(first.size.join(second.size))
}

// Generalize drops a type's ranges, sizes and literal values.
func Generalize(t Type) Type {
	switch t := t.(type) {
	case *integerType:
		return integerIn(everyInteger)
	case *stringType:
		return stringSized(anySize)
	case *booleanType:
		return booleanOf(nil)
	case *rangeType:
		return rangeOf(t.name, nil, nil)
	case *enumType:
		return stringSized(t.size())
	case *uriType:
		return named("URI", &uriType{})
	case *collectionType:
		return collectionOf(anySize)
	case *arrayType:
		return arrayOf(Generalize(t.element), anySize)
	case *hashType:
		if t.size.empty() {
			return t
		}
		return hashOf(Generalize(t.key), Generalize(t.value), anySize)
	case *variantType:
		return variantOf(mapped(t.choices, Generalize)...)
	case *refinement:
		return t.base
	}
	return transformParts(t, Generalize)
}

// transformParts rebuilds a tuple, struct, callable or wrapper from its changed parts.
func transformParts(t Type, change func(Type) Type) Type {
	optional := func(part Type) Type {
		if part == nil {
			return nil
		}
		return change(part)
	}
	switch t := t.(type) {
	case *tupleType:
		return tupleOf(mapped(t.items, change), t.size)
	case *structType:
		return structOf(mapped(t.fields, func(f field) field { return field{f.name, f.optional, change(f.value)} }))
	case *callableType:
		if t.takes != nil {
			return named("Callable", &callableType{takes: change(t.takes).(*tupleType), block: optional(t.block), returns: optional(t.returns)})
		}
	case wrapping:
		return t.around(optional(t.wrapped()))
	}
	return t
}
