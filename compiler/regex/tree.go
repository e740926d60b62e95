package regex

import (
	"slices"
	"strings"
)

type operator uint8

const (
	opSet operator = iota
	opSequence
	opChoice
	opRepeat
	opCapture
	opAssertion
	// opGroup is a lookaround or an atomic group; text holds its opening.
	opGroup
	opBackreference
	opCall
	opCondition
	opKeep
	opGrapheme
)

// node is a part of a pattern. Case folding and options are already applied.
type node struct {
	op    operator
	parts []*node
	set   runeSet
	// text is an assertion's spelling, a group's opening, or the name or number that a reference gives.
	text string
	// least and most bound a repeat; most is -1 without a bound.
	least, most int
	lazy, fold  bool
	// groups are the numbers that a capture has, or that a reference resolves to.
	groups []int
}

// tree is a parsed pattern and what decides its engine.
type tree struct {
	root   *node
	groups []*node
	names  map[string][]int

	needsBacktracking bool
	// calls counts the uses of \g.
	calls int
	// recursive is set when those lead in a circle.
	recursive bool
	// seesFinalNewline is set by ^ and \Z: Go reads them as Ruby does, except after a text's last newline.
	seesFinalNewline bool
	// seesUnicodeWords is set by \b, which Go knows for ASCII alone.
	seesUnicodeWords bool
	// loopsOnNothing is set by a repeat whose body can be empty, where the engines prefer different matches.
	loopsOnNothing bool
}

// group finds a capture by its number. Number 0 is the whole pattern.
func (t *tree) group(number int) *node {
	if number == 0 {
		return t.root
	}
	return t.groups[number-1]
}

// recurs reports whether a circle of calls can be reached from n. Finished holds false for a node being searched.
func (t *tree) recurs(n *node, finished map[*node]bool) bool {
	if done, seen := finished[n]; seen {
		return !done
	}
	finished[n] = false
	defer func() { finished[n] = true }()
	if n.op == opCall {
		return t.recurs(t.group(n.groups[0]), finished)
	}
	return slices.ContainsFunc(n.parts, func(part *node) bool { return t.recurs(part, finished) })
}

// nullable reports whether the node might match no text.
func (n *node) nullable() bool {
	switch n.op {
	case opSet, opGrapheme:
		return false
	case opSequence, opCapture:
		return !slices.ContainsFunc(n.parts, func(part *node) bool { return !part.nullable() })
	case opChoice:
		return slices.ContainsFunc(n.parts, (*node).nullable)
	case opRepeat:
		return n.least == 0 || n.parts[0].nullable()
	}
	return true
}

// countInstructions estimates the size of the node's program with repeats written out, up to maxLinearSteps.
func (n *node) countInstructions() int {
	count := 0
	for _, part := range n.parts {
		count += part.countInstructions()
	}
	if n.op == opRepeat {
		count *= max(1, n.least, n.most)
	}
	return min(count+1, maxLinearSteps)
}

// width is the number of characters that the node matches, or -1 if that varies.
func (n *node) width() int {
	switch n.op {
	case opSet:
		return 1
	case opAssertion, opKeep:
		return 0
	case opGroup:
		if strings.HasPrefix(n.text, "(?<") {
			return 0
		}
	case opSequence, opCapture:
		total := 0
		for _, part := range n.parts {
			width := part.width()
			if width < 0 {
				return -1
			}
			total += width
		}
		return total
	case opChoice:
		if width := n.parts[0].width(); !slices.ContainsFunc(n.parts[1:], func(part *node) bool { return part.width() != width }) {
			return width
		}
	case opRepeat:
		if width := n.parts[0].width(); n.least == n.most && width >= 0 {
			return width * n.least
		}
	}
	return -1
}

// literal returns the one text that the node matches, if it is that simple.
func (n *node) literal() (string, bool) {
	switch n.op {
	case opSet:
		if r, ok := n.set.single(); ok {
			return string(r), true
		}
	case opSequence:
		var text strings.Builder
		for _, part := range n.parts {
			piece, ok := part.literal()
			if !ok {
				return "", false
			}
			text.WriteString(piece)
		}
		return text.String(), true
	}
	return "", false
}
