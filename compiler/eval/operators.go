package eval

import (
	"errors"
	"fmt"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

func (t *translator) unary(node *syntax.Unary) expr {
	operand, at := t.expr(node.Operand), t.site(node)
	return func(s *scope) (value.Value, error) {
		v, err := operand(s)
		switch {
		case err != nil:
			return nil, err
		case node.Op == syntax.Not:
			return s.compile.labelIf(s.compile.isSecretBoolean(v), value.Bool(!types.Truthy(v)), nil)
		case node.Op == syntax.Splat:
			return s.compile.splat(v, at)
		}
		isSecret := s.compile.secrets.IsSecret(v)
		if v, err = s.compile.number(v, at); err == nil {
			v, err = types.Negate(v)
		}
		v, err = s.compile.labelIf(isSecret, v, err)
		return v, at.locate(err)
	}
}

func (c *compile) splat(v value.Value, at site) (_ value.Value, err error) {
	defer func() { err = at.locate(err) }()
	defer types.Recover(&err)
	return c.produced(types.Splat(v), at)
}

// operation is a binary operator that takes both of its operands evaluated.
type operation func(s *scope, a, b value.Value) (value.Value, error)

// run returns a *types.Abort as an error, so that it gets the operator's position.
func (o operation) run(s *scope, a, b value.Value) (_ value.Value, err error) {
	defer types.Recover(&err)
	return o(s, a, b)
}

func (t *translator) binary(node *syntax.Binary) expr {
	left, right, at := t.expr(node.Left), t.expr(node.Right), t.site(node)
	if node.Op == syntax.And || node.Op == syntax.Or {
		return shortCircuit(left, right, node.Op == syntax.Or)
	}
	apply := t.operation(node)
	return t.byVerdict(node, func(s *scope) (value.Value, error) {
		a, b, err := both(s, left, right)
		if err == nil {
			err = at.locate(s.compile.checkLimits())
		}
		if err != nil {
			return nil, err
		}
		v, err := apply.run(s, a, b)
		if c := s.compile; c.secrets.IsActive() {
			v, err = c.labelIf(c.hasSecretOperand(node.Op, a, b), v, err)
		}
		return v, at.locate(err)
	})
}

// shortCircuit skips the right side when the left one's truth is decisive.
func shortCircuit(left, right expr, decisive bool) expr {
	return func(s *scope) (value.Value, error) {
		v, err := left(s)
		isSecret := err == nil && s.compile.isSecretBoolean(v)
		if err == nil && types.Truthy(v) != decisive {
			v, err = right(s)
		}
		if err != nil {
			return nil, err
		}
		return s.compile.labelIf(isSecret || s.compile.isSecretBoolean(v), value.Bool(types.Truthy(v)), nil)
	}
}

var (
	relations = map[syntax.Op]types.Relation{
		syntax.Less: types.Less, syntax.LessEqual: types.LessOrEqual,
		syntax.Greater: types.Greater, syntax.GreaterEqual: types.GreaterOrEqual,
	}
	arithmetic = map[syntax.Op]types.Operator{
		syntax.Add: types.Add, syntax.Subtract: types.Subtract, syntax.Multiply: types.Multiply, syntax.Divide: types.Divide,
		syntax.Modulo: types.Modulo, syntax.ShiftLeft: types.ShiftLeft, syntax.ShiftRight: types.ShiftRight,
	}
)

func (t *translator) operation(node *syntax.Binary) operation {
	op := node.Op
	switch op {
	case syntax.Equal, syntax.NotEqual:
		return func(_ *scope, a, b value.Value) (value.Value, error) {
			if op == syntax.Equal && comparesAsUndef(b, a) {
				return value.Undef, nil
			}
			return value.Bool(types.Equals(a, b) == (op == syntax.Equal)), nil
		}
	case syntax.Match, syntax.NoMatch:
		subject := t.site(node.Left)
		return func(s *scope, a, b value.Value) (value.Value, error) {
			matched, match, err := types.MatchOperator(a, b)
			s.noteMatch(match)
			return value.Bool(matched == (op == syntax.Match)), subject.locate(err)
		}
	case syntax.In:
		return func(s *scope, a, b value.Value) (value.Value, error) {
			found, match, err := types.In(a, b)
			s.noteMatch(match)
			return value.Bool(found), err
		}
	}
	if relation, ok := relations[op]; ok {
		return func(_ *scope, a, b value.Value) (value.Value, error) {
			holds, err := types.Relate(relation, a, b)
			if relation == types.Greater || relation == types.GreaterOrEqual {
				a, b = b, a
			}
			if !holds && err == nil && comparesAsUndef(b, a) {
				return value.Undef, nil
			}
			return value.Bool(holds), err
		}
	}
	return t.arithmetic(node)
}

// comparesAsUndef is types.ComparesAsUndef for operands that may not be types.
func comparesAsUndef(to, from value.Value) bool {
	if to.Kind() != value.KindRich {
		return false
	}
	toType, isToType := to.(types.Type)
	fromType, isFromType := from.(types.Type)
	return isToType && isFromType && types.ComparesAsUndef(toType, fromType)
}

func (t *translator) arithmetic(node *syntax.Binary) operation {
	operator, at, left, right := arithmetic[node.Op], t.site(node), t.site(node.Left), t.site(node.Right)
	return func(s *scope, a, b value.Value) (_ value.Value, err error) {
		c := s.compile
		if a, err = c.number(a, left); err != nil {
			return nil, err
		}
		if !takesAnyOperand(a) {
			if b, err = c.number(b, right); err != nil {
				return nil, err
			}
		}
		v, err := types.Arithmetic(operator, a, b)
		switch {
		case err == nil:
			return c.produced(v, at)
		case takesAnyOperand(a):
			return nil, err
		case !isQuantity(a):
			return nil, left.locate(err)
		case !isQuantity(b) || errors.Is(err, types.ErrDivisionByZero):
			return nil, right.locate(err)
		}
		return nil, err
	}
}

func isQuantity(v value.Value) bool {
	switch v.(type) {
	case value.Int, value.BigInt, value.Float, types.Timespan, types.Timestamp:
		return true
	}
	return false
}

func takesAnyOperand(left value.Value) bool {
	switch left.(type) {
	case value.Array, *value.Hash, value.Binary, *types.URI:
		return true
	}
	return false
}

// number turns a string into the number that it spells, as far as the strict
// setting allows, and leaves any other value alone.
func (c *compile) number(v value.Value, at site) (value.Value, error) {
	text, ok := v.(value.String)
	if !ok {
		return v, nil
	}
	number, ok := types.NumberFromString(string(text))
	quoted := c.secrets.Mask(v)
	if !ok {
		return nil, at.errorf("the string %q is not a number", quoted)
	}
	return number, c.strictly(diagnostic.Errorf(at.place(), "the string %q is used as a number; convert it with Integer() or Float()", quoted))
}

func (t *translator) access(node *syntax.Access) expr {
	target, keys, at := t.expr(node.Target), t.items(node.Keys), t.site(node)
	for i := range keys {
		keys[i].splat = false
	}
	return func(s *scope) (value.Value, error) {
		left, err := target(s)
		if err != nil {
			return nil, err
		}
		values, err := s.push(keys)
		if err != nil {
			return nil, err
		}
		v, err := s.indexTracked(left, values, at)
		s.compile.pop(values)
		if err == nil && (len(keys) > 1 || left.Kind() == value.KindRich) {
			return s.compile.produced(v, at)
		}
		return v, at.locate(err)
	}
}

// index is left[keys].
func (s *scope) index(left value.Value, keys []value.Value, at site) (_ value.Value, err error) {
	switch left := left.(type) {
	case *value.Hash:
		if len(keys) == 1 {
			v, _ := left.Get(keys[0])
			return v, nil
		}
	case value.Array:
		for i, key := range keys {
			if keys[i], err = s.compile.number(key, at); err != nil {
				return nil, err
			}
		}
	case types.Resource, types.Class:
		if ref, ok := referenceTo(left); ok {
			return s.compile.readParameters(ref, keys)
		}
	}
	return types.Access(left, keys, s.compile)
}

// readParameters is File['/x']['mode']: parameters of a resource that is already declared.
func (c *compile) readParameters(ref reference, keys value.Array) (value.Value, error) {
	r, err := c.find(ref)
	if err != nil {
		return nil, err
	} else if r == nil {
		return nil, fmt.Errorf("%s is not declared, so its parameters cannot be read", ref)
	}
	values := value.Array{}
	for _, key := range appendFlat(nil, keys) {
		name, ok := key.(value.String)
		if key == value.Undef {
			continue
		} else if !ok {
			return nil, errors.New("a parameter's name must be a string")
		} else if !r.accepts(string(name)) {
			return nil, r.unknownParameter(string(name), site{})
		}
		values = append(values, r.valueOrDefault(string(name)))
	}
	if len(keys) == 1 && keys[0].Kind() != value.KindArray {
		return types.Element(values, 0), nil
	}
	return values, nil
}
