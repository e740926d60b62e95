package types

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/regex"
	"bunraku/compiler/types/semver"
	"bunraku/events/value"
)

// Truthy reports whether v counts as true: all but undef and false do.
func Truthy(v value.Value) bool {
	if b, ok := v.(value.Bool); ok {
		return bool(b)
	}
	return v.Kind() != value.KindUndef
}

// Equals is the == operator, which ignores the case of ASCII letters.
func Equals(a, b value.Value) bool {
	if a, ok := a.(value.String); ok {
		return equalStrings(a, b)
	}
	if a, b, ok := both[Type](a, b); ok {
		return equivalent(a, b)
	}
	return looselyEqual(a, b)
}

func equalStrings(a value.String, v value.Value) bool {
	b, ok := v.(value.String)
	return ok && len(a) == len(b) && CompareFolded(string(a), string(b)) == 0
}

func looselyEqual(a, b value.Value) bool {
	switch a := a.(type) {
	case value.String:
		return equalStrings(a, b)
	case value.Array:
		other, ok := b.(value.Array)
		return ok && slices.EqualFunc(a, other, looselyEqual)
	case *value.Hash:
		// A key that the other hash lacks reads as undef there.
		other, ok := b.(*value.Hash)
		return ok && a.Len() == other.Len() && everyEntry(a, other, func(mine, theirs value.Value, _ bool) bool { return looselyEqual(theirs, mine) })
	}
	return RubyEquals(a, b)
}

// RubyEquals is Ruby's ==: letter case counts, and 1 equals 1.0.
func RubyEquals(a, b value.Value) bool {
	switch a := a.(type) {
	case value.Int, value.Float, value.BigInt, Timestamp, Timespan:
		order, ok := compareQuantities(a, b)
		return ok && order == 0
	case value.Array:
		other, ok := b.(value.Array)
		return ok && slices.EqualFunc(a, other, RubyEquals)
	case *value.Hash:
		other, ok := b.(*value.Hash)
		return ok && a.Len() == other.Len() && everyEntry(a, other, func(mine, theirs value.Value, found bool) bool { return found && RubyEquals(mine, theirs) })
	case Resource:
		other, ok := b.(Resource)
		other.Bound = a.Bound
		return ok && a == other
	case *variantType:
		other, ok := b.(*variantType)
		return ok && sameSet(a.choices, other.choices)
	}
	return value.Equal(a, b)
}

func everyEntry(a, b *value.Hash, test func(mine, theirs value.Value, found bool) bool) bool {
	for key, mine := range a.All() {
		if theirs, found := b.Get(key); !test(mine, theirs, found) {
			return false
		}
	}
	return true
}

// CompareFolded orders strings by their bytes, with ASCII letters in lower case.
func CompareFolded(a, b string) int {
	for i := range min(len(a), len(b)) {
		if x, y := lowerASCII(a[i]), lowerASCII(b[i]); x != y {
			return cmp.Compare(x, y)
		}
	}
	return cmp.Compare(len(a), len(b))
}

// Compare orders strings (ignoring case), numbers, times and versions.
func Compare(a, b value.Value) (int, error) {
	if a, b, ok := both[value.String](a, b); ok {
		return CompareFolded(string(a), string(b)), nil
	}
	if order, ok := compareQuantities(a, b); ok {
		return order, nil
	}
	if a, b, ok := both[*SemVer](a, b); ok {
		return a.Compare(b), nil
	}
	return 0, fmt.Errorf("cannot compare %s with %s", Label(a), Label(b))
}

// RubyCompare is Ruby's <=>: letter case counts, and arrays go element by element.
func RubyCompare(a, b value.Value) (int, error) {
	if a, b, ok := both[value.String](a, b); ok {
		return strings.Compare(string(a), string(b)), nil
	}
	if a, b, ok := both[value.Array](a, b); ok {
		for i := range min(len(a), len(b)) {
			if order, err := RubyCompare(a[i], b[i]); order != 0 || err != nil {
				return order, err
			}
		}
		return cmp.Compare(len(a), len(b)), nil
	}
	order, err := Compare(a, b)
	if err != nil && RubyEquals(a, b) {
		return 0, nil
	}
	return order, err
}

// Relation is an ordering operator.
type Relation uint8

// The operators <, <=, > and >=.
const (
	Less Relation = iota
	LessOrEqual
	Greater
	GreaterOrEqual
)

// Relate applies an ordering operator. Between types it asks which includes which.
func Relate(op Relation, a, b value.Value) (_ bool, err error) {
	if is[Type](a) {
		defer Recover(&err)
		narrow, wide, ok := both[Type](a, b)
		if op == Greater || op == GreaterOrEqual {
			narrow, wide = wide, narrow
		}
		return ok && Assignable(wide, narrow) && (op == LessOrEqual || op == GreaterOrEqual || !equivalent(narrow, wide)), nil
	}
	order, err := Compare(a, b)
	switch op {
	case Less:
		return order < 0, err
	case LessOrEqual:
		return order <= 0, err
	case Greater:
		return order > 0, err
	}
	return order >= 0, err
}

