package types

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"bunraku/events/value"
)

// bare is a type parameter that is printed without quotes.
type bare string

func (bare) Kind() value.Kind   { return value.KindRich }
func (b bare) Identity() string { return string(b) }

// printer writes types and values as Puppet code.
type printer struct {
	out []byte
	// exact asks for what tells types apart, even where Puppet does not show it.
	exact bool
	// expand asks for the definitions of aliases and object types.
	expand bool
	// indent asks for one entry a line, starting at this level.
	indent bool
	level  int
	open   []*Alias
	guard  guard
}

// Spelling is a type as code would name it: aliases and object types are not expanded.
func Spelling(t Type) string { return spell(t, printer{}) }

func spell(v value.Value, p printer) string {
	p.value(v)
	return string(p.out)
}

func (p *printer) write(text string) { p.out = append(p.out, text...) }

func (p *printer) value(v value.Value) {
	checkText(p.out)
	p.guard.enter(1)
	defer p.guard.leave()
	switch v := v.(type) {
	case bare:
		p.write(string(v))
	case value.String:
		p.out = appendQuoted(p.out, string(v))
	case value.Array:
		p.array(v)
	case *value.Hash:
		p.hash(v)
	case Type:
		p.typ(v)
	case *Instance:
		p.write(v.class.name + "(")
		p.hash(v.givenAttributes())
		p.write(")")
	case *URI:
		p.out = append(appendQuoted(append(p.out, "URI("...), v.String()), ')')
	case Timestamp, Timespan, *SemVer, *SemVerRange:
		p.write("'" + Text(v) + "'")
	case *value.Sensitive:
		if p.exact {
			p.out = value.AppendIdentity(p.out, v)
		} else {
			p.write("Instance of " + p.guard.inferReduced(v).String())
		}
	default:
		if v == value.Undef {
			p.write("undef")
		}
		p.out = AppendText(p.out, v)
	}
}

func (p *printer) typ(t Type) {
	switch t := t.(type) {
	case *Alias:
		p.write(t.name)
		if p.expand && !t.builtin && !slices.Contains(p.open, t) {
			p.write(" = ")
			p.open = append(p.open, t)
			p.guard.addSteps(len(p.open))
			p.value(t.target)
			p.open = p.open[:len(p.open)-1]
		}
		return
	case *Object:
		if p.expand || p.exact && t.anonymous {
			expand := p.expand
			p.expand = false
			p.bracketed("Object", []value.Value{t.definition()})
			p.expand = expand
			return
		}
	case *structType:
		if !p.exact {
			p.bracketed(t.name, t.spellFields(func(f field) bool { return p.guard.assignable(f.value, Undef) }))
			return
		}
	case *rangeType:
		if p.exact && t.to == nil {
			p.write("from ")
		}
	}
	if p.exact {
		p.bracketed(t.Name(), exactParameters(t))
	} else {
		p.bracketed(t.Name(), t.parameters())
	}
}

// exactParameters returns the parameters that distinguish t from other types.
// It follows no alias, so Identity cannot recurse through one.
func exactParameters(t Type) []value.Value {
	switch t := t.(type) {
	case *stringType:
		if t.literal {
			return []value.Value{value.String(t.text)}
		}
	case *structType:
		return t.spellFields(func(field) bool { return false })
	}
	return t.parameters()
}

func (p *printer) bracketed(name string, parameters []value.Value) {
	if p.write(name); len(parameters) > 0 {
		p.list("[", "]", false, len(parameters), func(i int) { p.value(parameters[i]) })
	}
}

func (p *printer) array(array value.Array) {
	p.list("[", "]", p.indent && !p.fitsOnLine(array), len(array), func(i int) { p.value(array[i]) })
}

func (p *printer) fitsOnLine(array value.Array) bool {
	const lineWidth = 100
	width := 2 * p.level
	for _, item := range array {
		if text := Inspect(item); ScalarData.Accepts(item) || slices.Contains([]string{"nil", ":default", "[]", "{}"}, text) {
			width += utf8.RuneCountInString(text)
		} else {
			return false
		}
	}
	return len(array) == 0 || width < lineWidth
}

func (p *printer) hash(hash *value.Hash) {
	p.list("{", "}", p.indent, hash.Len(), func(i int) {
		key, item := hash.At(i)
		p.value(key)
		p.write(" => ")
		p.value(item)
	})
}

func (p *printer) list(opening, closing string, broken bool, count int, item func(i int)) {
	p.write(opening)
	if broken {
		p.level++
	}
	for i := range count {
		if i > 0 {
			p.write(", ")
		}
		if broken {
			p.out = breakLine(p.out, p.level)
		}
		item(i)
	}
	if broken {
		p.level--
		p.out = breakLine(p.out, p.level)
	}
	p.write(closing)
}

func breakLine(out []byte, level int) []byte {
	for len(out) > 0 && out[len(out)-1] == ' ' {
		out = out[:len(out)-1]
	}
	return append(append(out, '\n'), strings.Repeat("  ", level)...)
}

// appendQuoted writes a string literal, in single quotes unless it holds control characters.
func appendQuoted(out []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
		return appendDoubleQuoted(out, text)
	}
	out = append(out, '\'')
	escaped := false
	for _, c := range []byte(text) {
		if c == '\'' && !escaped {
			out = append(out, '\\')
		}
		out, escaped = append(out, c), c == '\\' && !escaped
	}
	return append(out, '\'')
}

func appendDoubleQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for _, c := range []byte(text) {
		if i := strings.IndexByte("\t\n\r\"$\\", c); i >= 0 {
			out = append(out, '\\', `tnr"$\`[i])
		} else if c < ' ' {
			out = fmt.Appendf(out, `\u{%X}`, c)
		} else {
			out = append(out, c)
		}
	}
	return append(out, '"')
}
