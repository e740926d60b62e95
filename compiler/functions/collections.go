package functions

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

func length(v value.Value) value.Int {
	switch v := v.(type) {
	case value.String:
		return value.Int(utf8.RuneCountInString(string(v)))
	case value.Binary:
		return value.Int(len(v))
	}
	return value.Int(walkOver(v).length)
}

func empty(c Context, args []value.Value, _ Block) (value.Value, error) {
	switch v := args[0].(type) {
	case value.String:
		return value.Bool(v == ""), nil
	case *value.Sensitive:
		return value.Bool(v.Secret == value.String("")), nil
	case value.Int, value.Float, value.BigInt:
		deprecated(c, "empty() is given a number")
		return value.Bool(false), nil
	}
	return value.Bool(args[0] == value.Undef || length(args[0]) == 0), nil
}

func flatten(_ Context, args []value.Value, _ Block) (value.Value, error) {
	return types.Flatten(append(value.Array{}, args...))
}

func join(_ Context, args []value.Value, _ Block) (value.Value, error) {
	out, err := appendJoined(make([]byte, 0, 128), args[0].(value.Array), types.Text(types.Argument(args, 1)))
	return value.String(out), err
}

// appendJoined is Ruby's join, in which a nested array that is empty still takes a place.
func appendJoined(out []byte, items value.Array, separator string) (_ []byte, err error) {
	for i, item := range items {
		if i > 0 {
			out = append(out, separator...)
		}
		if nested, ok := item.(value.Array); ok {
			out, err = appendJoined(out, nested, separator)
		} else {
			var itemText string
			itemText, err = types.CheckedRubyText(item)
			out = append(out, itemText...)
		}
		if err != nil {
			return nil, err
		}
		if len(out) > types.MaxText {
			return nil, types.ErrTextTooLong
		}
	}
	return out, nil
}

// overCharacters applies a function of arrays to the characters of a string.
func overCharacters(run Function) Function {
	return func(c Context, args []value.Value, block Block) (value.Value, error) {
		original, err := types.SplitCharacters(text(args[0]))
		if err != nil {
			return nil, err
		}
		characters, err := run(c, []value.Value{original}, block)
		if err != nil {
			return nil, err
		}
		return join(c, []value.Value{characters}, nil)
	}
}

type comparison func(a, b value.Value) (int, error)

func comparingBy(block Block) comparison {
	return func(a, b value.Value) (int, error) {
		result, err := block.Call([]value.Value{a, b})
		if err != nil {
			return 0, err
		} else if !types.Numeric.Accepts(result) {
			return 0, fmt.Errorf("a block that compares must give a number, not %s", types.Label(result))
		}
		return types.Compare(result, value.Int(0))
	}
}

func sort(_ Context, args []value.Value, block Block) (value.Value, error) {
	compare := comparison(types.RubyCompare)
	if block != nil {
		compare = comparingBy(block)
	}
	sorted := slices.Clone(args[0].(value.Array))
	return sorted, mergeSort(sorted, make(value.Array, len(sorted)), compare)
}

// mergeSort compares the same pairs as the C library's sort beneath Ruby's, so
// that even a block that gives no consistent order gives Puppet's result.
func mergeSort(items, scratch value.Array, compare comparison) error {
	if len(items) < 2 {
		return nil
	}
	left, right, merged := items[:len(items)/2], items[len(items)/2:], scratch[:0]
	for _, half := range []value.Array{left, right} {
		if err := mergeSort(half, scratch, compare); err != nil {
			return err
		}
	}
	for len(left) > 0 && len(right) > 0 {
		order, err := compare(left[0], right[0])
		if err != nil {
			return err
		}
		if order <= 0 {
			merged, left = append(merged, left[0]), left[1:]
		} else {
			merged, right = append(merged, right[0]), right[1:]
		}
	}
	copy(items, append(merged, left...))
	return nil
}

