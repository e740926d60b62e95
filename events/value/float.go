package value

import (
	"math"
	"strconv"
	"strings"
)

// String spells the number as Ruby does: always with a fraction, and with an
// exponent below 0.0001, and for whole numbers from 1e15.
func (f Float) String() string {
	number := float64(f)
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	format := byte('f')
	if size := math.Abs(number); size != 0 && (size < 1e-4 || size >= 1e15 && size == math.Trunc(size)) {
		format = 'e'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(number, format, -1, 64), "e")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		return digits + "e" + exponent
	}
	return digits
}
