package regex

import (
	"fmt"
	"slices"
	"strings"
)

// Match is one occurrence of a pattern in a text.
type Match struct {
	text string
	// spans holds the byte offsets of each group, or -1 for one that took no part.
	spans []int
	re    *Regexp
}

// Len counts the groups, with the whole match as group 0.
func (m *Match) Len() int { return len(m.spans) / 2 }

// Group returns what a group matched, and false if it took no part or does not exist.
func (m *Match) Group(number int) (string, bool) {
	if number < 0 || number >= m.Len() || m.spans[2*number] < 0 {
		return "", false
	}
	return m.text[m.spans[2*number]:m.spans[2*number+1]], true
}

// Subject returns the text that was searched.
func (m *Match) Subject() string { return m.text }

// Span returns the byte offsets of the whole match.
func (m *Match) Span() (from, to int) { return m.spans[0], m.spans[1] }

// Expand appends a replacement, filling in \0 to \9, \k<name>, \&, \`, \' and \\.
func (m *Match) Expand(out []byte, template string) ([]byte, error) {
	for {
		literal, rest, found := strings.Cut(template, `\`)
		if !found || rest == "" {
			return append(out, template...), nil
		}
		out, template = append(out, literal...), rest[1:]
		var piece string
		switch c := rest[0]; {
		case c == '0' || c == '&':
			piece, _ = m.Group(0)
		case c >= '1' && c <= '9':
			if len(m.re.tree.names) == 0 {
				piece, _ = m.Group(int(c - '0'))
			}
		case c == '`':
			piece = m.text[:m.spans[0]]
		case c == '\'':
			piece = m.text[m.spans[1]:]
		case c == '\\':
			piece = `\`
		case strings.HasPrefix(rest, "k<"):
			name, after, closed := strings.Cut(rest[2:], ">")
			numbers := m.re.tree.names[name]
			if !closed || numbers == nil {
				return nil, fmt.Errorf("the replacement names the group %q, which %s does not have", name, m.re)
			}
			piece, template = m.lastOf(numbers), after
		default:
			piece = `\` + rest[:1]
		}
		out = append(out, piece...)
		if len(out) > maxReplacedLength {
			return nil, fmt.Errorf("the text would be longer than %d MiB", maxReplacedLength>>20)
		}
	}
}

func (m *Match) lastOf(numbers []int) string {
	for _, number := range slices.Backward(numbers) {
		if text, ok := m.Group(number); ok {
			return text
		}
	}
	return ""
}

// Replace rewrites the first match, or all, with what replace appends for it.
func (re *Regexp) Replace(text string, all bool, replace func(out []byte, match *Match) ([]byte, error)) (string, error) {
	matches, err := re.firstOrAll(text, all)
	if len(matches) == 0 {
		return text, err
	}
	out, done := make([]byte, 0, len(text)+16), 0
	for i := range matches {
		from, to := matches[i].Span()
		if out, err = replace(append(out, text[done:max(done, from)]...), &matches[i]); err != nil {
			return "", err
		}
		done = to
	}
	return string(append(out, text[done:]...)), nil
}

func (re *Regexp) firstOrAll(text string, all bool) ([]Match, error) {
	if all {
		return re.FindAll(text)
	}
	match, err := re.Find(text)
	if match == nil {
		return nil, err
	}
	return []Match{*match}, nil
}

// Split cuts text at each match as Ruby does: groups are kept among the
// pieces, and empty pieces at the end are dropped.
func (re *Regexp) Split(text string) ([]string, error) {
	pieces, err := re.pieces(text)
	for len(pieces) > 0 && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces, err
}

func (re *Regexp) pieces(text string) ([]string, error) {
	if separator, ok := re.tree.root.literal(); ok {
		if len(text) > re.maxMatchCount() && strings.Count(text, separator) > re.maxMatchCount() {
			return nil, errTooManyMatches
		}
		return strings.Split(text, separator), nil
	}
	matches, err := re.FindAll(text)
	if err != nil {
		return nil, err
	}
	pieces, done := make([]string, 0, len(matches)+1), 0
	for _, match := range matches {
		from, to := match.Span()
		if to == done {
			continue
		}
		pieces, done = append(pieces, text[done:max(done, from)]), to
		for number := 1; number < match.Len(); number++ {
			if group, ok := match.Group(number); ok {
				pieces = append(pieces, group)
			}
		}
	}
	return append(pieces, text[done:]), nil
}
