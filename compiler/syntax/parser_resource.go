package syntax

import "bunraku/events/value"

// resource reads an expression and any bodies in braces that follow it.
func (p *parser) resource() Node {
	var node Node
	switch k := p.kind(); {
	case k == tAt || k == tAtAt:
		return p.virtual(p.next())
	case k == tClass && p.kindAfter() == tBrace:
		class := word(p.next())
		p.next()
		node = p.resourceBodies(class)
	default:
		node = p.expression()
	}
	for p.kind() == tBrace {
		p.deeper()
		if brace := p.next(); p.atAttribute() || p.kind() == tCloseBrace || p.kind() == tComma {
			node = p.untitled(node, brace.pos)
		} else {
			node = p.resourceBodies(node)
		}
	}
	return node
}

func (p *parser) virtual(sign *token) Node {
	form := Virtual
	if sign.kind == tAtAt {
		form = Exported
	}
	p.deeper()
	node := p.resource()
	switch node := node.(type) {
	case *Resource:
		node.Pos, node.Form = sign.pos, form
		for i := range node.Bodies {
			node.Bodies[i].Pos = sign.pos
		}
	case *ResourceDefaults:
		node.Pos, node.Form = sign.pos, form
	case *ResourceOverride:
		node.Pos, node.Form = sign.pos, form
	default:
		p.fail(sign.pos, "%s must come before a resource declaration", sign)
	}
	return node
}

func (p *parser) resourceBodies(typeName Node) *Resource {
	resource := &Resource{Pos: typeName.Position(), Slot: slot(&p.program.Slots.Resources), Type: typeName}
	for more := true; more; more = p.accept(tSemicolon) && p.kind() != tCloseBrace {
		title := p.expression()
		p.expect(tColon, "':' after the title")
		resource.Bodies = append(resource.Bodies, ResourceBody{resource.Pos, title, p.attributes()})
	}
	p.closeAttributes()
	return resource
}

// untitled reads defaults, an override, or the hash of a call such as return { a => 1 }.
func (p *parser) untitled(left Node, brace Pos) Node {
	attributes := p.attributes()
	p.closeAttributes()
	switch left := left.(type) {
	case *TypeName:
		return &ResourceDefaults{Pos: left.Pos, Type: left, Attributes: attributes}
	case *Access:
		return &ResourceOverride{Pos: left.Pos, Target: left, Attributes: attributes}
	case *Word:
		var entries []Entry
		for _, attribute := range attributes {
			if attribute.Append || attribute.Name == "*" {
				p.fail(brace, "this resource has no title")
			}
			entries = append(entries, Entry{brace, &Literal{brace, value.String(attribute.Name)}, attribute.Value})
		}
		if takesBareArguments(left.Name) {
			return p.bareCall(left, []Node{newHash(brace, entries)})
		}
		// The checker refuses this, after any syntax error further on.
		return &Block{left.Pos, []Node{left, newHash(brace, entries)}}
	}
	p.fail(left, "only a resource type or a reference to a resource can have attributes")
	return nil
}

func (p *parser) atAttribute() bool {
	k, after := p.kind(), p.kindAfter()
	return (k == tName || k.isKeyword()) && (after == tArrow || after == tPlusArrow) || k == tTimes && after == tArrow
}

func (p *parser) attributes() []Attribute {
	var attributes []Attribute
	p.accept(tComma)
	for more := true; more && (p.kind() == tName || p.kind() == tTimes || p.kind().isKeyword()); more = p.accept(tComma) {
		name := p.next()
		appends := name.kind != tTimes && p.accept(tPlusArrow)
		if !appends {
			p.expect(tArrow, "'=>'")
		}
		attributes = append(attributes, Attribute{name.pos, name.text, appends, p.expression()})
	}
	return attributes
}

func (p *parser) closeAttributes() {
	switch previous := p.tokens[p.at-1].kind; {
	case p.accept(tCloseBrace):
	case previous == tComma || previous == tColon || previous == tBrace:
		p.unexpected("an attribute's name or '}'")
	default:
		p.unexpected("',' or '}'")
	}
}

func (p *parser) collector(typeName Node, exported bool) *Collector {
	collector := &Collector{Pos: typeName.Position(), Type: typeName, Exported: exported}
	closer, closerText := tCloseCollect, "'|>'"
	if exported {
		closer, closerText = tCloseCollectExported, "'|>>'"
	}
	if p.kind() != closer {
		collector.Query = p.expression()
	}
	p.expect(closer, closerText)
	if p.accept(tBrace) {
		collector.Attributes = p.attributes()
		p.closeAttributes()
	}
	return collector
}
