package eval

import (
	"fmt"
	"math"

	"bunraku/compiler/functions"
	"bunraku/compiler/syntax"
	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// This file says how each kind of expression passes on secrets. Package taint holds the labels.

const allArguments = math.MaxInt

// countSelectors returns, for a built-in function that only moves values around, the number of
// leading arguments that decide which. It returns false for one that computes from their content.
func countSelectors(name string) (count int, moves bool) {
	switch name {
	case "with", "then", "lest", "unwrap", "next", "return", "break", "create_resources",
		"include", "contain", "require", "realize", "tag", "yaml_data", "json_data", "hocon_data", "eyaml_lookup_key":
		return 0, true
	case "each", "map", "filter", "reduce", "all", "any", "group_by", "partition", "tree_each", "keys", "values", "length", "size", "empty",
		"call", "getvar", "lookup", "hiera", "hiera_array", "hiera_hash", "hiera_include", "epp", "inline_epp":
		return 1, true
	case "get", "slice", "step", "reverse_each":
		return 2, true
	case "dig", "template", "inline_template", "file", "binary_file", "find_file", "find_template", "module_directory", "defined", "tagged", "puppetdb_query":
		return allArguments, true
	}
	return 0, false
}

// trackSecrets wraps the built-in function name, so that it labels what it makes of a secret.
func trackSecrets(name string, call builtin) builtin {
	if functions.IsLogger(name) {
		return func(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
			return call(s, s.compile.secrets.Mask(value.Array(args)).(value.Array), block)
		}
	}
	if selectorCount, moves := countSelectors(name); moves {
		return func(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
			return s.callSelecting(call, args, block, selectorCount)
		}
	}
	return func(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
		return s.callComputing(call, args, block)
	}
}

// callSelecting calls a function whose result keeps its own labels, unless a secret selected it.
func (s *scope) callSelecting(call builtin, args []value.Value, block functions.Block, selectorCount int) (value.Value, error) {
	secrets := &s.compile.secrets
	isSecret := secrets.AnySecret(args[:min(selectorCount, len(args))])
	if isSecret && block != nil && args[0].Kind() != value.KindArray && args[0].Kind() != value.KindHash {
		// The characters of a string, and the numbers of a range, have no labels yet.
		block = labelingBlock{block, secrets.Conceal}
	}
	v, err := call(s, args, block)
	switch {
	case err != nil && secrets.AnySecret(args):
		return nil, secrets.WithholdError(err)
	case err == nil && isSecret:
		return secrets.Conceal(v), nil
	}
	return v, err
}

// callComputing calls a function that reads the content of its arguments.
func (s *scope) callComputing(call builtin, args []value.Value, block functions.Block) (value.Value, error) {
	c := s.compile
	var replay taint.Replay
	if block == nil {
		replay = func(inputs []value.Value) (taint.Outcome, bool) { return c.replayBuiltin(call, inputs) }
	} else if c.secrets.AnyTainted(args) {
		origins := c.secrets.NewOrigins()
		origins.Add(args...)
		block = labelingBlock{block, origins.Label}
	}
	v, err := call(s, args, block)
	if v = c.secrets.Derive(args, taint.Outcome{Result: v, Err: err}, replay); err != nil {
		return nil, err
	}
	if v.Kind() == value.KindSensitive {
		v = c.secrets.MarkSensitive(v)
	}
	return v, nil
}

// replayBuiltin calls a function with no effect on the compile: it reads no fact and makes no volatile call.
func (c *compile) replayBuiltin(call builtin, args []value.Value) (outcome taint.Outcome, ok bool) {
	var abort error
	c.reader.Glance(func() {
		c.muted = true
		defer func() { c.muted = false }()
		defer types.Recover(&abort)
		outcome.Result, outcome.Err = call(c.top, args, nil)
	})
	return outcome, abort == nil
}

// labelingBlock labels the arguments that a function makes for its block.
type labelingBlock struct {
	functions.Block
	label func(value.Value) value.Value
}

// Call implements functions.Block.
func (b labelingBlock) Call(args []value.Value) (value.Value, error) {
	labeled := make([]value.Value, len(args))
	for i, arg := range args {
		labeled[i] = b.label(arg)
	}
	return b.Block.Call(labeled)
}

// labelIf conceals the result of an operation, or its error, if isSecret is set.
func (c *compile) labelIf(isSecret bool, v value.Value, err error) (value.Value, error) {
	switch {
	case !isSecret:
		return v, err
	case err != nil:
		return nil, c.secrets.WithholdError(err)
	}
	return c.secrets.Conceal(v), nil
}

// hasSecretOperand reports whether all of the result of a op b depends on a secret.
func (c *compile) hasSecretOperand(op syntax.Op, a, b value.Value) bool {
	isCollection := func(v value.Value) bool { return v.Kind() == value.KindArray || v.Kind() == value.KindHash }
	switch {
	case c.secrets.IsSecret(a):
		return true
	case op == syntax.Match || op == syntax.NoMatch:
		return c.secrets.IsSecret(b)
	case isCollection(a) && (op == syntax.Add || op == syntax.ShiftLeft):
		return isCollection(b) && c.secrets.IsSecret(b) // the items keep their labels
	case isCollection(a) && op == syntax.Subtract:
		return c.secrets.IsTainted(b)
	}
	return c.secrets.IsTainted(a) || c.secrets.IsTainted(b)
}

// isSecretBoolean reports whether v's truth depends on a secret. That of any other secret is constant.
func (c *compile) isSecretBoolean(v value.Value) bool {
	return v.Kind() == value.KindBool && c.secrets.IsSecret(v)
}

// indexTracked is index, with labels on the result.
func (s *scope) indexTracked(left value.Value, keys []value.Value, at site) (value.Value, error) {
	c := s.compile
	switch left := left.(type) {
	case value.String:
		inputs := append([]value.Value{left}, keys...)
		v, err := s.index(left, keys, at)
		return c.secrets.Derive(inputs, taint.Outcome{Result: v, Err: err}, nil), err
	case types.Resource:
		if !left.HasTitle {
			return s.index(left, keys, at) // a reference has the label of its title
		}
	}
	isSecret := c.secrets.IsSecret(left) || c.secrets.AnyTainted(keys)
	v, err := s.index(left, keys, at)
	return c.labelIf(isSecret, v, err)
}

// describeMismatch is types.Mismatch, without the secrets in v.
func (c *compile) describeMismatch(t types.Type, v value.Value) string {
	description := types.Mismatch(t, v)
	if !c.secrets.IsTainted(v) || v.Kind() == value.KindSensitive {
		return description
	}
	if !c.secrets.IsSecret(v) {
		labeled := c.secrets.Derive([]value.Value{v}, taint.Outcome{Result: value.String(description)}, func(inputs []value.Value) (taint.Outcome, bool) {
			if t.Accepts(inputs[0]) {
				return taint.Outcome{}, false
			}
			return taint.Outcome{Result: value.String(types.Mismatch(t, inputs[0]))}, true
		})
		if masked := types.Text(c.secrets.Mask(labeled)); masked != mask.Hidden {
			return masked
		}
	}
	return fmt.Sprintf("expects a value of type %s, got %s", t, mask.Hidden)
}

// spellArrowTarget returns the text of ref, with the label of its title.
func (c *compile) spellArrowTarget(ref reference) value.Value {
	text, title := ref.String(), value.String(ref.title)
	if !c.secrets.IsSecret(title) {
		return value.String(text)
	}
	return c.secrets.Concatenate(value.String(text), []taint.Insert{{Value: title, Start: len(ref.typeName) + 1, End: len(text) - 1}})
}

// isBinary reports whether a string's encoding is known by its address, which a copy would lose.
func (c *compile) isBinary(text value.String) bool {
	return c.environment.hiera.IsBinary(text) || c.rubyMadeBinary() && c.ruby.session.IsBinary(text)
}
