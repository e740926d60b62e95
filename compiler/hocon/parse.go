// Package hocon reads HOCON, one of the formats of Hiera data. It leaves out
// what would reach beyond the file: include, and the process's environment.
package hocon

import (
	"encoding/json/jsontext"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"bunraku/compiler/diagnostic"
	"bunraku/events/value"
)

const maxDepth = 500

// A node is a value before substitutions are resolved. Exactly one of its forms is set.
type node struct {
	at int

	scalar value.Value
	// text spells a scalar for concatenation. space is set for the gap between two pieces.
	text  string
	space bool

	fields   []field
	isObject bool
	items    []*node
	isArray  bool
	pieces   []*node

	reference []string
	optional  bool
	// isAppend is set for the reference to its own key that += stands for.
	isAppend bool
}

type field struct {
	key   string
	value *node
}

type parser struct {
	path, text string
	at, depth  int
	inArrays   int
	prefix     []string // the keys that lead to the value being read
}

// failure carries an error out of the recursion.
type failure struct{ err *diagnostic.Diagnostic }

// Parse reads one document. An error is a diagnostic that quotes no source line.
func Parse(path, text string) (result value.Value, err error) {
	if text, err = diagnostic.Decode(text); err != nil {
		return nil, diagnostic.From(err, diagnostic.Place{File: path, Line: 1})
	}
	defer func() {
		if cause := recover(); cause != nil {
			failed, ours := cause.(failure)
			if !ours {
				panic(cause)
			}
			result, err = nil, failed.err
		}
	}()
	p := &parser{path: path, text: text}
	p.skipLines()
	var root *node
	if p.accept("{") {
		root = p.object("}")
	} else {
		root = p.object("")
	}
	if p.skipLines(); p.at < len(text) {
		p.fail(p.at, "unexpected text after the closing brace")
	}
	return resolve(p, root), nil
}

func (p *parser) fail(at int, format string, args ...any) {
	place := diagnostic.NewSource(p.text).PlaceAt(p.path, at)
	place.Text = ""
	panic(failure{diagnostic.Errorf(place, "invalid HOCON: "+format, args...)})
}

func (p *parser) sees(text string) bool { return strings.HasPrefix(p.text[p.at:], text) }

func (p *parser) accept(text string) bool {
	found := p.sees(text)
	if found {
		p.at += len(text)
	}
	return found
}

func (p *parser) take(wanted func(rune) bool) string {
	start := p.at
	p.at = len(p.text) - len(strings.TrimLeftFunc(p.text[start:], wanted))
	return p.text[start:p.at]
}

func isSpace(r rune) bool { return r != '\n' && (unicode.IsSpace(r) || r == '\uFEFF') }

// skipLines passes over space and comments, and reports whether a line ended.
func (p *parser) skipLines() (ended bool) {
	for {
		if p.take(isSpace); p.sees("#") || p.sees("//") {
			p.take(func(r rune) bool { return r != '\n' })
		}
		if !p.accept("\n") {
			return ended
		}
		ended = true
	}
}

// elements calls read for each field or item up to closer, which is empty for the end of the text.
func (p *parser) elements(closer string, read func()) {
	p.descend(1)
	closed := func() bool { return closer == "" && p.at == len(p.text) || closer != "" && p.accept(closer) }
	for p.skipLines(); !closed(); p.skipLines() {
		read()
		if ended := p.skipLines(); !p.accept(",") && !ended && !p.sees(closer) {
			p.fail(p.at, "expected a comma, a new line or %s", closer)
		}
	}
	p.depth--
}

func (p *parser) descend(levels int) {
	if p.depth += levels; p.depth > maxDepth {
		p.fail(p.at, "it nests deeper than %d levels", maxDepth)
	}
}

func (p *parser) object(closer string) *node {
	object := &node{at: p.at, isObject: true}
	p.elements(closer, func() { object.fields = append(object.fields, p.field()) })
	return object
}

func (p *parser) field() field {
	start, outer := p.at, p.prefix
	if p.sees("include ") {
		p.fail(start, "include is not supported; add the other file to the hierarchy")
	}
	path := p.keyPath()
	p.descend(len(path))
	p.prefix = slices.Concat(outer, path)
	p.skipLines()
	appends := p.accept("+=")
	if !appends && !p.accept("=") && !p.accept(":") && !p.sees("{") {
		p.fail(p.at, "expected =, : or { after the key")
	}
	p.skipLines()
	v := p.value()
	if appends {
		if p.inArrays > 0 {
			p.fail(start, "+= cannot be used inside an array")
		}
		v = &node{at: start, pieces: []*node{{at: start, reference: p.prefix, optional: true, isAppend: true}, {at: start, isArray: true, items: []*node{v}}}}
	}
	for _, key := range slices.Backward(path[1:]) {
		v = &node{at: start, isObject: true, fields: []field{{key, v}}}
	}
	p.prefix, p.depth = outer, p.depth-len(path)
	return field{path[0], v}
}

