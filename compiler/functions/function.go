// Package functions defines how Puppet functions are called, and holds the
// built-in ones that need neither the catalog nor Hiera.
package functions

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"bunraku/compiler/inputs"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// Function is the calling convention. The block is nil if the call has none.
// The caller may reuse args afterwards, so a function never keeps the slice.
type Function func(c Context, args []value.Value, block Block) (value.Value, error)

// Block is a lambda.
type Block interface {
	// Call does not keep args. It turns a *Next into its result.
	Call(args []value.Value) (value.Value, error)
	// Arity says how many arguments it takes. With a *rest parameter, most is -1.
	Arity() (least, most int)
}

// Context is what a function can ask of the compile that calls it.
type Context interface {
	types.Loader
	// Reader records volatile calls.
	Reader() *inputs.Reader
	// Position is where the call stands.
	Position() (file string, line int)
	Log(level Level, message string)
	// Variable finds a local or qualified variable. One that is missing is no error.
	Variable(name string) (v value.Value, found bool, err error)
	CallFunction(name string, args []value.Value, block Block) (value.Value, error)
	// Annotations is the same for all calls of one compile.
	Annotations() *Annotations
}

// Level is the severity of a message that code logs.
type Level uint8

// The levels, each of which has a function of its name.
const (
	Debug Level = iota
	Info
	Notice
	Warning
	Err
	Alert
	Emerg
	Crit
)

func (l Level) String() string {
	return [...]string{"debug", "info", "notice", "warning", "err", "alert", "emerg", "crit"}[l]
}

// IsLogger reports whether name is the function of a Level.
func IsLogger(name string) bool {
	for level := Debug; level <= Crit; level++ {
		if level.String() == name {
			return true
		}
	}
	return false
}

// ErrBreak unwinds from break() to the nearest iteration. Its text is for when there is none.
var ErrBreak = errors.New("break() is outside any iteration that it could end")

// Next unwinds from next() to the nearest block, function, class or defined type.
type Next struct{ Value value.Value }

func (*Next) Error() string { return "next() is outside any block that it could end" }

// Return unwinds from return() to the nearest function, class or defined type.
type Return struct{ Value value.Value }

func (*Return) Error() string { return "return() is outside any function, class or defined type" }

// Failure is the error of fail().
type Failure struct{ Message string }

func (f *Failure) Error() string { return f.Message }

// Lookup finds a built-in function.
func Lookup(name string) (Function, bool) {
	function, ok := builtins()[name]
	return function, ok
}

// Names lists the built-in functions, sorted.
func Names() []string { return slices.Sorted(maps.Keys(builtins())) }

var builtins = sync.OnceValue(func() map[string]Function {
	functions := map[string]Function{}
	for name, overloads := range table() {
		functions[name] = dispatch(name, overloads)
	}
	return functions
})

// overload is one way to call a function. Its code can rely on the arguments' types.
type overload struct {
	signature *types.Signature
	block     blockRule
	run       Function
}

// blockRule says what lambda an overload takes. The zero value takes none.
type blockRule struct {
	required bool
	// The block must be able to take some number of arguments in this range.
	least, most int
	allowed     bool
}

const unlimited = 1 << 30

func on(run Function, parameters ...string) overload {
	return overload{signature: types.Takes(parameters...), run: run}
}

func (o overload) needsBlock(least, most int) overload {
	o.block = blockRule{required: true, allowed: true, least: least, most: most}
	return o
}

func (o overload) mayHaveBlock(least, most int) overload {
	o.block = blockRule{allowed: true, least: least, most: most}
	return o
}

func (r blockRule) accepts(block Block) bool {
	if block == nil {
		return !r.required
	}
	least, most := block.Arity()
	return r.allowed && least <= r.most && (most < 0 || most >= r.least)
}

func (r blockRule) complaint(block Block) string {
	switch {
	case block == nil:
		return "expects a block"
	case !r.allowed:
		return "does not take a block with these arguments"
	case r.least == r.most:
		return fmt.Sprintf("expects a block with %d parameter(s)", r.least)
	}
	return fmt.Sprintf("expects a block with %d or %d parameters", r.least, r.most)
}

func dispatch(name string, overloads []overload) Function {
	return func(c Context, args []value.Value, block Block) (value.Value, error) {
		for i := range overloads {
			if o := &overloads[i]; o.block.accepts(block) && o.signature.Accepts(args) {
				return o.run(c, args, block)
			}
		}
		var signatures []*types.Signature
		for _, o := range overloads {
			if o.signature.Accepts(args) {
				return nil, fmt.Errorf("%s() %s", name, o.block.complaint(block))
			}
			signatures = append(signatures, o.signature)
		}
		return nil, fmt.Errorf("%s() %s", name, types.ArgumentMismatch(args, signatures...))
	}
}

// ErrNoValue is the error of a lookup that finds nothing and has no default.
var ErrNoValue = errors.New("Hiera has no value") //nolint:staticcheck // a name

// unary adapts a function of one argument that cannot fail.
func unary[In, Out value.Value](f func(In) Out) Function {
	return func(_ Context, args []value.Value, _ Block) (value.Value, error) { return f(args[0].(In)), nil }
}

func text(v value.Value) string { return string(v.(value.String)) }

// yield passes a result through the block, if there is one.
func yield(block Block, result value.Value, err error) (value.Value, error) {
	if block == nil || err != nil {
		return result, err
	}
	return block.Call([]value.Value{result})
}

func deprecated(c Context, message string) { c.Log(Warning, message+", which is deprecated") }
