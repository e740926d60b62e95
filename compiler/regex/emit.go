package regex

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dlclark/regexp2/v2"
)

// maxProgram bounds a translated pattern, which \g<name> can blow up.
const maxProgram = 1 << 20

func (t *tree) linear() *regexp.Regexp {
	if t.needsBacktracking {
		return nil
	}
	e := emitter{tree: t}
	e.node(t.root)
	if e.err != nil {
		return nil
	}
	// Go refuses large repeat counts, which leaves them to the other engine.
	re, _ := regexp.Compile(e.String())
	return re
}

// unrolling says how far to write out a group that calls itself.
type unrolling struct {
	// depth is how many more calls may be entered.
	depth int
	// open lets a deeper call match any text, and note that in the tree's overflow group.
	open bool
	// ascii leaves all else out of the sets, which makes them far shorter.
	ascii bool
}

func (t *tree) backtracking(how unrolling) (*regexp2.Regexp, error) {
	e := emitter{tree: t, backtracking: true, unrolling: how}
	e.node(t.root)
	if e.err != nil {
		return nil, e.err
	}
	re, err := regexp2.Compile(e.String(), regexp2.OptionMaxBacktrackingStackSize(16<<20))
	if err == nil {
		re.MatchTimeout = MatchTimeout
	}
	return re, err
}

// emitter writes a tree in one engine's syntax.
type emitter struct {
	strings.Builder
	tree         *tree
	backtracking bool
	unrolling
	err error
}

func (e *emitter) node(n *node) {
	if e.Len() > maxProgram {
		e.err = errors.New(`it is too large, or its calls with \g grow too large for a text of this length`)
	}
	if e.err != nil {
		return
	}
	switch n.op {
	case opSet:
		e.set(n.set)
	case opSequence:
		for _, part := range n.parts {
			e.node(part)
		}
	case opChoice:
		e.group("(?:", n.parts...)
	case opGroup:
		e.group(n.text, n.parts...)
	case opRepeat:
		e.repeat(n)
	case opCapture:
		e.capture(n)
	case opCall:
		e.call(n.groups[0])
	case opAssertion:
		e.assertion(n.text)
	case opBackreference:
		e.backreference(n)
	case opCondition:
		e.group(fmt.Sprintf("(?(%d)", n.groups[0]), n.parts...)
	case opKeep:
		fmt.Fprintf(e, "(?<%d>)", len(e.tree.groups)+1)
	case opGrapheme:
		e.WriteString(`\X`)
	}
}

func (e *emitter) group(opening string, choices ...*node) {
	e.WriteString(opening)
	for i, choice := range choices {
		if i > 0 {
			e.WriteByte('|')
		}
		e.node(choice)
	}
	e.WriteByte(')')
}

func (e *emitter) repeat(n *node) {
	e.group("(?:", n.parts...)
	if n.most < 0 {
		fmt.Fprintf(e, "{%d,}", n.least)
	} else {
		fmt.Fprintf(e, "{%d,%d}", n.least, n.most)
	}
	if n.lazy {
		e.WriteByte('?')
	}
}

func (e *emitter) capture(n *node) {
	opening := "(?:"
	switch {
	case n.groups != nil && e.backtracking:
		opening = "(?<" + strconv.Itoa(n.groups[0]) + ">"
	case n.groups != nil:
		opening = "("
	}
	e.group(opening, n.parts...)
}

func (e *emitter) call(number int) {
	switch e.depth--; {
	case e.depth >= 0:
		e.group("(?:", e.tree.group(number))
	case e.open:
		fmt.Fprintf(e, `(?<%d>[\s\S]*)`, e.tree.overflowGroup())
	default:
		e.WriteString("(?!)")
	}
	e.depth++
}

func (e *emitter) backreference(n *node) {
	e.WriteString("(?")
	if n.fold {
		e.WriteByte('i')
	}
	separator := ":"
	for _, number := range slices.Backward(n.groups) {
		fmt.Fprintf(e, `%s\k<%d>`, separator, number)
		separator = "|"
	}
	e.WriteByte(')')
}

func (e *emitter) assertion(spelling string) {
	switch {
	case spelling == "^" && e.backtracking:
		spelling = `(?:\A|(?<=\n)(?!\z))`
	case spelling == "^" || spelling == "$":
		spelling = "(?m:" + spelling + ")"
	case spelling == `\Z` && !e.backtracking:
		spelling = `\z`
	}
	e.WriteString(spelling)
}

func (e *emitter) set(set runeSet) {
	for e.ascii && len(set) > 0 && set[len(set)-1].first > unicode.MaxASCII {
		set = set[:len(set)-1]
	}
	if r, ok := set.single(); ok {
		e.character(r)
		return
	}
	e.WriteByte('[')
	switch rest := set.complement(); {
	case len(set) == 0:
		e.WriteString(`^\s\S`)
	case len(rest) == 0:
		e.WriteString(`\s\S`)
	case set[len(set)-1].last == unicode.MaxRune:
		e.WriteByte('^')
		e.ranges(rest)
	default:
		e.ranges(set)
	}
	e.WriteByte(']')
}

func (e *emitter) ranges(set runeSet) {
	for _, span := range set {
		e.character(span.first)
		if span.last > span.first {
			e.WriteByte('-')
			e.character(span.last)
		}
	}
}

func (e *emitter) character(r rune) {
	switch {
	case r < 0x80 && !unicode.IsLetter(r) && !unicode.IsDigit(r):
		fmt.Fprintf(e, `\x%02x`, r)
	case unicode.Is(unicode.Cs, r):
		fmt.Fprintf(e, `\x{%x}`, r)
	default:
		e.WriteRune(r)
	}
}
