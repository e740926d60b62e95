package packages

import (
	"cmp"
	"strings"
	"unicode"
)

// compareRPM orders two versions of the form [epoch:]version[-release]. An
// epoch or a release that wanted leaves out matches any.
func compareRPM(wanted, installed string) int {
	wantedEpoch, wantedVersion, wantedRelease := splitRPM(wanted)
	epoch, version, release := splitRPM(installed)
	order := compareSegments(wantedVersion, version)
	if wantedEpoch != "" {
		order = cmp.Or(compareSegments(wantedEpoch, cmp.Or(epoch, "0")), order)
	}
	if wantedRelease != "" {
		order = cmp.Or(order, compareSegments(wantedRelease, release))
	}
	return order
}

func splitRPM(text string) (epoch, version, release string) {
	if before, after, found := strings.Cut(text, ":"); found {
		epoch, text = before, after
	}
	version, release, _ = strings.Cut(text, "-")
	return epoch, version, release
}

// compareSegments compares runs of digits as numbers and runs of letters as text.
func compareSegments(a, b string) int {
	for a != "" || b != "" {
		var left, right segment
		left, a = nextSegment(a)
		right, b = nextSegment(b)
		order := cmp.Compare(left.class, right.class)
		if left.class == digits {
			order = cmp.Or(order, cmp.Compare(len(left.text), len(right.text)))
		}
		if order = cmp.Or(order, strings.Compare(left.text, right.text)); order != 0 {
			return order
		}
	}
	return 0
}

type segment struct {
	class int
	text  string
}

// The classes of segment, in rpm's order.
const (
	tilde = iota
	end
	caret
	letters
	digits
)

func nextSegment(text string) (segment, string) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r != '~' && r != '^' && !unicode.IsDigit(r) && !unicode.IsLetter(r) })
	switch {
	case text == "":
		return segment{class: end}, ""
	case text[0] == '~':
		return segment{class: tilde}, text[1:]
	case text[0] == '^':
		return segment{class: caret}, text[1:]
	}
	if rest := strings.TrimLeftFunc(text, unicode.IsDigit); rest != text {
		return segment{digits, strings.TrimLeft(strings.TrimSuffix(text, rest), "0")}, rest
	}
	rest := strings.TrimLeftFunc(text, unicode.IsLetter)
	return segment{letters, strings.TrimSuffix(text, rest)}, rest
}
