package types

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"bunraku/compiler/regex"
	"bunraku/compiler/types/semver"
	"bunraku/events/value"
)

var (
	constructorTable map[string][]constructor
	fillConstructors sync.Once
)

func builtinConstructors(typeName string) []constructor {
	fillConstructors.Do(func() { constructorTable = listConstructors() })
	return constructorTable[typeName]
}

type builder = func(args []value.Value, l Loader) (value.Value, error)

func listConstructors() map[string][]constructor {
	const (
		sign        = `\A[+-]?\s*`
		forInteger  = `Variant[Numeric, Boolean, Timespan, Timestamp, Pattern[/` + sign + `(?:\d+|0[xX]\h+|0[bB][01]+)\z/]]`
		forFloat    = `Variant[Numeric, Boolean, Timespan, Timestamp, Pattern[/` + sign + `(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]-?\d+)?|0[xX]\h+|0[0-7]+|0[bB][01]+)\z/]]`
		radix       = "Variant[Default, Integer[2,2], Integer[8,8], Integer[10,10], Integer[16,16]]"
		encoding    = "Enum['%b', '%u', '%B', '%s', '%r']"
		layouts     = "Variant[String[2], Array[String[2], 1]]"
		qualifier   = `Pattern[/\A[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*\Z/]`
		versionEnd  = "Variant[Default, SemVer]"
		seconds     = "Variant[Integer, Float]"
		stringPart  = "String[1]"
		formatTable = "Hash[Type, Variant[String, Hash]]"
	)
	return map[string][]constructor{
		"Integer": positionalOrNamed(newInteger, "from", forInteger, "radix", radix+"?", "abs", "Boolean?"),
		"Float":   positionalOrNamed(newFloat, "from", forFloat, "abs", "Boolean?"),
		"Numeric": positionalOrNamed(newNumeric, "from", forFloat, "abs", "Boolean?"),
		"Boolean": {{Takes("Variant[Integer, Float, Boolean, Enum['false', 'true', 'yes', 'no', 'y', 'n', true]]"), newBoolean}},
		"String":  {{Takes("Any", "Variant[Default, String[1], "+formatTable+"]?"), newString}},
		"Regexp":  {{Takes("String", "Boolean?"), newRegexp}},
		"Type": {{Takes("String[1]"), func(args []value.Value, l Loader) (value.Value, error) {
			return Parse(Text(args[0]), l)
		}}},
		"Sensitive": {{Takes("Any"), newSensitive}},
		"Array":     {{Takes("Variant[Array, Hash, Binary, Iterable]", "Boolean[false]?"), newArray}, {Takes("Any", "Boolean[true]"), newWrapped}},
		"Hash":      {{Takes("Array[Tuple[Array, Any], 1]", "Enum[tree, hash_tree]"), newHashFromTree}, {Takes("Any"), newHash}},
		"Binary": slices.Concat(
			positionalOrNamed(newBinary, "value", "String", "format", encoding+"?"),
			positionalOrNamed(newBinaryFromBytes, "value", "Array[Integer[0, 255]]")),
		"Timestamp": append(positionalOrNamed(newTimestamp, "string", stringPart, "format", layouts+"?", "timezone", stringPart+"?"),
			constructor{Takes(seconds + "?"), newTimestampFromSeconds}),
		"Timespan": append(positionalOrNamed(newTimespan, "string", stringPart, "format", layouts+"?"),
			constructor{Takes(seconds), func(args []value.Value, _ Loader) (value.Value, error) { return timespanOf(nanosecondsOf(args[0])) }},
			constructor{Takes("Integer", "Integer", "Integer", "Integer", "Integer?", "Integer?", "Integer?"), newTimespanFromFields},
			byName(newTimespanFromFields, "days", "Integer?", "hours", "Integer?", "minutes", "Integer?", "seconds", "Integer?",
				"milliseconds", "Integer?", "microseconds", "Integer?", "nanoseconds", "Integer?", "negative", "Boolean?")),
		"SemVer": append(positionalOrNamed(newSemVer, "major", "Integer[0]", "minor", "Integer[0]", "patch", "Integer[0]", "prerelease", qualifier+"?", "build", qualifier+"?"),
			constructor{Takes("Pattern[/" + semver.Pattern + "/]"), func(args []value.Value, _ Loader) (value.Value, error) { return semver.Parse(Text(args[0])) }}),
		"SemVerRange": {
			{Takes("String[1]"), func(args []value.Value, _ Loader) (value.Value, error) { return semver.ParseRange(Text(args[0])) }},
			{Takes(versionEnd, versionEnd, "Boolean?"), newSemVerRange},
			byName(newSemVerRange, "min", versionEnd, "max", versionEnd+"?", "exclude_max", "Boolean?"),
		},
		"URI": {
			{Takes("String[1]"), func(args []value.Value, _ Loader) (value.Value, error) { return parseURI(Text(args[0])) }},
			byName(newURI, "scheme", stringPart+"?", "userinfo", stringPart+"?", "host", stringPart+"?", "port", "Integer[0]?",
				"path", stringPart+"?", "query", stringPart+"?", "fragment", stringPart+"?", "opaque", stringPart+"?"),
		},
	}
}

