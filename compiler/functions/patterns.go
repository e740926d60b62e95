package functions

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"bunraku/compiler/regex"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// patternOf reads a regular expression, its source, or a Regexp type. A bare Regexp matches everywhere.
func patternOf(v value.Value) (*regex.Regexp, error) {
	switch v := v.(type) {
	case *regex.Regexp:
		return v, nil
	case types.Type:
		if patterns, ok := types.Patterns(v); ok && len(patterns) == 1 {
			return patterns[0], nil
		}
		return regex.Compile("")
	}
	return regex.Compile(text(v))
}

func split(c Context, args []value.Value, _ Block) (value.Value, error) {
	if sensitive, ok := args[0].(*value.Sensitive); ok {
		pieces, err := split(c, []value.Value{sensitive.Secret, args[1]}, nil)
		return &value.Sensitive{Secret: pieces}, err
	}
	re, err := patternOf(args[1])
	if err != nil {
		return nil, err
	}
	pieces, err := re.Split(text(args[0]))
	return value.Strings(pieces), err
}

// eachString applies a function to a string, or to each string of an array.
func eachString(subject value.Value, apply func(string) (value.Value, error)) (value.Value, error) {
	if s, ok := subject.(value.String); ok {
		return apply(string(s))
	}
	var deadline regex.Deadline
	var total types.Total
	return rebuild(subject, false, func(item value.Value) (value.Value, error) {
		if err := deadline.Check(); err != nil {
			return nil, err
		}
		result, err := apply(text(item))
		if err != nil {
			return nil, err
		}
		return result, total.Add(result)
	})
}

func match(_ Context, args []value.Value, _ Block) (value.Value, error) {
	var deadline regex.Deadline
	return eachString(args[0], func(subject string) (value.Value, error) { return firstMatch(subject, args[1], &deadline) })
}

// firstMatch lists the groups of the first pattern that matches, or gives undef.
func firstMatch(subject string, patterns value.Value, deadline *regex.Deadline) (value.Value, error) {
	if err := deadline.Check(); err != nil {
		return nil, err
	}
	switch patterns := patterns.(type) {
	case value.String, *regex.Regexp:
		re, err := patternOf(patterns)
		if err != nil {
			return nil, err
		}
		found, err := re.Find(subject)
		return groupsOf(found), err
	case value.Array:
		for _, pattern := range patterns {
			if groups, err := firstMatch(subject, pattern, deadline); groups != value.Undef || err != nil {
				return groups, err
			}
		}
		return value.Undef, nil
	case types.Type:
		if listed, ok := types.Patterns(patterns); ok {
			choices := make(value.Array, len(listed))
			for i, re := range listed {
				choices[i] = re
			}
			return firstMatch(subject, choices, deadline)
		}
	}
	return nil, fmt.Errorf("match() cannot use %s as a pattern", types.Label(patterns))
}

// groupsOf lists a match's groups, with undef for those that took no part. For no match it is undef.
func groupsOf(match *regex.Match) value.Value {
	if match == nil {
		return value.Undef
	}
	groups := make(value.Array, match.Len())
	for i := range groups {
		groups[i] = value.Undef
		if group, ok := match.Group(i); ok {
			groups[i] = value.String(group)
		}
	}
	return groups
}

func regsubst(c Context, args []value.Value, _ Block) (value.Value, error) {
	pattern, flags := args[1], types.Text(types.Argument(args, 3))
	if len(args) == 5 {
		deprecated(c, "regsubst() is given an encoding")
	}
	if _, isType := pattern.(types.Type); isType {
		// Puppet takes the pattern of a Regexp type as plain text.
		re, _ := patternOf(pattern)
		pattern = value.String(regex.Quote(re.Source()))
	} else if options := strings.Map(regexpOption, flags); options != "" {
		pattern = value.String("(?" + options + ")" + text(pattern))
	}
	re, err := patternOf(pattern)
	if err != nil {
		return nil, err
	}
	replace := replacer(args[2])
	return eachString(args[0], func(subject string) (value.Value, error) {
		replaced, err := re.Replace(subject, strings.Contains(flags, "G"), replace)
		return value.String(replaced), err
	})
}

func regexpOption(flag rune) rune {
	if i := strings.IndexRune("EIM", flag); i >= 0 {
		return rune("xim"[i])
	}
	return -1
}

func replacer(replacement value.Value) func([]byte, *regex.Match) ([]byte, error) {
	return func(out []byte, match *regex.Match) ([]byte, error) {
		if len(out) > types.MaxText {
			return nil, types.ErrTextTooLong
		}
		if table, ok := replacement.(*value.Hash); ok {
			whole, _ := match.Group(0)
			return types.AppendText(out, value.Dig(table, whole)), nil
		}
		return match.Expand(out, text(replacement))
	}
}

func indexInString(_ Context, args []value.Value, _ Block) (value.Value, error) {
	subject, offset := text(args[0]), -1
	if re, ok := args[1].(*regex.Regexp); !ok {
		offset = strings.Index(subject, text(args[1]))
	} else if found, err := re.Find(subject); err != nil {
		return nil, err
	} else if found != nil {
		offset, _ = found.Span()
	}
	if offset < 0 {
		return value.Undef, nil
	}
	return value.Int(utf8.RuneCountInString(subject[:offset])), nil
}
