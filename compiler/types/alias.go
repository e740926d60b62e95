package types

import (
	"fmt"
	"slices"

	"bunraku/events/value"
)

// Alias is a name for a type, which may refer to the name.
type Alias struct {
	header
	target Type
	// checked is target without the paths that lead back here before any value is consumed.
	checked            Type
	builtin, inTypeSet bool
	completion         completion
}

// NewAlias returns an alias that holds no value until it is defined, so that
// its definition can refer to it.
func NewAlias(name string) *Alias {
	return named(name, &Alias{target: Reference{name}, checked: Reference{name}, completion: completion{pending: true}})
}

func builtinAlias(name string, define func(self Type) Type) Type {
	alias := NewAlias(name)
	alias.builtin, alias.target = true, define(alias)
	alias.checked, alias.completion = alias.target, completion{}
	return alias
}

// Define gives the alias its meaning. Call it once, before the alias is shared.
func (a *Alias) Define(t Type) (err error) {
	defer Recover(&err)
	g := new(guard)
	a.target = g.normalize(t)
	if variant, ok := a.target.(*variantType); ok {
		a.target = variantOf(slices.DeleteFunc(slices.Clone(variant.choices), func(choice Type) bool { return choice == a })...)
	}
	checked := a.withoutLoops(a.target, g)
	if variant, ok := checked.(*variantType); ok && len(variant.choices) == 0 && checked.Identity() != t.Identity() {
		return fmt.Errorf("the type alias %s refers to nothing but itself", a.name)
	}
	a.checked = checked
	return a.completion.finish()
}

// Target is the type that the alias stands for.
func (a *Alias) Target() Type { return a.target }

// withoutLoops returns t itself unless t leads back to a.
func (a *Alias) withoutLoops(t Type, g *guard) Type {
	g.enter(allocationSteps)
	defer g.leave()
	switch t := t.(type) {
	case *Alias:
		if t == a {
			return variantOf()
		}
		if open := a.withoutLoops(t.checked, g); open != t.checked {
			return open
		}
	case *variantType:
		if choices := mapped(t.choices, func(choice Type) Type { return a.withoutLoops(choice, g) }); !slices.Equal(choices, t.choices) {
			return variantOf(choices...)
		}
	case *optionalType, *notUndefType:
		outer := t.(wrapping)
		if inner := a.withoutLoops(outer.wrapped(), g); inner != outer.wrapped() {
			return outer.around(inner)
		}
	}
	return t
}

func (a *Alias) accepts(v value.Value, g *guard) bool { return g.accepts(a.checked, v) }

// String gives the name and what it stands for.
func (a *Alias) String() string { return spell(a, printer{expand: true}) }

func (a *Alias) covers(other Type, g *guard) bool { return g.assignable(a.checked, other) }

// normalize simplifies the right side of an alias as Puppet does. That changes
// how it prints, and in Puppet it also drops the size of Collection and Array[Any].
func (g *guard) normalize(t Type) Type {
	g.enter(allocationSteps)
	defer g.leave()
	switch t := t.(type) {
	case *collectionType:
		return collectionOf(anySize)
	case *arrayType:
		if t.element == Any {
			return Array
		}
		return arrayOf(g.normalize(t.element), t.size)
	case *hashType:
		return hashOf(g.normalize(t.key), g.normalize(t.value), t.size)
	case *variantType:
		return g.normalizeVariant(t)
	case *optionalType:
		return g.normalizeOptional(t)
	case *notUndefType:
		return g.normalizeNotUndef(t)
	}
	return transformParts(t, g.normalize)
}

func (g *guard) normalizeOptional(t *optionalType) Type {
	if t.inner == nil {
		return t
	}
	inner := g.normalize(t.inner)
	if notUndef, ok := inner.(*notUndefType); ok {
		return g.normalize(optionalOf(notUndef.inner))
	}
	if g.assignable(inner, Undef) {
		return inner
	}
	return optionalOf(inner)
}

