package functions

import (
	"errors"
	"fmt"
	"strings"

	"bunraku/compiler/regex"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

func breakIteration(Context, []value.Value, Block) (value.Value, error) { return nil, ErrBreak }

func next(_ Context, args []value.Value, _ Block) (value.Value, error) {
	return nil, &Next{types.Argument(args, 0)}
}

func returnValue(_ Context, args []value.Value, _ Block) (value.Value, error) {
	return nil, &Return{types.Argument(args, 0)}
}

func fail(_ Context, args []value.Value, _ Block) (value.Value, error) {
	return nil, &Failure{words(args, types.RubyText)}
}

func refuse(message string) Function {
	return func(Context, []value.Value, Block) (value.Value, error) { return nil, errors.New(message) }
}

func logAt(level Level) Function {
	return func(c Context, args []value.Value, _ Block) (value.Value, error) {
		c.Log(level, words(args, types.Text))
		return value.Undef, nil
	}
}

func words(args []value.Value, show func(value.Value) string) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = show(arg)
	}
	return strings.Join(texts, " ")
}

func with(_ Context, args []value.Value, block Block) (value.Value, error) { return block.Call(args) }

func then(_ Context, args []value.Value, block Block) (value.Value, error) {
	if args[0] == value.Undef {
		return value.Undef, nil
	}
	return block.Call(args)
}

func lest(_ Context, args []value.Value, block Block) (value.Value, error) {
	if args[0] != value.Undef {
		return args[0], nil
	}
	return block.Call(nil)
}

func call(c Context, args []value.Value, block Block) (value.Value, error) {
	return c.CallFunction(text(args[0]), args[1:], block)
}

func callDeferred(c Context, args []value.Value, _ Block) (value.Value, error) {
	return Resolve(c, args[0])
}

// Resolve makes the calls of every Deferred in v, innermost first.
func Resolve(c Context, v value.Value) (_ value.Value, err error) {
	switch v := v.(type) {
	case value.Binary:
		return value.String(v), nil
	case *value.Sensitive:
		secret, err := Resolve(c, v.Secret)
		return &value.Sensitive{Secret: secret}, err
	case value.Array, *value.Hash:
		return rebuild(v, false, func(item value.Value) (value.Value, error) { return Resolve(c, item) })
	}
	name, args, deferred := types.AsDeferred(v)
	if !deferred {
		return v, nil
	}
	resolved, err := Resolve(c, args)
	if err != nil {
		return nil, err
	}
	variable, isVariable := strings.CutPrefix(name, "$")
	if !isVariable {
		return c.CallFunction(name, resolved.(value.Array), nil)
	}
	root, found, err := c.Variable("::" + variable)
	if err != nil || !found {
		return nil, errors.Join(err, fmt.Errorf("a Deferred names the unknown variable %s", name))
	}
	return c.CallFunction("dig", append(value.Array{root}, resolved.(value.Array)...), nil)
}

// rebuild copies an array or a hash with each value changed, and each key too if asked.
func rebuild(collection value.Value, keysToo bool, change func(value.Value) (value.Value, error)) (_ value.Value, err error) {
	w := walkOver(collection)
	items, entries := make(value.Array, 0, len(w.array)), value.NewHashBuilder(w.hash.Len())
	for i := range w.length {
		key, item := w.at(i)
		if item, err = change(item); err == nil && keysToo && w.hash != nil {
			key, err = change(key)
		}
		switch {
		case err != nil:
			return nil, err
		case w.hash != nil:
			entries.Set(key, item)
		default:
			items = append(items, item)
		}
	}
	if w.hash != nil {
		return entries.Hash(), nil
	}
	return items, nil
}

// legacy converts the arguments as Puppet does for a function of its older API.
func legacy(run Function) Function {
	return func(c Context, args []value.Value, block Block) (value.Value, error) {
		converted := make([]value.Value, len(args))
		for i, arg := range args {
			if arg == value.Undef {
				arg = value.String("")
			}
			var err error
			if converted[i], err = LegacyValue(arg); err != nil {
				return nil, err
			}
		}
		return run(c, converted, block)
	}
}

// LegacyValue converts an argument as Puppet does for the functions of its older API.
func LegacyValue(v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case value.Array, *value.Hash:
		return rebuild(v, true, LegacyValue)
	case *regex.Regexp, *types.SemVer, *types.SemVerRange, value.Binary, types.Timespan, types.Timestamp:
		return value.String(types.Text(v)), nil
	case types.Resource:
		v.Bound = true
		return v, nil
	case types.Class:
		return v.Bind(), nil
	case *types.Iterator:
		return nil, errors.New("this function cannot take an Iterator")
	case value.BigInt:
		return nil, errors.New("this function cannot take an integer beyond 64 bits")
	}
	return v, nil
}
