package types

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"bunraku/events/value"
)

// style says how String.new writes the values of one type.
type style struct {
	verb
	subject Type
	// separator and arrow stand between a collection's entries and within a hash's. They are undef if not chosen.
	separator, arrow value.Value
	// elements are the styles for what a collection holds, other than collections.
	elements []style
}

func plainStyle(subject Type, letter byte) style {
	return style{precision: -1, letter: letter, subject: subject, separator: value.Undef, arrow: value.Undef}
}

func collectionStyle(subject Type, letter byte) style {
	s := plainStyle(subject, letter)
	s.elements = []style{plainStyle(Any, 'p')}
	return s
}

func defaultStyles() []style {
	return []style{
		plainStyle(anyObject, 'p'), plainStyle(Float, 'f'), plainStyle(Numeric, 'd'), collectionStyle(Array, 'a'),
		collectionStyle(Hash, 'h'), plainStyle(Binary, 'B'), plainStyle(Any, 's'),
	}
}

// Format is String.new. Formats is undef or default, one format, or a hash of formats by type.
func Format(v, formats value.Value) (text string, err error) {
	defer Recover(&err)
	var chosen []style
	switch formats := formats.(type) {
	case value.String:
		if !is[value.Array](v) && !is[*value.Hash](v) && !is[*Iterator](v) {
			return formatSingle(v, must(parseStyle(Any, formats)), indentation{})
		}
		chosen = []style{must(parseStyle(must(Parse(kindName(v), nil)), formats))}
	case *value.Hash:
		chosen = must(parseStyles(formats))
	default:
		if number, ok := v.(value.Int); ok {
			return Text(number), nil
		}
	}
	g := new(guard)
	return formatValue(v, g.mergeStyles(defaultStyles(), chosen), indentation{}, g), nil
}

var styleText = lazyPattern(`\A%([\s\[+#0{<(|-]*)([1-9]\d{0,5})?(?:\.(\d{1,6}))?([a-zA-Z])\z`)

func parseStyle(subject Type, format value.Value) (style, error) {
	parts := styleText().FindStringSubmatch(Text(format))
	if parts == nil {
		return style{}, fmt.Errorf("%s is not a format of the form %%<flags><width>.<precision><letter>", sample(format))
	}
	s := plainStyle(subject, parts[4][0])
	s.flags = parts[1]
	s.width, _ = strconv.Atoi(parts[2])
	s.precision, _ = strconv.Atoi(cmp.Or(parts[3], "-1"))
	if len(slices.Compact(slices.Sorted(slices.Values([]byte(s.flags))))) != len(s.flags) ||
		strings.IndexAny(s.flags, delimiters) != strings.LastIndexAny(s.flags, delimiters) {
		return s, fmt.Errorf("the format %s repeats a flag or has two delimiters", sample(format))
	}
	return s, nil
}

func parseStyles(formats *value.Hash) (styles []style, err error) {
	// Ordering the formats takes quadratic time.
	const maxFormatCount = 100
	if formats.Len() > maxFormatCount {
		return nil, fmt.Errorf("a hash of formats has more than the limit of %d entries", maxFormatCount)
	}
	for key, format := range formats.All() {
		subject, ok := key.(Type)
		if !ok {
			return nil, fmt.Errorf("formats are chosen by type, not by %s", Label(key))
		}
		details, detailed := format.(*value.Hash)
		if detailed {
			format = value.Dig(details, "format")
		}
		if !all(details.Keys(), enumOf([]string{"format", "separator", "separator2", "string_formats"}, false).Accepts) {
			return nil, errors.New("a collection's format can have only format, separator, separator2 and string_formats")
		}
		s, err := parseStyle(subject, format)
		if nested, ok := value.Dig(details, "string_formats").(*value.Hash); ok && err == nil {
			s.elements, err = parseStyles(nested)
		}
		if err != nil {
			return nil, err
		}
		s.separator, s.arrow = value.Dig(details, "separator"), value.Dig(details, "separator2")
		styles = append(styles, s)
	}
	return styles, nil
}

// mergeStyles lays chosen styles over the usual ones, and puts narrow types first.
func (g *guard) mergeStyles(usual, chosen []style) []style {
	if chosen == nil || usual == nil {
		return append(usual, chosen...)
	}
	merged := slices.Clone(chosen)
	for _, s := range usual {
		same := slices.IndexFunc(chosen, func(c style) bool { return c.subject.Identity() == s.subject.Identity() })
		switch {
		case slices.ContainsFunc(chosen, func(c style) bool {
			return g.assignable(c.subject, s.subject) && c.subject.Identity() != s.subject.Identity()
		}):
		case same >= 0:
			merged[same].elements = g.mergeStyles(s.elements, chosen[same].elements)
		default:
			merged = append(merged, s)
		}
	}
	// A type comes after all that it includes, so it is enough to count those.
	included := func(wide style) (n int) {
		for _, s := range append(chosen, usual...) {
			if g.assignable(wide.subject, s.subject) {
				n++
			}
		}
		return n
	}
	rank := func(s style) int {
		return slices.Index([]string{"Struct", "Hash", "Tuple", "Array", "Pattern", "Enum", "String"}, s.subject.Name())
	}
	slices.SortStableFunc(merged, func(a, b style) int { return cmp.Or(included(a)-included(b), rank(a)-rank(b)) })
	return merged
}

