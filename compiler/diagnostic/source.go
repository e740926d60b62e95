package diagnostic

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxQuoted bounds the source text in a Place: generated files have huge lines.
const maxQuoted = 400

// Decode drops a UTF-8 byte order mark, and refuses text that is marked as UTF-16 or UTF-32.
func Decode(text string) (string, error) {
	for _, mark := range []string{"\xff\xfe", "\xfe\xff", "\x00\x00\xfe\xff"} {
		if strings.HasPrefix(text, mark) {
			return "", errors.New("the file is saved as UTF-16 or UTF-32; save it as UTF-8")
		}
	}
	return strings.TrimPrefix(text, "\uFEFF"), nil
}

// Source is a text and its lines. It is read-only.
type Source struct {
	Text   string
	starts []int32
}

// NewSource indexes the lines of a text.
func NewSource(text string) *Source {
	starts := make([]int32, 1, strings.Count(text, "\n")+1)
	for offset := 0; ; {
		length := strings.IndexByte(text[offset:], '\n')
		if length < 0 {
			return &Source{Text: text, starts: starts}
		}
		offset += length + 1
		starts = append(starts, int32(offset))
	}
}

// LineAt returns the line, from 1, that holds a byte offset.
func (s *Source) LineAt(offset int) int {
	index, found := slices.BinarySearch(s.starts, int32(offset))
	if found {
		return index + 1
	}
	return max(index, 1)
}

// LineStart returns the byte offset of a line, counted from 1.
func (s *Source) LineStart(line int) int { return int(s.starts[line-1]) }

// PlaceAt locates a byte offset.
func (s *Source) PlaceAt(path string, offset int) Place {
	offset = min(max(offset, 0), len(s.Text))
	line := s.LineAt(offset)
	return s.PlaceOf(path, line, utf8.RuneCountInString(s.Text[s.starts[line-1]:offset])+1)
}

// PlaceOf adds the source text to a line and column. The column may be zero.
func (s *Source) PlaceOf(path string, line, column int) Place {
	place := Place{File: path, Line: line, Column: column}
	if line >= 1 && line <= len(s.starts) {
		text := s.Text[s.starts[line-1]:]
		text, _, _ = strings.Cut(text[:min(len(text), maxQuoted)], "\n")
		place.Text = strings.ToValidUTF8(strings.TrimSuffix(text, "\r"), "\uFFFD")
	}
	return place
}
