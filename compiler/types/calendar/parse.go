package calendar

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const whitespace = " \t\n\v\f\r"

// Parse is Ruby's strptime, as Puppet uses it: the layout must cover the whole
// text and give a year. It returns the time as if in UTC, and the zone as written.
func Parse(text, layout string) (t time.Time, zone string, ok bool) {
	s := scanner{rest: text, fields: map[byte]int{'m': 1, 'd': 1}}
	if !s.scan(layout) || s.rest != "" {
		return t, "", false
	}
	f := s.fields
	if short, given := f['y']; given {
		century, named := f['C']
		if !named {
			century = 19 + (168-short)/100
		}
		f['Y'] = century*100 + short
	}
	if afternoon, given := f['p']; given {
		f['H'] = f['H']%12 + 12*afternoon
	}
	_, ok = f['Y']
	return time.Date(f['Y'], time.Month(f['m']), f['d'], f['H'], f['M'], f['S'], f['N'], time.UTC), s.zone, ok
}

type scanner struct {
	rest, zone string
	fields     map[byte]int
}

func (s *scanner) scan(layout string) bool {
	for layout != "" {
		c := layout[0]
		layout = layout[1:]
		if after := strings.TrimLeft(layout, "-^_0:EO"); c == '%' && after != "" {
			if layout = after[1:]; !s.directive(after[0], startsWithNumber(layout)) {
				return false
			}
		} else if strings.IndexByte(whitespace, c) >= 0 {
			s.rest = strings.TrimLeft(s.rest, whitespace)
		} else if !s.accept(string([]byte{c})) {
			return false
		}
	}
	return true
}

func startsWithNumber(layout string) bool {
	return layout != "" && layout[0] >= '0' && layout[0] <= '9' ||
		len(layout) > 1 && layout[0] == '%' && strings.IndexByte("CDdeFGgHIjkLlMmNQRrSsTUuVvWwXxYy", layout[1]) >= 0
}

func (s *scanner) accept(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

// directive reads one field. A number that another follows directly keeps to its usual width.
func (s *scanner) directive(letter byte, crowded bool) bool {
	const many = 18
	digits := func(usual int) int {
		if crowded {
			return usual
		}
		return many
	}
	switch letter {
	case 'Y':
		return s.number('Y', digits(4), 0, 1e9)
	case 'C', 'y', 'g':
		return s.number(letter, 2, 0, 99)
	case 'G':
		return s.number(letter, digits(4), 0, 1e9)
	case 'm':
		return s.number('m', 2, 1, 12)
	case 'd', 'e':
		return s.padded('d', 1, 31)
	case 'H', 'k':
		return s.padded('H', 0, 24)
	case 'I', 'l':
		return s.padded('H', 1, 12)
	case 'M':
		return s.number('M', 2, 0, 59)
	case 'S':
		return s.number('S', 2, 0, 60)
	case 'j':
		return s.number(letter, 3, 1, 366)
	case 'U', 'W', 'V':
		return s.padded(letter, 0, 53)
	case 'u', 'w':
		return s.number(letter, 1, 0, 7)
	case 'L':
		return s.fraction(digits(3))
	case 'N':
		return s.fraction(digits(9))
	case 'B', 'b', 'h':
		return s.name('m', 1, 12, func(i int) string { return time.Month(i).String() })
	case 'A', 'a':
		return s.name('w', 0, 6, func(i int) string { return time.Weekday(i).String() })
	case 'p', 'P':
		return s.name('p', 0, 1, func(i int) string { return [...]string{"am", "pm"}[i] })
	case 'z', 'Z':
		s.zone = zoneText().FindString(s.rest)
		return s.zone != "" && s.accept(s.zone)
	case 'n', 't':
		return s.scan(" ")
	case '%':
		return s.accept("%")
	case '+':
		return s.scan("%a %b %e %H:%M:%S %Z %Y")
	}
	return composite(letter) != "" && s.scan(composite(letter))
}

func (s *scanner) digits(most int) string {
	digits := s.rest[:min(most, len(s.rest)-len(strings.TrimLeft(s.rest, "0123456789")))]
	s.accept(digits)
	return digits
}

func (s *scanner) number(field byte, width, least, most int) bool {
	n, err := strconv.Atoi(s.digits(width))
	s.fields[field] = n
	return err == nil && n >= least && n <= most
}

func (s *scanner) padded(field byte, least, most int) bool {
	if s.accept(" ") {
		return s.number(field, 1, least, most)
	}
	return s.number(field, 2, least, most)
}

func (s *scanner) fraction(width int) bool {
	digits := s.digits(width)
	s.fields['N'], _ = strconv.Atoi((digits + "000000000")[:9])
	return digits != ""
}

func (s *scanner) name(field byte, first, last int, nameOf func(int) string) bool {
	for i := first; i <= last; i++ {
		whole := nameOf(i)
		for _, name := range []string{whole, whole[:min(3, len(whole))]} {
			if len(s.rest) >= len(name) && strings.EqualFold(s.rest[:len(name)], name) {
				s.fields[field], s.rest = i, s.rest[len(name):]
				return true
			}
		}
	}
	return false
}

var (
	zoneText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\A(?:(?:gmt|utc?)?[-+]\d+(?::\d+){0,2}|[a-z]+\b)`)
	})
	offsetText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\A(?:GMT|UTC)?([-+])(\d\d??):?(\d\d)?:?(\d\d)?\z`)
	})
)

// zoneOffsets lists abbreviations by their minutes east of UTC, with Ruby's choice for the ambiguous ones.
var zoneOffsets = sync.OnceValue(func() map[string]int {
	offsets := map[string]int{}
	for minutes, names := range map[int]string{
		-720: "Y IDLW", -660: "X NT", -600: "W HST AHST", -540: "V AKST YST HDT", -480: "U PST AKDT YDT", -420: "T MST PDT",
		-360: "S CST MDT", -300: "R EST CDT", -240: "Q AST EDT CLT", -210: "NST", -180: "P ADT ART BRT CLST", -150: "NDT",
		-120: "O BRST", -60: "N", 0: "Z UT UTC GMT WET", 60: "A CET MET MEZ BST WEST WAT", 120: "B CEST MEST MESZ EET SAST CAT",
		180: "C EEST MSK EAT", 240: "D MSD", 300: "E PKT", 330: "IST", 360: "F", 420: "G ICT WIB", 480: "H SGT HKT AWST PHT",
		540: "I JST KST", 570: "ACST", 600: "K AEST", 630: "ACDT", 660: "L AEDT", 720: "M NZST NZT IDLE", 780: "NZDT",
	} {
		for name := range strings.FieldsSeq(names) {
			offsets[name] = minutes
		}
	}
	return offsets
})

// Offset gives a zone's seconds east of UTC. The zone is an abbreviation such as CET, or an offset such as +01:00.
func Offset(zone string) (int, bool) {
	zone = strings.ToUpper(zoneText().FindString(zone))
	if minutes, ok := zoneOffsets()[zone]; ok {
		return minutes * 60, true
	}
	parts := offsetText().FindStringSubmatch(zone)
	if parts == nil {
		return 0, false
	}
	seconds := 0
	for _, part := range parts[2:] {
		n, _ := strconv.Atoi(part)
		seconds = seconds*60 + n
	}
	if parts[1] == "-" {
		seconds = -seconds
	}
	return seconds, max(seconds, -seconds) < 24*60*60
}
