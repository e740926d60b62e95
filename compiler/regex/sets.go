package regex

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

type runeRange struct{ first, last rune }

// runeSet is a set of characters, as sorted ranges that do not touch.
type runeSet []runeRange

// setOf makes a set from the first and last character of each range in turn.
func setOf(bounds ...rune) runeSet {
	var set runeSet
	for i := 0; i < len(bounds); i += 2 {
		set = append(set, runeRange{bounds[i], bounds[i+1]})
	}
	return union(set)
}

func union(sets ...runeSet) runeSet {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b runeRange) int { return cmp.Compare(a.first, b.first) })
	merged := all[:0]
	for _, span := range all {
		if end := len(merged) - 1; end >= 0 && span.first <= merged[end].last+1 {
			merged[end].last = max(merged[end].last, span.last)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

func (s runeSet) complement() runeSet {
	var rest runeSet
	next := rune(0)
	for _, span := range s {
		if span.first > next {
			rest = append(rest, runeRange{next, span.first - 1})
		}
		next = span.last + 1
	}
	if next <= unicode.MaxRune {
		rest = append(rest, runeRange{next, unicode.MaxRune})
	}
	return rest
}

func (s runeSet) complementIf(negated bool) runeSet {
	if negated {
		return s.complement()
	}
	return s
}

func (s runeSet) intersect(other runeSet) runeSet {
	return union(s.complement(), other.complement()).complement()
}

func (s runeSet) single() (rune, bool) {
	if len(s) == 1 && s[0].first == s[0].last {
		return s[0].first, true
	}
	return 0, false
}

// folded adds the other cases of each letter.
func (s runeSet) folded() runeSet {
	var added runeSet
	for _, span := range s {
		for _, cased := range unicode.CaseRanges {
			for r := max(span.first, rune(cased.Lo)); r <= min(span.last, rune(cased.Hi)); r++ {
				for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
					added = append(added, runeRange{other, other})
				}
			}
		}
	}
	return union(s, added)
}

func fromTables(tables ...*unicode.RangeTable) runeSet {
	var set runeSet
	add := func(first, last, stride rune) {
		if stride == 1 {
			set = append(set, runeRange{first, last})
			return
		}
		for r := first; r <= last; r += stride {
			set = append(set, runeRange{r, r})
		}
	}
	for _, table := range tables {
		for _, span := range table.R16 {
			add(rune(span.Lo), rune(span.Hi), rune(span.Stride))
		}
		for _, span := range table.R32 {
			add(rune(span.Lo), rune(span.Hi), rune(span.Stride))
		}
	}
	return union(set)
}

var (
	asciiSet  = runeSet{{0, 0x7f}}
	everyRune = runeSet{{0, unicode.MaxRune}}
)

// shorthand gives the POSIX name and the ASCII members of \d, \h, \s and \w.
func shorthand(letter rune) (string, runeSet) {
	switch letter {
	case 'd':
		return "digit", setOf('0', '9')
	case 'h':
		return "xdigit", setOf('0', '9', 'A', 'F', 'a', 'f')
	case 's':
		return "space", setOf('\t', '\r', ' ', ' ')
	}
	return "word", setOf('0', '9', 'A', 'Z', '_', '_', 'a', 'z')
}

// posixClasses are the sets behind [[:alpha:]], which cover all of Unicode.
var posixClasses = sync.OnceValue(func() map[string]runeSet {
	alpha := fromTables(unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase)
	digit, space := fromTables(unicode.Nd), fromTables(unicode.White_Space)
	graph := fromTables(unicode.L, unicode.M, unicode.N, unicode.P, unicode.S, unicode.Cf, unicode.Co)
	_, hex := shorthand('h')
	return map[string]runeSet{
		"alpha":  alpha,
		"alnum":  union(alpha, digit),
		"ascii":  asciiSet,
		"blank":  union(fromTables(unicode.Zs), setOf('\t', '\t')),
		"cntrl":  fromTables(unicode.Cc),
		"digit":  digit,
		"graph":  graph,
		"lower":  fromTables(unicode.Ll, unicode.Other_Lowercase),
		"print":  union(graph, fromTables(unicode.Z)),
		"punct":  union(fromTables(unicode.P), fromTables(unicode.S).intersect(asciiSet)),
		"space":  space,
		"upper":  fromTables(unicode.Lu, unicode.Other_Uppercase),
		"word":   union(alpha, digit, fromTables(unicode.M, unicode.Pc)),
		"xdigit": hex,
	}
})

// property finds the set behind \p{name}. Case, spaces, hyphens and underscores do not count.
func property(name string) (runeSet, bool) {
	loose := strings.NewReplacer(" ", "", "-", "", "_", "")
	name = strings.ToLower(loose.Replace(name))
	switch name {
	case "any":
		return everyRune, true
	case "punct":
		name = "p"
	case "xposixpunct":
		name = "punct"
	case "alphabetic", "lowercase", "uppercase":
		name = name[:5]
	}
	if set, ok := posixClasses()[name]; ok {
		return set, true
	}
	for alias, category := range unicode.CategoryAliases {
		if strings.EqualFold(loose.Replace(alias), name) {
			name = category
			break
		}
	}
	for _, tables := range []map[string]*unicode.RangeTable{unicode.Categories, unicode.Scripts, unicode.Properties} {
		for candidate, table := range tables {
			if strings.EqualFold(loose.Replace(candidate), name) {
				return fromTables(table), true
			}
		}
	}
	return nil, false
}
