package ruby

import (
	"encoding/hex"
	"slices"
	"strings"

	"bunraku/compiler/resourcetype"
	"bunraku/compiler/types"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// standIn is a Go version of one of stdlib's hot functions. It handles the usual
// arguments. For any others, and for failures, it does nothing and leaves the call to Ruby.
type standIn func(s *Session, host Host, args []value.Value) (_ value.Value, handled bool, _ error)

// standInFor knows the sources that the stand-ins were tested against: those
// of stdlib 8.5.0 and 9.4.1. Any other source runs as Ruby.
func standInFor(source digest) standIn {
	switch hex.EncodeToString(source[:]) {
	case "83c7237de31c90d76bfd2ac620641edc4f30cfd69867de4948479f331168b345",
		"f0053f3559b9286d35c448e0d125ab83f6f7a04aef99ea1424f20d75503f6505":
		return pick
	case "869b2af1f1808a8b185017630792e3f0ca776c5b02bd9455e3b13f5a9d45730a":
		return isA
	case "0c863d21db6f2822caabac857ac7491298c3d60841fd61f1f9e4793d9de09d9e",
		"d4e34e31ac353a857391e02c4473c7acc2ecd0b75a4ae3f76e0aff277351ecaa":
		return assertPrivate
	case "522a8771d253096b879418c7d71993e8dfa0bd2a7b8db5607c83f7215469ec7c",
		"397dd740103a11959b2ef74766ffed3989dec1db5a6bc54c4d7e943e9552aa70":
		return definedWithParams
	case "70c020d7a8ba1251e4d215f73ba5d4804ad1b82408c10f0c6afe6478c76703b7",
		"955ea1ef26a49cc943f175f34f37f37f229d8326c56c939212ec67876c0477dd":
		return ensureResource
	case "0e8e15a9b91cc7ce06e1fc29724f57b1e24db5113c9302b16c48df5436e7d175":
		return ensurePackages
	}
	return nil
}

// isData reports whether the legacy API passes a value on as it is.
func isData(v value.Value) bool {
	switch v := v.(type) {
	case value.String, value.Int, value.Float, value.Bool:
		return true
	case value.Array:
		return !slices.ContainsFunc(v, func(item value.Value) bool { return !isData(item) })
	case *value.Hash:
		return v.Traced() || isData(v.Keys()) && isData(types.Values(v))
	}
	return v == value.Undef
}

// areAttributes reports whether each value is data, or the references of a relationship.
func areAttributes(attributes *value.Hash) bool {
	isOther := func(v value.Value) bool {
		resource, _ := v.(types.Resource)
		class, _ := v.(types.Class)
		return !resource.HasTitle && class.ClassName == "" && !isData(v)
	}
	if attributes.Traced() {
		return true
	}
	for name, v := range attributes.All() {
		items, isArray := v.(value.Array)
		if !isArray {
			items = value.Array{v}
		}
		if !isData(name) || !isData(v) && (!resourcetype.IsRelationship(types.Text(name)) || slices.ContainsFunc(items, isOther)) {
			return false
		}
	}
	return true
}

func pick(_ *Session, _ Host, args []value.Value) (value.Value, bool, error) {
	i := slices.IndexFunc(args, func(arg value.Value) bool { return arg != value.Undef && arg != value.String("") })
	if i < 0 || !isData(value.Array(args)) {
		return nil, false, nil
	}
	return deepCopy(args[i]), true, nil
}

// deepCopy is what the legacy API does to arguments. It matters if Ruby later changes one in place.
func deepCopy(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Array:
		copied := make(value.Array, len(v))
		for i, item := range v {
			copied[i] = deepCopy(item)
		}
		return copied
	case *value.Hash:
		if !v.Traced() {
			copied := value.NewHashBuilder(v.Len())
			for key, item := range v.All() {
				copied.Set(key, deepCopy(item))
			}
			return copied.Hash()
		}
	}
	return v
}

func isA(_ *Session, _ Host, args []value.Value) (value.Value, bool, error) {
	t, ok := fields(args).at(1).(types.Type)
	if !ok || len(args) != 2 {
		return nil, false, nil
	}
	return value.Bool(t.Accepts(args[0])), true, nil
}

func assertPrivate(_ *Session, host Host, args []value.Value) (value.Value, bool, error) {
	own, _, _ := host.Variable("module_name") // only match variables can fail
	caller, _, _ := host.Variable("caller_module_name")
	return value.Undef, len(args) <= 1 && value.Equal(own, caller), nil
}

func definedWithParams(_ *Session, host Host, args []value.Value) (value.Value, bool, error) {
	typeName, title := knownReference(host, fields(args).at(0))
	wanted, isHash := fields(args).at(1).(*value.Hash)
	if title == "" || !isHash && len(args) > 1 || !areAttributes(wanted) || !isTextList(wanted.Keys()) {
		return nil, false, nil
	}
	resource, err := host.FindResource(typeName, title)
	if err != nil {
		return nil, false, nil
	}
	if resource == nil || resource == host.Resource() {
		return value.Bool(false), true, nil
	}
	for name, v := range wanted.All() {
		if name == value.String("title") || !isData(v) {
			return nil, false, nil
		}
		if !types.RubyEquals(resource.Parameter(types.Text(name)), v) {
			return value.Bool(false), true, nil
		}
	}
	return value.Bool(true), true, nil
}