func (g *guard) normalizeNotUndef(t *notUndefType) Type {
	if t.inner == nil {
		return t
	}
	inner := g.normalize(t.inner)
	if optional, ok := inner.(*optionalType); ok {
		return g.normalize(notUndefOf(optional.inner))
	}
	if !g.assignable(inner, Undef) {
		return inner
	}
	return notUndefOf(inner)
}

func (g *guard) normalizeVariant(t *variantType) Type {
	var choices []Type
	optional := false
	for _, choice := range mapped(t.choices, g.normalize) {
		inner, isOptional := choice.(*optionalType)
		optional = optional || isOptional || choice == Undef
		if isOptional && inner.inner != nil {
			choices = append(choices, inner.inner)
		} else if !isOptional && choice != Undef {
			choices = append(choices, choice)
		}
	}
	flat := variantOf(choices...)
	if optional {
		return g.normalize(optionalOf(flat))
	}
	variant, ok := flat.(*variantType)
	if !ok {
		return flat
	}
	g.addSteps(len(variant.choices) * len(variant.choices) / 2) // for mergeRanges
	choices = mergeEnums(mergeEnums(variant.choices, false), true)
	if patterns, others := pick(choices, func(*patternType) bool { return true }); len(patterns) > 1 {
		choices = append(others, patternOf(slices.Concat(mapped(patterns, func(p *patternType) []*pattern { return p.patterns })...)))
	}
	if versions, others := pick(choices, func(*semVerType) bool { return true }); len(versions) > 1 {
		choices = append([]Type{semVerIn(slices.Concat(mapped(versions, func(v *semVerType) []*SemVerRange { return v.ranges })...))}, others...)
	}
	choices = mergeRanges(choices, func(t *integerType) bool { return t.wide == nil }, mergeIntegers)
	return variantOf(mergeRanges(choices, func(r *rangeType) bool { return r.name == floatName }, mergeFloats)...)
}

// pick takes the types of one kind that pass a test from among the others.
func pick[T Type](choices []Type, test func(T) bool) (picked []T, others []Type) {
	for _, choice := range choices {
		if t, ok := choice.(T); ok && test(t) {
			picked = append(picked, t)
		} else {
			others = append(others, choice)
		}
	}
	return picked, others
}

func mergeEnums(choices []Type, fold bool) []Type {
	enums, others := pick(choices, func(e *enumType) bool { return len(e.choices) > 0 && e.fold == fold })
	if len(enums) < 2 {
		return choices
	}
	texts := slices.Concat(mapped(enums, func(e *enumType) []string { return e.choices })...)
	if fold {
		texts = mapped(texts, Downcase)
	}
	return append(others, enumOf(texts, fold))
}

func mergeRanges[T Type](choices []Type, test func(T) bool, merge func(a, b T) (T, bool)) []Type {
	ranges, others := pick(choices, test)
	if len(ranges) < 2 {
		return choices
	}
	merged := mapped(mergeAll(ranges, merge), func(t T) Type { return t })
	slices.Reverse(merged)
	return append(merged, others...)
}

func mergeIntegers(a, b *integerType) (*integerType, bool) {
	low, high := max(a.span.min, b.span.min), min(a.span.max, b.span.max)
	return integerIn(a.span.join(b.span)), low <= high || low-1 == high
}

func mergeFloats(a, b *rangeType) (*rangeType, bool) {
	return a.join(b), (b.from == nil || a.reachesUp(b.from)) && (a.from == nil || b.reachesUp(a.from))
}

// mergeAll joins the ranges that merge can join, working from the last.
func mergeAll[T any](ranges []T, merge func(a, b T) (T, bool)) (merged []T) {
	for len(ranges) > 0 {
		last, apart := ranges[len(ranges)-1], []T(nil)
		for _, other := range ranges[:len(ranges)-1] {
			if joined, ok := merge(last, other); ok {
				last = joined
			} else {
				apart = append(apart, other)
			}
		}
		merged, ranges = append(merged, last), apart
	}
	slices.Reverse(merged)
	return merged
}
