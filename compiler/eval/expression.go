package eval

import (
	"context"
	"time"

	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
)

// Expression is code that stands outside any environment: it sees a node's
// variables, the core types and the functions of package functions, and declares nothing.
type Expression struct {
	environment *Environment
	program     *program
	body        expr
}

// ParseExpression fails on code that declares anything or calls an unknown function.
func ParseExpression(text string) (*Expression, error) {
	settings := modules.DefaultSettings()
	m, err := parseText("", text, syntax.Parse, &settings)
	if err != nil {
		return nil, err
	}
	if len(m.Program.Body.Statements) == 0 {
		return nil, site{}.errorf("the expression is empty")
	}
	syntax.Walk(m.Program.Body, func(node syntax.Node) bool {
		if err == nil {
			err = checkStandalone(site{m, node.Position()}, node)
		}
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	p, err := newProgram(nil)
	if err != nil {
		return nil, err
	}
	t := translator{manifest: m, layout: p.main.translated().layout}
	return &Expression{NewEnvironment(Options{Settings: settings}), p, t.block(m.Program.Body)}, nil
}

func checkStandalone(at site, node syntax.Node) error {
	switch node := node.(type) {
	case *syntax.Call:
		if _, known := functions.Lookup(node.Name); !known && node.Name != "" {
			return at.locate(errorNear(node.Name, functions.Names(), "%s() is not among the functions that can be used here", node.Name))
		}
	case *syntax.Resource, *syntax.ResourceDefaults, *syntax.ResourceOverride, *syntax.Collector, *syntax.Relationship,
		*syntax.ClassDefinition, *syntax.DefineDefinition, *syntax.FunctionDefinition, *syntax.NodeDefinition, *syntax.TypeAlias:
		return at.errorf("nothing can be declared or defined here: only an expression is allowed")
	}
	return nil
}

// expressionTimeout bounds one evaluation of an Expression.
const expressionTimeout = time.Minute

// Test evaluates the expression for the reader's node, and reports whether it is true.
func (e *Expression) Test(reader *inputs.Reader) (holds bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), expressionTimeout)
	defer cancel()
	c := e.environment.newCompile(ctx, reader)
	err = c.run(func() (*program, error) { return e.program, nil }, func() error {
		v, err := e.body(c.top)
		holds = err == nil && types.Truthy(v)
		return c.uncaught(err)
	})
	return holds, err
}
