package hiera

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/modules"
	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// interpolator fills in %{...}.
type interpolator struct {
	*search
	// hierarchy is set within hiera.yaml, where functions are not allowed. It
	// keeps the variables that could later change.
	hierarchy *hierarchy
	// lenient is set for paths, in which an unknown variable is never an error.
	lenient bool
	// localName has localValue, in mapped_paths.
	localName  string
	localValue value.Value
}

// holdsText reports whether any string in v, keys included, contains part.
func holdsText(v value.Value, part string) bool {
	switch v := v.(type) {
	case value.String:
		return strings.Contains(string(v), part)
	case value.Array:
		return slices.ContainsFunc(v, func(item value.Value) bool { return holdsText(item, part) })
	case *value.Hash:
		for key, item := range v.All() {
			if holdsText(key, part) || holdsText(item, part) {
				return true
			}
		}
	}
	return false
}

// mapStrings rebuilds v with each string replaced: by onKey in keys, else by onValue.
func mapStrings(v value.Value, onKey, onValue func(string) (value.Value, error)) (_ value.Value, err error) {
	switch v := v.(type) {
	case value.String:
		return onValue(string(v))
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			if items[i], err = mapStrings(item, onKey, onValue); err != nil {
				return nil, err
			}
		}
		return items, nil
	case *value.Hash:
		hash := value.NewHashBuilder(v.Len())
		for key, item := range v.All() {
			if key, err = mapStrings(key, onKey, onKey); err != nil {
				return nil, err
			}
			if item, err = mapStrings(item, onKey, onValue); err != nil {
				return nil, err
			}
			hash.Set(key, item)
		}
		return hash.Hash(), nil
	}
	return v, nil
}

func (in interpolator) value(v value.Value) (value.Value, error) {
	if !holdsText(v, "%{") {
		return v, nil
	}
	return mapStrings(v, in.string, in.string)
}

// text interpolates a string of hiera.yaml, which always gives a string.
func (in interpolator) text(subject string) (string, error) {
	if !strings.Contains(subject, "%{") {
		return subject, nil
	}
	v, err := in.string(subject)
	text, _ := v.(value.String)
	return string(text), err
}

func (in interpolator) string(subject string) (value.Value, error) {
	if !strings.Contains(subject, "%{") {
		return value.String(subject), nil
	}
	secrets := in.scope.Secrets()
	if !secrets.IsSecret(value.String(subject)) {
		return in.expand(subject)
	}
	// The expressions are part of the secret, so neither an explanation nor an error may quote them.
	explainer := in.explainer
	in.explainer = nil
	v, err := in.expand(subject)
	in.explainer = explainer
	if err != nil {
		return nil, errors.New("an interpolation within a secret failed: " + mask.Hidden)
	}
	return secrets.Conceal(v), nil
}

// expand replaces each %{...} in subject.
func (in interpolator) expand(subject string) (value.Value, error) {
	in.explainer.interpolation(subject)
	defer in.explainer.close()
	var out strings.Builder
	var inserts []taint.Insert
	for rest := subject; ; {
		before, expression, after, found := cutExpression(rest)
		out.WriteString(before)
		if !found {
			return in.scope.Secrets().Concatenate(value.String(out.String()), inserts), nil
		}
		function, argument := parseExpression(expression)
		if function == "alias" && (rest != subject || before != "" || after != "") {
			return nil, partialAlias(expression)
		}
		v, err := in.evaluate(function, argument)
		if function == "alias" || err != nil {
			return v, err
		}
		if v != value.Undef {
			text, err := types.CheckedRubyText(v)
			if err != nil {
				return nil, err
			}
			start := out.Len()
			out.WriteString(text)
			inserts = append(inserts, taint.Insert{Value: v, Start: start, End: out.Len()})
		}
		if rest = after; out.Len() > maxText {
			return nil, fmt.Errorf("%w: the text grows past %d MiB", errRunaway, maxText>>20)
		}
	}
}

func cutExpression(text string) (before, expression, after string, found bool) {
	before, rest, _ := strings.Cut(text, "%{")
	if expression, after, found = strings.Cut(rest, "}"); !found {
		return text, "", "", false
	}
	return before, expression, after, true
}

