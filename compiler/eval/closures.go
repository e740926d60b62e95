package eval

import (
	"errors"
	"fmt"
	"slices"

	"bunraku/compiler/functions"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// formal is a parameter of a lambda, function, template, class or defined type.
type formal struct {
	name string
	slot int
	at   site
	// typed and fallback give its type and its default value. Either may be nil.
	typed, fallback expr
	rest            bool
}

// formals declares parameters in t's layout. Their types are evaluated outside
// of the body, where the variables of around are visible.
func (t *translator) formals(parameters []*syntax.Parameter, around *layout) []formal {
	outside := translator{manifest: t.manifest, layout: around}
	inside := translator{manifest: t.manifest, layout: t.layout, pending: t.layout}
	formals := make([]formal, len(parameters))
	for i, p := range parameters {
		formals[i] = formal{name: p.Name, slot: t.layout.declare(p.Name), at: t.site(p), typed: outside.optional(p.Type), rest: p.Rest}
	}
	for i, p := range parameters {
		if err := assignable(p.Name); err != nil {
			formals[i].typed = t.failing(p, err)
		}
		if p.Default != nil {
			formals[i].fallback = inside.expr(p.Default)
			if !isStatic(p.Default) {
				formals[i].fallback = keepingMatch(formals[i].fallback)
			}
		}
	}
	return formals
}

// typeOf evaluates a type annotation, which may be nil.
func (s *scope) typeOf(annotation expr) (types.Type, error) {
	if annotation == nil {
		return types.Any, nil
	}
	if err := s.compile.checkLimits(); err != nil {
		return nil, err
	}
	// An annotation's variables are those around the frame that it describes.
	local := s.local
	if local.parent != nil {
		s.local = local.parent
	}
	v, err := annotation(s)
	s.local = local
	if err != nil {
		return nil, err
	}
	t, ok := v.(types.Type)
	if !ok {
		return nil, fmt.Errorf("%s cannot be the type of a parameter", types.Label(v))
	}
	return t, nil
}

// closure is a lambda, a Puppet function or an EPP template.
type closure struct {
	// label names it in messages.
	label   string
	layout  *layout
	formals []formal
	returns expr
	body    expr
	// least and most count the arguments. most is -1 when there is no limit.
	least, most int
}

// closure translates a body that sees the variables of around, which may be nil.
func (t *translator) closure(label string, around *layout, parameters []*syntax.Parameter, returns syntax.Node, body *syntax.Block) *closure {
	inner := translator{manifest: t.manifest, layout: newLayout(around), pending: t.pending}
	outside := translator{manifest: t.manifest, layout: around}
	c := &closure{label: label, layout: inner.layout, most: len(parameters), returns: outside.optional(returns)}
	c.formals = inner.formals(parameters, around)
	c.body = inner.block(body)
	for i, f := range c.formals {
		if f.rest {
			c.most = -1
		} else if f.fallback == nil {
			if c.least < i && around != nil {
				c.body = t.failing(parameters[i], fmt.Errorf("$%s needs a default value, as a parameter before it has one", f.name))
			}
			c.least = i + 1
		}
	}
	return c
}

// call runs the closure in s, in a new frame on top of parent.
func (c *closure) call(s *scope, parent *frame, args []value.Value) (v value.Value, err error) {
	if err := s.compile.descend(); err != nil {
		return nil, err
	}
	visit := s.enter(c.layout, parent)
	if err = c.bind(s, args); err == nil {
		v, err = c.run(s)
	}
	visit.leave()
	s.compile.ascend()
	return v, err
}

// bind sets the parameters from arguments in order. As in Puppet, any past the
// last parameter are dropped.
func (c *closure) bind(s *scope, args []value.Value) (err error) {
	slots := s.local.slots
	for i := range c.formals {
		f := &c.formals[i]
		switch {
		case f.rest:
			slots[f.slot], err = f.gather(s, args[min(i, len(args)):])
		case i < len(args):
			slots[f.slot] = args[i]
		case f.fallback != nil:
			slots[f.slot], err = f.fallback(s)
		default:
			err = f.at.errorf("%s got no value for its parameter $%s", c.label, f.name)
		}
		if err == nil && f.typed != nil {
			err = c.check(s, f, slots[f.slot])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gather makes the value of a *$rest parameter.
func (f *formal) gather(s *scope, args []value.Value) (value.Value, error) {
	if f.fallback == nil || len(args) > 1 || len(args) == 1 && args[0] != value.Undef {
		return s.compile.produced(append(value.Array{}, args...), f.at)
	}
	v, err := f.fallback(s)
	if err != nil {
		return nil, err
	}
	return asArray(v), nil
}

func (c *closure) check(s *scope, f *formal, v value.Value) error {
	t, err := s.typeOf(f.typed)
	if err != nil {
		return err
	}
	if f.rest && t.Name() != "Array" {
		items := v.(value.Array)
		wrong := slices.IndexFunc(items, func(item value.Value) bool { return !t.Accepts(item) })
		if wrong < 0 {
			return nil
		}
		v = items[wrong]
	}
	if !t.Accepts(v) {
		return fmt.Errorf("%s: parameter $%s %s", c.label, f.name, s.compile.describeMismatch(t, v))
	}
	return nil
}

// checkAhead checks the arguments of a call that is made later, by the agent.
func (c *closure) checkAhead(s *scope, name string, args value.Array) error {
	err := checkCount(name, args, c.least, c.most)
	for i := 0; err == nil && i < min(len(args), len(c.formals)); i++ {
		if f := &c.formals[i]; f.typed != nil && f.rest {
			err = c.check(s, f, args[i:])
		} else if f.typed != nil {
			err = c.check(s, f, args[i])
		}
	}
	return err
}

// run evaluates the body in the frame that is bound already.
func (c *closure) run(s *scope) (value.Value, error) {
	v, err := c.body(s)
	if next, ok := asNext(err); ok {
		v = next
	} else if err != nil {
		return nil, err
	}
	if c.returns == nil {
		return v, nil
	}
	t, err := s.typeOf(c.returns)
	if err == nil && !t.Accepts(v) {
		err = fmt.Errorf("the value that %s returns %s", c.label, s.compile.describeMismatch(t, v))
	}
	return v, err
}

// asNext returns the value of a next() that is on its way out.
func asNext(err error) (value.Value, bool) {
	if next, ok := errors.AsType[*functions.Next](err); ok {
		return next.Value, true
	}
	return nil, false
}

// block is a lambda together with the place where it was written.
type block struct {
	closure *closure
	scope   *scope
	frame   *frame
	// Unless collects is set, each call releases the temporaries past temporaryCount, among them the previous call's result.
	collects       bool
	temporaryCount int
}

// Call implements functions.Block.
func (b *block) Call(args []value.Value) (value.Value, error) {
	memory := &b.scope.compile.memory
	if b.collects {
		b.temporaryCount = len(memory.temporaries)
	}
	v, err := b.closure.call(b.scope, b.frame, args)
	memory.releaseTemporaries(b.temporaryCount)
	memory.temporaries = append(memory.temporaries, v)
	return v, err
}

// Arity implements functions.Block.
func (b *block) Arity() (least, most int) { return b.closure.least, b.closure.most }

// puppetFunction makes a function of a definition in the Puppet language.
func puppetFunction(m *manifest, node *syntax.FunctionDefinition) *function {
	t := translator{manifest: m}
	body := t.closure(node.Name+"()", nil, node.Parameters, node.Returns, node.Body)
	call := func(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
		if block != nil {
			return nil, fmt.Errorf("%s takes no lambda", body.label)
		}
		if err := checkCount(node.Name, args, body.least, body.most); err != nil {
			return nil, err
		}
		// A function sees the top scope's variables, but not its lambdas' or its last match.
		top := s.compile.top
		match := top.match
		top.match = nil
		v, err := body.call(top, &top.base, args)
		top.match = match
		if err == nil {
			return v, nil
		}
		if jump, ok := errors.AsType[*functions.Return](err); ok {
			return jump.Value, nil
		}
		return nil, entered(err, body.label, s.compile.at)
	}
	return &function{call: call, body: body}
}

// checkCount checks the number of a function's arguments. most is -1 for no limit.
func checkCount(name string, args []value.Value, least, most int) error {
	switch count := len(args); {
	case count >= least && (most < 0 || count <= most):
		return nil
	case most < 0:
		return fmt.Errorf("%s() takes %d or more arguments, and got %d", name, least, count)
	case least == most:
		return fmt.Errorf("%s() takes %d argument(s), and got %d", name, least, count)
	default:
		return fmt.Errorf("%s() takes %d to %d arguments, and got %d", name, least, most, count)
	}
}
