package regex

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNesting = 200
	maxRepeat  = 100_000
)

// options are the switches of (?imx-imx) and (?adu).
type options struct {
	fold, dotAll, extended bool
	charset                rune
}

// parser reads Onigmo's Ruby syntax. Its first error empties the input, which ends every loop.
type parser struct {
	rest string
	options
	tree       *tree
	captures   []*node
	references []*node
	depth      int
	// lookbehindDepth counts the enclosing lookbehinds, whose length must be fixed.
	lookbehindDepth int
	err             error
}

func parse(source string) (*tree, error) {
	if !utf8.ValidString(source) {
		return nil, errors.New("it is not valid UTF-8")
	}
	p := parser{rest: source, tree: &tree{}}
	p.tree.root = p.choice()
	if p.rest != "" {
		p.fail("a ) has no ( before it")
	}
	p.numberGroups()
	for _, reference := range p.references {
		p.resolve(reference)
	}
	p.tree.recursive = p.err == nil && p.tree.calls > 0 && p.tree.recurs(p.tree.root, map[*node]bool{})
	return p.tree, p.err
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.rest = ""
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		p.fail("it ends too early")
	}
	p.rest = p.rest[size:]
	return r
}

// until consumes text up to and including the closer.
func (p *parser) until(closer string) string {
	text, rest, found := strings.Cut(p.rest, closer)
	if p.rest = rest; !found {
		p.fail("a closing %s is missing", closer)
	}
	return text
}

func (p *parser) choice() *node {
	if p.depth++; p.depth > maxNesting {
		p.fail("groups nest deeper than %d levels", maxNesting)
	}
	choices := []*node{p.sequence()}
	for p.accept("|") {
		choices = append(choices, p.sequence())
	}
	p.depth--
	if len(choices) == 1 {
		return choices[0]
	}
	return &node{op: opChoice, parts: choices}
}

func (p *parser) sequence() *node {
	sequence := &node{op: opSequence}
	for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
		if _, _, ok := p.bounds(); ok {
			p.fail("a repeat has nothing before it")
			break
		}
		sequence.parts = append(sequence.parts, p.repeats(p.atom()))
	}
	if p.fold && p.lookbehindDepth == 0 {
		sequence.parts = joinMultiFolds(sequence.parts)
	}
	return sequence
}

func (p *parser) skipComments() {
	for {
		switch {
		case p.accept("(?#"):
			for p.err == nil && !p.accept(")") {
				if p.next() == '\\' {
					p.next()
				}
			}
		case !p.extended || p.rest == "":
			return
		case p.accept("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case strings.IndexByte(" \t\n\r\f", p.rest[0]) >= 0:
			p.next()
		default:
			return
		}
	}
}

func (p *parser) repeats(body *node) *node {
	for stacked := 0; ; stacked++ {
		p.skipComments()
		before := p.rest
		least, most, ok := p.bounds()
		if !ok {
			return body
		}
		if stacked > maxNesting {
			p.fail("repeats nest deeper than %d levels", maxNesting)
		}
		spelling := strings.TrimSuffix(before, p.rest)
		braces, exact := spelling[0] == '{', spelling[0] == '{' && !strings.Contains(spelling, ",")
		possessive := most >= 0 && least > most
		if possessive {
			least, most = most, least
		}
		if most != 1 && body.nullable() {
			p.tree.loopsOnNothing = true
		}
		// After {n} a ? is a new repeat, and so is a + after any braces.
		body = &node{op: opRepeat, parts: []*node{body}, least: least, most: most, lazy: !exact && p.accept("?")}
		if possessive || !braces && !body.lazy && p.accept("+") {
			body = p.special("(?>", body)
		}
	}
}

// bounds reads a repeat operator. Braces that hold anything but counts are plain text.
func (p *parser) bounds() (least, most int, ok bool) {
	switch {
	case p.accept("*"):
		return 0, -1, true
	case p.accept("+"):
		return 1, -1, true
	case p.accept("?"):
		return 0, 1, true
	case !strings.HasPrefix(p.rest, "{"):
		return 0, 0, false
	}
	rest := strings.TrimLeft(p.rest[1:], "0123456789,")
	low, high, ranged := strings.Cut(p.rest[1:len(p.rest)-len(rest)], ",")
	if !strings.HasPrefix(rest, "}") || low+high == "" || strings.Contains(high, ",") {
		return 0, 0, false
	}
	p.rest = rest[1:]
	least, _ = strconv.Atoi(low)
	most, _ = strconv.Atoi(high)
	if !ranged {
		most = least
	} else if high == "" {
		most = -1
	}
	if max(least, most) > maxRepeat {
		p.fail("a repeat count is above %d", maxRepeat)
	}
	return least, most, true
}

func (p *parser) atom() *node {
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		isNegated := strings.HasPrefix(p.rest, "^")
		class := &node{op: opSet, set: p.class(true)}
		if p.fold && !isNegated && p.lookbehindDepth == 0 {
			return addMultiFolds(class)
		}
		return class
	case '\\':
		return p.escape()
	case '^', '$':
		return p.assertion(string(r))
	case '.':
		if p.dotAll {
			return &node{op: opSet, set: everyRune}
		}
		return &node{op: opSet, set: setOf('\n', '\n').complement()}
	default:
		return p.literal(r)
	}
}

