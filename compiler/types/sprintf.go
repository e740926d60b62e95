package types

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"bunraku/events/value"
)

// maxFieldWidth bounds a width or a precision.
const maxFieldWidth = 1 << 20

// verb is one directive of a format, such as %-8.3f.
type verb struct {
	flags string
	width int
	// precision is -1 if none is given.
	precision int
	letter    byte
}

func (v verb) has(flag byte) bool { return strings.IndexByte(v.flags, flag) >= 0 }

// Sprintf is Ruby's format. Named references read the keys of a hash that is the only argument.
func Sprintf(format string, args []value.Value) (string, error) {
	f := formatScanner{rest: format, args: args}
	out := make([]byte, 0, len(format)+32)
	for {
		literal, rest, found := strings.Cut(f.rest, "%")
		if out, f.rest = append(out, literal...), rest; !found {
			return string(out), nil
		}
		text, err := f.directive()
		if err != nil {
			return "", err
		}
		if out = append(out, text...); len(out) > MaxText {
			return "", ErrTextTooLong
		}
	}
}

type formatScanner struct {
	rest string
	args []value.Value
	used int
	// style is how arguments have been chosen: in order, by number or by name.
	style string
}

func (f *formatScanner) directive() (_ string, err error) {
	v, arg := verb{precision: -1}, value.Value(nil)
	for start := f.rest; f.rest != "" && err == nil; {
		switch c := f.rest[0]; {
		case strings.IndexByte(" #+-0", c) >= 0:
			if v.flags, f.rest = v.flags+string(c), f.rest[1:]; v.width != 0 || v.precision >= 0 {
				err = errors.New("a flag comes after the width in the format")
			}
		case c == '<' || c == '{':
			if arg, err = f.named(); err == nil && c == '{' {
				text, err := CheckedRubyText(arg)
				return v.pad(v.cut(text)), err
			}
		case c == '.':
			f.rest = f.rest[1:]
			v.precision, err = f.amount()
			v.precision = max(v.precision, -1)
		case f.atPosition():
			arg, err = f.next()
		case c == '*' || c >= '1' && c <= '9':
			if v.width, err = f.amount(); v.width < 0 {
				v.flags, v.width = v.flags+"-", -v.width
			}
		case c == '%' && f.rest == start:
			f.rest = f.rest[1:]
			return "%", nil
		default:
			if v.letter, f.rest = c, f.rest[1:]; arg == nil {
				if arg, err = f.inOrder(); err != nil {
					return "", err
				}
			}
			return v.format(arg)
		}
	}
	if err == nil {
		err = errors.New("the format ends in the middle of a directive; write %% for a percent sign")
	}
	return "", err
}

func (f *formatScanner) choose(style string) error {
	if f.style != "" && f.style != style {
		return fmt.Errorf("the format takes arguments both %s and %s", f.style, style)
	}
	f.style = style
	return nil
}

func (f *formatScanner) digits() int {
	rest := strings.TrimLeft(f.rest, "0123456789")
	n, _ := strconv.Atoi(strings.TrimSuffix(f.rest, rest))
	f.rest = rest
	return n
}

// atPosition reports whether an argument's number, such as 2$, comes next.
func (f *formatScanner) atPosition() bool {
	rest := strings.TrimLeft(f.rest, "0123456789")
	return rest != f.rest && strings.HasPrefix(rest, "$")
}

func (f *formatScanner) next() (value.Value, error) {
	if !f.atPosition() {
		return f.inOrder()
	}
	number := f.digits()
	f.rest = f.rest[1:]
	return f.argument(number, "by number")
}

func (f *formatScanner) inOrder() (value.Value, error) {
	f.used++
	return f.argument(f.used, "in order")
}

func (f *formatScanner) argument(number int, style string) (value.Value, error) {
	if number < 1 || number > len(f.args) {
		return nil, errors.New("the format needs more arguments than it is given")
	}
	return f.args[number-1], f.choose(style)
}

func (f *formatScanner) named() (value.Value, error) {
	name, rest, closed := strings.Cut(f.rest[1:], map[byte]string{'<': ">", '{': "}"}[f.rest[0]])
	hash, ok := Argument(f.args, 0).(*value.Hash)
	if !closed || !ok || len(f.args) != 1 {
		return nil, errors.New("a name in a format must be closed, and needs one Hash for its arguments")
	}
	arg, found := hash.Lookup(name)
	if f.rest = rest; !found {
		return nil, fmt.Errorf("the format names %q, which the Hash does not have", name)
	}
	return arg, f.choose("by name")
}

// amount reads a width or a precision: digits, or * for an argument.
func (f *formatScanner) amount() (n int, err error) {
	if rest, starred := strings.CutPrefix(f.rest, "*"); starred {
		f.rest = rest
		arg, err := f.next()
		if err != nil || !isNumber(arg) {
			return 0, errors.Join(err, errors.New("a * in a format needs a number"))
		}
		n = int(FloatOf(arg))
	} else {
		n = f.digits()
	}
	if n > maxFieldWidth || n < -maxFieldWidth {
		return 0, fmt.Errorf("a width or precision in a format is above %d", maxFieldWidth)
	}
	return n, nil
}

