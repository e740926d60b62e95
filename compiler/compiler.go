// Package compiler turns a node's inputs and a site's code into a catalog.
//
// It knows nothing of the bus, the clock or global settings: all that a compile
// reads comes through package inputs, and is on record afterwards.
package compiler

import (
	"bunraku/compiler/eval"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/ruby"
	"bunraku/compiler/ruby/libraries"
	"bunraku/compiler/sandbox"
)

// ErrNoEnvironment is wrapped by Open's error when there is no such environment.
var ErrNoEnvironment = modules.ErrNoEnvironment

// Options configures a Compiler.
type Options struct {
	Ruby ruby.Options
}

// Compiler holds what all environments share: syntax trees by content hash, and
// the Ruby processes. It is safe for concurrent use.
type Compiler struct {
	parsed *modules.Cache
	ruby   *ruby.Pool
}

// New returns a compiler, which starts nothing until a compile needs it.
func New(options Options) *Compiler {
	return &Compiler{parsed: modules.NewCache(), ruby: ruby.NewPool(options.Ruby)}
}

// Close ends the Ruby processes.
func (c *Compiler) Close() error {
	c.ruby.Close()
	return nil
}

// RubyStats counts the Ruby processes and their work.
func (c *Compiler) RubyStats() ruby.Stats { return c.ruby.Stats() }

// RubyLibraries returns the monitor of the libraries that are installed for Ruby.
func (c *Compiler) RubyLibraries() *libraries.Monitor { return c.ruby.Libraries() }

// Sandbox returns what confines module code. It is nil unless Options.Ruby has a policy.
func (c *Compiler) Sandbox() *sandbox.Sandbox { return c.ruby.Sandbox() }

// Open returns one environment of some code. It warms up as it is used, so keep
// it for as long as the code stays the same.
func (c *Compiler) Open(code *inputs.Code, settings modules.Settings, name string) (*Environment, error) {
	found, err := modules.Open(code, settings, c.parsed, name)
	if err != nil {
		return nil, err
	}
	evaluator := eval.NewEnvironment(eval.Options{Name: name, Modules: found, Settings: settings, Ruby: c.ruby})
	return &Environment{name: name, code: code, modules: found, evaluator: evaluator, sandbox: c.Sandbox()}, nil
}
