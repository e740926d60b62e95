package types

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"bunraku/events/value"
)

func isNumber(v value.Value) bool {
	kind := v.Kind()
	return kind == value.KindInt || kind == value.KindFloat || kind == value.KindBigInt
}

// bigOf widens an Int or a BigInt.
func bigOf(v value.Value) *big.Int {
	if small, ok := v.(value.Int); ok {
		return big.NewInt(int64(small))
	}
	number, _ := new(big.Int).SetString(string(v.(value.BigInt)), 10)
	return number
}

func fromBig(number *big.Int) value.Value {
	if number.IsInt64() {
		return value.Int(number.Int64())
	}
	return value.BigInt(number.String())
}

// FloatOf gives a number as a float, and a time as its seconds.
func FloatOf(v value.Value) float64 {
	switch v := v.(type) {
	case value.Float:
		return float64(v)
	case value.Int:
		return float64(v)
	case timed:
		seconds, _ := new(big.Rat).SetFrac(v.duration().nanoseconds(), big.NewInt(nanosPerSecond)).Float64()
		return seconds
	}
	number, _ := bigOf(v).Float64()
	return number
}

// Truncate drops a float's fraction.
func Truncate(number float64) (value.Value, error) {
	switch {
	case math.IsInf(number, 0) || math.IsNaN(number):
		return nil, fmt.Errorf("%s has no integer value", value.Float(number))
	case math.Abs(number) < 1<<62:
		return value.Int(number), nil
	}
	whole, _ := big.NewFloat(number).Int(nil)
	return fromBig(whole), nil
}

// Abs is a number without its sign.
func Abs(number value.Value) value.Value {
	if float, ok := number.(value.Float); ok {
		return value.Float(math.Abs(float64(float)))
	}
	return fromBig(new(big.Int).Abs(bigOf(number)))
}

// compareQuantities orders numbers and times. A time counts as its seconds.
func compareQuantities(a, b value.Value) (order int, ok bool) {
	if a, b, ok := both[value.Int](a, b); ok {
		return cmp.Compare(a, b), true
	}
	if a, b, ok := both[value.Float](a, b); ok {
		return cmp.Compare(a, b), true
	}
	if first, second, ok := both[timed](a, b); ok {
		return first.duration().compare(second.duration()), is[Timestamp](a) == is[Timestamp](b)
	}
	if a, b = secondsLike(a, b), secondsLike(b, a); !isNumber(a) || !isNumber(b) {
		return 0, false
	}
	if x, y := FloatOf(a), FloatOf(b); x != y || math.IsInf(x, 0) {
		return cmp.Compare(x, y), true
	}
	return exact(a).Cmp(exact(b)), true
}

// secondsLike turns a time into the same sort of number as other.
func secondsLike(v, other value.Value) value.Value {
	t, ok := v.(timed)
	switch {
	case !ok:
		return v
	case is[value.Float](other):
		return value.Float(FloatOf(v))
	}
	return value.Int(t.duration().seconds)
}

func exact(number value.Value) *big.Float {
	if float, ok := number.(value.Float); ok {
		return big.NewFloat(float64(float))
	}
	return new(big.Float).SetInt(bigOf(number))
}

func lazyPattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var puppetNumber = lazyPattern(`\A(?:::)?[ \t]*([-+]?)[ \t]*(?:(0[xX][[:xdigit:]]+)|(\d+)((?:\.\d+)?(?:[eE]-?\d+)?))[ \t]*\z`)

// NumberFromString reads text as arithmetic does: decimal, octal, hexadecimal or floating point.
func NumberFromString(text string) (value.Value, bool) {
	parts := puppetNumber().FindStringSubmatch(text)
	if parts == nil {
		return nil, false
	}
	sign, hex, whole, fraction := parts[1], parts[2], parts[3], parts[4]
	integer, ok := rubyInteger(sign+hex+whole, 0)
	if fraction == "" || !ok {
		return integer, ok
	}
	if mantissa, _, scientific := strings.Cut(strings.ToLower(fraction), "e"); scientific && strings.Trim(whole+mantissa, "0.") == "" {
		return nil, false
	}
	float, err := strconv.ParseFloat(sign+whole+fraction, 64)
	return value.Float(float), err == nil
}

// rubyInteger is Ruby's Integer(). With base 0 the prefix decides.
func rubyInteger(text string, base int) (value.Value, bool) {
	digits := strings.ToLower(strings.Trim(text, Whitespace[1:]))
	sign := ""
	if strings.HasPrefix(digits, "-") || strings.HasPrefix(digits, "+") {
		sign, digits = digits[:1], digits[1:]
	}
	if len(digits) > 1 && digits[0] == '0' {
		implied := map[byte]int{'b': 2, 'o': 8, 'd': 10, 'x': 16}[digits[1]]
		if implied != 0 && (base == 0 || base == implied) {
			base, digits = implied, digits[2:]
		}
		base = cmp.Or(base, 8)
	}
	// Converting digits takes quadratic time.
	const maxDigitCount = 100_000
	if len(digits) > maxDigitCount {
		panic(&Abort{fmt.Errorf("an Integer has more than the limit of %d digits", maxDigitCount)})
	}
	if strings.Contains("_"+digits+"_", "__") || strings.ContainsAny(digits, "+-") {
		return nil, false
	}
	number, ok := new(big.Int).SetString(sign+strings.ReplaceAll(digits, "_", ""), cmp.Or(base, 10))
	if !ok {
		return nil, false
	}
	return fromBig(number), true
}

var rubyFloatText = lazyPattern(`(?i)\A[-+]?(?:0x[[:xdigit:]]+(?:\.[[:xdigit:]]+)?(?:p[-+]?\d+)?|(?:\d+(?:_\d+)*(?:\.\d+(?:_\d+)*)?|\.\d+)(?:e[-+]?\d+)?)\z`)

// RubyFloat is Ruby's Float().
func RubyFloat(text string) (float64, bool) {
	if text = strings.Trim(text, Whitespace[1:]); !rubyFloatText().MatchString(text) {
		return 0, false
	}
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0"
	}
	// A number out of range is infinite, as in Ruby.
	number, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return number, true
}
