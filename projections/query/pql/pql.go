// Package pql turns the Puppet Query Language into PuppetDB's AST form.
package pql

import (
	"slices"

	"bunraku/events/value"
)

const maxDepth = 200

// Parse returns the query as a ["from", entity, …] array. A mistake is an *Error.
func Parse(text string) (ast value.Array, err error) {
	p := &parser{text: text}
	defer func() {
		if failure := recover(); failure != nil {
			mistake, ours := failure.(*Error)
			if !ours {
				panic(failure)
			}
			ast, err = nil, mistake
		}
	}()
	ast = p.query()
	if !p.atEnd() {
		p.fail("the end of the query")
	}
	return ast, nil
}

type parser struct {
	scanner
	depth int
}

func clause(operator string, operands ...value.Value) value.Array {
	return append(value.Array{value.String(operator)}, operands...)
}

func (p *parser) query() value.Array {
	from := clause("from", value.String(p.word("an entity, such as nodes")))
	var extract value.Array
	if p.take("[") {
		if columns := p.list("]", p.column); len(columns) > 0 {
			extract = clause("extract", columns)
		}
	}
	p.expect("{")
	var filters, paging value.Array
	if !p.atClause() {
		filters = append(filters, p.disjunction())
	}
	for !p.take("}") {
		switch {
		case p.takeWords("group", "by"):
			filters = append(filters, clause("group_by", p.series(p.column)...))
		case p.takeWords("order", "by"):
			paging = append(paging, clause("order_by", p.series(p.ordering)))
		case p.takeWords("limit"):
			paging = append(paging, clause("limit", p.number()))
		case p.takeWords("offset"):
			paging = append(paging, clause("offset", p.number()))
		default:
			p.fail("and, or, group by, order by, limit, offset or }")
		}
	}
	if extract != nil {
		filters = value.Array{slices.Concat(extract, filters)}
	}
	return slices.Concat(from, filters, paging)
}

// atClause reports whether the braces hold no condition.
func (p *parser) atClause() bool {
	probe := p.scanner
	return probe.take("}") || probe.takeWords("group", "by") || probe.takeWords("order", "by") ||
		probe.takeWords("limit") || probe.takeWords("offset")
}

// series reads one item or more, with commas between.
func (p *parser) series(item func() value.Value) value.Array {
	items := value.Array{item()}
	for p.take(",") {
		items = append(items, item())
	}
	return items
}

// list reads a series, which may be empty, and its closing mark.
func (p *parser) list(closing string, item func() value.Value) value.Array {
	if p.take(closing) {
		return value.Array{}
	}
	items := p.series(item)
	p.expect(closing)
	return items
}

func (p *parser) column() value.Value {
	name := p.field()
	if !p.take("(") {
		return name
	}
	return clause("function", slices.Concat(value.Array{name}, p.list(")", func() value.Value {
		if p.atString() {
			return p.quoted()
		}
		return p.field()
	}))...)
}

func (p *parser) ordering() value.Value {
	field := p.field()
	for _, direction := range []string{"asc", "desc"} {
		if p.takeWords(direction) {
			return value.Array{field, value.String(direction)}
		}
	}
	return field
}

func (p *parser) disjunction() value.Value {
	return p.joined("or", func() value.Value { return p.joined("and", p.negation) })
}

func (p *parser) joined(operator string, operand func() value.Value) value.Value {
	operands := value.Array{operand()}
	for p.takeWords(operator) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return clause(operator, operands...)
}

// nest counts one level of nesting until the returned function is called.
func (p *parser) nest() func() {
	if p.depth++; p.depth > maxDepth {
		p.fail("less nesting")
	}
	return func() { p.depth-- }
}

func (p *parser) negation() value.Value {
	defer p.nest()()
	switch {
	case p.take("!"):
		return clause("not", p.negation())
	case p.take("("):
		inner := p.disjunction()
		p.expect(")")
		return inner
	case p.take("["):
		fields := p.list("]", func() value.Value { return p.field() })
		if !p.takeWords("in") {
			p.fail("in")
		}
		return clause("in", fields, p.members())
	}
	return p.condition(p.field())
}

func (p *parser) condition(field value.String) value.Value {
	switch {
	case p.take("{"):
		if p.take("}") {
			return clause("subquery", field)
		}
		filter := p.disjunction()
		p.expect("}")
		return clause("subquery", field, filter)
	case p.takeWords("is", "null"):
		return clause("null?", field, value.Bool(true))
	case p.takeWords("is", "not", "null"):
		return clause("null?", field, value.Bool(false))
	case p.takeWords("in"):
		return clause("in", field, p.members())
	}
	for _, operator := range []string{"!=", "!~", "~>", ">=", "<=", "=", "~", "<", ">"} {
		if !p.take(operator) {
			continue
		}
		if operator[0] == '!' {
			return clause("not", clause(operator[1:], field, p.literal()))
		}
		return clause(operator, field, p.literal())
	}
	p.fail("an operator, such as =, ~ or in")
	return nil
}

func (p *parser) members() value.Value {
	if p.take("[") {
		return clause("array", p.list("]", p.literal))
	}
	return p.query()
}

func (p *parser) literal() value.Value {
	defer p.nest()()
	switch {
	case p.atString():
		return p.quoted()
	case p.takeWords("true"):
		return value.Bool(true)
	case p.takeWords("false"):
		return value.Bool(false)
	case p.take("["):
		return p.list("]", p.literal)
	}
	return p.number()
}
