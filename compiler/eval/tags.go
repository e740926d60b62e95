package eval

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// tagSet holds distinct tags in lower case, in the order added. It only grows.
type tagSet []string

// add adds a valid tag in lower case, and each part of a qualified one.
func (t *tagSet) add(tag string) {
	if slices.Contains(*t, tag) {
		return
	}
	*t = append(*t, tag)
	for part := range tagParts(tag) {
		if !slices.Contains(*t, part) {
			*t = append(*t, part)
		}
	}
}

// tagParts yields the parts of a qualified tag, and nothing for a plain one.
func tagParts(tag string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !strings.Contains(tag, "::") {
			return
		}
		for rest := tag; rest != "" && rest != "::"; {
			var part string
			if part, rest, _ = strings.Cut(rest, "::"); !yield(part) {
				return
			}
		}
	}
}

var errTooManyTags = fmt.Errorf("a resource has more than the limit of %d tags", maxTagCount)

// addValue adds the tags in a tag parameter or the arguments of tag().
func (t *tagSet) addValue(v value.Value) error {
	if v == value.Undef {
		return nil
	}
	for _, item := range appendFlat(nil, v) {
		if item == value.Undef {
			continue
		}
		tag := types.Downcase(types.RubyText(item))
		if !validTag(tag) {
			return invalidTag(tag)
		}
		if len(*t)+strings.Count(tag, "::") >= maxTagCount {
			return errTooManyTags
		}
		t.add(tag)
	}
	return nil
}

// merge adds the tags of another set.
func (t *tagSet) merge(other tagSet) {
	own := *t
	for _, tag := range other {
		if !slices.Contains(own, tag) {
			*t = append(*t, tag)
		}
	}
}

func validTag(tag string) bool {
	tag = strings.TrimSuffix(tag, "\n")
	for i, r := range tag {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && (i == 0 || r != ':' && r != '.' && r != '-') {
			return false
		}
	}
	return tag != ""
}

func invalidTag(tag string) error {
	return fmt.Errorf("'%s' is not a valid tag: it takes letters, digits and underscores, and after the first character also ':', '.' and '-'", tag)
}

// catalogTags are the tags of the catalog itself, which can be many.
type catalogTags struct {
	list []string
	has  map[string]bool
}

func (t *catalogTags) merge(tags tagSet) {
	for _, tag := range tags {
		if !t.has[tag] {
			t.has[tag], t.list = true, append(t.list, tag)
		}
	}
}
