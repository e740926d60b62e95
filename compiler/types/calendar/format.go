// Package calendar writes and reads times with the % directives of Ruby's
// strftime and strptime.
package calendar

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxWidth bounds the padding that a directive may ask for.
const maxWidth = 1 << 13

// directive captures flags, a width, the colons of %:z, and a letter.
var directive = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%([-0^#_]*)(\d*)(:*)[EO]?([a-zA-Z%+])`) })

// composite gives the directives that stand for several others.
func composite(letter byte) string {
	switch letter {
	case 'c':
		return "%a %b %e %H:%M:%S %Y"
	case 'D', 'x':
		return "%m/%d/%y"
	case 'F':
		return "%Y-%m-%d"
	case 'T', 'X':
		return "%H:%M:%S"
	case 'R':
		return "%H:%M"
	case 'r':
		return "%I:%M:%S %p"
	case 'v':
		return "%e-%^b-%Y"
	}
	return ""
}

// Format is Ruby's Time#strftime. A directive that it does not know stands for itself.
func Format(t time.Time, layout string) (text string, err error) {
	if strings.HasSuffix(strings.ReplaceAll(layout, "%%", ""), "%") {
		return "", fmt.Errorf("the format %q ends in a lone %%", layout)
	}
	text = directive().ReplaceAllStringFunc(layout, func(whole string) string {
		parts := directive().FindStringSubmatch(whole)
		width, _ := strconv.Atoi(parts[2])
		if width > maxWidth {
			err = fmt.Errorf("the directive %s is wider than %d", whole, maxWidth)
			return ""
		}
		f := field{flags: parts[1], width: width, colons: len(parts[3]), letter: parts[4][0]}
		if parts[2] == "" {
			f.width = -1
		}
		if text, known := f.format(t); known {
			return text
		}
		return whole
	})
	return text, err
}

type field struct {
	flags         string
	width, colons int
	letter        byte
}

func (f field) format(t time.Time) (string, bool) {
	switch {
	case f.letter == 'z':
		return f.offset(t), f.colons <= 3
	case f.colons > 0:
		return "", false
	case f.letter == 'L' || f.letter == 'N':
		if f.width <= 0 {
			f.width = map[byte]int{'L': 3, 'N': 9}[f.letter]
		}
		return (fmt.Sprintf("%09d", t.Nanosecond()) + strings.Repeat("0", f.width))[:f.width], true
	}
	if n, width, pad := number(t, f.letter); width > 0 {
		return f.number(n, width, pad), true
	}
	text, known := word(t, f.letter)
	switch swap := strings.Contains(f.flags, "#") && composite(f.letter) == ""; {
	case swap && (f.letter == 'p' || f.letter == 'Z'):
		text = strings.ToLower(text)
	case swap || strings.Contains(f.flags, "^"):
		text = strings.ToUpper(text)
	}
	if pad := f.padding(" "); text != "" && len(text) < f.width {
		text = strings.Repeat(pad, f.width-len(text)) + text
	}
	return text, known
}

func (f field) padding(usual string) string {
	switch last := strings.LastIndexAny(f.flags, "0_"); {
	case strings.Contains(f.flags, "-"):
		return ""
	case last < 0:
		return usual
	case f.flags[last] == '_':
		return " "
	}
	return "0"
}

func (f field) number(n int64, width int, pad string) string {
	if f.width >= 0 {
		width = f.width
	}
	switch f.padding(pad) {
	case "0":
		return fmt.Sprintf("%0*d", width, n)
	case " ":
		return fmt.Sprintf("%*d", width, n)
	}
	return strconv.FormatInt(n, 10)
}

func (f field) offset(t time.Time) string {
	_, seconds := t.Zone()
	sign := "+"
	if seconds < 0 {
		sign, seconds = "-", -seconds
	}
	rest := fmt.Sprintf("%s%02d", strings.Repeat(":", min(f.colons, 1)), seconds/60%60)
	if f.colons == 2 {
		rest += fmt.Sprintf(":%02d", seconds%60)
	} else if f.colons == 3 && seconds%3600 == 0 {
		rest = ""
	}
	width := max(f.width-len(rest), 3)
	if f.padding("0") == " " {
		return fmt.Sprintf("%*s%s", width, sign+strconv.Itoa(seconds/3600), rest)
	}
	return fmt.Sprintf("%s%0*d%s", sign, width-1, seconds/3600, rest)
}

// number gives a numeric directive's value, usual width and padding. The width is 0 for other directives.
func number(t time.Time, letter byte) (int64, int, string) {
	isoYear, isoWeek := t.ISOWeek()
	weekday, hour12 := int(t.Weekday()), cmp.Or(t.Hour()%12, 12)
	n, width, pad := 0, 2, "0"
	switch letter {
	case 'Y':
		n, width = t.Year(), 4
	case 'G':
		n, width = isoYear, 4
	case 'C':
		n = t.Year() / 100
	case 'y':
		n = t.Year() % 100
	case 'g':
		n = isoYear % 100
	case 'm':
		n = int(t.Month())
	case 'd':
		n = t.Day()
	case 'e':
		n, pad = t.Day(), " "
	case 'j':
		n, width = t.YearDay(), 3
	case 'H':
		n = t.Hour()
	case 'k':
		n, pad = t.Hour(), " "
	case 'I':
		n = hour12
	case 'l':
		n, pad = hour12, " "
	case 'M':
		n = t.Minute()
	case 'S':
		n = t.Second()
	case 's':
		return t.Unix(), 1, pad
	case 'u':
		n, width = cmp.Or(weekday, 7), 1
	case 'w':
		n, width = weekday, 1
	case 'U':
		n = (t.YearDay() + 6 - weekday) / 7
	case 'W':
		n = (t.YearDay() + 6 - (weekday+6)%7) / 7
	case 'V':
		n = isoWeek
	default:
		width = 0
	}
	return int64(n), width, pad
}

func word(t time.Time, letter byte) (string, bool) {
	switch letter {
	case 'A':
		return t.Format("Monday"), true
	case 'a':
		return t.Format("Mon"), true
	case 'B':
		return t.Format("January"), true
	case 'b', 'h':
		return t.Format("Jan"), true
	case 'p':
		return t.Format("PM"), true
	case 'P':
		return t.Format("pm"), true
	case 'Z':
		name, _ := t.Zone()
		return name, true
	case 'n':
		return "\n", true
	case 't':
		return "\t", true
	case '%':
		return "%", true
	}
	// The composites hold no widths, so they cannot fail.
	text, _ := Format(t, composite(letter))
	return text, text != ""
}