func (g *guard) styleFor(v value.Value, styles []style) style {
	for _, s := range styles {
		if g.accepts(s.subject, v) && (s.subject != anyObject || !is[Type](v)) {
			return s
		}
	}
	return plainStyle(Any, 's')
}

// indentation is where a value stands in output that may span lines.
type indentation struct {
	level int
	// on is set within a collection that has the # flag.
	on bool
	// follows is set for an array's element, which starts a line if it is a collection.
	follows bool
}

func (in indentation) lineBreak() string {
	if in.on && in.follows {
		return string(breakLine(nil, in.level))
	}
	return ""
}

// formatValue, like the functions below it, panics with an *Abort.
func formatValue(v value.Value, styles []style, in indentation, g *guard) (text string) {
	switch s := g.styleFor(v, styles); v := v.(type) {
	case *Iterator:
		return formatValue(Splat(v), styles, in, g)
	case value.Array:
		text = formatArray(v, s, styles, in, g)
	case *value.Hash:
		if s.letter == 'a' {
			return formatValue(Splat(v), styles, in, g)
		}
		text = formatHash(v, s, styles, in, g)
	default:
		text = must(formatSingle(v, s, in))
	}
	checkLength(len(text))
	return text
}

func isCollection(v value.Value) bool { return is[value.Array](v) || is[*value.Hash](v) }

func (s style) element(v value.Value, styles []style, in indentation, g *guard) string {
	if instance, ok := v.(*Instance); !isCollection(v) && (!ok || is[*refinement](instance.detailedType())) {
		if styles = s.elements; styles == nil {
			styles = []style{plainStyle(Any, 'p')}
		}
	}
	return formatValue(v, styles, in, g)
}

const delimiters = "[{(<|"

func (s style) delimiters(usual byte) (opening, closing string) {
	if i := strings.IndexAny(s.flags, delimiters); i >= 0 {
		usual = s.flags[i]
	} else if s.has(' ') {
		return "", ""
	}
	return string(usual), string("]})>|"[strings.IndexByte(delimiters, usual)])
}

func textOr(v value.Value, usual string) string {
	if v == value.Undef {
		return usual
	}
	return Text(v)
}

func (s style) require(letters, typeName string) error {
	if strings.IndexByte(letters, s.letter) < 0 {
		return fmt.Errorf("%s takes the formats %s, not %c", withArticle(typeName), strings.Join(strings.Split(letters, ""), " "), s.letter)
	}
	return nil
}

func formatArray(array value.Array, s style, styles []style, in indentation, g *guard) string {
	must(s, s.require("asp", "Array"))
	pretty := s.has('#')
	in.on = in.on || pretty
	inner := indentation{in.level + 1, pretty, true}
	texts, run, tooWide, totalLength := make([]string, len(array)), 0, false, 0
	for i, item := range array {
		texts[i] = s.element(item, styles, inner, g)
		totalLength += len(texts[i])
		checkLength(totalLength)
		if run += utf8.RuneCountInString(texts[i]); isCollection(item) {
			run = 0
		}
		tooWide = tooWide || pretty && s.width > 0 && run > s.width
	}
	opening, closing := s.delimiters('[')
	out := []byte(in.lineBreak() + opening)
	for i, item := range array {
		switch {
		case i > 0:
			out = append(out, textOr(s.separator, ", ")...)
			if !isCollection(item) && (tooWide || pretty && isCollection(array[i-1])) {
				out = breakLine(out, inner.level)
			}
		case tooWide && !isCollection(item):
			out = append(out, ' ')
		}
		if strings.HasPrefix(texts[i], "\n") {
			out = breakLine(out, 0)
			out = out[:len(out)-1]
		}
		out = append(out, texts[i]...)
		checkLength(len(out))
	}
	return string(out) + closing
}

func formatHash(hash *value.Hash, s style, styles []style, in indentation, g *guard) string {
	must(s, s.require("hasp", "Hash"))
	separator, padding := textOr(s.separator, ", "), ""
	opening, closing := s.delimiters('{')
	if s.has('#') {
		if !strings.HasSuffix(separator, "\n") {
			separator = strings.TrimRight(separator, Whitespace)
		}
		in.on, separator, padding = true, separator+"\n", strings.Repeat("  ", in.level+1)
		opening, closing = opening+"\n", string(breakLine(nil, in.level))+closing
	}
	inner := indentation{level: in.level + 1}
	entries, totalLength := make([]string, 0, hash.Len()), 0
	for key, item := range hash.All() {
		entries = append(entries, padding+s.element(key, styles, inner, g)+textOr(s.arrow, " => ")+s.element(item, styles, inner, g))
		totalLength += len(entries[len(entries)-1]) + len(separator)
		checkLength(totalLength)
	}
	return in.lineBreak() + opening + strings.Join(entries, separator) + closing
}
