package eval

import (
	"errors"
	"fmt"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
	"bunraku/compiler/hiera"
	"bunraku/compiler/ruby"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// lookupState is one compile's use of Hiera.
type lookupState struct {
	session *hiera.Session
	// stores are what Ruby backends keep for the length of the compile.
	stores map[*hiera.Cache]*ruby.Store
}

func (c *compile) lookups() *hiera.Session {
	if c.hiera.session == nil {
		c.hiera.session = c.environment.hiera.NewSession(c.reader)
	}
	return c.hiera.session
}

func (s *scope) ask(query hiera.Query) (hiera.Answer, error) {
	answer, err := s.compile.lookups().Lookup(lookupScope{s}, query)
	if answer.Found {
		answer.Value = s.compile.secrets.MarkSensitive(answer.Value)
	}
	return answer, err
}

// classParameter looks up the data for a class's parameter, and names the files that it came from.
func (s *scope) classParameter(key string) (v value.Value, files []string, found bool, err error) {
	answer, err := s.ask(hiera.Query{Keys: []string{key}})
	return answer.Value, answer.Files, answer.Found, err
}

// lookupForOperator answers a LookupRequest. A key that is not found is no error.
func (s *scope) lookupForOperator(request LookupRequest, variables hiera.Scope) (v value.Value, explanation string, found bool, err error) {
	call := lookupCall{Keys: request.Keys, Merge: request.Merge, fallback: request.Default}
	if request.Type != "" {
		if call.wanted, err = types.Parse(request.Type, s); err != nil {
			return nil, "", false, err
		}
	}
	answer, explanation, err := s.compile.lookups().Explain(variables, call.Query, hiera.Explaining{Keys: request.Explain, Options: request.ExplainOptions})
	if err != nil || !answer.Found && request.Default == nil {
		return nil, explanation, false, err
	}
	v, err = call.finish(s, answer, nil)
	return v, explanation, err == nil, err
}

// missingKeyAt moves the error for a missing key to where Puppet reports it: from a
// class parameter's default to the class, and from a defined type to its resource.
func missingKeyAt(at site, err error) error {
	if !errors.Is(err, functions.ErrNoValue) {
		return err
	}
	missing := diagnostic.From(err, diagnostic.Place{})
	missing.WithNote(missing.Place, "the lookup is").Place = at.place()
	return missing
}

// lookupCall is a call of lookup or of a hiera function.
type lookupCall struct {
	hiera.Query
	// name is the key or keys as given. wanted and fallback may be nil.
	name     value.Value
	wanted   types.Type
	fallback value.Value
}

func (call *lookupCall) run(s *scope, block functions.Block) (value.Value, error) {
	for _, key := range asArray(call.name) {
		call.Keys = append(call.Keys, string(key.(value.String)))
	}
	answer, err := s.ask(call.Query)
	if d, ok := errors.AsType[*diagnostic.Diagnostic](err); ok && d.File != "" && len(d.Chain) == 0 {
		return nil, diagnostic.From(err, diagnostic.Place{}).WithNote(s.compile.at.place(), "met by the lookup")
	} else if err != nil {
		return nil, err
	}
	s.compile.provenance.noteValue(answer.Value, answer.Files)
	if !answer.Found && block == nil && call.fallback == nil {
		missing := diagnostic.Errorf(s.compile.at.place(), "%w for %s", functions.ErrNoValue, strings.Join(call.Keys, " or "))
		if len(call.Keys) > 0 {
			missing.Suggestion = s.compile.lookups().Nearest(call.Keys[0])
		}
		return nil, missing
	}
	return call.finish(s, answer, block)
}

func (call *lookupCall) finish(s *scope, answer hiera.Answer, block functions.Block) (v value.Value, err error) {
	subject := "the default"
	switch {
	case answer.Found:
		v, subject = answer.Value, "the value"
	case block != nil:
		v, err = block.Call([]value.Value{call.name})
	default:
		v = call.fallback
	}
	if err != nil || call.wanted == nil || call.wanted.Accepts(v) {
		return v, err
	}
	subject += " of " + strings.Join(call.Keys, " or ")
	if len(answer.Files) > 0 {
		subject += " in " + answer.Files[0]
	}
	return nil, fmt.Errorf("%s has the wrong type: the lookup %s", subject, s.compile.describeMismatch(call.wanted, v))
}

const (
	lookupName    = "Variant[String, Array[String]]"
	lookupMerge   = "Variant[String[1], Hash[String, Scalar]]"
	lookupOptions = "value_type => Optional[Type], default_value => Any, override => Optional[Hash[String, Any]], " +
		"default_values_hash => Optional[Hash[String, Any]], merge => Optional[" + lookupMerge + "]"
)

var (
	lookupPlain       = types.Takes(lookupName, "Type?", lookupMerge+"?")
	lookupWithDefault = types.Takes(lookupName, "Optional[Type]", "Optional["+lookupMerge+"]", "Any")
	lookupByOptions   = types.Takes("Struct[{name => " + lookupName + ", " + lookupOptions + "}]")
	lookupWithOptions = types.Takes(lookupName, "Struct[{"+lookupOptions+"}]")
)

func lookup(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
	var call lookupCall
	switch {
	case lookupPlain.Accepts(args), block == nil && lookupWithDefault.Accepts(args):
		call.name, call.Merge = args[0], types.Argument(args, 2)
		call.wanted, _ = types.Argument(args, 1).(types.Type)
		if len(args) == 4 {
			call.fallback = args[3]
		}
	case lookupWithOptions.Accepts(args):
		call.readOptions(args[0], args[1].(*value.Hash))
	case lookupByOptions.Accepts(args):
		call.readOptions(value.Dig(args[0], "name"), args[0].(*value.Hash))
	case block != nil && len(args) == 4:
		return nil, errors.New("lookup() takes a default value or a lambda, not both")
	default:
		return nil, fmt.Errorf("lookup() %s", types.ArgumentMismatch(args, lookupPlain, lookupWithDefault, lookupWithOptions, lookupByOptions))
	}
	if err := checkDefaultBlock("lookup", block); err != nil {
		return nil, err
	}
	return call.run(s, block)
}

func checkDefaultBlock(function string, block functions.Block) error {
	if block != nil {
		if least, most := block.Arity(); least > 1 || most == 0 {
			return fmt.Errorf("the lambda of %s() takes one parameter, the key", function)
		}
	}
	return nil
}

func (call *lookupCall) readOptions(name value.Value, options *value.Hash) {
	call.name, call.Merge = name, value.Dig(options, "merge")
	call.wanted, _ = value.Dig(options, "value_type").(types.Type)
	call.Overrides, _ = value.Dig(options, "override").(*value.Hash)
	call.Defaults, _ = value.Dig(options, "default_values_hash").(*value.Hash)
	if fallback, given := options.Lookup("default_value"); given {
		call.fallback = fallback
	}
}

var (
	hieraPlain     = types.Takes("String", "Any?", "Any?")
	hieraWithBlock = types.Takes("String", "Any?")
)

// hieraFunction makes one of the functions that lookup replaced.
func hieraFunction(name string, merge value.String) builtin {
	return func(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
		signature, extraLevels := hieraPlain, types.Argument(args, 2)
		if block != nil {
			signature, extraLevels = hieraWithBlock, types.Argument(args, 1)
		}
		if !signature.Accepts(args) {
			return nil, fmt.Errorf("%s() %s", name, types.ArgumentMismatch(args, signature))
		}
		if err := checkDefaultBlock(name, block); err != nil {
			return nil, err
		}
		if _, warns := s.compile.settings.Severity(); warns {
			s.compile.warn(diagnostic.Warningf(diagnostic.Place{}, "%s() is deprecated; use lookup()", name))
		}
		call := lookupCall{name: args[0], Merge: merge, Legacy: true}
		if block == nil && len(args) > 1 {
			call.fallback = args[1]
		}
		if extraLevels != value.Undef {
			for _, level := range appendFlat(nil, extraLevels) {
				call.ExtraLevels = append(call.ExtraLevels, types.Text(level))
			}
		}
		return call.run(s, block)
	}
}

func hieraInclude(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
	classes, err := hieraFunction("hiera_include", "unique")(s, args, block)
	list, isList := classes.(value.Array)
	hash, isHash := classes.(*value.Hash)
	if err != nil || isList && len(list) == 0 || isHash && hash.Len() == 0 || classes == value.String("") {
		return value.Undef, err
	}
	return include(s, []value.Value{classes}, nil)
}

// hieraBackend makes one of Hiera's own backends callable from another.
func hieraBackend(name string) builtin {
	return func(_ *scope, args []value.Value, _ functions.Block) (value.Value, error) {
		return hiera.CallBuiltin(name, args)
	}
}
