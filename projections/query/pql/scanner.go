package pql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"bunraku/events/value"
)

const spaces = " \t\r\n"

// Error is a mistake in a query's text.
type Error struct {
	Text     string
	Offset   int
	Expected string
}

// Error shows the line, with a caret under the mistake.
func (e *Error) Error() string {
	before := e.Text[:e.Offset]
	start := strings.LastIndexByte(before, '\n') + 1
	line, _, _ := strings.Cut(e.Text[start:], "\n")
	column := utf8.RuneCountInString(before[start:])
	return fmt.Sprintf("PQL mistake at line %d, column %d: expected %s\n%s\n%s^",
		strings.Count(before, "\n")+1, column+1, e.Expected, strings.TrimSuffix(line, "\r"), strings.Repeat(" ", column))
}

// scanner reads tokens on demand, since what a field may hold depends on where it stands.
type scanner struct {
	text   string
	offset int
}

// rest skips white space and returns what is left.
func (s *scanner) rest() string {
	rest := strings.TrimLeft(s.text[s.offset:], spaces)
	s.offset = len(s.text) - len(rest)
	return rest
}

func (s *scanner) fail(expected string) {
	s.rest()
	panic(&Error{s.text, s.offset, expected})
}

func (s *scanner) atEnd() bool { return s.rest() == "" }

func (s *scanner) atString() bool {
	return strings.HasPrefix(s.rest(), `"`) || strings.HasPrefix(s.rest(), "'")
}

func (s *scanner) take(mark string) bool {
	found := strings.HasPrefix(s.rest(), mark)
	if found {
		s.offset += len(mark)
	}
	return found
}

func (s *scanner) expect(mark string) {
	if !s.take(mark) {
		s.fail(mark)
	}
}

// span takes the characters from here on that are wanted.
func (s *scanner) span(wanted func(rune) bool) string {
	rest := s.text[s.offset:]
	length := len(rest) - len(strings.TrimLeftFunc(rest, wanted))
	s.offset += length
	return rest[:length]
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isWordCharacter(r rune) bool {
	return r == '_' || r == '?' || isDigit(r) || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

func (s *scanner) word(expected string) string {
	s.rest()
	word := s.span(isWordCharacter)
	if word == "" {
		s.fail(expected)
	}
	return word
}

// takeWords takes all of the words, or none.
func (s *scanner) takeWords(words ...string) bool {
	probe := *s
	for _, word := range words {
		probe.rest()
		if probe.span(isWordCharacter) != word {
			return false
		}
	}
	*s = probe
	return true
}

// field reads a name and any dotted path after it, as written.
func (s *scanner) field() value.String {
	s.rest()
	start := s.offset
	s.word("a field")
	for strings.HasPrefix(s.text[s.offset:], ".") {
		s.offset++
		s.pathStep()
	}
	return value.String(s.text[start:s.offset])
}

func (s *scanner) pathStep() {
	rest := s.text[s.offset:]
	switch {
	case strings.HasPrefix(rest, `match("`):
		s.skipPast(len(`match("`), `")`)
	case strings.HasPrefix(rest, `"`):
		s.skipPast(1, `"`)
	case s.span(func(r rune) bool { return !strings.ContainsRune(spaces+`.",[]!<=>~(){}`, r) }) == "":
		s.fail("a name after the dot")
	}
	probe := *s
	if strings.HasPrefix(s.text[s.offset:], "[") && probe.take("[") && probe.span(isDigit) != "" && probe.take("]") {
		*s = probe
	}
}

func (s *scanner) skipPast(opening int, closing string) {
	length := strings.Index(s.text[s.offset+opening:], closing)
	if length < 0 {
		s.fail("a closing " + closing)
	}
	s.offset += opening + length + len(closing)
}

// quoted reads a string. Double quotes have JSON's escapes; in single quotes only \' is one.
func (s *scanner) quoted() value.Value {
	rest := s.rest()
	end := 1
	for ; end < len(rest) && rest[end] != rest[0]; end++ {
		if rest[end] == '\\' {
			end++
		}
	}
	if end >= len(rest) {
		s.fail("a closing quote for this string")
	}
	var text value.Value = value.String(strings.ReplaceAll(rest[1:end], `\'`, "'"))
	if rest[0] == '"' {
		var err error
		if text, err = value.ParseJSON([]byte(rest[:end+1])); err != nil {
			s.fail("JSON's escapes between double quotes (write a backslash twice, or use single quotes)")
		}
	}
	s.offset += end + 1
	return text
}

func (s *scanner) number() value.Value {
	s.rest()
	probe := *s
	digits := probe.span(func(r rune) bool { return isDigit(r) || strings.ContainsRune("+-.eE", r) })
	number, err := value.ParseJSON([]byte(digits))
	if err != nil {
		s.fail("a value: a quoted string, a number, true or false")
	}
	*s = probe
	return number
}