// MatchOperator is =~. The match is nil unless a regular expression matched.
func MatchOperator(subject, against value.Value) (bool, *regex.Match, error) {
	switch against := against.(type) {
	case Type, *SemVerRange:
		return CaseMatch(subject, against)
	case value.String:
		re, err := regex.Compile(string(against))
		if err != nil {
			return false, nil, err
		}
		return MatchOperator(subject, re)
	case *pattern:
		if !is[value.String](subject) {
			return false, nil, fmt.Errorf("only a String can be matched against a regular expression, not %s", Label(subject))
		}
		return CaseMatch(subject, against)
	}
	return false, nil, fmt.Errorf("the right side of a match must be a Regexp, a String or a type, not %s", Label(against))
}

// CaseMatch reports whether an option of a case or selector takes the subject.
// The match is that of the last regular expression to match, if any did.
func CaseMatch(subject, option value.Value) (_ bool, _ *regex.Match, err error) {
	if text, ok := option.(value.String); ok {
		return equalStrings(text, subject), nil, nil
	}
	g := acquireGuard()
	defer g.release()
	defer Recover(&err)
	return g.caseMatch(subject, option)
}

func (g *guard) caseMatch(subject, option value.Value) (bool, *regex.Match, error) {
	g.enter(1)
	defer g.leave()
	switch option := option.(type) {
	case value.String:
		return equalStrings(option, subject), nil, nil
	case *pattern:
		text, ok := subject.(value.String)
		if !ok {
			return false, nil, nil
		}
		g.checkDeadline()
		match, err := option.Find(string(text))
		return match != nil, match, err
	case Type:
		return g.accepts(option, subject), nil, nil
	case *SemVer:
		version := asVersion(subject)
		return version != nil && value.Equal(version, option), nil, nil
	case *SemVerRange:
		version := asVersion(subject)
		return version != nil && option.Includes(version), nil, nil
	case value.Array:
		items, ok := subject.(value.Array)
		if !ok || len(items) != len(option) {
			return false, nil, nil
		}
		return g.matchEach(len(option), func(i int) (value.Value, value.Value) { return items[i], option[i] })
	case *value.Hash:
		hash, ok := subject.(*value.Hash)
		if !ok {
			return false, nil, nil
		}
		return g.matchEach(option.Len(), func(i int) (value.Value, value.Value) {
			key, wanted := option.At(i)
			item, _ := hash.Get(key)
			return item, wanted
		})
	}
	return option == value.Default || looselyEqual(subject, option), nil, nil
}

func (g *guard) matchEach(count int, pair func(i int) (subject, option value.Value)) (matched bool, last *regex.Match, err error) {
	for i := range count {
		matched, match, err := g.caseMatch(pair(i))
		if !matched {
			return false, last, err
		}
		if match != nil {
			last = match
		}
	}
	return true, last, nil
}

func asVersion(v value.Value) *SemVer {
	version, _ := v.(*SemVer)
	if text, ok := v.(value.String); ok {
		version, _ = semver.Parse(string(text))
	}
	return version
}

// In is the in operator. The match is nil unless a regular expression matched.
func In(needle, haystack value.Value) (bool, *regex.Match, error) {
	switch haystack := haystack.(type) {
	case value.String:
		if text, ok := needle.(value.String); ok {
			return strings.Contains(Downcase(string(haystack)), Downcase(string(text))), nil, nil
		}
		if is[*pattern](needle) {
			return CaseMatch(haystack, needle)
		}
	case value.Array:
		return inList(needle, len(haystack), func(i int) value.Value { return haystack[i] })
	case *value.Hash:
		// A scan would cost a large hash dearly, and a key that is there settles it.
		if text, ok := needle.(value.String); ok && !haystack.Traced() {
			if _, found := haystack.Lookup(string(text)); found {
				return true, nil, nil
			}
		}
		return inList(needle, haystack.Len(), haystack.KeyAt)
	case value.Binary:
		return inBinary(needle, string(haystack)), nil, nil
	case *SemVerRange:
		return CaseMatch(needle, haystack)
	}
	return false, nil, nil
}

func inList(needle value.Value, count int, at func(int) value.Value) (found bool, match *regex.Match, err error) {
	g := acquireGuard()
	defer g.release()
	defer Recover(&err)
	for i := 0; i < count && !found && err == nil; i++ {
		switch needle.(type) {
		case value.String, *SemVer:
			found, match, err = g.caseMatch(needle, at(i))
		case *pattern, Type:
			found, match, err = g.caseMatch(at(i), needle)
		default:
			found = looselyEqual(at(i), needle)
		}
	}
	return found, match, err
}

func inBinary(needle value.Value, bytes string) bool {
	switch needle := needle.(type) {
	case value.Binary:
		return strings.Contains(bytes, string(needle))
	case value.String:
		return strings.Contains(bytes, string(needle))
	case value.Int:
		return needle >= 0 && needle <= 0xff && strings.IndexByte(bytes, byte(needle)) >= 0
	}
	return false
}
