package syntax

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"bunraku/compiler/diagnostic"
)

// Limits on one file, far above real use.
const (
	MaxSize  = 64 << 20
	MaxDepth = 5000
	// maxDiagnostics ends the report on a file that is not Puppet code at all.
	maxDiagnostics = 100
)

// Parse reads a manifest and applies every rule that depends on its text
// alone; Program.Check has the others. The diagnostics name no file. The
// program is never nil, and must not be run if there is an error among them.
func Parse(text string) (*Program, diagnostic.List) { return parse(text, false, 0) }

// ParseTemplate is Parse for an EPP template.
func ParseTemplate(text string) (*Program, diagnostic.List) { return parse(text, true, 0) }

var tokenBuffers = sync.Pool{New: func() any { return new([]token) }}

// parse reads text, which is the code within heredocDepth heredocs.
func parse(text string, template bool, heredocDepth int) (*Program, diagnostic.List) {
	text, err := readable(text, template)
	if err != nil {
		empty := &Program{Source: diagnostic.NewSource(""), Body: &Block{}}
		return empty, diagnostic.List{diagnostic.From(err, diagnostic.Place{Line: 1})}
	}

	buffer := tokenBuffers.Get().(*[]token)
	l := lexer{text: text, tokens: (*buffer)[:0]}
	if template {
		l.templateText(false)
	}
	l.run()
	defer func() {
		clear(l.tokens)
		*buffer = l.tokens
		tokenBuffers.Put(buffer)
	}()

	program := &Program{Source: diagnostic.NewSource(text)}
	p := parser{program: program, heredocDepth: heredocDepth, tokens: l.tokens}
	p.file(template)
	check(&p.report, template)
	for _, warning := range l.warnings {
		p.warn(warning.pos, "%s", warning.message)
	}
	return program, p.list
}

func readable(text string, template bool) (string, error) {
	switch {
	case len(text) > MaxSize:
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", MaxSize>>20)
	case !template && !strings.Contains(text, "\n") && strings.Count(text, "\r") > 1 && strings.Contains(text, "#"):
		return "", errors.New("the lines end in CR alone, so the first comment would hide the rest of the file; save it with LF or CRLF")
	}
	return diagnostic.Decode(text)
}

// report collects the diagnostics of one program.
type report struct {
	program      *Program
	list         diagnostic.List
	heredocDepth int
}

func (r *report) describe(at Node, format string, args ...any) *diagnostic.Diagnostic {
	return diagnostic.Errorf(r.program.Place("", at), format, args...)
}

func (r *report) full() bool { return len(r.list) >= maxDiagnostics }

func (r *report) error(at Node, format string, args ...any) {
	if !r.full() {
		r.list = append(r.list, r.describe(at, format, args...))
	}
}

// repeated reports the second of two things, and points at the first.
func (r *report) repeated(second, first Node, what string) {
	if !r.full() {
		r.list = append(r.list, r.describe(second, "there is already %s", what).WithNote(r.program.Place("", first), "the first is"))
	}
}

// warn leaves half of the list's room to errors.
func (r *report) warn(at Node, format string, args ...any) {
	if len(r.list) < maxDiagnostics/2 {
		r.list = append(r.list, diagnostic.Warningf(r.program.Place("", at), format, args...))
	}
}

type parser struct {
	report
	tokens  []token
	at      int
	depth   int
	classes []string // the classes being defined, outermost first
	lost    bool     // recovery ran into the end of the file
}

// bailout unwinds from a syntax error to the statement that holds it.
type bailout struct{}

func (p *parser) kind() kind { return p.tokens[p.at].kind }

func (p *parser) kindAfter() kind { return p.tokens[min(p.at+1, len(p.tokens)-1)].kind }

func (p *parser) next() *token {
	t := &p.tokens[p.at]
	if t.kind != tEnd {
		p.at++
	}
	return t
}

func (p *parser) accept(k kind) bool {
	found := p.kind() == k
	if found {
		p.at++
	}
	return found
}

func (p *parser) expect(k kind, wanted string) *token {
	if p.kind() != k {
		p.unexpected(wanted)
	}
	return p.next()
}

func (p *parser) unexpected(wanted string) {
	t := p.tokens[p.at]
	if t.kind == tError {
		p.fail(t.pos, "%s", t.text)
	}
	p.fail(t.pos, "expected %s, found %s", wanted, t)
}

func (p *parser) fail(at Node, format string, args ...any) {
	if !p.lost {
		p.error(at, format, args...)
	}
	panic(bailout{})
}

// deeper counts a level of the tree. The caller restores p.depth.
func (p *parser) deeper() {
	if p.depth++; p.depth > MaxDepth {
		pos := p.tokens[p.at].pos
		p.at = len(p.tokens) - 1
		p.fail(pos, "the code nests deeper than the limit of %d levels", MaxDepth)
	}
}

