package types

import (
	"errors"
	"fmt"

	"bunraku/compiler/regex"
	"bunraku/compiler/syntax"
	"bunraku/events/value"
)

// Parse reads a type from text such as "Array[String]". A name that neither
// Core nor the loader knows gives a Reference. The loader may be nil.
func Parse(text string, l Loader) (Type, error) { return interpreter{loader: l}.parseType(text) }

// maxTypeTextLength bounds the text of one type, whose syntax tree is many times larger.
const maxTypeTextLength = 4 << 20

// interpreter evaluates the expressions that Interpret describes.
type interpreter struct {
	loader Loader
	// depth counts the enclosing expressions.
	depth int
}

func (in interpreter) parseType(text string) (Type, error) {
	if t, ok := Core(text); ok && text[0] < 'a' {
		return t, nil
	}
	v, err := in.parseLiteral(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a type: %w", text, err)
	}
	t, ok := v.(Type)
	if !ok {
		return nil, fmt.Errorf("%q is not a type", text)
	}
	return t, nil
}

func (in interpreter) parseLiteral(text string) (value.Value, error) {
	if len(text) > maxTypeTextLength {
		return nil, fmt.Errorf("it is longer than the limit of %d MiB", maxTypeTextLength>>20)
	}
	program, problems := syntax.Parse(text)
	if err := problems.Err(); err != nil {
		return nil, errors.New("it does not parse")
	}
	if len(program.Body.Statements) != 1 {
		return nil, errors.New("it is not one expression")
	}
	return in.interpret(program.Body.Statements[0])
}

func load(name string, l Loader) (Type, error) {
	if t, ok := Core(name); ok {
		return t, nil
	}
	if l != nil {
		if t, err := l.LoadType(name); t != nil || err != nil {
			return t, err
		}
	}
	return Reference{name}, nil
}

// Interpret evaluates an expression made of types and literals alone, as the
// right side of a type alias is. An unknown name gives a Reference.
func Interpret(node syntax.Node, l Loader) (_ value.Value, err error) {
	defer Recover(&err)
	return interpreter{loader: l}.interpret(node)
}

func (in interpreter) interpret(node syntax.Node) (value.Value, error) {
	if in.depth > value.MaxDepth {
		return nil, errValueTooDeep
	}
	in.depth++
	if constant := syntax.Constant(node); constant != nil {
		return constant, nil
	}
	switch node := node.(type) {
	case *syntax.TypeName:
		return load(node.Name, in.loader)
	case *syntax.Regexp:
		return regex.Compile(node.Source)
	case *syntax.Heredoc:
		return in.interpret(node.Text)
	case *syntax.Array:
		return in.interpretAll(node.Items)
	case *syntax.Hash:
		var nodes []syntax.Node
		for _, entry := range node.Entries {
			nodes = append(nodes, entry.Key, entry.Value)
		}
		keysAndValues, err := in.interpretAll(nodes)
		return value.HashOf(keysAndValues...), err
	case *syntax.Unary:
		if number := syntax.Constant(node.Operand); number != nil && node.Op == syntax.Negate {
			return Negate(number)
		}
	case *syntax.Access:
		if is[*syntax.TypeName](node.Target) {
			return in.interpretAccess(node)
		}
	}
	return nil, errors.New("a type can be made of types and literal values only")
}

func (in interpreter) interpretAccess(node *syntax.Access) (value.Value, error) {
	parts, err := in.interpretAll(append([]syntax.Node{node.Target}, node.Keys...))
	if err != nil {
		return nil, err
	}
	if unknown, ok := parts[0].(Reference); ok {
		if core, _ := Core("TypeReference"); unknown == core && len(parts) == 2 && is[value.String](parts[1]) {
			return in.parseType(Text(parts[1]))
		}
		return Reference{unknown.Text + spell(parts[1:], printer{})}, nil
	}
	return Access(parts[0], parts[1:], in.loader)
}

func (in interpreter) interpretAll(nodes []syntax.Node) (_ value.Array, err error) {
	items := make(value.Array, len(nodes))
	for i, node := range nodes {
		if items[i], err = in.interpret(node); err != nil {
			return nil, err
		}
	}
	return items, nil
}
