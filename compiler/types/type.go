// Package types is Puppet's type system, and the operations of the language on
// values: equality, comparison, arithmetic, access, construction, and
// conversion to text and to plain data.
//
// Types are values. Like all values they are immutable, so compiles share them.
package types

import (
	"strings"
	"sync"

	"bunraku/events/value"
)

// Type is a set of values.
type Type interface {
	value.Rich
	// Name is the type's name without its parameters.
	Name() string
	// String spells the type as Puppet code would.
	String() string
	// Accepts reports whether v is an instance. It can panic with an *Abort.
	Accepts(v value.Value) bool

	// covers is assignability, once the other type's aliases and variants are taken apart.
	covers(other Type, g *guard) bool
	// parameters are what stands between the brackets.
	parameters() []value.Value
}

// Loader finds the types that code defines: aliases, objects and resource types.
type Loader interface {
	// LoadType returns nil, and no error, for a name that it does not know.
	LoadType(name string) (Type, error)
}

// header gives a type the methods that follow from its name and parameters.
type header struct {
	name string
	self Type
}

// named completes a new type's header.
func named[T interface {
	Type
	head() *header
}](name string, t T) T {
	*t.head() = header{name, t}
	return t
}

func (h *header) head() *header           { return h }
func (*header) Kind() value.Kind          { return value.KindRich }
func (h *header) Name() string            { return h.name }
func (h *header) String() string          { return spell(h.self, printer{}) }
func (h *header) Identity() string        { return spell(h.self, printer{exact: true}) }
func (*header) parameters() []value.Value { return nil }

// The types without parameters that other packages ask for.
var (
	Any        Type = named("Any", &anyType{})
	Undef      Type = named("Undef", &kindType{kind: value.KindUndef})
	Default    Type = named("Default", &kindType{kind: value.KindDefault})
	Binary     Type = named("Binary", &kindType{kind: value.KindBinary})
	Scalar     Type = named("Scalar", &scalarType{})
	ScalarData Type = named("ScalarData", &scalarType{data: true})
	Boolean    Type = named("Boolean", &booleanType{})
	Numeric    Type = named("Numeric", &numericType{})
	Integer    Type = integerIn(everyInteger)
	Float      Type = rangeOf(floatName, nil, nil)
	String     Type = stringSized(anySize)
	Regexp     Type = named("Regexp", &regexpType{})
	Array      Type = arrayOf(Any, anySize)
	Hash       Type = hashOf(Any, Any, anySize)
	Iterable   Type = iterableOf(nil)
	Sensitive  Type = sensitiveOf(Any)

	Data = builtinAlias("Data", func(data Type) Type {
		return variantOf(ScalarData, Undef, hashOf(String, data, anySize), arrayOf(data, anySize))
	})
	RichData = builtinAlias("RichData", func(rich Type) Type {
		return variantOf(Scalar, anySemVerRange, Binary, Sensitive, typeOf(nil), anyTypeSet, anyURI, anyObject, Undef, Default,
			hashOf(richDataKey, rich, anySize), arrayOf(rich, anySize))
	})
)

var (
	// unit is the element type of an empty collection: it is assignable to and from all types.
	unit           Type = named("Unit", &anyType{})
	nonEmptyString Type = stringSized(atLeast(1))
	anyTimestamp   Type = rangeOf(timestampName, nil, nil)
	anyTimespan    Type = rangeOf(timespanName, nil, nil)
	anySemVer      Type = named("SemVer", &semVerType{})
	anySemVerRange Type = named("SemVerRange", &semVerRangeType{})
	anyURI         Type = named("URI", &uriType{})
	anyCallable    Type = named("Callable", &callableType{})
	anyEnum        Type = enumOf(nil, false)
	anyPattern     Type = patternOf(nil)
	anyObject           = builtinObject("")
	anyTypeSet          = named("TypeSet", &TypeSet{setName: "DefaultTypeSet"})
	richDataKey         = builtinAlias("RichDataKey", func(Type) Type { return variantOf(String, Numeric) })
)

// maxCoreName is the length of the longest name in coreTypes.
const maxCoreName = len("Puppet::LookupContext")

// The table is filled on first use. It cannot be a sync.OnceValue, as the types in it refer back to Core.
var (
	coreTypes     map[string]Type
	loadCoreTypes sync.Once
)

// Core finds a built-in type by its name, in any letter case.
func Core(name string) (Type, bool) {
	loadCoreTypes.Do(func() {
		coreTypes = map[string]Type{}
		for _, t := range []Type{
			Any, Undef, Default, Binary, Scalar, ScalarData, Boolean, Numeric, Integer, Float, String, Regexp, Array, Hash,
			Iterable, Sensitive, Data, RichData, richDataKey, anyTimestamp, anyTimespan, anySemVer, anySemVerRange, anyURI,
			anyCallable, anyEnum, anyPattern, anyObject, anyTypeSet, Resource{}, Class{}, deferredType(), errorType(),
			builtinObject("Annotation"), builtinObject("Pcore"), LookupContext,
			collectionOf(anySize), tupleOf(nil, anySize), structOf(nil), variantOf(), optionalOf(nil), notUndefOf(nil),
			typeOf(nil), iteratorOf(nil), named("Init", &initType{}), named("Runtime", &runtimeType{}),
			named("CatalogEntry", &catalogEntryType{}), Reference{"UnresolvedReference"},
			builtinAlias("Puppet::LookupKey", func(Type) Type { return richDataKey }),
			builtinAlias("Puppet::LookupValue", func(Type) Type { return RichData }),
		} {
			coreTypes[strings.ToLower(t.Name())] = t
		}
		coreTypes["typealias"] = builtinAlias("UnresolvedAlias", func(Type) Type { return Reference{"UnresolvedReference"} })
	})
	if name = strings.TrimPrefix(name, "::"); len(name) > maxCoreName {
		return nil, false
	}
	t, ok := coreTypes[strings.ToLower(name)]
	return t, ok
}

// Resolve returns the type behind any aliases.
func Resolve(t Type) Type {
	for {
		alias, ok := t.(*Alias)
		if !ok {
			return t
		}
		t = alias.checked
	}
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func all[T any](items []T, test func(T) bool) bool {
	for _, item := range items {
		if !test(item) {
			return false
		}
	}
	return true
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	results := make([]To, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}

func values[T value.Value](items []T) value.Array {
	return mapped(items, func(item T) value.Value { return item })
}

// distinct drops the later of equal rich values.
func distinct[T value.Rich](items []T) []T {
	if len(items) < 2 {
		return items
	}
	kept, seen := make([]T, 0, len(items)), make(map[string]bool, len(items))
	for _, item := range items {
		if identity := item.Identity(); !seen[identity] {
			seen[identity] = true
			kept = append(kept, item)
		}
	}
	return kept
}
