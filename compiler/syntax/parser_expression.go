package syntax

import (
	"strconv"
	"strings"

	"bunraku/events/value"
)

// How tightly operators bind, loosest first.
const (
	levelOr = iota + 1
	levelAnd
	levelSelector
	levelOrder
	levelEquality
	levelShift
	levelSum
	levelProduct
	levelMatch
	levelIn
	levelPostfix
)

var infix = [kindCount]struct {
	level int
	op    Op
}{
	tOr: {levelOr, Or}, tAnd: {levelAnd, And}, tQuestion: {level: levelSelector},
	tLess: {levelOrder, Less}, tLessEqual: {levelOrder, LessEqual},
	tGreater: {levelOrder, Greater}, tGreaterEqual: {levelOrder, GreaterEqual},
	tEqual: {levelEquality, Equal}, tNotEqual: {levelEquality, NotEqual},
	tShiftLeft: {levelShift, ShiftLeft}, tShiftRight: {levelShift, ShiftRight},
	tPlus: {levelSum, Add}, tMinus: {levelSum, Subtract},
	tTimes: {levelProduct, Multiply}, tDivide: {levelProduct, Divide}, tModulo: {levelProduct, Modulo},
	tMatch: {levelMatch, Match}, tNoMatch: {levelMatch, NoMatch}, tIn: {levelIn, In},
	tParen: {level: levelPostfix}, tBracket: {level: levelPostfix}, tDot: {level: levelPostfix},
	tCollect: {level: levelPostfix}, tCollectExported: {level: levelPostfix},
}

func (p *parser) assignment() Node {
	depth := p.depth
	left := p.resource()
	for p.kind() >= tBefore && p.kind() <= tSubscribe {
		p.deeper()
		arrow := p.next()
		left = &Relationship{arrow.pos, Before + Op(arrow.kind-tBefore), left, p.resource()}
	}
	if p.kind() >= tAssign && p.kind() <= tDeleteAssign {
		p.deeper()
		sign := p.next()
		left = &Assignment{sign.pos, Assign + Op(sign.kind-tAssign), left, p.assignment()}
	}
	p.depth = depth
	return left
}

func (p *parser) expression() Node { return p.operation(levelOr) }

// operation reads an expression whose operators bind at least as tightly as level.
func (p *parser) operation(level int) Node {
	depth := p.depth
	p.deeper()
	left := p.operand()
	for infix[p.kind()].level >= level {
		p.deeper()
		switch t := p.next(); t.kind {
		case tParen:
			left = p.functionCall(left)
		case tBracket:
			left = p.access(left, true)
		case tDot:
			left = p.methodCall(left, t.pos)
		case tCollect, tCollectExported:
			left = p.collector(left, t.kind == tCollectExported)
		case tQuestion:
			left = p.selector(left)
		default:
			left = &Binary{t.pos, infix[t.kind].op, left, p.operation(infix[t.kind].level + 1)}
		}
	}
	p.depth = depth
	return left
}

func (p *parser) operand() Node {
	switch t := p.next(); t.kind {
	case tVariable:
		return p.variable(t)
	case tName:
		return word(t)
	case tString, tWord:
		return &Literal{t.pos, value.String(p.text(t))}
	case tTypeName:
		return p.typeName(t.pos, t.text)
	case tNumber:
		return &Literal{t.pos, p.number(t)}
	case tBoolean:
		return &Literal{t.pos, value.Bool(t.text == "true")}
	case tUndef:
		return &Literal{t.pos, value.Undef}
	case tDefault:
		return &Literal{t.pos, value.Default}
	case tRegexp:
		return &Regexp{t.pos, slot(&p.program.Slots.Regexps), p.text(t)}
	case tStringStart:
		return p.interpolation(t)
	case tHeredoc:
		return &Heredoc{t.pos, t.text, p.operand()}
	case tBracket, tListBracket:
		return newArray(t.pos, p.items(tCloseBracket, "']'", true, p.entryPart))
	case tBrace:
		return p.hash(t.pos)
	case tParen, tLineParen:
		inner := p.assignment()
		p.expect(tCloseParen, "')'")
		return &Paren{t.pos, inner}
	case tNot:
		return &Unary{t.pos, Not, p.operation(levelPostfix)}
	case tMinus:
		return &Unary{t.pos, Negate, p.operation(levelPostfix)}
	case tTimes:
		return &Unary{t.pos, Splat, p.operation(levelPostfix)}
	case tRenderText:
		return &RenderText{t.pos, p.text(t)}
	case tRenderStart:
		return p.render(t.pos)
	case tPrivate, tAttr:
		return &Reserved{t.pos, t.text}
	default:
		return p.keywordOperand(t)
	}
}

