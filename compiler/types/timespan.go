package types

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"bunraku/compiler/regex"
	"bunraku/events/value"
)

// Timespan is a length of time.
type Timespan struct{ length duration }

func timespanOf(nanoseconds *big.Int, err error) (Timespan, error) {
	if err != nil {
		return Timespan{}, err
	}
	length, err := durationOf(nanoseconds)
	return Timespan{length}, err
}

// Kind implements value.Value.
func (Timespan) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (t Timespan) Identity() string { return "for " + t.length.nanoseconds().String() }

func (t Timespan) String() string     { return must(t.Format("%D-%H:%M:%S.%-N")) }
func (t Timespan) duration() duration { return t.length }

// timeUnits are the letters of a timespan's format, from the largest unit.
const timeUnits = "DHMSLN"

// timeUnit gives a unit's nanoseconds, how many make the next larger field, and its usual width.
func timeUnit(letter byte) (nanos, cycle int64, width int) {
	i := strings.IndexByte(timeUnits, letter)
	return [...]int64{86400e9, 3600e9, 60e9, 1e9, 1e6, 1}[i], [...]int64{0, 24, 60, 60, 1000, 1e9}[i], [...]int{1, 2, 2, 2, 3, 9}[i]
}

// spanField is a piece of a timespan's format: literal text, or a unit.
type spanField struct {
	literal string
	unit    byte
	// flag is - for no padding and _ for spaces.
	flag  string
	width int
	// total is set on the largest unit, which takes all that is above it.
	total bool
}

var spanDirective = lazyPattern(`\A%([-_]?)(\d{0,3})([DHMSLN%])`)

func parseSpanFormat(layout string) ([]spanField, error) {
	var fields []spanField
	largest := -1
	for rest := layout; rest != ""; {
		parts := spanDirective().FindStringSubmatch(rest)
		switch {
		case rest[0] != '%':
			literal, _, _ := strings.Cut(rest, "%")
			fields, rest = append(fields, spanField{literal: literal}), rest[len(literal):]
		case parts == nil:
			return nil, fmt.Errorf("the format %q has a directive that a Timespan does not know", layout)
		case parts[3] == "%":
			fields, rest = append(fields, spanField{literal: "%"}), rest[len(parts[0]):]
		default:
			width, _ := strconv.Atoi(parts[2])
			if largest < 0 || strings.Index(timeUnits, parts[3]) < strings.IndexByte(timeUnits, fields[largest].unit) {
				largest = len(fields)
			}
			fields, rest = append(fields, spanField{unit: parts[3][0], flag: parts[1], width: width}), rest[len(parts[0]):]
		}
	}
	if largest >= 0 {
		fields[largest].total = true
	}
	return fields, nil
}

// Format writes the span with the directives %D, %H, %M, %S, %L and %N.
func (t Timespan) Format(layout string) (string, error) {
	fields, err := parseSpanFormat(layout)
	var out strings.Builder
	if t.length.seconds < 0 {
		out.WriteByte('-')
	}
	for _, f := range fields {
		if out.WriteString(f.literal); f.unit != 0 {
			total := t.length.nanoseconds()
			out.WriteString(f.format(total.Abs(total)))
		}
	}
	return out.String(), err
}

func (f spanField) fraction() bool { return f.unit == 'L' || f.unit == 'N' }

func (f spanField) format(n *big.Int) string {
	nanos, cycle, width := timeUnit(f.unit)
	for width = cmp.Or(f.width, width); f.unit == 'N' && len(strconv.FormatInt(cycle, 10)) > width+1; {
		nanos, cycle = nanos*10, cycle/10
	}
	if n.Quo(n, big.NewInt(nanos)); !f.total && cycle > 0 {
		n.Rem(n, big.NewInt(cycle))
	}
	digits := n.String()
	if f.fraction() && !f.total && f.flag != "" {
		digits = cmp.Or(strings.TrimRight(digits, "0"), "0")
	}
	switch {
	case f.flag == "-":
		return digits
	case f.fraction():
		return fmt.Sprintf("%-*s", width, digits)
	case f.flag == "_":
		return fmt.Sprintf("%*s", width, digits)
	}
	return fmt.Sprintf("%0*s", width, digits)
}

func (f spanField) pattern() string {
	if f.unit == 0 {
		return "(" + regexp.QuoteMeta(f.literal) + ")"
	}
	digit := `\d`
	if f.flag == "_" {
		digit = `[\d\s]`
	}
	switch _, _, usual := timeUnit(f.unit); {
	case f.width == 0 && f.total:
		return "(" + digit + "+)"
	case f.width == 0 || f.flag == "-":
		return fmt.Sprintf("(%s{1,%d})", digit, cmp.Or(f.width, usual))
	}
	return fmt.Sprintf("(%s{%d})", digit, f.width)
}

func parseTimespan(text string, layouts []string) (value.Value, error) {
	if layouts == nil {
		layouts = []string{"%D-%H:%M:%S.%-N", "%H:%M:%S.%-N", "%M:%S.%-N", "%S.%-N", "%D-%H:%M:%S", "%H:%M:%S", "%D-%H:%M", "%S"}
	}
	for _, layout := range layouts {
		fields, err := parseSpanFormat(layout)
		if err != nil {
			return nil, err
		}
		if total, ok := scanTimespan(text, fields); ok {
			return timespanOf(total, nil)
		}
	}
	return nil, fmt.Errorf("%q is not a timespan in any of the formats %s", text, strings.Join(layouts, ", "))
}

func scanTimespan(text string, fields []spanField) (*big.Int, bool) {
	re, err := regex.Compile(`\A-?` + strings.Join(mapped(fields, spanField.pattern), "") + `\z`)
	if err != nil {
		return nil, false
	}
	match, _ := re.Find(text)
	if match == nil {
		return nil, false
	}
	total := new(big.Int)
	for i, f := range fields {
		if f.unit == 0 {
			continue
		}
		digits, _ := match.Group(i + 1)
		digits = strings.TrimLeft(digits, Whitespace)
		nanos, _, _ := timeUnit(f.unit)
		if f.fraction() {
			digits, nanos = digits+strings.Repeat("0", max(9-len(digits), 0)), 1
		}
		n, ok := new(big.Int).SetString(digits, 10)
		if !ok || f.fraction() && f.total {
			return nil, false
		}
		total.Add(total, n.Mul(n, big.NewInt(nanos)))
	}
	if strings.HasPrefix(text, "-") {
		total.Neg(total)
	}
	return total, true
}
