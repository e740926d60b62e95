package types

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"bunraku/events/value"
)

// Operator is an arithmetic operator.
type Operator uint8

// The operators + - * / % << and >>.
const (
	Add Operator = iota
	Subtract
	Multiply
	Divide
	Modulo
	ShiftLeft
	ShiftRight
)

func (op Operator) String() string { return [...]string{"+", "-", "*", "/", "%", "<<", ">>"}[op] }

var (
	// ErrDivisionByZero is the error of / and % with a zero on the right.
	ErrDivisionByZero = errors.New("division by zero")
	errOverflow       = errors.New("the result is beyond the range of a 64-bit Integer")
)

// Arithmetic applies an operator to numbers, times, collections, URIs or binaries.
// It takes no string for a number: see NumberFromString.
func Arithmetic(op Operator, a, b value.Value) (result value.Value, err error) {
	switch left := a.(type) {
	case value.Array:
		result, err = arrayArithmetic(op, left, b)
	case *value.Hash:
		result, err = hashArithmetic(op, left, b)
	case value.Binary:
		if right, ok := b.(value.Binary); ok && op == Add {
			if len(left)+len(right) > MaxText {
				return nil, ErrTextTooLong
			}
			result = left + right
		}
	case *URI:
		if op == Add && (is[*URI](b) || is[value.String](b)) {
			result, err = left.resolve(Text(b))
		}
	default:
		if isNumber(a) && isNumber(b) {
			result, err = numberArithmetic(op, a, b)
		} else {
			result, err = timeArithmetic(op, a, b)
		}
	}
	if result == nil && err == nil {
		err = fmt.Errorf("the operator %s does not apply to %s and %s", op, Label(a), Label(b))
	}
	return result, err
}

// Negate is the unary minus.
func Negate(v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case value.Float:
		return -v, nil
	case value.Int:
		if v != math.MinInt64 {
			return -v, nil
		}
		return fromBig(new(big.Int).Neg(bigOf(v))), nil
	case value.BigInt:
		return fromBig(new(big.Int).Neg(bigOf(v))), nil
	case Timespan:
		return Arithmetic(Subtract, Timespan{}, v)
	}
	return nil, fmt.Errorf("the operator - does not apply to %s", Label(v))
}

// The functions below return neither result nor error for operands that the operator does not take.

func numberArithmetic(op Operator, a, b value.Value) (value.Value, error) {
	const safe = 1 << 31
	if x, y, ok := both[value.Int](a, b); ok && x >= 0 && x < safe && y > 0 && y < safe && op <= Modulo {
		return [...]value.Int{x + y, x - y, x * y, x / y, x % y}[op], nil
	}
	if shift, ok := b.(value.Float); ok && op >= ShiftLeft {
		b = value.Int(shift)
	}
	if is[value.Float](a) || is[value.Float](b) {
		return floatArithmetic(op, FloatOf(a), FloatOf(b))
	}
	result, err := integerArithmetic(op, bigOf(a), bigOf(b))
	if err != nil {
		return nil, err
	} else if !result.IsInt64() {
		return nil, errOverflow
	}
	return value.Int(result.Int64()), nil
}

func integerArithmetic(op Operator, a, b *big.Int) (*big.Int, error) {
	switch op {
	case Add:
		return a.Add(a, b), nil
	case Subtract:
		return a.Sub(a, b), nil
	case Multiply:
		return a.Mul(a, b), nil
	case ShiftLeft, ShiftRight:
		// Any longer shift gives the same: zero, minus one or an overflow.
		distance := uint(a.BitLen() + 64)
		if size := new(big.Int).Abs(b); size.IsUint64() {
			distance = min(distance, uint(size.Uint64()))
		}
		if (op == ShiftLeft) == (b.Sign() > 0) {
			return a.Lsh(a, distance), nil
		}
		return a.Rsh(a, distance), nil
	}
	if b.Sign() == 0 {
		return nil, ErrDivisionByZero
	}
	// Ruby rounds a quotient down, so a remainder has the divisor's sign.
	quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	if remainder.Sign()*b.Sign() < 0 {
		quotient.Sub(quotient, big.NewInt(1))
		remainder.Add(remainder, b)
	}
	if op == Divide {
		return quotient, nil
	}
	return remainder, nil
}

