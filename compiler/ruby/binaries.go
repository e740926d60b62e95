package ruby

import (
	"unicode/utf8"
	"unsafe"

	"bunraku/events/value"
)

// binaries are the strings that Ruby made in its binary encoding, as
// base64('decode', ...) does. To Puppet code they are strings like any other,
// but a catalog has them as Binary. A string has no room for such a mark, so
// they are known by where their bytes are.
type binaries struct{ lengths map[*byte]int }

func (b *binaries) add(text []byte) value.String {
	if b == nil || len(text) == 0 {
		return value.String(text)
	}
	if b.lengths == nil {
		b.lengths = map[*byte]int{}
	}
	b.lengths[&text[0]] = len(text)
	return value.String(unsafe.String(&text[0], len(text)))
}

func (b *binaries) has(text value.String) bool {
	return b != nil && b.lengths != nil && text != "" && b.lengths[unsafe.StringData(string(text))] == len(text)
}

// MadeBinary reports whether Ruby has made any string in its binary encoding.
func (s *Session) MadeBinary() bool { return s.binaries.lengths != nil }

// IsBinary reports whether a string is in Ruby's binary encoding. One that is
// no text must have been made from such a string.
func (s *Session) IsBinary(text value.String) bool {
	return s.binaries.has(text) || !utf8.ValidString(string(text))
}
