package regex

import (
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
)

// multiFold is a letter whose case folding has several letters, as ß has ss.
type multiFold struct {
	letter  rune
	folding []rune
}

var multiFolds = sync.OnceValue(func() (folds []multiFold) {
	folder := cases.Fold()
	// Unicode has such letters in these blocks only.
	for _, block := range setOf(0xdf, 0x587, 0x1e96, 0x1fff, 0xfb00, 0xfb17) {
		for letter := block.first; letter <= block.last; letter++ {
			if folding := folder.String(string(letter)); utf8.RuneCountInString(folding) > 1 {
				folds = append(folds, multiFold{letter, []rune(folding)})
			}
		}
	}
	return folds
})

func (s runeSet) contains(r rune) bool {
	return slices.ContainsFunc(s, func(span runeRange) bool { return span.first <= r && r <= span.last })
}

// addMultiFolds returns a node that matches a case-insensitive set, or the folding of a letter in it.
func addMultiFolds(set *node) *node {
	if len(set.set) == 0 || set.set[len(set.set)-1].last <= unicode.MaxASCII {
		return set
	}
	choices := []*node{set}
	for _, fold := range multiFolds() {
		if set.set.contains(fold.letter) {
			sequence := &node{op: opSequence}
			for _, r := range fold.folding {
				sequence.parts = append(sequence.parts, &node{op: opSet, set: setOf(r, r).folded()})
			}
			choices = append(choices, sequence)
		}
	}
	if len(choices) == 1 {
		return set
	}
	return &node{op: opChoice, parts: choices}
}

// findMultiFolds returns the letters whose folding the case-insensitive literals at the start of parts spell.
func findMultiFolds(parts []*node) (found []multiFold) {
	if len(parts) < 2 || !parts[0].fold || parts[0].op != opSet {
		return nil
	}
	for _, fold := range multiFolds() {
		if len(fold.folding) <= len(parts) && slices.EqualFunc(fold.folding, parts[:len(fold.folding)], func(r rune, part *node) bool {
			return part.op == opSet && part.fold && part.set.contains(r)
		}) {
			found = append(found, fold)
		}
	}
	return found
}

// joinMultiFolds lets each run of case-insensitive literals that spells a folding also match its letter.
func joinMultiFolds(parts []*node) (joined []*node) {
	// Overlapping foldings, as in sss, take exponentially many alternatives.
	const maxOverlapLength = 8
	for len(parts) > 0 {
		end := 1
		for start := 0; start < min(end, maxOverlapLength); start++ {
			for _, fold := range findMultiFolds(parts[start:]) {
				end = max(end, start+len(fold.folding))
			}
		}
		joined, parts = append(joined, expandMultiFolds(parts[:end])), parts[end:]
	}
	return joined
}

// expandMultiFolds returns a node for every way in which text can match the literals in parts.
func expandMultiFolds(parts []*node) *node {
	switch len(parts) {
	case 0:
		return &node{op: opSequence}
	case 1:
		return parts[0]
	}
	choices := []*node{{op: opSequence, parts: []*node{parts[0], expandMultiFolds(parts[1:])}}}
	for _, fold := range findMultiFolds(parts) {
		letter := &node{op: opSet, set: setOf(fold.letter, fold.letter)}
		choices = append(choices, &node{op: opSequence, parts: []*node{letter, expandMultiFolds(parts[len(fold.folding):])}})
	}
	return &node{op: opChoice, parts: choices}
}