// text returns a token's text once it is known to be UTF-8.
func (p *parser) text(t *token) string {
	if !utf8.ValidString(t.text) {
		p.fail(t.pos, `this text is not valid UTF-8; save the file as UTF-8, and check any \u escape`)
	}
	return t.text
}

func (p *parser) file(template bool) {
	if template && p.kind() == tPipe {
		p.attempt(func() {
			p.next()
			p.program.Parameters, p.program.HasParameters = p.parameters(tPipe, "'|'"), true
		})
	}
	body := &Block{Statements: p.statements()}
	for p.kind() != tEnd {
		// After another error, a brace is most likely left over from that.
		if stray := p.next(); len(p.list) == 0 {
			p.error(stray.pos, "this '}' closes nothing")
		}
		body.Statements = append(body.Statements, p.statements()...)
	}
	if len(body.Statements) > 0 {
		body.Pos = body.Statements[0].Position()
	}
	p.program.Body = body
}

func (p *parser) block() *Block {
	open := p.expect(tBrace, "'{'")
	block := &Block{Pos: open.pos, Statements: p.statements()}
	if !p.accept(tCloseBrace) {
		p.fail(p.tokens[p.at].pos, "the file ends before the '{' of line %d is closed", p.program.Line(open.pos))
	}
	return block
}

func (p *parser) statements() []Node {
	var list []Node
	for p.kind() != tCloseBrace && p.kind() != tEnd {
		p.attempt(func() { list = p.statement(list) })
	}
	return list
}

// statement adds the next statement to the list, or makes it the arguments of
// a bare include, notice or the like that ends the list.
func (p *parser) statement(list []Node) []Node {
	if len(list) > 0 {
		p.accept(tSemicolon)
	}
	first := p.assignment()
	if len(list) > 0 {
		if name, ok := list[len(list)-1].(*Word); ok && takesBareArguments(name.Name) {
			args := []Node{first}
			for p.accept(tComma) {
				args = append(args, p.assignment())
			}
			list[len(list)-1] = p.bareCall(name, args)
			return list
		}
	}
	if p.kind() == tComma {
		p.strayComma(list)
	}
	if call, ok := first.(*Call); ok && !call.Method {
		call.Statement = true
	}
	return append(list, first)
}

func (p *parser) strayComma(list []Node) {
	comma := p.tokens[p.at].pos
	// Puppet reads the whole list before it objects, so a mistake in it comes first.
	for p.accept(tComma) {
		p.assignment()
	}
	if len(list) > 0 {
		if name, ok := list[len(list)-1].(*Word); ok {
			p.fail(comma, "the arguments of %s need parentheses", name.Name)
		}
	}
	p.fail(comma, "a comma does not separate statements")
}

func (p *parser) bareCall(name *Word, args []Node) *Call {
	return &Call{Pos: name.Pos, Slot: slot(&p.program.Slots.Calls), Name: name.Name, Callee: name, Args: args, Statement: true}
}

func takesBareArguments(function string) bool {
	switch function {
	case "include", "require", "contain", "realize", "tag", "debug", "info", "notice", "warning", "err",
		"fail", "import", "break", "next", "return":
		return true
	}
	return false
}

func slot(count *int) Slot {
	*count++
	return Slot(*count - 1)
}

// attempt runs parse and, after a syntax error, moves on to the next statement.
func (p *parser) attempt(parse func()) {
	start, depth, classes := p.at, p.depth, p.classes
	defer func() {
		if cause := recover(); cause == (bailout{}) {
			p.depth, p.classes = depth, classes
			p.skipStatement(start)
		} else if cause != nil {
			panic(cause)
		}
	}()
	parse()
}

// skipStatement passes over a broken statement: to the brace that closes its
// block, or to a later line that is indented no further and can start one.
func (p *parser) skipStatement(start int) {
	failed, open := p.at, 0
	indent, _ := p.indentation(p.tokens[start].pos)
	if p.lost || p.full() {
		start = len(p.tokens) - 1
	}
	for p.at = start; p.kind() != tEnd; p.at++ {
		t := p.tokens[p.at]
		if p.at > failed && open <= 0 && startsStatement(t.kind) {
			if width, first := p.indentation(t.pos); first && width <= indent {
				return
			}
		}
		switch t.kind {
		case tBrace, tSelectorBrace:
			open++
		case tCloseBrace:
			if open--; open < 0 && p.at >= failed {
				return
			}
		}
	}
	p.lost = true
}

// indentation measures the line that holds pos, and says whether pos is first on it.
func (p *parser) indentation(pos Pos) (width int, first bool) {
	text := p.program.Text
	start := p.program.LineStart(p.program.Line(pos))
	width = len(text) - start - len(strings.TrimLeft(text[start:], " \t"))
	return width, start+width == int(pos)
}

func startsStatement(k kind) bool {
	switch k {
	case tName, tTypeName, tVariable, tIf, tUnless, tCase, tClass, tDefine, tNode, tFunction, tType, tAt, tAtAt, tError:
		return true
	}
	return false
}
