package functions

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"bunraku/compiler/regex"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

func absOfString(c Context, args []value.Value, _ Block) (value.Value, error) {
	deprecated(c, "abs() is given a string")
	digits := strings.Trim(text(args[0]), "-\n")
	if number, ok := types.RubyFloat(digits); ok && strings.Contains(digits, ".") {
		return value.Float(number), nil
	}
	return types.New(types.Integer, []value.Value{value.String(digits), value.Int(10)}, nil)
}

func ceiling(c Context, args []value.Value, _ Block) (value.Value, error) {
	return toWhole(c, "ceiling", args[0], math.Ceil)
}

func floor(c Context, args []value.Value, _ Block) (value.Value, error) {
	return toWhole(c, "floor", args[0], math.Floor)
}

func toWhole(c Context, name string, number value.Value, direction func(float64) float64) (value.Value, error) {
	switch number := number.(type) {
	case value.Float:
		return types.Truncate(direction(float64(number)))
	case value.String:
		deprecated(c, name+"() is given a string")
		float, ok := types.RubyFloat(string(number))
		if !ok {
			return nil, fmt.Errorf("%s() cannot read %q as a number", name, number)
		}
		return types.Truncate(direction(float))
	}
	return number, nil
}

// round adds a half and drops the fraction, in floating point as Puppet does.
func round(_ Context, args []value.Value, _ Block) (value.Value, error) {
	number := types.FloatOf(args[0])
	return types.Truncate(number + math.Copysign(0.5, number))
}

func compare(_ Context, args []value.Value, _ Block) (value.Value, error) {
	compare := types.Compare
	if types.Argument(args, 2) == value.Bool(false) {
		compare = types.RubyCompare
	}
	order, err := compare(args[0], args[1])
	return value.Int(order), err
}

// extreme makes max(), for which wanted is 1, and min(), for which it is -1.
func extreme(wanted int) Function {
	return func(c Context, args []value.Value, block Block) (value.Value, error) {
		if only, ok := types.Argument(args, 0).(value.Array); ok && len(args) == 1 {
			args = only
		}
		compare := naturalOrder(c, args)
		switch {
		case block != nil:
			compare = comparingBy(block)
		case len(args) == 0:
			return nil, errors.New("max() and min() need at least one value")
		}
		best := types.Argument(args, 0)
		for i := 1; i < len(args); i++ {
			if order, err := compare(args[i], best); err != nil {
				return nil, err
			} else if order == wanted {
				best = args[i]
			}
		}
		return best, nil
	}
}

// naturalOrder compares values of one ordered kind as they are, and all others by their text.
func naturalOrder(c Context, items []value.Value) comparison {
	if !slices.ContainsFunc(items, func(item value.Value) bool {
		_, err := types.Compare(item, items[0])
		return err != nil || types.String.Accepts(item) || types.Numeric.Accepts(item) != types.Numeric.Accepts(items[0])
	}) {
		return types.Compare
	}
	return func(a, b value.Value) (int, error) {
		first, second := types.RubyText(a), types.RubyText(b)
		x, numericA := decimal(first)
		y, numericB := decimal(second)
		if !numericA || !numericB {
			return strings.Compare(first, second), nil
		}
		deprecated(c, "max() or min() compares strings as numbers")
		return types.Compare(x, y)
	}
}

func decimal(s string) (value.Float, bool) {
	matched, _ := regex.MustCompile(`\A-?\d+(?:[._eE]\d+)?\z`).Matches(s)
	number, _ := strconv.ParseFloat(strings.Replace(s, "_", "", 1), 64)
	return value.Float(number), matched
}
