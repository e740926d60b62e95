package types

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"bunraku/events/value"
)

// Text is v as string interpolation shows it. It can panic with an *Abort.
func Text(v value.Value) string {
	if text, ok := v.(value.String); ok {
		return string(text)
	}
	return string(AppendText(nil, v))
}

// AppendText appends Text(v).
func AppendText(out []byte, v value.Value) []byte {
	checkText(out)
	switch v := v.(type) {
	case value.String:
		return append(out, v...)
	case value.Int:
		return strconv.AppendInt(out, int64(v), 10)
	case value.Bool:
		return strconv.AppendBool(out, bool(v))
	case value.BigInt:
		return append(out, v...)
	case value.Binary:
		return base64.StdEncoding.AppendEncode(out, []byte(v))
	case value.Array, *value.Hash:
		return appendCollection(out, v, " => ", AppendText)
	case Type:
		return append(out, must(v, checkTypeText(v)).String()...)
	case fmt.Stringer:
		return append(out, v.String()...)
	}
	if v == value.Default {
		return append(out, "default"...)
	}
	return out
}

func appendCollection(out []byte, v value.Value, arrow string, appendItem func([]byte, value.Value) []byte) []byte {
	if hash, ok := v.(*value.Hash); ok {
		out = append(out, '{')
		for i := range hash.Len() {
			if i > 0 {
				out = append(out, ", "...)
			}
			key, item := hash.At(i)
			out = appendItem(append(appendItem(out, key), arrow...), item)
		}
		return append(out, '}')
	}
	out = append(out, '[')
	for i, item := range v.(value.Array) {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = appendItem(out, item)
	}
	return append(out, ']')
}

// RubyText is what Ruby's to_s gives for v.
func RubyText(v value.Value) string {
	switch v := v.(type) {
	case value.Array, *value.Hash:
		return Inspect(v)
	case *pattern:
		return "(?-mix:" + v.Escaped() + ")"
	}
	return Text(v)
}

// Inspect is what Ruby 3.3's inspect gives for v. Where that holds a memory address, it is Text.
func Inspect(v value.Value) string { return string(appendInspected(nil, v)) }

func appendInspected(out []byte, v value.Value) []byte {
	checkText(out)
	switch v := v.(type) {
	case value.String:
		return appendRubyQuoted(out, string(v))
	case value.Array, *value.Hash:
		return appendCollection(out, v, "=>", appendInspected)
	case *value.Sensitive:
		return append(out, "#<"+value.Redacted+">"...)
	case *SemVerRange:
		return append(out, v.Canonical()...)
	case *URI:
		return append(out, v.inspect()...)
	}
	switch v {
	case value.Undef:
		return append(out, "nil"...)
	case value.Default:
		return append(out, ":default"...)
	}
	return AppendText(out, v)
}

func appendRubyQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		escape := strings.IndexRune("\"\\\n\r\t\f\v\b\a\x1b", r)
		switch {
		case escape >= 0:
			out = append(out, '\\', `"\nrtfvbae`[escape])
		case r == '#' && len(text) > 1 && strings.IndexByte("{$@", text[1]) >= 0:
			out = append(out, `\#`...)
		case r == 0x7f || r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\x%02X`, text[0])
		case unicode.IsGraphic(r) || unicode.In(r, unicode.Cf, unicode.Co):
			out = append(out, text[:size]...)
		case r > 0xffff:
			out = fmt.Appendf(out, `\u{%X}`, r)
		default:
			out = fmt.Appendf(out, `\u%04X`, r)
		}
		text = text[size:]
	}
	return append(out, '"')
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func lowerASCII(c byte) byte {
	if c >= 'A' && c <= 'Z' {
		return c + ('a' - 'A')
	}
	return c
}

// Upcase maps letters as Ruby does, so that ß becomes SS.
func Upcase(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

// Downcase maps letters as Ruby does, which has no rule for a final sigma.
func Downcase(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und, cases.HandleFinalSigma(false)).String(text)
}

// Capitalize puts the first character in title case and the others in lower case.
func Capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if first < utf8.RuneSelf {
		return strings.ToUpper(text[:size]) + Downcase(text[size:])
	}
	return cases.Title(language.Und).String(text[:size]) + Downcase(text[size:])
}

// Whitespace is what Ruby's strip removes.
const Whitespace = "\x00\t\n\v\f\r "
