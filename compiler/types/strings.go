package types

import (
	"slices"
	"unicode/utf8"

	"bunraku/compiler/regex"
	"bunraku/events/value"
)

type pattern = regex.Regexp

// stringType holds the strings of some size, or, as inferred from a value, one string.
type stringType struct {
	header
	size    span
	text    string
	literal bool
}

func stringSized(size span) *stringType { return named("String", &stringType{size: size}) }

func stringOf(text string) *stringType {
	return named("String", &stringType{size: exactly(utf8.RuneCountInString(text)), text: text, literal: true})
}

func (t *stringType) Accepts(v value.Value) bool {
	text, ok := v.(value.String)
	switch {
	case !ok:
		return false
	case t.literal:
		return string(text) == t.text
	case !t.size.hasMax && t.size.min <= 1:
		return int64(len(text)) >= t.size.min
	}
	return t.size.holds(utf8.RuneCountInString(string(text)))
}

func (t *stringType) covers(other Type, g *guard) bool {
	switch other := other.(type) {
	case *stringType:
		if t.literal {
			return other.literal && other.text == t.text
		}
		return t.size.covers(other.size)
	case *enumType:
		if t.literal {
			return len(other.choices) == 1 && !other.fold
		}
		g.addSteps(len(other.choices))
		return t.size.covers(other.size())
	case *patternType:
		return !t.literal && t.size.covers(anySize)
	}
	return false
}

func (t *stringType) parameters() []value.Value {
	if t.literal {
		return nil
	}
	return t.size.parameters()
}

type enumType struct {
	header
	choices []string
	fold    bool
}

func enumOf(choices []string, fold bool) *enumType {
	return named("Enum", &enumType{choices: slices.Compact(slices.Sorted(slices.Values(choices))), fold: fold})
}

func (t *enumType) accepts(v value.Value, g *guard) bool {
	text, ok := v.(value.String)
	return ok && t.has(string(text), g)
}

func (t *enumType) has(text string, g *guard) bool {
	g.addSteps(1)
	if t.fold {
		g.addSteps(len(t.choices))
		return slices.ContainsFunc(t.choices, func(choice string) bool { return CompareFolded(choice, text) == 0 })
	}
	_, found := slices.BinarySearch(t.choices, text)
	return found
}

func (t *enumType) size() span {
	if len(t.choices) == 0 {
		return anySize
	}
	sizes := mapped(t.choices, utf8.RuneCountInString)
	return between(int64(slices.Min(sizes)), int64(slices.Max(sizes)))
}

func (t *enumType) covers(other Type, g *guard) bool {
	switch other := other.(type) {
	case *stringType:
		return len(t.choices) == 0 || other.literal && t.has(other.text, g)
	case *enumType:
		return len(t.choices) == 0 || len(other.choices) > 0 && (t.fold || !other.fold) && all(other.choices, func(choice string) bool { return t.has(choice, g) })
	}
	return len(t.choices) == 0 && is[*patternType](other)
}

func (t *enumType) parameters() []value.Value {
	if t.fold {
		return append(value.Strings(t.choices), value.Bool(true))
	}
	return value.Strings(t.choices)
}

type patternType struct {
	header
	patterns []*pattern
}

func patternOf(patterns []*pattern) *patternType {
	return named("Pattern", &patternType{patterns: distinct(patterns)})
}

func (t *patternType) accepts(v value.Value, g *guard) bool {
	text, ok := v.(value.String)
	return ok && t.has(string(text), g)
}

func (t *patternType) has(text string, g *guard) bool {
	for _, re := range t.patterns {
		g.checkDeadline()
		if must(re.Matches(text)) {
			return true
		}
	}
	return len(t.patterns) == 0
}

func (t *patternType) covers(other Type, g *guard) bool {
	switch other := other.(type) {
	case *stringType:
		return len(t.patterns) == 0 || other.literal && t.has(other.text, g)
	case *enumType:
		return len(t.patterns) == 0 || len(other.choices) > 0 && all(other.choices, func(choice string) bool { return t.has(choice, g) })
	case *patternType:
		g.addSteps(len(t.patterns) * allocationSteps)
		return len(t.patterns) == 0 || sameSet(t.patterns, other.patterns)
	}
	return false
}

func (t *patternType) parameters() []value.Value { return values(t.patterns) }

func sameSet[T value.Rich](a, b []T) bool {
	return len(a) == len(b) && len(distinct(slices.Concat(a, b))) == len(a)
}

type regexpType struct {
	header
	only *pattern
}

func regexpOf(only *pattern) Type { return named("Regexp", &regexpType{only: only}) }

func (t *regexpType) Accepts(v value.Value) bool {
	re, ok := v.(*pattern)
	return ok && (t.only == nil || t.only.Source() == re.Source())
}

func (t *regexpType) covers(other Type, _ *guard) bool {
	r, ok := other.(*regexpType)
	return ok && (t.only == nil || r.only != nil && t.Accepts(r.only))
}

func (t *regexpType) parameters() []value.Value {
	if t.only == nil {
		return nil
	}
	return []value.Value{t.only}
}

// Patterns lists the regular expressions of a Regexp or Pattern type, or of a
// variant of those. It reports false for any other type.
func Patterns(t Type) ([]*regex.Regexp, bool) { return new(guard).listPatterns(t) }

func (g *guard) listPatterns(t Type) ([]*pattern, bool) {
	g.enter(allocationSteps)
	defer g.leave()
	switch t := Resolve(t).(type) {
	case *regexpType:
		return []*pattern{t.only}, t.only != nil
	case *patternType:
		return t.patterns, true
	case *variantType:
		var patterns []*pattern
		for _, choice := range t.choices {
			more, ok := g.listPatterns(choice)
			if !ok {
				return nil, false
			}
			g.addSteps(len(more))
			patterns = append(patterns, more...)
		}
		return patterns, true
	}
	return nil, false
}
