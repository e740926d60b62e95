package taint

import (
	"strings"
	"unicode/utf8"

	"bunraku/compiler/types"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// A probe runs an operation with placeholders for its secrets. What is shown of the real
// output is the part that two probes agree on, so it is a function of public inputs alone.

// placeholders differ in length, in order, in the characters that code escapes, and in the quotes that
// a shell needs. They have no character in common.
var placeholders = [2]string{"0q7$Zx3Kb", "~Wv \"!#%&'()*+,-./:;<=>?@[\\]^_`{|}é9mJ5y"}

// probe returns false if any secret among inputs has no placeholder, or a replay is not possible.
func (t *Tracker) probe(inputs []value.Value, replay Replay) (outcomes [2]Outcome, ok bool) {
	if replay == nil {
		return outcomes, false
	}
	for variant := range outcomes {
		substitution := substitution{Tracker: t, variant: variant}
		substituted := mapChildren(value.Array(inputs), substitution.apply).(value.Array)
		if substitution.failed {
			return [2]Outcome{}, false
		}
		if outcomes[variant], ok = replay(substituted); !ok {
			return [2]Outcome{}, false
		}
	}
	return outcomes, true
}

// substitution puts one of the two variants of placeholders in place of secrets.
type substitution struct {
	*Tracker
	variant int
	failed  bool
}

func (s *substitution) apply(v value.Value) value.Value {
	if !s.IsTainted(v) {
		return v
	}
	masked, isLabeled := s.findLabel(v)
	switch v := v.(type) {
	case value.String:
		return fillMasked(value.String(masked), s.variant)
	case value.Binary:
		return value.Binary(placeholders[s.variant])
	case value.Int, value.BigInt:
		return [...]value.Int{3, 61}[s.variant]
	case value.Float:
		return [...]value.Float{1.5, 62.25}[s.variant]
	case value.Bool:
		return value.Bool(s.variant == 0)
	case types.Resource:
		v.Title = types.Text(s.apply(value.String(v.Title)))
		s.failed = s.failed || isLabeled
		return v
	case *value.Hash:
		if isLabeled && s.variant == 0 {
			// One probe keeps the keys of a parsed secret, so that code finds its entries.
			return mapValues(v, s.apply)
		}
		return mapChildren(v, s.apply)
	}
	if isLabeled {
		s.failed = true // an array of secret size, or a rich value
		return v
	}
	return mapChildren(v, s.apply)
}

// fillMasked replaces each mask.Hidden within masked by a placeholder.
func fillMasked(masked value.Value, variant int) value.Value {
	if text, ok := masked.(value.String); ok {
		return value.String(strings.ReplaceAll(string(text), mask.Hidden, placeholders[variant]))
	}
	if !isContainer(masked) {
		return masked
	}
	return mapChildren(masked, func(child value.Value) value.Value { return fillMasked(child, variant) })
}

// maskLeaf compares a leaf with its counterparts in two probes.
func maskLeaf(v, first, second value.Value) (masked string, isSecret bool) {
	if value.Equal(v, first) && value.Equal(v, second) {
		return "", false
	}
	text, isText := v.(value.String)
	firstText, firstIsText := first.(value.String)
	secondText, secondIsText := second.(value.String)
	if !isText || !firstIsText || !secondIsText {
		return mask.Hidden, true
	}
	return maskText(string(text), string(firstText), string(secondText)), true
}

// maskText returns the text that first and second have in common, with mask.Hidden where
// they differ. If text does not fit that pattern, all of it is hidden.
func maskText(text, first, second string) string {
	if !utf8.ValidString(first) || !utf8.ValidString(second) {
		return mask.Hidden
	}
	firstLines, secondLines := strings.SplitAfter(first, "\n"), strings.SplitAfter(second, "\n")
	if len(firstLines) != len(secondLines) {
		// Lines between two differences could be equal by chance.
		firstLines, secondLines = []string{first}, []string{second}
	}
	var pattern strings.Builder
	for i := range firstLines {
		pattern.WriteString(maskDifference(firstLines[i], secondLines[i]))
	}
	if _, matches := mask.Match(text, pattern.String()); !matches {
		return mask.Hidden
	}
	return pattern.String()
}

// maskDifference keeps the words that two texts start and end with. A part of a word is
// not kept, since two encodings or digests can share one by chance.
func maskDifference(first, second string) string {
	if strings.ReplaceAll(first, placeholders[0], placeholders[1]) == second {
		return strings.ReplaceAll(first, placeholders[0], mask.Hidden)
	}
	limit, prefix, suffix := min(len(first), len(second)), 0, 0
	for i := 0; i < limit && first[i] == second[i]; i++ {
		if isDelimiter(first[i]) || first[i] == '=' {
			prefix = i + 1
		}
	}
	for i := 1; i <= limit-prefix && first[len(first)-i] == second[len(second)-i]; i++ {
		if isDelimiter(first[len(first)-i]) {
			suffix = i
		}
	}
	return first[:prefix] + mask.Hidden + first[len(first)-suffix:]
}

// isDelimiter reports whether c is ASCII punctuation or space that no common encoding emits.
func isDelimiter(c byte) bool { return strings.IndexByte(" \t\r\n\"'`:;,@$()[]{}<>|", c) >= 0 }