func (p *parser) literal(r rune) *node {
	literal := &node{op: opSet, set: runeSet{{r, r}}, fold: p.fold}
	if p.fold {
		literal.set = literal.set.folded()
	}
	if p.fold && r > unicode.MaxASCII && p.lookbehindDepth == 0 {
		return addMultiFolds(literal)
	}
	return literal
}

func (p *parser) assertion(spelling string) *node {
	switch spelling {
	case "^", `\Z`:
		p.tree.seesFinalNewline = true
	case `\b`, `\B`:
		p.tree.seesUnicodeWords = true
	case `\G`:
		p.tree.needsBacktracking = true
	}
	return &node{op: opAssertion, text: spelling}
}

func (p *parser) special(opening string, body *node) *node {
	p.tree.needsBacktracking = true
	return &node{op: opGroup, text: opening, parts: []*node{body}}
}

func (p *parser) group() *node {
	if !p.accept("?") {
		return p.capture("")
	}
	for _, mark := range []string{"=", "!", ">", "<=", "<!"} {
		if p.accept(mark) {
			if mark[0] != '<' {
				return p.special("(?"+mark, p.body(p.options))
			}
			p.lookbehindDepth++
			body := p.body(p.options)
			p.lookbehindDepth--
			p.checkLookbehind(body)
			return p.special("(?"+mark, body)
		}
	}
	switch {
	case p.accept("<"):
		return p.capture(p.groupName(">"))
	case p.accept("'"):
		return p.capture(p.groupName("'"))
	case p.accept("("):
		return p.condition()
	case p.accept("~"):
		p.fail("the absence operator (?~...) is not supported")
	}
	return p.optionGroup()
}

// body reads up to a group's end, and then restores the options outside it.
func (p *parser) body(outside options) *node {
	body := p.choice()
	if !p.accept(")") {
		p.fail("a ( is never closed")
	}
	p.options = outside
	return body
}

func (p *parser) checkLookbehind(body *node) {
	for body.op == opSequence && len(body.parts) == 1 {
		body = body.parts[0]
	}
	choices := []*node{body}
	if body.op == opChoice {
		choices = body.parts
	}
	if slices.ContainsFunc(choices, func(choice *node) bool { return choice.width() < 0 }) {
		p.fail("a lookbehind must have a fixed length")
	}
}

func (p *parser) groupName(closer string) string {
	name := p.until(closer)
	if name == "" || strings.IndexByte("0123456789-", name[0]) >= 0 {
		p.fail("%q cannot name a group", name)
	}
	return name
}

func (p *parser) capture(name string) *node {
	capture := &node{op: opCapture, text: name}
	p.captures = append(p.captures, capture)
	capture.parts = []*node{p.body(p.options)}
	return capture
}

func (p *parser) condition() *node {
	condition := p.reference(opCondition, strings.Trim(p.until(")"), "<>'"))
	body := p.body(p.options)
	condition.parts = []*node{body, {op: opSequence}}
	if body.op == opChoice {
		condition.parts = body.parts
	}
	if len(condition.parts) > 2 {
		p.fail("a condition has more than two branches")
	}
	return condition
}

func (p *parser) optionGroup() *node {
	outside, on := p.options, true
	for first := true; p.err == nil; first = false {
		switch r := p.next(); {
		case r == 'i':
			p.fold = on
		case r == 'm':
			p.dotAll = on
		case r == 'x':
			p.extended = on
		case r == '-':
			on = false
		case on && (r == 'a' || r == 'd' || r == 'u'):
			p.charset = r
		case r == ':':
			return p.body(outside)
		case r == ')' && !first:
			// Bare options govern the rest of the group, across any | in it.
			return p.choice()
		default:
			p.fail("(?%c is not a known kind of group", r)
		}
	}
	return &node{op: opSequence}
}

// numberGroups follows Ruby: once one group has a name, those without capture nothing.
func (p *parser) numberGroups() {
	t := p.tree
	if slices.ContainsFunc(p.captures, func(capture *node) bool { return capture.text != "" }) {
		t.names = map[string][]int{}
	}
	for _, capture := range p.captures {
		if t.names != nil && capture.text == "" {
			continue
		}
		t.groups = append(t.groups, capture)
		capture.groups = []int{len(t.groups)}
		if t.names != nil {
			t.names[capture.text] = append(t.names[capture.text], len(t.groups))
		}
	}
}

func (p *parser) reference(op operator, target string) *node {
	if offset, err := strconv.Atoi(target); err == nil && offset < 0 {
		target = strconv.Itoa(len(p.captures) + 1 + offset)
	} else if err == nil && target[0] == '+' {
		target = strconv.Itoa(len(p.captures) + offset)
	}
	reference := &node{op: op, text: target, fold: p.fold}
	p.references = append(p.references, reference)
	p.tree.needsBacktracking = true
	if op == opCall {
		p.tree.calls++
	}
	return reference
}

func (p *parser) resolve(reference *node) {
	number, err := strconv.Atoi(reference.text)
	switch {
	case err != nil:
		reference.groups = p.tree.names[reference.text]
	case number == 0 && reference.op == opCall:
		reference.groups = []int{0}
	case p.tree.names != nil:
		p.fail("a pattern with named groups cannot refer to one by number")
	case number >= 1 && number <= len(p.tree.groups):
		reference.groups = []int{number}
	}
	if reference.groups == nil {
		p.fail("it refers to the group %s, which it does not have", reference.text)
	}
}