// knownReference reads a reference to a resource of a type that exists. Otherwise the title is empty.
func knownReference(host Host, v value.Value) (typeName, title string) {
	switch v := v.(type) {
	case types.Resource:
		typeName, title = v.TypeName, v.Title
	case value.String:
		var ok bool
		if typeName, title, ok = catalog.SplitRef(string(v)); !ok || strings.Contains(string(v), "\n") {
			return "", ""
		}
	}
	if d, err := host.Definition(strings.ToLower(typeName), false); err != nil || d.Kind == "" || strings.HasPrefix(typeName, "::") {
		return "", ""
	}
	return types.CapitalizeSegments(typeName), title
}

func isTextList(items value.Array) bool {
	return !slices.ContainsFunc(items, func(item value.Value) bool {
		text, _ := item.(value.String)
		return text == ""
	})
}

// textList reads one non-empty string, or an array of them.
func textList(v value.Value) (value.Array, bool) {
	items, isArray := v.(value.Array)
	if !isArray {
		items = value.Array{v}
	}
	return items, isTextList(items)
}

func ensureResource(s *Session, host Host, args []value.Value) (value.Value, bool, error) {
	typeName := fields(args).text(0)
	titles, ok := textList(fields(args).at(1))
	parameters, isHash := fields(args).at(2).(*value.Hash)
	defined := host.LegacyFunction("defined_with_params")
	if typeName == "" || !ok || !isHash && len(args) > 2 || !areAttributes(parameters) || defined == nil {
		return nil, false, nil
	}
	if parameters == nil {
		parameters = value.HashOf()
	}
	for _, title := range titles {
		exists, err := s.callLegacy(host, defined, []value.Value{value.String(typeName + "[" + types.Text(title) + "]"), parameters}, value.Undef)
		if err == nil && !types.Truthy(exists) {
			_, err = host.CallFunction("create_resources", []value.Value{value.String(types.Capitalize(typeName)), value.HashOf(title, parameters)}, nil)
		}
		if err != nil {
			return nil, true, err
		}
	}
	return value.Undef, true, nil
}

func ensurePackages(_ *Session, host Host, args []value.Value) (value.Value, bool, error) {
	const ensure, present, installed = value.String("ensure"), value.String("present"), value.String("installed")
	packages, ok := textList(fields(args).at(0))
	given, isHash := fields(args).at(1).(*value.Hash)
	if !ok || !isHash && len(args) > 1 || len(args) > 2 {
		return nil, false, nil
	}
	attributes := value.HashOf(ensure, installed).Merge(given)
	wanted := value.Dig(attributes, string(ensure))
	for _, name := range packages {
		if wanted == present || wanted == installed {
			// The two mean the same, so the package takes the word that it was declared with before.
			declared, err := host.CallFunction("defined_with_params", []value.Value{value.String("Package[" + types.Text(name) + "]"), value.HashOf(ensure, present)}, nil)
			if err != nil {
				return nil, true, err
			}
			if attributes = attributes.With(ensure, installed); types.Truthy(declared) {
				attributes = attributes.With(ensure, present)
			}
		}
		if _, err := host.CallFunction("ensure_resource", []value.Value{value.String("package"), name, attributes}, nil); err != nil {
			return nil, true, err
		}
	}
	return value.Undef, true, nil
}

// rewrapSource is stdlib::rewrap_sensitive_data, through which to_json, to_yaml and their
// kin go from stdlib 9.7 on. It keeps a flag between calls, so as Ruby it is volatile.
const rewrapSource = "9a6917d7cb116eaf27d7559e72be443afe9bbff96229729dcffa3eb3c14ba15c"

// rewrap gives a block some data without its Sensitive wrappers, and wraps the result if there were any.
func rewrap(data value.Value, block *rubyBlock) (value.Value, error) {
	var hadSecret bool
	result, err := block.Call([]value.Value{unwrapped(data, &hadSecret)})
	if err == nil && hadSecret {
		result = &value.Sensitive{Secret: result}
	}
	return result, err
}

func unwrapped(v value.Value, hadSecret *bool) value.Value {
	switch v := v.(type) {
	case *value.Sensitive:
		*hadSecret = true
		return unwrapped(v.Secret, hadSecret)
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = unwrapped(item, hadSecret)
		}
		return items
	case *value.Hash:
		entries := value.NewHashBuilder(v.Len())
		for key, item := range v.All() {
			if sensitive, ok := key.(*value.Sensitive); ok {
				key, *hadSecret = sensitive.Secret, true
			}
			entries.Set(key, unwrapped(item, hadSecret))
		}
		return entries.Hash()
	}
	return v
}