// positionalOrNamed takes parameter names and types in turn, and accepts the arguments in order or as one hash.
func positionalOrNamed(build builder, namesAndTypes ...string) []constructor {
	var spellings []string
	for pair := range slices.Chunk(namesAndTypes, 2) {
		spellings = append(spellings, pair[1])
	}
	return []constructor{{Takes(spellings...), build}, byName(build, namesAndTypes...)}
}

// byName accepts one hash, and hands its entries to build in order, with undef for those left out.
func byName(build builder, namesAndTypes ...string) constructor {
	var names, fields []string
	for pair := range slices.Chunk(namesAndTypes, 2) {
		spelling, optional := strings.CutSuffix(pair[1], "?")
		key := "'" + pair[0] + "'"
		if optional {
			key = "Optional[" + key + "]"
		}
		names, fields = append(names, pair[0]), append(fields, key+" => "+spelling)
	}
	return constructor{Takes("Struct[{" + strings.Join(fields, ", ") + "}]"), func(args []value.Value, l Loader) (value.Value, error) {
		return build(mapped(names, func(name string) value.Value { return value.Dig(args[0], name) }), l)
	}}
}

// Argument returns an optional argument, or undef.
func Argument(args []value.Value, position int) value.Value {
	if position < len(args) {
		return args[position]
	}
	return value.Undef
}

func absIf(wanted, number value.Value, err error) (value.Value, error) {
	if err != nil || !Truthy(wanted) {
		return number, err
	}
	return Abs(number), nil
}

// quantity reads a boolean as 1 or 0 and a time as its seconds, and leaves other values alone.
func quantity(v value.Value) value.Value {
	switch {
	case v == value.Bool(true):
		return value.Int(1)
	case v == value.Bool(false):
		return value.Int(0)
	}
	return secondsLike(v, value.Float(0))
}

// closeUp drops the spaces between a sign and its number.
func closeUp(text value.String) string { return strings.Join(strings.Fields(string(text)), "") }

func newInteger(args []value.Value, _ Loader) (_ value.Value, err error) {
	number := quantity(secondsLike(args[0], value.Int(0)))
	switch from := number.(type) {
	case value.Float:
		number, err = Truncate(float64(from))
	case value.String:
		base, _ := Argument(args, 1).(value.Int)
		var ok bool
		if number, ok = rubyInteger(closeUp(from), int(base)); !ok {
			err = fmt.Errorf("'%s' has digits that its radix does not", from)
		}
	}
	return absIf(Argument(args, 2), number, err)
}

func newFloat(args []value.Value, _ Loader) (value.Value, error) {
	number := quantity(args[0])
	if text, ok := number.(value.String); ok {
		if float, ok := RubyFloat(closeUp(text)); ok {
			number = value.Float(float)
		} else if number, ok = rubyInteger(string(text), 2); !ok || text[0] != '0' {
			return nil, fmt.Errorf("'%s' is not a number", text)
		}
	}
	return absIf(Argument(args, 1), value.Float(FloatOf(number)), nil)
}