// parseExpression reads function('argument'). Anything else names a variable, and has no function.
func parseExpression(expression string) (function, argument string) {
	expression = strings.Trim(expression, types.Whitespace)
	function, call, _ := strings.Cut(expression, "(")
	isWord := func(r rune) bool { return r == '_' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' }
	if len(call) >= len(`"x")`) && (call[0] == '"' || call[0] == '\'') && function != "" && strings.TrimFunc(function, isWord) == "" {
		if argument, end, _ := strings.Cut(call[1:], call[:1]); end == ")" {
			return function, argument
		}
	}
	return "", expression
}

// isEmptyName recognises the expressions that stand for nothing, with which %{ is escaped.
func isEmptyName(name string) bool {
	return slices.Contains([]string{"", "::", `""`, "''", `"::"`, "'::'"}, name)
}

func partialAlias(expression string) error {
	return fmt.Errorf("%%{%s} must be the whole string", expression)
}

func checkFunction(function string, inConfig bool) error {
	known := []string{"alias", "hiera", "literal", "lookup", "scope"}
	switch {
	case function == "":
	case inConfig:
		return fmt.Errorf("hiera.yaml can interpolate variables, but not %s()", function)
	case !slices.Contains(known, function):
		return fmt.Errorf("%s() is not one of the functions that Hiera interpolates: %s", function, strings.Join(known, ", "))
	}
	return nil
}

func (in interpolator) evaluate(function, argument string) (v value.Value, err error) {
	if err := checkFunction(function, in.hierarchy != nil); err != nil {
		return nil, err
	}
	if in.nested++; in.nested > maxNested {
		return nil, fmt.Errorf("%w: there are more than %d", errRunaway, maxNested)
	}
	switch function {
	case "", "scope":
		if isEmptyName(argument) {
			return value.Undef, nil
		}
		if v, err = in.variable(argument); err == nil {
			err = in.count(v)
		}
	case "literal":
		v = value.String(argument)
	default:
		if v, err = in.nestedLookup(argument); err == nil {
			err = in.count(v)
		}
	}
	if err != nil || function == "alias" || !holdsText(v, "%{") {
		return v, err
	}
	// What was put in is interpolated in turn.
	if function == "" || function == "scope" {
		if err := in.refuseFromFacts(argument, v); err != nil {
			return nil, err
		}
		argument = "$" + argument
	}
	if err := in.enter(argument); err != nil {
		return nil, err
	}
	defer in.leave()
	return in.value(v)
}

// refuseFromFacts stops a node from reading any data or variable it likes, by
// sending a fact with %{...} in it to a place where Hiera interpolates that fact.
func (in interpolator) refuseFromFacts(name string, v value.Value) error {
	check := func(text string) (value.Value, error) {
		for _, expression, rest, found := cutExpression(text); found; _, expression, rest, found = cutExpression(rest) {
			if holdsText(in.reader.Node.Facts, "%{"+expression) {
				return nil, fmt.Errorf("%%{%s} holds an interpolation that came from the node's facts, which are never interpolated", name)
			}
		}
		return value.Undef, nil
	}
	_, err := mapStrings(v, check, check)
	return err
}

// count bounds what one lookup takes in from variables and other lookups, which may be the same large value many times.
func (in interpolator) count(v value.Value) error {
	size, err := in.gauge.Measure(v)
	if err != nil {
		return fmt.Errorf("%w: %w", errRunaway, err)
	}
	in.interpolatedBytes += size.Bytes()
	if in.interpolatedBytes > maxInterpolatedBytes {
		return fmt.Errorf("%w: they bring in more than %d MiB", errRunaway, maxInterpolatedBytes>>20)
	}
	return nil
}

func (in interpolator) nestedLookup(key string) (value.Value, error) {
	inner := *in.search
	inner.oldScope = inner.oldScope && inner.globalOnly
	v, err := inner.firstOf([]string{key}, nil)
	in.files = inner.files
	if v == nil {
		v = value.String("")
	}
	return v, err
}

// variable returns a variable, dug into if its name has dots, or undef.
func (in interpolator) variable(name string) (value.Value, error) {
	k, err := parseKey(name)
	if err != nil {
		return nil, err
	}
	v, found := in.root(k.root)
	if !found {
		if err := in.unknown(k.root); err != nil {
			return nil, err
		}
	}
	if in.hierarchy != nil && k.root != in.localName && !isConstant(k.root, v) {
		in.hierarchy.watch(k.root, v)
	}
	// Digging goes first, and quietly: to show all of $facts would bury the explanation.
	explainer := in.explainer
	in.explainer = nil
	v, err = in.dig(&k, v)
	in.explainer = explainer
	explainer.variable(name, v)
	if v == nil {
		v = value.Undef
	}
	return v, err
}

// isConstant reports whether a variable is sure to keep its value for the rest of the compile.
func isConstant(name string, v value.Value) bool {
	return name == "facts" || name == "trusted" || name == "server_facts" || strings.HasPrefix(name, "::") && v != value.Undef
}

func (in interpolator) root(name string) (value.Value, bool) {
	if in.localValue != nil && name == in.localName {
		return in.localValue, true
	}
	if in.hierarchy != nil {
		return in.scopeVariable(name)
	}
	if v, found := in.overrides.Lookup(name); found {
		return v, true
	}
	if v, found := in.scopeVariable(name); found {
		return v, true
	}
	return in.defaults.Lookup(name)
}

func (q *search) scopeVariable(name string) (value.Value, bool) {
	if !q.oldScope {
		return q.scope.Variable(name)
	}
	var v value.Value
	found := true
	switch name {
	case "calling_class":
		v = value.String(q.scope.ClassName())
	case "calling_class_path":
		v = value.String(strings.ReplaceAll(q.scope.ClassName(), "::", "/"))
	case "calling_module":
		v, found = q.scope.Variable("module_name")
	default:
		v, found = q.scope.Variable(name)
	}
	if v == value.String("") {
		v = value.Undef
	}
	return v, found
}

// unknown treats an unknown variable as the strict setting says.
func (in interpolator) unknown(name string) error {
	switch strict := in.data.env.Settings.Strict; {
	case strict == modules.StrictError && !in.lenient:
		return fmt.Errorf("%%{%s} names an unknown variable", name)
	case strict != modules.StrictOff:
		in.scope.Warn(diagnostic.Warningf(diagnostic.Place{}, "Hiera interpolates the unknown variable $%s as empty text", name))
	}
	return nil
}
