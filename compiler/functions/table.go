package functions

import (
	"strings"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// table lists each function's overloads, in the order that they are tried.
func table() map[string][]overload {
	const (
		strs       = "Variant[String, Array[String]]"
		substitute = "Variant[String, Hash[String, String]]"
		// A longer format could expand past the limit on text.
		format     = "String[0, 65536]"
		times      = "Variant[Numeric, Timespan, Timestamp]"
		tree       = "Variant[Iterator, Array, Hash, Object]"
		treeOption = `Struct[{container_type => Optional[Type], order => Optional[Enum[depth_first, breadth_first]],
			include_root => Optional[Boolean], include_containers => Optional[Boolean],
			include_values => Optional[Boolean], include_refs => Optional[Boolean]}]?`
	)
	functions := map[string][]overload{
		// Iteration.
		"each":         {on(each, "Iterable").needsBlock(1, 2)},
		"map":          {on(mapElements, "Iterable").needsBlock(1, 2)},
		"filter":       {on(filterHash, "Hash").needsBlock(1, 2), on(filter, "Iterable").needsBlock(1, 2)},
		"reduce":       {on(reduce, "Iterable", "Any?").needsBlock(2, 2)},
		"all":          {on(quantify(false), "Iterable").needsBlock(1, 2)},
		"any":          {on(quantify(true), "Iterable").needsBlock(1, 2)},
		"index":        {on(indexWhere, "Iterable").needsBlock(1, 2), on(indexInString, "String", "Variant[String, Regexp]"), on(indexOf, "Iterable", "Any")},
		"group_by":     {on(groupBy, "Collection").needsBlock(1, 2)},
		"partition":    {on(partition, "Collection").needsBlock(1, 2)},
		"slice":        {on(slice, "Iterable", "Integer[1, 9223372036854775807]").mayHaveBlock(1, unlimited)},
		"reverse_each": {on(reverseEach, "Iterable").mayHaveBlock(1, 1)},
		"step":         {on(step, "Iterable", "Integer[1, 9223372036854775807]").mayHaveBlock(1, 1)},
		"tree_each":    {on(treeEach, tree, treeOption).mayHaveBlock(1, 2)},

		// Flow.
		"break":  {on(breakIteration)},
		"next":   {on(next, "Any?")},
		"return": {on(returnValue, "Any?")},
		"fail":   {on(legacy(fail), "Any*")},
		"with":   {on(with, "Any*").needsBlock(0, unlimited)},
		"then":   {on(then, "Any").needsBlock(1, 1)},
		"lest":   {on(lest, "Any").needsBlock(0, 0)},
		"call":   {on(call, "String", "Any*").mayHaveBlock(0, unlimited), on(callDeferred, "Deferred")},

		// Collections.
		"empty":   {on(empty, "Variant[Collection, String, Undef, Numeric, Binary, Sensitive[String]]")},
		"length":  {on(unary(length), "Variant[Collection, String, Binary]")},
		"size":    {on(unary(length), "Variant[Collection, String, Binary]")},
		"keys":    {on(unary((*value.Hash).Keys), "Hash")},
		"values":  {on(unary(types.Values), "Hash")},
		"flatten": {on(flatten, "Any*")},
		"join":    {on(join, "Array", "String?")},
		"sort":    {on(overCharacters(sort), "String").mayHaveBlock(2, 2), on(sort, "Array").mayHaveBlock(2, 2)},
		"unique":  {on(overCharacters(unique), "String").mayHaveBlock(1, 1), on(uniqueHash, "Hash").mayHaveBlock(1, 1), on(unique, "Iterable").mayHaveBlock(1, 1)},
		"dig":     {on(dig, "Optional[Collection]", "Any*")},
		"get":     {on(get, "Any", "String", "Any?").mayHaveBlock(1, 1)},
		"getvar":  {on(getvar, `Pattern[/\A(?:::)?(?:[a-z]\w*::)*[a-z_]\w*(?:\.|\z)/]`, "Any?").mayHaveBlock(1, 1)},

		// Strings.
		"upcase":     {on(deeply(types.Upcase), "Variant[String, Numeric, Collection]")},
		"downcase":   {on(deeply(types.Downcase), "Variant[String, Numeric, Collection]")},
		"capitalize": textual(types.Capitalize),
		"camelcase":  textual(camelcase),
		"chomp":      textual(chomp),
		"chop":       textual(chop),
		"strip":      textual(func(s string) string { return strings.Trim(s, types.Whitespace) }),
		"lstrip":     textual(func(s string) string { return strings.TrimLeft(s, types.Whitespace) }),
		"rstrip":     textual(func(s string) string { return strings.TrimRight(s, types.Whitespace) }),
		"split":      {on(split, "Variant[String, Sensitive[String]]", "Variant[String, Regexp, Type[Regexp]]")},
		"match":      {on(match, strs, "Any")},
		"regsubst": {
			on(regsubst, strs, "String", substitute, "Optional[Pattern[/^[GEIM]*$/]]?", "Enum['N', 'E', 'S', 'U']?"),
			on(regsubst, strs, "Variant[Regexp, Type[Regexp]]", substitute, "Pattern[/^G?$/]?"),
		},
		"sprintf":    {on(legacy(sprintf), "Any", "Any*")},
		"scanf":      {on(scanf, "String", format).mayHaveBlock(0, unlimited)},
		"shellquote": {on(legacy(shellquote), "Any*")},
		"versioncmp": {on(versioncmp, "String", "String", "Boolean?")},
		"md5":        {on(legacy(checksum("md5")), "Any")},
		"sha1":       {on(legacy(checksum("sha1")), "Any")},
		"sha256":     {on(legacy(checksum("sha256")), "Any")},
		"digest":     {on(legacy(digest), "Any")},

		// Numbers.
		"abs":       {on(unary(types.Abs), "Numeric"), on(absOfString, `Pattern[/\A-?\d+(?:\.\d+)?\Z/]`)},
		"ceiling":   {on(ceiling, "Variant[Numeric, String]")},
		"floor":     {on(floor, "Variant[Numeric, String]")},
		"round":     {on(round, "Numeric")},
		"max":       {on(extreme(1), "Any*").mayHaveBlock(2, 2)},
		"min":       {on(extreme(-1), "Any*").mayHaveBlock(2, 2)},
		"compare":   {on(compare, "String", "String", "Boolean?"), on(compare, times, times), on(compare, "SemVer", "SemVer")},
		"fqdn_rand": {on(legacy(fqdnRand), "Any", "Any*")},

		// Types.
		"new":         {on(newInstance, "Type", "Any*").mayHaveBlock(0, unlimited)},
		"convert_to":  {on(convertTo, "Any", "Type", "Any*").mayHaveBlock(1, 1)},
		"assert_type": {on(assertType, "Variant[Type, String]", "Any").mayHaveBlock(2, 2)},
		"type":        {on(typeOf, "Any", "Enum[detailed, reduced, generalized]?")},
		"unwrap":      {on(unwrap, "Any").mayHaveBlock(0, unlimited)},
		"annotate": {
			on(annotation, "Type[Annotation]", "Object").mayHaveBlock(0, 0),
			on(annotate, "Type[Annotation]", "Object", "Variant[Enum[clear], Hash]"),
			on(annotateAll, "Type[Pcore]", "Object", "Hash[Type[Annotation], Hash]"),
		},

		// The world outside.
		"strftime": {on(formatTimespan, "Timespan", format), on(formatTimestamp, "Timestamp", format, "String?"), on(formatNow, format, "String?")},
		"generate": {on(legacy(generate), "Any", "Any*")},

		"import": {on(refuse("import() was removed from the language: put the code in a module, or in the manifests folder"), "Any*")},
	}
	for level := Debug; level <= Crit; level++ {
		functions[level.String()] = []overload{on(logAt(level), "Any*")}
	}
	return functions
}
