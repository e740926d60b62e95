package eval

import (
	"bunraku/compiler/functions"
	"bunraku/compiler/hiera"
	"bunraku/compiler/inputs"
	"bunraku/compiler/ruby"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// function is anything that a manifest can call. It is shared by all compiles.
type function struct {
	// call must not keep args.
	call func(s *scope, args []value.Value, block functions.Block) (value.Value, error)
	// body is set for a function that is written in the Puppet language.
	body *closure
	// ruby is set for a function that is written in Ruby. Its own calls resolve as those of rubyModule's code do.
	ruby       *ruby.Function
	rubyModule string
}

// callSite is one call in the code.
type callSite struct {
	name   string
	at     site
	args   []item
	lambda *closure
	method bool
	// collects is set if the function keeps the result of every call of lambda.
	collects bool
	function cell[*function]
}

func (t *translator) call(node *syntax.Call) expr {
	call := &callSite{name: node.Name, at: t.site(node), method: node.Method}
	args := node.Args
	if node.Name == "" {
		call.name, call.method = "new", false
		args = append([]syntax.Node{node.Callee}, args...)
	}
	call.args = t.items(args)
	if lambda := node.Lambda; lambda != nil {
		call.collects = collectsBlockResults(call.name)
		call.lambda = t.closure("the lambda", t.layout, lambda.Parameters, lambda.Returns, lambda.Body)
	}
	return func(s *scope) (value.Value, error) {
		args, err := s.push(call.args)
		if err != nil {
			return nil, err
		}
		c := s.compile
		caller, temporaryCount := c.at, len(c.memory.temporaries)
		c.at = call.at
		v, err := call.run(s, args)
		c.at = caller
		c.pop(args)
		c.memory.releaseTemporaries(temporaryCount)
		if err != nil {
			return nil, c.escaped(err, call.at)
		}
		return c.produced(v, call.at)
	}
}

func (call *callSite) run(s *scope, args []value.Value) (value.Value, error) {
	if call.method && len(args) > 0 && args[0].Kind() == value.KindRich {
		if context, ok := args[0].(*hiera.Context); ok && contextMethods[call.name] != nil {
			return s.contextMethod(context, call.name, args[1:], call.block(s))
		}
		if v, found, err := s.member(args[0], call.name, args[1:]); found || err != nil {
			return s.compile.labelIf(s.compile.secrets.AnyTainted(args), v, err)
		}
	}
	f, err := call.function.get(s.compile, func() (*function, error) { return s.compile.functionFor(call.at.manifest.Module, call.name) })
	if f, err = s.compile.orIncidental(call.name, f, err); err != nil {
		return nil, err
	}
	return f.call(s, args, call.block(s))
}

// block returns the call's lambda, or nil.
func (call *callSite) block(s *scope) functions.Block {
	if call.lambda == nil {
		return nil
	}
	return &block{call.lambda, s, s.local, call.collects, len(s.compile.memory.temporaries)}
}

// CallFunction implements functions.Context.
func (s *scope) CallFunction(name string, args []value.Value, block functions.Block) (value.Value, error) {
	return s.callFunctionFor("", name, args, block)
}

// callFunctionFor calls a function as the code of a module sees it.
func (s *scope) callFunctionFor(module, name string, args []value.Value, block functions.Block) (value.Value, error) {
	f, err := s.compile.functionFor(module, name)
	if f, err = s.compile.orIncidental(name, f, err); err != nil {
		return nil, err
	}
	if err := s.compile.descend(); err != nil {
		return nil, err
	}
	defer s.compile.ascend()
	return f.call(s, args, block)
}

// LoadType implements functions.Context.
func (s *scope) LoadType(name string) (types.Type, error) { return s.compile.LoadType(name) }

// Reader implements functions.Context.
func (s *scope) Reader() *inputs.Reader { return s.compile.reader }

// Annotations implements functions.Context.
func (s *scope) Annotations() *functions.Annotations { return &s.compile.annotations }

// Position implements functions.Context.
func (s *scope) Position() (file string, line int) { return s.compile.at.fileAndLine() }

// Variable implements functions.Context.
func (s *scope) Variable(name string) (value.Value, bool, error) {
	if number, ok := matchNumber(name); ok {
		return s.matchVariable(number), true, nil
	}
	v, found := s.variable(name)
	return v, found, nil
}