func word(t *token) *Word { return &Word{t.pos, t.text, value.String(t.text)} }

func (p *parser) typeName(pos Pos, name string) *TypeName {
	return &TypeName{pos, slot(&p.program.Slots.TypeNames), name}
}

func (p *parser) variable(t *token) *Variable {
	variable := &Variable{t.pos, slot(&p.program.Slots.Variables), t.text, -1}
	if isMatchName(t.text) {
		variable.Match, _ = strconv.Atoi(t.text) // a huge number saturates, and names no group
	}
	return variable
}

func isMatchName(name string) bool {
	return name != "" && skip(name, 0, isDigit) == len(name) && (name[0] != '0' || name == "0")
}

func (p *parser) number(t *token) value.Value {
	if !strings.ContainsAny(t.text, "xX") && strings.ContainsAny(t.text, ".eE") {
		number, err := strconv.ParseFloat(t.text, 64)
		if err != nil {
			p.fail(t.pos, "%s is too large for a Float", t.text)
		}
		return value.Float(number)
	}
	if number, err := strconv.ParseInt(t.text, 0, 64); err == nil {
		return value.Int(number)
	}
	p.error(t.pos, "%.40s is too large for an Integer, which has 64 bits", t.text)
	return value.Int(0)
}

func (p *parser) interpolation(text *token) *Interpolation {
	node := &Interpolation{Pos: text.pos, Parts: make([]Node, 0, 3)}
	for {
		if text.text != "" {
			node.Parts = append(node.Parts, &Literal{text.pos, value.String(p.text(text))})
		}
		if text.kind == tStringEnd {
			return node
		}
		node.Parts = append(node.Parts, p.assignment())
		if p.kind() != tStringMiddle && p.kind() != tStringEnd {
			p.unexpected("'}'")
		}
		text = p.next()
	}
}

// items reads up to a closing token. A run of key => value becomes one hash.
func (p *parser) items(closer kind, closerText string, trailingComma bool, item func() Node) []Node {
	var items []Node
	var pairs []Entry
	flush := func() {
		if len(pairs) > 0 {
			items, pairs = append(items, newHash(pairs[0].Pos, pairs)), nil
		}
	}
	for more := p.kind() != closer; more; {
		if node := item(); p.kind() == tArrow {
			pairs = append(pairs, Entry{p.next().pos, node, p.entryPart()})
		} else {
			flush()
			items = append(items, node)
		}
		more = p.accept(tComma) && (!trailingComma || p.kind() != closer)
	}
	flush()
	if !p.accept(closer) {
		p.unexpected("',' or " + closerText)
	}
	return items
}

// entryPart reads an array's item or a hash's key or value, where the
// keywords type and function are text.
func (p *parser) entryPart() Node {
	if k := p.kind(); k == tType || k == tFunction {
		switch p.kindAfter() {
		case tArrow, tComma, tCloseBrace, tCloseBracket, tCloseParen:
			t := p.next()
			return &Literal{t.pos, value.String(t.text)}
		}
	}
	return p.assignment()
}

func (p *parser) argument() Node {
	if p.kindAfter() == tArrow {
		return p.entryPart()
	}
	return p.assignment()
}

func (p *parser) key() Node {
	if p.kindAfter() == tArrow {
		return p.entryPart()
	}
	return p.expression()
}

