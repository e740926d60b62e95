package types

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"bunraku/events/value"
)

const (
	integerLetters = "dxXobB"
	floatLetters   = "eEfgGaA"
)

// formatSingle writes a value that is not a collection.
func formatSingle(v value.Value, s style, in indentation) (string, error) {
	if strings.ContainsAny(s.flags, delimiters) && !s.ignoresDelimiters(v) {
		return "", fmt.Errorf("the format for %s cannot have a delimiter", Label(v))
	}
	switch v := v.(type) {
	case value.String:
		return s.formatString(string(v)), s.require("cCudspt", "String")
	case value.Int, value.BigInt, value.Float:
		return s.formatNumber(v)
	case value.Bool:
		return s.formatBoolean(v)
	case value.Binary:
		return s.formatBinary(v)
	case *pattern:
		if s.letter == 'p' {
			return s.fit(v.String()), nil
		}
		return s.fit(s.quotedIfAlternate(v.Source())), s.require("sp", "Regexp")
	case Type:
		if err := checkTypeText(v); err != nil {
			return "", err
		}
		return s.fit(s.pick(v.String(), s.letter == 's', `"`+v.String()+`"`)), s.require("sp", "Type")
	case *Instance, *URI:
		if s.letter == 'p' {
			return spell(v, printer{indent: in.on || s.has('#'), level: in.level}), nil
		} else if is[*URI](v) {
			return s.fit(s.quotedIfAlternate(Text(v))), s.require("sp", "URI")
		}
		return Text(v), s.require("spq", "Object")
	}
	switch v {
	case value.Undef:
		return s.formatUndef(), s.require("nuvVsp"+integerLetters+floatLetters, "Undef")
	case value.Default:
		word := map[bool]string{false: "default", true: "Default"}[s.letter == 'D']
		return s.fit(s.pick(word, true, `"`+word+`"`)), s.require("dDsp", "Default")
	}
	return s.format(v)
}

// ignoresDelimiters tells the formats that Puppet writes itself from those that it hands to Ruby, which refuses the flag.
func (s style) ignoresDelimiters(v value.Value) bool {
	switch v.(type) {
	case value.String:
		return s.letter == 'p' || s.letter != 's' && s.has('#')
	case value.Bool:
		return strings.IndexByte(integerLetters+floatLetters, s.letter) < 0
	case *URI:
		return s.letter == 'p'
	}
	return v == value.Undef || v == value.Default || is[*Instance](v)
}

func (s style) fit(text string) string { return s.pad(s.cut(text)) }

// pick gives the alternate text if the style has the # flag and that applies.
func (s style) pick(usual string, applies bool, alternate string) string {
	if applies && s.has('#') {
		return alternate
	}
	return usual
}

func (s style) quotedIfAlternate(text string) string {
	return s.pick(text, true, string(appendQuoted(nil, text)))
}

func (s style) formatString(text string) string {
	switch s.letter {
	case 's':
		return s.fit(text)
	case 'p':
		return s.fit(s.pick(string(appendQuoted(nil, text)), true, string(appendDoubleQuoted(nil, text))))
	case 'c':
		text = Capitalize(text)
	case 'C':
		text = strings.Join(mapped(strings.Split(text, "::"), Capitalize), "::")
	case 'u':
		text = Upcase(text)
	case 'd':
		text = Downcase(text)
	case 't':
		text = strings.Trim(text, Whitespace)
	}
	return s.fit(s.quotedIfAlternate(text))
}

func (s style) formatNumber(number value.Value) (string, error) {
	letters := integerLetters + floatLetters + "sp"
	if !is[value.Float](number) {
		letters += "c"
	}
	if err := s.require(letters, kindName(number)); err != nil {
		return "", err
	}
	switch {
	case s.letter == 's' || s.letter == 'c':
		text, err := verb{precision: -1, letter: s.letter}.format(number)
		return s.fit(s.pick(text, true, `"`+text+`"`)), err
	case strings.IndexByte(floatLetters, s.letter) >= 0:
		number = value.Float(FloatOf(number))
	}
	return s.format(number)
}

func (s style) formatBoolean(b value.Bool) (string, error) {
	word := Text(b)
	switch s.letter {
	case 's', 'p':
		return s.fit(word), nil
	case 'y', 'Y':
		word = map[value.Bool]string{true: "yes", false: "no"}[b]
	case 't', 'T':
	default:
		if err := s.require("tTyYsp"+integerLetters+floatLetters, "Boolean"); err != nil {
			return "", err
		}
		return s.formatNumber(quantity(b))
	}
	if s.letter < 'a' {
		word = Capitalize(word)
	}
	return s.fit(s.pick(word, true, word[:1])), nil
}

func (s style) formatUndef() string {
	words, ok := map[byte][2]string{
		'n': {"nil", "null"}, 'u': {"undef", "undefined"}, 'v': {"n/a", "n/a"}, 'V': {"N/A", "N/A"}, 's': {"", `""`}, 'p': {"undef", `"undef"`},
	}[s.letter]
	if !ok {
		return s.fit("NaN")
	}
	return s.fit(s.pick(words[0], true, words[1]))
}

func (s style) formatBinary(bytes value.Binary) (string, error) {
	text := Text(bytes)
	switch s.letter {
	case 'p':
		return `Binary("` + s.fit(text) + `")`, nil
	case 's':
		if text = string(bytes); !s.has('#') && !utf8.ValidString(text) {
			return "", value.ErrNotUTF8
		}
	case 'b':
		text = string(slices.Concat(mapped(slices.Collect(slices.Chunk([]byte(text), 60)), func(line []byte) []byte { return append(line, '\n') })...))
	case 'u':
		text = base64.URLEncoding.EncodeToString([]byte(bytes))
	case 't', 'T':
		text = cmp.Or(map[byte]string{'T': "BINARY"}[s.letter], "Binary")
	}
	return s.fit(s.pick(text, true, Inspect(value.String(text)))), s.require("bButTsp", "Binary")
}
