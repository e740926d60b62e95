package eval

import (
	"slices"

	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// isStatic reports whether an expression depends on the code alone, as
// Optional[Stdlib::Port], /^a/ and File['/etc/motd'] do.
func isStatic(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Literal, *syntax.Word, *syntax.Regexp, *syntax.TypeName:
		return true
	case *syntax.Heredoc:
		return isStatic(node.Text)
	case *syntax.Unary:
		operand := syntax.Constant(node.Operand)
		return node.Op == syntax.Negate && operand != nil && operand.Kind() != value.KindString
	case *syntax.Array:
		return allStatic(node.Items)
	case *syntax.Hash:
		return !slices.ContainsFunc(node.Entries, func(e syntax.Entry) bool { return !isStatic(e.Key) || !isStatic(e.Value) })
	case *syntax.Access:
		_, named := node.Target.(*syntax.TypeName)
		return named && allStatic(node.Keys)
	}
	return false
}

func allStatic(nodes []syntax.Node) bool {
	return !slices.ContainsFunc(nodes, func(node syntax.Node) bool { return !isStatic(node) })
}

// static works an expression out on first use, for all compiles.
func (t *translator) static(node syntax.Node) expr {
	var cache cell[value.Value]
	m := t.manifest
	return func(s *scope) (value.Value, error) {
		return cache.get(s.compile, func() (value.Value, error) { return s.compile.fold(m, node) })
	}
}

// fold evaluates a static expression. Unlike in a type alias, an unknown type is an error.
func (c *compile) fold(m *manifest, node syntax.Node) (v value.Value, err error) {
	visible := typesIn{c, m}
	syntax.Walk(node, func(part syntax.Node) bool {
		if name, ok := part.(*syntax.TypeName); ok && err == nil {
			err = site{m, part.Position()}.locate(visible.requireType(name.Name))
		}
		return err == nil
	})
	if err == nil {
		v, err = types.Interpret(node, visible)
	}
	return v, site{m, node.Position()}.locate(err)
}
