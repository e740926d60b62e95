package regex

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

var errTooShallow = errors.New("the match needs more levels of calls")

// overflowGroup is the number of the group that stands for a call that was not written out.
func (t *tree) overflowGroup() int { return len(t.groups) + 2 }

// recur searches with a pattern whose calls lead in a circle, which no engine
// here can do. It writes the calls out to a depth, and lets deeper ones match
// anything. A match that needs no such leave is Ruby's; otherwise it goes deeper.
func (re *Regexp) recur(text string, all bool) ([]Match, error) {
	// A group consumes a character before it calls itself again, which bounds the depth.
	enough := (len(text) + 1) * re.tree.calls
	how := unrolling{depth: 1, ascii: utf8.RuneCountInString(text) == len(text) && utf8.ValidString(text)}
	if !re.tree.root.onlyWidens() {
		how.depth = enough
	}
	for ; ; how.depth += 1 + how.depth/4 {
		how.open = how.depth < enough
		engine, err := re.tree.backtracking(how)
		if err != nil {
			return nil, fmt.Errorf("cannot run the regular expression %s: %w", re, err)
		}
		if matches, err := re.backtrackWith(engine, text, all); !errors.Is(err, errTooShallow) {
			return matches, err
		}
	}
}

// onlyWidens reports whether a call that matches more can only make the whole match more.
func (n *node) onlyWidens() bool {
	if n.op == opBackreference || n.op == opCondition || n.op == opGroup && n.holdsCall() {
		return false
	}
	return !slices.ContainsFunc(n.parts, func(part *node) bool { return !part.onlyWidens() })
}

func (n *node) holdsCall() bool {
	return n.op == opCall || slices.ContainsFunc(n.parts, (*node).holdsCall)
}