func newNumeric(args []value.Value, _ Loader) (value.Value, error) {
	number := quantity(args[0])
	if text, ok := number.(value.String); ok {
		if number, ok = NumberFromString(string(text)); !ok {
			if number, ok = rubyInteger(string(text), 2); !ok || text[0] != '0' {
				return nil, fmt.Errorf("'%s' is not a number", text)
			}
		}
	}
	return absIf(Argument(args, 1), number, nil)
}

func newBoolean(args []value.Value, _ Loader) (value.Value, error) {
	if text, ok := args[0].(value.String); ok {
		return value.Bool(strings.ContainsRune("tTyY", rune(text[0]))), nil
	}
	return value.Bool(FloatOf(quantity(args[0])) != 0), nil
}

func newString(args []value.Value, _ Loader) (value.Value, error) {
	text, err := Format(args[0], Argument(args, 1))
	return value.String(text), err
}

func newRegexp(args []value.Value, _ Loader) (value.Value, error) {
	if Truthy(Argument(args, 1)) {
		return regex.Compile(regex.Quote(Text(args[0])))
	}
	return regex.Compile(Text(args[0]))
}

func newSensitive(args []value.Value, _ Loader) (value.Value, error) {
	if is[*value.Sensitive](args[0]) {
		return args[0], nil
	}
	return &value.Sensitive{Secret: args[0]}, nil
}

func newArray(args []value.Value, _ Loader) (value.Value, error) {
	if bytes, ok := args[0].(value.Binary); ok {
		if len(bytes) > MaxItems {
			return nil, ErrTooManyItems
		}
		return value.Array(mapped([]byte(bytes), func(b byte) value.Value { return value.Int(b) })), nil
	}
	elements, _ := Iterate(args[0])
	return elements.Array()
}

func newWrapped(args []value.Value, _ Loader) (value.Value, error) {
	if is[value.Array](args[0]) {
		return args[0], nil
	}
	return value.Array{args[0]}, nil
}

func newHash(args []value.Value, _ Loader) (value.Value, error) {
	switch from := args[0].(type) {
	case *value.Hash:
		return from, nil
	case value.Array:
		if hash, err := hashFromPairs(from); err == nil {
			return hash, nil
		} else if len(from) == 1 {
			return nil, err
		}
		return hashFromTurns(from)
	}
	elements, ok := Iterate(args[0])
	if !ok {
		return nil, fmt.Errorf("%s has no entries", Label(args[0]))
	}
	items, err := elements.Array()
	if err != nil {
		return nil, err
	}
	return hashFromTurns(items)
}

