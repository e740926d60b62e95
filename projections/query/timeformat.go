package query

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"bunraku/events/value"
)

// timeFormat is a pattern of PostgreSQL's to_char, which to_string takes.
type timeFormat []func(time.Time) string

type timePattern struct {
	name string
	// layout is Go's. Where it is empty, number gives the value and width its digits.
	layout string
	number func(time.Time) int
	width  int
}

// timePatterns has longer names before their prefixes.
var timePatterns = []timePattern{
	{name: "MONTH", layout: "January", width: 9},
	{name: "MON", layout: "Jan"},
	{name: "DAY", layout: "Monday", width: 9},
	{name: "DY", layout: "Mon"},
	{name: "AM", layout: "PM"},
	{name: "PM", layout: "PM"},
	{name: "YYYY", number: time.Time.Year, width: 4},
	{name: "YY", number: func(t time.Time) int { return t.Year() % 100 }, width: 2},
	{name: "MM", number: func(t time.Time) int { return int(t.Month()) }, width: 2},
	{name: "DDD", number: time.Time.YearDay, width: 3},
	{name: "DD", number: time.Time.Day, width: 2},
	{name: "D", number: func(t time.Time) int { return int(t.Weekday()) + 1 }, width: 1},
	{name: "HH24", number: time.Time.Hour, width: 2},
	{name: "HH12", number: clockHour, width: 2},
	{name: "HH", number: clockHour, width: 2},
	{name: "MI", number: time.Time.Minute, width: 2},
	{name: "SS", number: time.Time.Second, width: 2},
	{name: "MS", number: func(t time.Time) int { return t.Nanosecond() / 1e6 }, width: 3},
}

func clockHour(t time.Time) int { return (t.Hour()+11)%12 + 1 }

func parseTimeFormat(pattern string) (format timeFormat, err error) {
	for rest := pattern; rest != ""; {
		var bare bool
		rest, bare = strings.CutPrefix(rest, "FM")
		at := slices.IndexFunc(timePatterns, func(p timePattern) bool {
			return len(rest) >= len(p.name) && strings.EqualFold(rest[:len(p.name)], p.name)
		})
		var literal string
		switch {
		case at >= 0:
			found := timePatterns[at]
			if bare {
				found.width = 0
			}
			found.name, rest = rest[:len(found.name)], rest[len(found.name):]
			format = append(format, found.apply)
			continue
		case rest == "" || unicode.IsLetter(rune(rest[0])):
			return nil, mistakef("to_string does not know the pattern at %q in %q", rest, pattern)
		case rest[0] == '"':
			literal, rest, _ = strings.Cut(rest[1:], `"`)
		default:
			literal, rest = rest[:1], rest[1:]
		}
		format = append(format, func(time.Time) string { return literal })
	}
	return format, nil
}

// apply spells one pattern. A word follows the letter case of the pattern's name.
func (p timePattern) apply(t time.Time) string {
	if p.number != nil {
		return fmt.Sprintf("%0*d", p.width, p.number(t))
	}
	word := fmt.Sprintf("%-*s", p.width, t.Format(p.layout))
	switch p.name {
	case strings.ToUpper(p.name):
		return strings.ToUpper(word)
	case strings.ToLower(p.name):
		return strings.ToLower(word)
	}
	return word
}

func (f timeFormat) apply(cell value.Value) value.Value {
	moment, err := time.Parse(timeLayout, text(cell))
	if err != nil {
		return value.Undef
	}
	var out strings.Builder
	for _, piece := range f {
		out.WriteString(piece(moment))
	}
	return value.String(out.String())
}
