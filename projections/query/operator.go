package query

import (
	"regexp"
	"slices"
	"strings"

	"bunraku/events/value"
)

// matcher tests one value, which is decoded unless it is an object or an array.
type matcher func(value.Value) bool

// test compiles the comparison of a field with a literal.
func (f field) test(operator string, literal value.Value) (func(*run) truth, error) {
	if f.kind == detailKind {
		return nil, mistakef("%s can be extracted but not compared", f.spelling)
	}
	if f.kind == tagsKind && operator == "=" {
		return f.hasTag(literal), nil
	}
	matches, err := f.matcher(operator, literal)
	switch {
	case err != nil:
		return nil, err
	case f.hasPattern():
		return func(r *run) truth {
			return truthOf(slices.ContainsFunc(f.findAll(r), func(found encoded) bool { return matches(decodeScalar(found)) }))
		}, nil
	case f.path != nil:
		return f.testPath(operator, matches), nil
	}
	nullIsUnknown := operator != "null?" && f.kind != jsonKind
	return func(r *run) truth {
		cell := decodeScalar(f.get(r))
		if cell == value.Undef && nullIsUnknown {
			return unknown
		}
		return truthOf(matches(cell))
	}, nil
}

// testPath follows PuppetDB on paths that lead nowhere: they differ from any
// value, but otherwise compare as null does.
func (f field) testPath(operator string, matches matcher) func(*run) truth {
	return func(r *run) truth {
		found, present := f.find(r)
		switch {
		case present && (found != "null" || operator != "~"):
			return truthOf(matches(decodeScalar(found)))
		case operator == "=":
			return no
		}
		return unknown
	}
}

// hasTag searches the encoded list, since tags hold nothing that JSON escapes.
func (f field) hasTag(tag value.Value) func(*run) truth {
	quoted := show(value.String(strings.ToLower(text(tag))))
	return func(r *run) truth { return truthOf(strings.Contains(string(f.get(r).(encoded)), quoted)) }
}

func (f field) matcher(operator string, literal value.Value) (matcher, error) {
	switch operator {
	case "null?":
		wanted, ok := literal.(value.Bool)
		if !ok {
			return nil, mistakef("null? takes true or false, not %s", show(literal))
		}
		return func(v value.Value) bool { return (v == value.Undef) == bool(wanted) }, nil
	case "~":
		return f.patternMatcher(literal)
	case "~>":
		return f.pathMatcher(literal)
	case "in":
		return f.listMatcher(literal)
	}
	wanted, err := f.coerce(literal)
	switch {
	case err != nil:
		return nil, err
	case operator != "=":
		return f.orderMatcher(operator, wanted)
	case f.kind == listKind:
		return func(v value.Value) bool { return contains(v, value.Array{wanted}) }, nil
	case f.path != nil:
		return func(v value.Value) bool { return contains(v, wanted) }, nil
	}
	return func(v value.Value) bool { return compare(v, wanted) == 0 }, nil
}

// coerce gives a literal the form of the field's cells.
func (f field) coerce(literal value.Value) (value.Value, error) {
	_, isNumber := number(literal)
	switch {
	case f.kind == timeKind:
		moment, err := ParseTime(text(literal))
		return Timestamp(moment), err
	case f.kind == textKind:
		return value.String(text(literal)), nil
	case f.kind == numberKind && !isNumber:
		return nil, mistakef("%s is a number, and %s is not", f.spelling, show(literal))
	case f.kind == flagKind && literal.Kind() != value.KindBool:
		return nil, mistakef("%s is true or false, and %s is not", f.spelling, show(literal))
	}
	return literal, nil
}

func (f field) orderMatcher(operator string, bound value.Value) (matcher, error) {
	_, isNumber := number(bound)
	if f.kind != timeKind && f.kind != numberKind && f.path == nil && (f.kind != jsonKind || !isNumber) {
		return nil, mistakef("%s %s %s: only numbers and times have an order", f.spelling, operator, show(bound))
	}
	return func(v value.Value) bool {
		if f.path == nil && rank(v) != rank(bound) {
			return false
		}
		order := compare(v, bound)
		return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
	}, nil
}

func (f field) listMatcher(literal value.Value) (matcher, error) {
	_, operands, _ := split(literal)
	var items value.Array
	if len(operands) == 1 {
		items, _ = operands[0].(value.Array)
	}
	if items == nil || f.kind == listKind || f.kind == tagsKind {
		return nil, mistakef(`expected ["in", FIELD, ["array", [VALUES]]] on a field with one value, for %s`, f.spelling)
	}
	members, ranks := make(map[string]bool, len(items)), map[int]bool{}
	for _, item := range items {
		coerced, err := f.coerce(item)
		if err != nil {
			return nil, err
		}
		members[string(appendKey(nil, coerced))], ranks[rank(coerced)] = true, true
	}
	return func(v value.Value) bool { return ranks[rank(v)] && members[string(appendKey(make([]byte, 0, 128), v))] }, nil
}

func (f field) patternMatcher(literal value.Value) (matcher, error) {
	source, isText := literal.(value.String)
	if f.name == "tag" && isText {
		literal = value.String(strings.ToLower(string(source)))
	}
	pattern, err := compilePattern(literal)
	if err != nil {
		return nil, err
	}
	matches := func(v value.Value) bool { return v != value.Undef && pattern.MatchString(text(v)) }
	switch f.kind {
	case tagsKind:
		return func(v value.Value) bool {
			for _, tag := range v.(encoded).members() {
				if pattern.MatchString(tag.unquote()) {
					return true
				}
			}
			return false
		}, nil
	case listKind:
		return func(v value.Value) bool {
			items, _ := decode(v).(value.Array)
			return slices.ContainsFunc(items, matches)
		}, nil
	case numberKind, timeKind, flagKind, pathKind:
		return nil, mistakef("%s is not text, so ~ does not apply", f.spelling)
	}
	return matches, nil
}

// pathMatcher compiles ~>, which matches each step of a fact's path with a pattern.
func (f field) pathMatcher(literal value.Value) (matcher, error) {
	steps, ok := literal.(value.Array)
	if !ok || f.kind != pathKind {
		return nil, mistakef("~> compares a path with an array of patterns, not %s with %s", f.spelling, show(literal))
	}
	matchers, err := stepMatchers("~>", steps)
	return func(v value.Value) bool {
		return slices.EqualFunc(v.(value.Array), matchers, func(step value.Value, matches matcher) bool { return matches(step) })
	}, err
}

// stepMatchers compiles the right side of a path's = or ~>.
func stepMatchers(operator string, steps value.Array) ([]matcher, error) {
	matchers := make([]matcher, len(steps))
	for i, step := range steps {
		if operator == "=" {
			matchers[i] = func(v value.Value) bool { return compare(v, step) == 0 }
			continue
		}
		pattern, err := compileWhole(text(step))
		if err != nil {
			return nil, err
		}
		matchers[i] = func(v value.Value) bool { return pattern.MatchString(text(v)) }
	}
	return matchers, nil
}

// compilePattern compiles a regular expression. As in PostgreSQL, a dot matches a newline.
func compilePattern(literal value.Value) (*regexp.Regexp, error) {
	source, ok := literal.(value.String)
	if !ok {
		return nil, mistakef("a regular expression is a string, not %s", show(literal))
	}
	pattern, err := regexp.Compile("(?s)" + string(source))
	if err != nil {
		return nil, mistakef("%v", err)
	}
	return pattern, nil
}

func compileWhole(source string) (*regexp.Regexp, error) {
	return compilePattern(value.String("^(?:" + source + ")$"))
}