func floatArithmetic(op Operator, a, b float64) (value.Value, error) {
	if op > Divide {
		return nil, nil
	}
	result := [...]float64{a + b, a - b, a * b, a / b}[op]
	if math.IsInf(result, 0) {
		return nil, fmt.Errorf("the result of %s is infinite", op)
	}
	return value.Float(result), nil
}

func arrayArithmetic(op Operator, array value.Array, b value.Value) (value.Value, error) {
	others := value.Array{b}
	if op != ShiftLeft && (is[value.Array](b) || is[*value.Hash](b)) {
		others = Splat(b)
	}
	switch op {
	case Add, ShiftLeft:
		if len(array)+len(others) > MaxItems {
			return nil, ErrTooManyItems
		}
		return append(append(make(value.Array, 0, len(array)+len(others)), array...), others...), nil
	case Subtract:
		return without(array, others), nil
	}
	return nil, nil
}

// without returns the items of array that equal none of unwanted.
func without(array, unwanted value.Array) value.Array {
	// Strings are found by hash; the rest need Ruby's looser ==.
	texts, others := map[value.String]bool{}, value.Array(nil)
	for _, item := range unwanted {
		if text, ok := item.(value.String); ok {
			texts[text] = true
		} else {
			others = append(others, item)
		}
	}
	isAmongOthers := newMembershipTest(others)
	return slices.DeleteFunc(slices.Clone(array), func(item value.Value) bool {
		if text, ok := item.(value.String); ok {
			return texts[text]
		}
		return isAmongOthers(item)
	})
}

func hashArithmetic(op Operator, hash *value.Hash, b value.Value) (value.Value, error) {
	other, isHash := b.(*value.Hash)
	list, isArray := b.(value.Array)
	switch {
	case op == Add && isHash:
		return hash.Merge(other), nil
	case op == Add && isArray:
		build := hashFromTurns
		if len(list) > 0 && all(list, func(item value.Value) bool { return is[value.Array](item) }) || is[*arrayType](new(guard).commonOf(list)) {
			build = hashFromPairs
		}
		other, err := build(list)
		if err != nil {
			return nil, err
		}
		return hash.Merge(other), nil
	case op != Subtract:
		return nil, nil
	case isHash:
		list = other.Keys()
	case !isArray:
		list = value.Array{b}
	}
	unwanted, kept := value.NewHashBuilder(len(list)), value.NewHashBuilder(hash.Len())
	for _, key := range list {
		unwanted.Set(key, key)
	}
	for i := range hash.Len() {
		if _, drop := unwanted.Get(hash.KeyAt(i)); !drop {
			kept.Set(hash.At(i))
		}
	}
	return kept.Hash(), nil
}

func hashFromTurns(keysAndValues value.Array) (*value.Hash, error) {
	if len(keysAndValues) == 1 {
		switch only := keysAndValues[0].(type) {
		case *value.Hash:
			return only, nil
		case value.Array:
			return hashFromPairs(only)
		}
	}
	if len(keysAndValues)%2 != 0 {
		return nil, errors.New("an array with an odd number of elements cannot become a Hash")
	}
	return value.HashOf(keysAndValues...), nil
}

func hashFromPairs(pairs value.Array) (*value.Hash, error) {
	builder := value.NewHashBuilder(len(pairs))
	for _, item := range pairs {
		pair, _ := item.(value.Array)
		if len(pair) != 2 {
			return nil, errors.New("each element must be a key and a value, for an array to become a Hash")
		}
		builder.Set(pair[0], pair[1])
	}
	return builder.Hash(), nil
}