func (p *parser) hash(pos Pos) *Hash {
	var entries []Entry
	for more := true; more && p.kind() != tCloseBrace; more = p.accept(tComma) {
		key := p.entryPart()
		entries = append(entries, Entry{p.expect(tArrow, "'=>'").pos, key, p.entryPart()})
	}
	p.expect(tCloseBrace, "',' or '}'")
	return newHash(pos, entries)
}

func newArray(pos Pos, items []Node) *Array {
	array := &Array{Pos: pos, Items: items}
	for _, item := range items {
		if Constant(item) == nil {
			return array
		}
	}
	values := make(value.Array, len(items))
	for i, item := range items {
		values[i] = Constant(item)
	}
	array.Constant = values
	return array
}

func newHash(pos Pos, entries []Entry) *Hash {
	hash := &Hash{Pos: pos, Entries: entries}
	for _, entry := range entries {
		if Constant(entry.Key) == nil || Constant(entry.Value) == nil {
			return hash
		}
	}
	builder := value.NewHashBuilder(len(entries))
	for _, entry := range entries {
		builder.Set(Constant(entry.Key), Constant(entry.Value))
	}
	hash.Constant = builder.Hash()
	return hash
}

// access reads the keys after the opening bracket.
func (p *parser) access(target Node, trailingComma bool) *Access {
	if p.kind() == tCloseBracket {
		p.unexpected("a key")
	}
	keys := p.items(tCloseBracket, "']'", trailingComma, p.key)
	return &Access{target.Position(), slot(&p.program.Slots.Accesses), target, keys}
}

func (p *parser) functionCall(callee Node) *Call {
	call := &Call{Pos: callee.Position(), Slot: slot(&p.program.Slots.Calls), Callee: callee}
	if name, ok := callee.(*Word); ok {
		call.Name = name.Name
	}
	call.Args = p.items(tCloseParen, "')'", true, p.argument)
	call.Lambda = p.lambda()
	return call
}

func (p *parser) methodCall(receiver Node, dot Pos) *Call {
	if p.kind() != tName && p.kind() != tType {
		p.unexpected("a function's name")
	}
	name := word(p.next())
	call := &Call{Pos: dot, Slot: slot(&p.program.Slots.Calls), Name: name.Name, Callee: name, Args: []Node{receiver}, Method: true}
	if p.kind() == tParen {
		call.Pos = p.next().pos
		call.Args = append(call.Args, p.items(tCloseParen, "')'", false, p.argument)...)
	}
	call.Lambda = p.lambda()
	return call
}

// lambda reads a block of code, if one comes next.
func (p *parser) lambda() *Lambda {
	if p.kind() != tPipe {
		return nil
	}
	return &Lambda{p.next().pos, p.parameters(tPipe, "'|'"), p.returnType(), p.block()}
}

func (p *parser) selector(test Node) *Selector {
	selector := &Selector{Pos: test.Position(), Test: test}
	braced := p.accept(tSelectorBrace)
	for more := true; more; more = braced && p.accept(tComma) && p.kind() != tCloseBrace {
		match := p.expression()
		selector.Options = append(selector.Options, Entry{p.expect(tArrow, "'=>'").pos, match, p.expression()})
	}
	if braced {
		p.expect(tCloseBrace, "',' or '}'")
	}
	return selector
}

func (p *parser) render(pos Pos) *Render {
	render := &Render{Pos: pos}
	if p.kind() == tBrace && !p.opensHash() {
		render.Value = p.block()
	} else {
		render.Value = p.expression()
	}
	p.expect(tRenderEnd, "'%>'")
	return render
}

// opensHash tells a hash from a block, where the brace could open either.
func (p *parser) opensHash() bool {
	open := 0
	for _, t := range p.tokens[p.at:] {
		switch t.kind {
		case tBrace, tSelectorBrace, tParen, tLineParen, tBracket, tListBracket:
			open++
		case tCloseBrace, tCloseParen, tCloseBracket:
			open--
		}
		if open == 0 || open == 1 && t.kind == tArrow {
			return open == 1 || p.kindAfter() == tCloseBrace
		}
	}
	return false
}
