package eval

import (
	"fmt"

	"bunraku/compiler/modules"
	"bunraku/compiler/regex"
	"bunraku/compiler/syntax"
	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// expr is a translated expression. It is shared by all compiles, and keeps no
// state but caches of what depends on the code alone.
type expr func(s *scope) (value.Value, error)

// translator turns one body's syntax tree into closures, once. It never fails:
// what is wrong with an expression is reported when that expression runs.
type translator struct {
	manifest *modules.Manifest
	layout   *layout
	// pending is the layout whose parameters' defaults are being translated.
	pending *layout
	// uncountedDepth is the number of syntax levels since the last one that checks maxExpressionDepth.
	uncountedDepth int
}

func (t *translator) site(node syntax.Node) site { return site{t.manifest, node.Position()} }

func (t *translator) expr(node syntax.Node) expr {
	outerDepth := t.uncountedDepth
	defer func() { t.uncountedDepth = outerDepth }()
	if outerDepth < depthCheckInterval {
		t.uncountedDepth++
		return t.translateNode(node)
	}
	t.uncountedDepth = 0
	return limitExpressionDepth(t.translateNode(node), outerDepth, t.site(node))
}

func (t *translator) translateNode(node syntax.Node) expr {
	if v := syntax.Constant(node); v != nil {
		return always(v)
	}
	if isStatic(node) {
		return t.static(node)
	}
	switch node := node.(type) {
	case *syntax.Variable:
		return t.variable(node)
	case *syntax.Assignment:
		return t.assignment(node)
	case *syntax.Interpolation:
		return t.interpolation(node)
	case *syntax.Heredoc:
		return t.heredoc(node)
	case *syntax.Array:
		return t.array(node)
	case *syntax.Hash:
		return t.hash(node)
	case *syntax.Paren:
		return t.expr(node.Inner)
	case *syntax.Unary:
		return t.unary(node)
	case *syntax.Binary:
		return t.binary(node)
	case *syntax.Access:
		return t.access(node)
	case *syntax.Call:
		return t.call(node)
	case *syntax.Block:
		return t.block(node)
	case *syntax.If:
		return t.conditional(node)
	case *syntax.Case:
		return t.caseExpression(node)
	case *syntax.Selector:
		return t.selector(node)
	case *syntax.RenderText:
		return renderText(node.Text)
	case *syntax.Render:
		return t.render(node)
	}
	return t.catalogExpr(node)
}

func (t *translator) catalogExpr(node syntax.Node) expr {
	switch node := node.(type) {
	case *syntax.Resource:
		return t.resource(node, true)
	case *syntax.ResourceDefaults:
		return t.resourceDefaults(node)
	case *syntax.ResourceOverride:
		return t.resourceOverride(node)
	case *syntax.Collector:
		return t.collector(node)
	case *syntax.Relationship:
		return t.relationship(node)
	case *syntax.ClassDefinition, *syntax.DefineDefinition, *syntax.FunctionDefinition,
		*syntax.NodeDefinition, *syntax.TypeAlias, *syntax.TypeMapping:
		return always(value.Undef)
	}
	return t.failing(node, fmt.Errorf("a %T cannot be evaluated", node))
}

// optional translates a node that may be absent, and then gives nil.
func (t *translator) optional(node syntax.Node) expr {
	if node == nil {
		return nil
	}
	return t.expr(node)
}

func always(v value.Value) expr {
	return func(*scope) (value.Value, error) { return v, nil }
}

func (t *translator) failing(node syntax.Node, err error) expr {
	at := t.site(node)
	return func(*scope) (value.Value, error) { return nil, at.locate(err) }
}

func (t *translator) block(node *syntax.Block) expr {
	if len(node.Statements) == 0 {
		return always(value.Undef)
	}
	end := len(node.Statements) - 1
	effects := make([]expr, end)
	for i, statement := range node.Statements[:end] {
		if resource, ok := statement.(*syntax.Resource); ok {
			effects[i] = t.resource(resource, false)
		} else {
			effects[i] = t.statement(statement)
		}
	}
	last := t.expr(node.Statements[end])
	if end == 0 {
		return last
	}
	return func(s *scope) (value.Value, error) {
		for _, effect := range effects {
			if _, err := effect(s); err != nil {
				return nil, err
			}
		}
		return last(s)
	}
}

// item is one of a list of expressions. A splat stands for its array's items.
type item struct {
	expr  expr
	splat bool
}

func (t *translator) items(nodes []syntax.Node) []item {
	items := make([]item, len(nodes))
	for i, node := range nodes {
		unary, ok := unparenthesized(node).(*syntax.Unary)
		items[i] = item{t.expr(node), ok && unary.Op == syntax.Splat}
	}
	return items
}

func unparenthesized(node syntax.Node) syntax.Node {
	for {
		paren, ok := node.(*syntax.Paren)
		if !ok {
			return node
		}
		node = paren.Inner
	}
}

// push evaluates items onto the compile's stack. The values that it returns
// are good until pop, which must follow unless there was an error.
func (s *scope) push(items []item) ([]value.Value, error) {
	c := s.compile
	base := len(c.stack)
	for _, item := range items {
		v, err := item.expr(s)
		if err != nil {
			c.stack = c.stack[:base]
			return nil, err
		}
		if item.splat {
			c.stack = append(c.stack, v.(value.Array)...)
		} else {
			c.stack = append(c.stack, v)
		}
	}
	return c.stack[base:len(c.stack):len(c.stack)], nil
}

func (c *compile) pop(values []value.Value) { c.stack = c.stack[:len(c.stack)-len(values)] }

func (t *translator) array(node *syntax.Array) expr {
	items, at := t.items(node.Items), t.site(node)
	return func(s *scope) (value.Value, error) {
		values, err := s.push(items)
		if err != nil {
			return nil, err
		}
		array := append(make(value.Array, 0, len(values)), values...)
		s.compile.pop(values)
		return s.compile.produced(array, at)
	}
}

func (t *translator) hash(node *syntax.Hash) expr {
	pairs, at := make([][2]expr, len(node.Entries)), t.site(node)
	for i, entry := range node.Entries {
		pairs[i] = [2]expr{t.expr(entry.Key), t.expr(entry.Value)}
	}
	return func(s *scope) (value.Value, error) {
		builder := value.NewHashBuilder(len(pairs))
		for _, pair := range pairs {
			key, v, err := both(s, pair[0], pair[1])
			if err != nil {
				return nil, err
			}
			builder.Set(key, v)
		}
		return s.compile.produced(builder.Hash(), at)
	}
}

// both evaluates two expressions in order.
func both(s *scope, left, right expr) (a, b value.Value, err error) {
	if a, err = left(s); err == nil {
		b, err = right(s)
	}
	return a, b, err
}

func (t *translator) interpolation(node *syntax.Interpolation) expr {
	parts, isLiteral, at := make([]expr, len(node.Parts)), make([]bool, len(node.Parts)), t.site(node)
	for i, part := range node.Parts {
		parts[i], isLiteral[i] = t.expr(part), syntax.Constant(part) != nil
	}
	return func(s *scope) (value.Value, error) {
		c := s.compile
		base, firstInsert := len(c.text), len(c.inserts)
		for i, part := range parts {
			v, err := part(s)
			start := len(c.text) - base
			if err == nil {
				c.text, err = appendText(c.text, v)
			}
			if err != nil {
				c.text, c.inserts = c.text[:base], c.inserts[:firstInsert]
				return nil, at.locate(err)
			}
			if !isLiteral[i] {
				c.inserts = append(c.inserts, taint.Insert{Value: v, Start: start, End: len(c.text) - base})
			}
		}
		text := c.secrets.Concatenate(value.String(c.text[base:]), c.inserts[firstInsert:])
		c.text, c.inserts = c.text[:base], c.inserts[:firstInsert]
		return c.produced(text, at)
	}
}

// appendText appends a value as interpolation spells it.
func appendText(out []byte, v value.Value) (extended []byte, err error) {
	if len(out) > types.MaxText {
		return out, types.ErrTextTooLong
	}
	if text, ok := v.(value.String); ok {
		return append(out, text...), nil
	}
	extended = out // the result after an Abort
	defer types.Recover(&err)
	return types.AppendText(extended, v), nil
}

func (t *translator) heredoc(node *syntax.Heredoc) expr {
	text, at := t.expr(node.Text), t.site(node.Text)
	if _, literal := node.Text.(*syntax.Literal); literal || node.Syntax == "" {
		return text
	}
	return func(s *scope) (value.Value, error) {
		v, err := text(s)
		if err != nil {
			return nil, err
		}
		if err = syntax.CheckHeredoc(node.Syntax, types.Text(v)); s.compile.secrets.IsSecret(v) {
			err = s.compile.secrets.WithholdError(err)
		}
		return v, at.locate(err)
	}
}

// noteMatch makes a successful match the source of $0, $1 and so on.
func (s *scope) noteMatch(match *regex.Match) {
	if match != nil {
		s.match = match
	}
}
