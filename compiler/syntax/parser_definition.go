package syntax

import (
	"strings"

	"bunraku/events/value"
)

// keywordOperand reads what a keyword starts.
func (p *parser) keywordOperand(t *token) Node {
	switch t.kind {
	case tIf, tUnless:
		return p.conditional(t)
	case tCase:
		return p.caseOptions(t.pos)
	case tClass:
		return p.defined(p.class(t.pos))
	case tDefine:
		return p.defined(&DefineDefinition{t.pos, p.qualified(p.definitionName()), p.parameterList(), p.block()})
	case tFunction:
		return p.defined(&FunctionDefinition{t.pos, p.definitionName(), p.parameterList(), p.returnType(), p.block()})
	case tNode:
		return p.defined(p.node(t.pos))
	case tType:
		if p.accept(tParen) {
			return p.functionCall(word(t))
		}
		return p.defined(p.typeDefinition(t.pos))
	}
	if t.kind != tEnd {
		p.at--
	}
	p.unexpected("an expression")
	return nil
}

func (p *parser) defined(definition Node) Node {
	p.program.Definitions = append(p.program.Definitions, definition)
	return definition
}

func (p *parser) conditional(keyword *token) *If {
	node := &If{Pos: keyword.pos, Unless: keyword.kind == tUnless, Test: p.expression(), Then: p.block()}
	switch {
	case p.kind() == tElsif && !node.Unless:
		p.deeper()
		node.Else = p.conditional(p.next())
	case p.accept(tElse):
		node.Else = p.block()
	}
	return node
}

func (p *parser) caseOptions(pos Pos) *Case {
	node := &Case{Pos: pos, Test: p.expression()}
	p.expect(tBrace, "'{'")
	for more := true; more; more = !p.accept(tCloseBrace) {
		values := []Node{p.expression()}
		for p.accept(tComma) {
			values = append(values, p.expression())
		}
		node.Options = append(node.Options, CaseOption{p.expect(tColon, "':'").pos, values, p.block()})
	}
	return node
}

func (p *parser) definitionName() string {
	if k := p.kind(); k != tName && k != tWord && k != tTypeName {
		p.unexpected("a name without quotes")
	}
	return p.next().text
}

func (p *parser) qualified(name string) string {
	if len(p.classes) == 0 {
		return name
	}
	return strings.Join(p.classes, "::") + "::" + name
}

func (p *parser) class(pos Pos) *ClassDefinition {
	name, outer := p.definitionName(), p.classes
	class := &ClassDefinition{Pos: pos, Name: p.qualified(name)}
	p.classes = append(p.classes, name)
	class.Parameters = p.parameterList()
	if p.accept(tInherits) {
		if p.kind() == tDefault {
			class.Parent = p.next().text
		} else {
			class.Parent = p.definitionName()
		}
	}
	class.Body = p.block()
	p.classes = outer
	return class
}

func (p *parser) parameterList() []*Parameter {
	if p.accept(tParen) || p.accept(tLineParen) {
		return p.parameters(tCloseParen, "')'")
	}
	return nil
}

func (p *parser) parameters(closer kind, closerText string) []*Parameter {
	var list []*Parameter
	for more := true; more && p.kind() != closer; more = p.accept(tComma) {
		list = append(list, p.parameter())
	}
	if !p.accept(closer) {
		p.unexpected("',' or " + closerText)
	}
	return list
}

func (p *parser) parameter() *Parameter {
	parameter := &Parameter{}
	if start := p.at; p.kind() == tTypeName {
		parameter.Type = p.typeExpression(false)
		parameter.TypeSource = p.sourceSince(start)
	}
	parameter.Rest = p.accept(tTimes)
	name := p.expect(tVariable, "a parameter")
	parameter.Pos, parameter.Name = name.pos, name.text
	if p.accept(tAssign) {
		start := p.at
		parameter.Default = p.expression()
		parameter.DefaultSource = p.sourceSince(start)
	}
	return parameter
}

func (p *parser) sourceSince(start int) string {
	from := p.tokens[start].pos
	return p.program.Text[from:max(from, p.tokens[p.at-1].end)]
}

func (p *parser) typeExpression(trailingComma bool) Node {
	t := p.expect(tTypeName, "a type")
	name := p.typeName(t.pos, t.text)
	if p.accept(tBracket) {
		return p.access(name, trailingComma)
	}
	return name
}

func (p *parser) returnType() Node {
	if p.accept(tShiftRight) {
		return p.typeExpression(false)
	}
	return nil
}

func (p *parser) node(pos Pos) *NodeDefinition {
	node := &NodeDefinition{Pos: pos, Hosts: []Node{p.hostname()}}
	for p.accept(tComma) && p.kind() != tBrace && p.kind() != tInherits {
		node.Hosts = append(node.Hosts, p.hostname())
	}
	if p.accept(tInherits) {
		node.Parent = p.hostname()
	}
	node.Body = p.block()
	return node
}

func (p *parser) hostname() Node {
	switch p.kind() {
	case tString, tWord, tStringStart, tHeredoc, tDefault, tRegexp:
		return p.operand()
	}
	pos := p.tokens[p.at].pos
	var labels []string
	for more := true; more; more = p.accept(tDot) {
		if p.kind() != tName && p.kind() != tNumber {
			p.unexpected("a node's name")
		}
		labels = append(labels, p.next().text)
	}
	return &Literal{pos, value.String(strings.Join(labels, "."))}
}

func (p *parser) typeDefinition(pos Pos) Node {
	left := p.typeExpression(false)
	name, plain := left.(*TypeName)
	if plain && (p.kind() == tBrace || p.kind() == tInherits) {
		if p.accept(tInherits) {
			p.expect(tTypeName, "a type")
		}
		return &TypeDefinition{pos, name.Name, p.block()}
	}
	p.expect(tAssign, "'='")
	if plain {
		return &TypeAlias{name.Pos, name.Name, p.aliased()}
	}
	return &TypeMapping{left.Position(), left, p.aliased()}
}

// aliased reads the right side of a type alias, and spells out the short forms of object types.
func (p *parser) aliased() Node {
	pos := p.tokens[p.at].pos
	object := func(kind Node, entries []Entry) Node {
		return &Access{pos, slot(&p.program.Slots.Accesses), kind, []Node{newHash(pos, entries)}}
	}
	switch p.kind() {
	case tBracket, tListBracket:
		return p.operand()
	case tBrace:
		return object(p.typeName(pos, "Object"), p.hash(p.next().pos).Entries)
	}
	node := p.typeExpression(true)
	parent, plain := node.(*TypeName)
	if !plain || p.kind() != tBrace {
		return node
	}
	entries := p.hash(p.next().pos).Entries
	if parent.Name == "Object" || parent.Name == "TypeSet" {
		return object(parent, entries)
	}
	return object(p.typeName(pos, "Object"), append(entries, Entry{pos, &Literal{pos, value.String("parent")}, parent}))
}