// newHashFromTree is the reverse of tree_each: it sets each value at its path.
func newHashFromTree(args []value.Value, _ Loader) (value.Value, error) {
	var tree value.Value = value.HashOf()
	for _, entry := range args[0].(value.Array) {
		path, item := entry.(value.Array)[0].(value.Array), entry.(value.Array)[1]
		if len(path) > value.MaxDepth {
			return nil, errValueTooDeep
		}
		if len(path) == 0 {
			root, ok := indexed(item, false).(*value.Hash)
			if !ok {
				return nil, fmt.Errorf("the root of a tree cannot be %s", Label(item))
			}
			tree = tree.(*value.Hash).Merge(root)
			continue
		}
		if args[1] == value.String("hash_tree") {
			item = indexed(item, true)
		}
		var err error
		if tree, err = withPath(tree, path, item); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// indexed turns an array into a hash by position.
func indexed(v value.Value, deep bool) value.Value {
	array, ok := v.(value.Array)
	if !ok {
		return v
	}
	hash := value.NewHashBuilder(len(array))
	for i, item := range array {
		if deep {
			item = indexed(item, true)
		}
		hash.Set(value.Int(i), item)
	}
	return hash.Hash()
}

func withPath(tree value.Value, path value.Array, item value.Value) (_ value.Value, err error) {
	if len(path) == 0 {
		return item, nil
	}
	switch tree := tree.(type) {
	case *value.Hash:
		branch, found := tree.Get(path[0])
		if !found {
			branch = value.HashOf()
		}
		branch, err = withPath(branch, path[1:], item)
		return tree.With(path[0], branch), err
	case value.Array:
		if i, ok := path[0].(value.Int); ok && i >= 0 && int(i) <= len(tree) {
			changed := append(slices.Clone(tree), value.Undef)[:max(len(tree), int(i)+1)]
			changed[i], err = withPath(changed[i], path[1:], item)
			return changed, err
		}
	}
	return nil, fmt.Errorf("a path of the tree cannot go on through %s", Label(tree))
}

func newBinary(args []value.Value, _ Loader) (value.Value, error) {
	text, decoder := Text(args[0]), base64.StdEncoding.Strict()
	switch Text(Argument(args, 1)) {
	case "%s":
		if !utf8.ValidString(text) {
			return nil, value.ErrNotUTF8
		}
		return value.Binary(text), nil
	case "%r":
		return value.Binary(text), nil
	case "%b":
		// The lenient form skips whatever is not of the alphabet.
		text, _, _ = strings.Cut(text, "=")
		text = notBase64().ReplaceAllString(text, "")
		if decoder = base64.RawStdEncoding; len(text)%4 == 1 {
			text = text[:len(text)-1]
		}
	case "%u":
		if text = strings.NewReplacer("-", "+", "_", "/").Replace(text); !strings.HasSuffix(text, "=") {
			decoder = base64.RawStdEncoding.Strict()
		}
	}
	bytes, err := decoder.DecodeString(text)
	if err != nil || strings.ContainsAny(text, "\r\n") {
		return nil, errors.New("the text is not valid base64")
	}
	return value.Binary(bytes), nil
}

var notBase64 = lazyPattern(`[^A-Za-z0-9+/]`)

func newBinaryFromBytes(args []value.Value, _ Loader) (value.Value, error) {
	return value.Binary(mapped(args[0].(value.Array), func(b value.Value) byte { return byte(b.(value.Int)) })), nil
}

func layoutsOf(formats value.Value) []string {
	if formats == value.Undef {
		return nil
	}
	return mapped(Splat(formats), Text)
}

func newTimestamp(args []value.Value, l Loader) (value.Value, error) {
	return parseTimestamp(Text(args[0]), layoutsOf(Argument(args, 1)), Text(Argument(args, 2)), l)
}

func newTimestampFromSeconds(args []value.Value, l Loader) (value.Value, error) {
	if len(args) == 0 {
		t, err := now(l)
		return TimestampOf(t), err
	}
	return shiftTime(Add, Timestamp{}, args[0])
}

func newTimespan(args []value.Value, _ Loader) (value.Value, error) {
	return parseTimespan(Text(args[0]), layoutsOf(Argument(args, 1)))
}

func newTimespanFromFields(args []value.Value, _ Loader) (value.Value, error) {
	total := new(big.Int)
	for i, cycle := range []int64{1, 24, 60, 60, 1000, 1000, 1000} {
		if total.Mul(total, big.NewInt(cycle)); Argument(args, i) != value.Undef {
			total.Add(total, bigOf(args[i]))
		}
	}
	if Truthy(Argument(args, 7)) {
		total.Neg(total)
	}
	return timespanOf(total, nil)
}

func newSemVer(args []value.Value, _ Loader) (value.Value, error) {
	numbers, err := each[value.Int](args[:3], "a 64-bit Integer")
	if err != nil {
		return nil, err
	}
	return &SemVer{Major: int64(numbers[0]), Minor: int64(numbers[1]), Patch: int64(numbers[2]),
		Prerelease: Text(Argument(args, 3)), Build: Text(Argument(args, 4))}, nil
}

func newSemVerRange(args []value.Value, _ Loader) (value.Value, error) {
	from, _ := args[0].(*SemVer)
	to, _ := args[1].(*SemVer)
	return semver.Between(from, to, Truthy(Argument(args, 2))), nil
}

func newURI(args []value.Value, _ Loader) (value.Value, error) {
	var parts value.HashBuilder
	for i, name := range uriParts {
		if args[i] != value.Undef {
			parts.Put(name, args[i])
		}
	}
	given := &URI{parts.Hash()}
	if path := Text(given.part("path")); given.part("host") != value.Undef && path != "" && path[0] != '/' {
		return nil, errors.New("after a host, a path must start with /")
	}
	return parseURI(given.String())
}
