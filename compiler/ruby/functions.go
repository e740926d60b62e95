package ruby

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// Function is a function in a module's Ruby, of either API. It belongs to one runtime.
type Function struct {
	unit
	name   string
	legacy bool
	// standIn is the Go version, if this very source has one.
	standIn standIn
	rewraps bool
	// beside are the other functions that a legacy function's file defines.
	beside []*Function
}

// NewFunction reads a function's source, and starts no Ruby.
func NewFunction(name string, file *inputs.File, legacy bool) (*Function, error) {
	text, err := file.Text()
	if err != nil {
		return nil, fmt.Errorf("reading the function %s: %w", name, err)
	}
	digest, _ := file.Digest() // fails only as Text does
	f := &Function{path: file.Path, text: text, name: name, legacy: legacy, standIn: standInFor(digest)}
	f.rewraps = hex.EncodeToString(digest[:]) == rewrapSource
	if legacy && strings.Count(text, "newfunction") > 1 {
		for _, match := range legacyDefinition.FindAllStringSubmatch(text, -1) {
			if match[1] != name {
				f.beside = append(f.beside, &Function{path: file.Path, text: text, name: match[1], legacy: true})
			}
		}
	}
	return f, nil
}

var legacyDefinition = regexp.MustCompile(`(?m)^[^#\n]*\bnewfunction[(\s]+:?['"]?([\w:]+)`)

// Incidental finds a function that has no file of its own, but shares that of
// one that this compile has called. It returns nil if there is none.
func (s *Session) Incidental(name string) *Function { return s.incidental[name] }

// Call calls a function. The block may be nil.
func (s *Session) Call(host Host, f *Function, args []value.Value, block functions.Block) (value.Value, error) {
	if f.legacy {
		return s.callLegacy(host, f, args, value.String(""))
	}
	if fromRuby, ok := block.(*rubyBlock); ok && f.rewraps && len(args) == 1 && fromRuby.arity == 1 {
		v, err := rewrap(args[0], fromRuby)
		fromRuby.call.rewrapped = err == nil
		return v, err
	}
	if f.standIn != nil && block == nil {
		if v, handled, err := f.standIn(s, host, args); handled {
			return v, err
		}
	}
	c := s.newCall(host, &f.unit, "function").addText(f.path).addText(f.name).addArguments(args)
	c.arguments, c.block = args, block
	if block == nil {
		return c.add(value.Undef).result()
	}
	least, most := block.Arity()
	return c.add(value.Array{value.Int(least), value.Int(most)}).result()
}

// callLegacy calls a function of the legacy API, which gets undef in place of an undefined argument.
func (s *Session) callLegacy(host Host, f *Function, args []value.Value, undef value.Value) (value.Value, error) {
	if f.standIn != nil {
		if v, handled, err := f.standIn(s, host, args); handled {
			return v, err
		}
	}
	for _, other := range f.beside {
		if s.incidental == nil {
			s.incidental = map[string]*Function{}
		}
		s.incidental[other.name] = other
	}
	c := s.newCall(host, &f.unit, "legacy").addText(f.path).addText(f.name).addArguments(args).add(undef)
	c.arguments = args
	return c.result()
}

// Lookup calls a function as a Hiera backend. The last argument is its options, and the context is added.
func (s *Session) Lookup(host Host, f *Function, args []value.Value, context LookupContext) (_ value.Value, found bool, _ error) {
	if f.legacy {
		return nil, false, fmt.Errorf("the function %s uses the legacy API, and cannot be a Hiera backend", f.name)
	}
	options, _ := args[len(args)-1].(*value.Hash)
	c := s.newCall(host, &f.unit, "backend")
	c.lookup, c.views = context, []*value.Hash{options}
	result, err := c.addText(f.path).addText(f.name).addArguments(args[:len(args)-1]).add(value.Bool(context.Explaining())).result()
	answers, _ := result.(value.Array)
	return fields(answers).at(0), len(answers) > 0, err
}

// Interface is what a data type that is written in Ruby declares.
type Interface struct {
	// Text is Puppet code: the entries of an Object type's hash.
	Name, Text string
}

// Interface loads a data type.
func (s *Session) Interface(host Host, name string, file *inputs.File) (Interface, error) {
	result, err := s.newCall(host, &unit{path: file.Path}, "data_type").addText(file.Path).addText(name).result()
	declared, _ := result.(value.Array)
	return Interface{fields(declared).text(0), fields(declared).text(1)}, err
}

// Member calls a method, or reads a derived attribute, of an instance of the data type that f's file defines.
func (s *Session) Member(host Host, f *Function, receiver value.Value, name string, args []value.Value) (value.Value, error) {
	return s.newCall(host, &f.unit, "member").add(receiver).addText(name).addArguments(args).result()
}