// keyPath reads a.b."c.d".
func (p *parser) keyPath() []string {
	start := p.at
	path, filled, gap := []string{""}, false, ""
	for p.take(isSpace); ; gap = p.take(isSpace) {
		if p.sees(`"`) {
			path[len(path)-1] += gap + p.quoted()
			filled = true
			continue
		}
		word := p.unquoted()
		if word == "" {
			break
		}
		for i, part := range strings.Split(gap+word, ".") {
			if i > 0 && !filled {
				p.fail(start, "a part of this key is empty")
			} else if i > 0 {
				path, filled = append(path, ""), false
			}
			path[len(path)-1] += part
			filled = filled || part != ""
		}
	}
	if !filled {
		p.fail(p.at, "expected a key")
	}
	return path
}

// value reads the pieces that stand side by side on one line.
func (p *parser) value() *node {
	start := p.at
	var pieces []*node
	for gap := ""; ; gap = p.take(isSpace) {
		piece := p.piece()
		if piece == nil {
			break
		}
		if gap != "" {
			pieces = append(pieces, &node{scalar: value.String(gap), text: gap, space: true})
		}
		pieces = append(pieces, piece)
	}
	switch len(pieces) {
	case 0:
		p.fail(p.at, "expected a value; text with any of $\"{}[]:=,+#`^?!@*&\\ needs quotes")
	case 1:
		return pieces[0]
	}
	return &node{at: start, pieces: pieces}
}

func (p *parser) piece() *node {
	piece := &node{at: p.at}
	switch {
	case p.accept("{"):
		return p.object("}")
	case p.accept("["):
		piece.isArray = true
		p.inArrays++
		p.elements("]", func() { piece.items = append(piece.items, p.value()) })
		p.inArrays--
	case p.accept("${"):
		piece.optional, piece.reference = p.accept("?"), p.keyPath()
		if !p.accept("}") {
			p.fail(p.at, "expected } after the substitution")
		}
	case p.sees(`"`):
		piece.text = p.quoted()
		piece.scalar = value.String(piece.text)
	default:
		if piece.scalar, piece.text = p.bare(); piece.text == "" {
			return nil
		}
	}
	return piece
}

func (p *parser) bare() (value.Value, string) {
	start := p.at
	if digits := p.take(func(r rune) bool { return strings.ContainsRune("0123456789eE+-.", r) }); digits != "" && p.unquoted() == "" {
		if number := parseNumber(digits); number != nil {
			return number, digits
		}
	}
	p.at = start
	switch word := p.unquoted(); word {
	case "true", "false":
		return value.Bool(word == "true"), word
	case "null":
		return value.Undef, word
	default:
		return value.String(word), word
	}
}

func (p *parser) unquoted() string {
	start := p.at
	word := p.take(func(r rune) bool {
		return r != '\n' && !isSpace(r) && !strings.ContainsRune("$\"{}[]:=,+#`^?!@*&\\", r)
	})
	word, _, _ = strings.Cut(word, "//")
	p.at = start + len(word)
	return word
}

func (p *parser) quoted() string {
	start := p.at
	if p.accept(`"""`) {
		length := strings.Index(p.text[p.at:], `"""`)
		if length < 0 {
			p.fail(start, "this string is never closed")
		}
		p.at += length
		p.take(func(r rune) bool { return r == '"' })
		return p.text[start+3 : p.at-3]
	}
	for p.at++; p.at < len(p.text) && p.text[p.at] != '"'; p.at++ {
		if p.text[p.at] == '\\' {
			p.at++
		}
	}
	p.at = min(p.at+1, len(p.text))
	text, err := jsontext.AppendUnquote(nil, p.text[start:p.at])
	if err != nil {
		p.fail(start, "this string is not closed on its line, or has an invalid escape")
	}
	return string(text)
}

// parseNumber gives an integer for any whole number, as Ruby's reader does, or nil for no number.
func parseNumber(text string) value.Value {
	if text[0] != '-' && (text[0] < '0' || text[0] > '9') {
		return nil
	}
	if whole, ok := new(big.Int).SetString(text, 0); ok && whole.IsInt64() {
		return value.Int(whole.Int64())
	} else if ok {
		return value.BigInt(whole.String())
	}
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !strings.ContainsAny(text, ".eE") || strings.HasSuffix(text, "."):
		return nil
	case number == math.Trunc(number) && math.Abs(number) < math.MaxInt64:
		return value.Int(number)
	}
	return value.Float(number)
}