func unique(_ Context, args []value.Value, block Block) (value.Value, error) {
	w := walkOver(args[0])
	if w.length > types.MaxItems {
		return nil, types.ErrTooManyItems
	}
	seen, kept := value.NewHashBuilder(w.length), make(value.Array, 0, w.length)
	for i := range w.length {
		item := w.element(i)
		key, err := yield(block, item, nil)
		if err != nil {
			return nil, err
		}
		if seen.Set(key, key); seen.Len() > len(kept) {
			kept = append(kept, item)
		}
	}
	return kept, nil
}

// uniqueHash maps the keys that share a value to the list of those values.
func uniqueHash(c Context, args []value.Value, block Block) (value.Value, error) {
	var keys, items groups
	for key, item := range args[0].(*value.Hash).All() {
		identity, err := yield(block, item, nil)
		if err != nil {
			return nil, err
		}
		keys.add(identity, key)
		items.add(identity, item)
	}
	var result value.HashBuilder
	for i, shared := range keys.members {
		distinct, err := unique(c, []value.Value{items.members[i]}, nil)
		if err != nil {
			return nil, err
		}
		result.Set(shared, distinct)
	}
	return result.Hash(), nil
}

// digError is a path that cannot be followed. A block given to get() receives it as an Error.
type digError struct {
	walked    value.Array
	offending value.Value
	badIndex  bool
}

func (e *digError) Error() string {
	if e.badIndex {
		return fmt.Sprintf("an Array needs an Integer index at %s, not %s", types.Inspect(e.walked), types.Label(e.offending))
	}
	return fmt.Sprintf("the value at %s is %s, which has no parts", types.Inspect(e.walked), types.Label(e.offending))
}

func (e *digError) value() value.Value {
	detail, code := "value_type", "EXPECTED_COLLECTION"
	if e.badIndex {
		detail, code = "index_type", "EXPECTED_INTEGER_INDEX"
	}
	details := value.HashOf(value.String("walked_path"), e.walked, value.String(detail), types.InferReduced(e.offending))
	return types.NewError(e.Error(), "SLICE_ERROR", details, code)
}

func dig(_ Context, args []value.Value, _ Block) (value.Value, error) {
	return follow(args[0], args[1:])
}

func follow(v value.Value, path value.Array) (value.Value, error) {
	for i, key := range path {
		if v == value.Undef || key == value.Undef {
			return value.Undef, nil
		}
		switch collection := v.(type) {
		case *value.Hash:
			v, _ = collection.Get(key)
		case value.Array:
			position, ok := key.(value.Int)
			if !ok {
				return nil, &digError{slices.Clone(path[:i+1]), key, true}
			}
			v = types.Element(collection, position)
		default:
			return nil, &digError{append(value.Array{}, path[:i]...), v, false}
		}
	}
	return v, nil
}

func get(_ Context, args []value.Value, block Block) (value.Value, error) {
	root, fallback := args[0], types.Argument(args, 2)
	if root == value.Undef {
		return fallback, nil
	} else if text(args[1]) == "" {
		return root, nil
	}
	path, err := types.SplitPath(text(args[1]))
	if err != nil {
		return nil, err
	} else if root.Kind() != value.KindArray && root.Kind() != value.KindHash {
		return nil, fmt.Errorf("get() cannot follow a path into %s", types.Label(root))
	}
	found, err := follow(root, path)
	if failure, ok := errors.AsType[*digError](err); ok && block != nil {
		return block.Call([]value.Value{failure.value()})
	} else if found == value.Undef {
		return fallback, nil
	}
	return found, err
}

func getvar(c Context, args []value.Value, block Block) (value.Value, error) {
	name, path, _ := strings.Cut(text(args[0]), ".")
	root, found, err := c.Variable(name)
	if err != nil || !found {
		return types.Argument(args, 1), err
	}
	return get(c, []value.Value{root, value.String(path), types.Argument(args, 1)}, block)
}