func (v verb) format(arg value.Value) (string, error) {
	switch v.letter {
	case 's':
		text, err := CheckedRubyText(arg)
		return v.pad(v.cut(text)), err
	case 'p':
		return v.pad(v.cut(Inspect(arg))), CheckInspect(arg)
	case 'c':
		if text, ok := arg.(value.String); ok {
			return v.pad(verb{precision: 1}.cut(string(text))), nil
		} else if isNumber(arg) && FloatOf(arg) <= utf8.MaxRune && utf8.ValidRune(rune(FloatOf(arg))) {
			return v.pad(string(rune(FloatOf(arg)))), nil
		}
	case 'd', 'i', 'u', 'x', 'X', 'o', 'b', 'B':
		if n, ok := integerArgument(arg); ok {
			return v.integer(bigOf(n)), nil
		}
	case 'f', 'e', 'E', 'g', 'G', 'a', 'A':
		if text, ok := arg.(value.String); ok {
			if number, ok := RubyFloat(string(text)); ok {
				arg = value.Float(number)
			}
		}
		if arg = secondsLike(arg, value.Float(0)); isNumber(arg) {
			return v.float(arg), nil
		}
	default:
		return "", fmt.Errorf("the format has the unknown directive %%%c", v.letter)
	}
	return "", fmt.Errorf("%%%c cannot format %s", v.letter, describeArgument(arg))
}

func describeArgument(arg value.Value) string {
	if is[value.String](arg) {
		return sample(arg)
	}
	return Label(arg)
}

func integerArgument(arg value.Value) (value.Value, bool) {
	switch arg := secondsLike(arg, value.Int(0)).(type) {
	case value.String:
		return rubyInteger(string(arg), 0)
	case value.Float:
		whole, err := Truncate(float64(arg))
		return whole, err == nil
	default:
		return arg, isNumber(arg)
	}
}

func (v verb) cut(text string) string {
	if v.precision >= 0 && utf8.RuneCountInString(text) > v.precision {
		return string([]rune(text)[:v.precision])
	}
	return text
}

func (v verb) pad(text string) string {
	spaces := strings.Repeat(" ", max(v.width-utf8.RuneCountInString(text), 0))
	if v.has('-') {
		return text + spaces
	}
	return spaces + text
}

func (v verb) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case v.has('+'):
		return "+"
	case v.has(' '):
		return " "
	}
	return ""
}

// fill puts a digit between a number's lead and its digits, until the whole has the width.
func fill(lead, digit, digits string, width int) string {
	return lead + strings.Repeat(digit, max(width-len(lead)-len(digits), 0)) + digits
}

func (v verb) integer(n *big.Int) string {
	base, prefix := 10, ""
	if i := strings.IndexByte("xob", lowerASCII(v.letter)); i >= 0 {
		base, prefix = [...]int{16, 8, 2}[i], [...]string{"0x", "0", "0b"}[i]
	}
	sign, filler, dots, digits := v.sign(n.Sign() < 0), "0", "", new(big.Int).Abs(n).Text(base)
	if n.Sign() < 0 && base != 10 && !v.has('+') && !v.has(' ') {
		// Ruby shows the two's complement, as an endless run of the highest digit.
		sign, filler, dots = "", strconv.FormatInt(int64(base-1), base), ".."
		modulus := new(big.Int).Exp(big.NewInt(int64(base)), big.NewInt(int64(len(digits)+1)), nil)
		digits = filler + strings.TrimLeft(modulus.Add(modulus, n).Text(base), filler)
	}
	if v.precision == 0 && n.Sign() == 0 && (base != 8 || !v.has('#')) {
		digits = ""
	}
	digits = fill("", filler, digits, v.precision-len(dots))
	if !v.has('#') || n.Sign() == 0 || base == 8 && (dots != "" || digits[0] == '0') {
		prefix = ""
	}
	width := 0
	if v.has('0') && !v.has('-') && v.precision < 0 {
		width = v.width
	}
	return v.pad(v.cased(fill(sign+prefix+dots, filler, digits, width)))
}

func (v verb) cased(text string) string {
	if v.letter < 'a' {
		return strings.ToUpper(text)
	}
	return text
}

func (v verb) float(arg value.Value) string {
	number := FloatOf(arg)
	lead := v.sign(math.Signbit(number) && !math.IsNaN(number))
	switch {
	case math.IsNaN(number):
		return v.pad(lead + "NaN")
	case math.IsInf(number, 0):
		return v.pad(lead + "Inf")
	}
	digits := v.floatDigits(arg)
	if lowerASCII(v.letter) == 'a' {
		lead, digits = lead+"0x", digits[2:]
	}
	width := 0
	if v.has('0') && !v.has('-') {
		width = v.width
	}
	return v.pad(v.cased(fill(lead, "0", digits, width)))
}

func (v verb) floatDigits(arg value.Value) string {
	size, letter, precision := math.Abs(FloatOf(arg)), lowerASCII(v.letter), v.precision
	if precision < 0 && letter != 'a' {
		precision = 6
	}
	switch {
	case letter == 'a':
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(size, 'x', precision, 64), "p")
		power, _ := strconv.Atoi(exponent)
		return fmt.Sprintf("%sp%+d", v.withPoint(mantissa), power)
	case letter == 'f' && !is[value.Float](arg):
		return strings.TrimSuffix(Text(Abs(arg))+"."+strings.Repeat("0", precision), ".")
	case letter == 'g':
		precision = max(precision, 1) - 1
		_, exponent, _ := strings.Cut(strconv.FormatFloat(size, 'e', precision, 64), "e")
		letter = 'e'
		if power, _ := strconv.Atoi(exponent); power >= -4 && power <= precision {
			letter, precision = 'f', precision-power
		}
	}
	mantissa, exponent, scientific := strings.Cut(strconv.FormatFloat(size, letter, precision, 64), "e")
	if lowerASCII(v.letter) == 'g' && !v.has('#') && precision > 0 {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if scientific {
		return v.withPoint(mantissa) + "e" + exponent
	}
	return v.withPoint(mantissa)
}

func (v verb) withPoint(mantissa string) string {
	if v.has('#') && !strings.Contains(mantissa, ".") {
		return mantissa + "."
	}
	return mantissa
}
