package functions

import (
	"fmt"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

func newInstance(c Context, args []value.Value, block Block) (value.Value, error) {
	t := args[0].(types.Type)
	// Puppet leaves the block out when there is nothing to convert.
	if len(args) == 2 && t.Name() != "Init" && t.Accepts(args[1]) {
		return args[1], nil
	}
	made, err := types.New(t, args[1:], clock{c})
	return yield(block, made, err)
}

func convertTo(c Context, args []value.Value, block Block) (value.Value, error) {
	made, err := types.New(args[1].(types.Type), append([]value.Value{args[0]}, args[2:]...), clock{c})
	return yield(block, made, err)
}

func assertType(c Context, args []value.Value, block Block) (_ value.Value, err error) {
	t, ok := args[0].(types.Type)
	if !ok {
		if t, err = types.Parse(text(args[0]), c); err != nil {
			return nil, err
		}
	}
	switch v := args[1]; {
	case t.Accepts(v):
		return v, nil
	case block != nil:
		return block.Call([]value.Value{t, types.Infer(v)})
	default:
		return nil, fmt.Errorf("assert_type() %s", types.Mismatch(t, v))
	}
}

func typeOf(_ Context, args []value.Value, _ Block) (value.Value, error) {
	switch types.Text(types.Argument(args, 1)) {
	case "reduced":
		return types.InferReduced(args[0]), nil
	case "generalized":
		return types.Generalize(types.InferReduced(args[0])), nil
	}
	return types.Infer(args[0]), nil
}

func unwrap(_ Context, args []value.Value, block Block) (value.Value, error) {
	if sensitive, ok := args[0].(*value.Sensitive); ok {
		return yield(block, sensitive.Secret, nil)
	}
	return yield(block, args[0], nil)
}
