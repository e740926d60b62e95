package types

import (
	"errors"
	"fmt"
	"slices"

	"bunraku/compiler/regex"
	"bunraku/compiler/types/semver"
	"bunraku/events/value"
)

// parameterize is T[...] for all types but references to the catalog.
func parameterize(t Type, keys []value.Value, l Loader) (_ Type, err error) {
	defer Recover(&err)
	switch t.(type) {
	case *callableType:
		return callableFrom(keys)
	case *initType:
		return initFrom(keys)
	}
	keys, err = Flatten(keys)
	if err != nil {
		return nil, err
	} else if len(keys) == 0 {
		return nil, errors.New("there are none")
	}
	switch t := t.(type) {
	case *integerType:
		if err := count(keys, 1, 2); err != nil {
			return nil, err
		}
		s, err := spanOf(keys)
		return integerIn(s), err
	case *stringType:
		size, err := sizeFrom(keys)
		return stringSized(size), err
	case *collectionType:
		size, err := sizeFrom(keys)
		return collectionOf(size), err
	case *arrayType:
		parts, size, err := elementsAndSize(keys, 1)
		return arrayOf(parts[0], size), err
	case *hashType:
		parts, size, err := elementsAndSize(keys, 2)
		return hashOf(parts[0], parts[1], size), err
	case *tupleType:
		items, size, err := itemsAndSize(keys)
		if err == nil && len(items) == 0 {
			err = errors.New("it needs at least one type")
		}
		return tupleOf(items, size), err
	case *variantType:
		choices, err := each[Type](keys, "a type")
		return variantOf(choices...), err
	case *enumType:
		return enumFrom(keys)
	case *patternType:
		return patternFrom(keys)
	case *rangeType:
		return rangeFrom(t.name, keys)
	case *semVerType:
		return semVerFrom(keys)
	case *runtimeType:
		names, err := each[value.String](keys, "a String")
		if err = errors.Join(err, count(keys, 2, 2)); err != nil {
			return nil, err
		}
		return named("Runtime", &runtimeType{runtime: string(names[0]), class: string(names[1])}), nil
	case *Object:
		if t != anyObject {
			return t.refine(keys)
		}
	case Reference:
		return nil, fmt.Errorf("the type %s is unknown", t.Text)
	}
	if err := count(keys, 1, 1); err != nil {
		return nil, err
	}
	return withParameter(t, keys[0], l)
}

func withParameter(t Type, key value.Value, l Loader) (Type, error) {
	text, isText := key.(value.String)
	spec, isHash := key.(*value.Hash)
	switch t := t.(type) {
	case wrapping:
		if isText && (is[*optionalType](t) || is[*notUndefType](t)) {
			key = stringOf(string(text))
		}
		if inner, ok := key.(Type); ok {
			return t.around(inner), nil
		}
	case *booleanType:
		if is[value.Bool](key) {
			return booleanOf(key), nil
		}
	case *regexpType:
		re, err := asPattern(key)
		return regexpOf(re), err
	case *uriType:
		return uriTypeFrom(key)
	case *structType:
		if isHash {
			return structFrom(spec)
		}
	case *Object:
		if isHash && spec.Len() == 0 {
			return anyObject, nil
		} else if isHash {
			object := NewObject(Text(value.Dig(spec, "name")))
			return object, object.Define(nil, spec, l)
		}
	case *TypeSet:
		if isHash {
			return NewTypeSet(Text(value.Dig(spec, "name")), spec, l)
		}
	default:
		return nil, errors.New("it takes none")
	}
	return nil, fmt.Errorf("it cannot take %s", Label(key))
}

func count(keys []value.Value, least, most int64) error {
	if allowed := between(least, most); !allowed.holds(len(keys)) {
		return fmt.Errorf("it takes %s, got %d", allowed.describe(), len(keys))
	}
	return nil
}

func each[T value.Value](keys []value.Value, wanted string) ([]T, error) {
	typed := make([]T, len(keys))
	for i, key := range keys {
		var ok bool
		if typed[i], ok = key.(T); !ok {
			return nil, fmt.Errorf("expected %s, got %s", wanted, Label(key))
		}
	}
	return typed, nil
}

func sizeFrom(keys []value.Value) (span, error) {
	if err := count(keys, 1, 2); err != nil {
		return anySize, err
	}
	return sizeOf(keys)
}

// elementsAndSize reads the parameters of Array and Hash: types and an optional size, or two bounds alone.
func elementsAndSize(keys []value.Value, wanted int) (parts [2]Type, size span, err error) {
	parts = [2]Type{Any, Any}
	if len(keys) != 2 || is[Type](keys[0]) {
		if err := count(keys, int64(wanted), int64(wanted+2)); err != nil {
			return parts, anySize, err
		}
		given, err := each[Type](keys[:wanted], "a type")
		if copy(parts[:], given); err != nil || len(keys) == wanted {
			return parts, anySize, err
		}
		keys = keys[wanted:]
	}
	size, err = sizeOf(keys)
	return parts, size, err
}

// itemsAndSize reads the parameters of Tuple and Callable: types, then up to two bounds.
func itemsAndSize(keys []value.Value) (items []Type, size span, err error) {
	end := len(keys)
	for end > 0 && end > len(keys)-2 && (is[value.Int](keys[end-1]) || keys[end-1] == value.Default) {
		end--
	}
	if items, err = each[Type](keys[:end], "a type"); err != nil || end == len(keys) {
		return items, anySize, err
	}
	size, err = sizeOf(keys[end:])
	return items, size, err
}

func callableFrom(keys []value.Value) (_ Type, err error) {
	t := named("Callable", &callableType{})
	if list, ok := keys[0].(value.Array); ok {
		if t.returns, ok = keys[len(keys)-1].(Type); !ok || len(keys) != 2 {
			return nil, errors.New("a list of parameters must be followed by just a return type")
		}
		if keys = list; t.returns == Any {
			t.returns = nil
		}
	}
	if last := len(keys) - 1; last >= 0 && new(guard).isCallable(keys[last]) {
		t.block, keys = keys[last].(Type), keys[:last]
	}
	items, size, err := itemsAndSize(keys)
	if len(items) == 0 && size.given() && !size.empty() {
		items = []Type{unit}
	}
	t.takes = tupleOf(items, size)
	return t, err
}

func (g *guard) isCallable(v value.Value) bool {
	g.enter(allocationSteps)
	defer g.leave()
	switch t := v.(type) {
	case *optionalType:
		return g.isCallable(t.inner)
	case *variantType:
		return all(values(t.choices), g.isCallable)
	case *Alias:
		return g.isCallable(Resolve(t))
	}
	return is[*callableType](v)
}

func enumFrom(keys []value.Value) (Type, error) {
	fold, given := keys[len(keys)-1].(value.Bool)
	if given && len(keys) > 1 {
		keys = keys[:len(keys)-1]
	}
	choices, err := each[value.String](keys, "a String")
	return enumOf(mapped(choices, func(choice value.String) string { return string(choice) }), bool(fold)), err
}

func asPattern(key value.Value) (*pattern, error) {
	switch key := key.(type) {
	case *pattern:
		return key, nil
	case value.String:
		return regex.Compile(string(key))
	}
	return nil, fmt.Errorf("expected a Regexp or a String, got %s", Label(key))
}

func patternFrom(keys []value.Value) (Type, error) {
	var patterns []*pattern
	for _, key := range keys {
		switch t := key.(type) {
		case *patternType:
			patterns = append(patterns, t.patterns...)
			continue
		case *regexpType:
			if key = value.String(""); t.only != nil {
				key = t.only
			}
		}
		re, err := asPattern(key)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, re)
	}
	return patternOf(patterns), nil
}

func rangeFrom(name string, keys []value.Value) (_ Type, err error) {
	if err := count(keys, 1, 2); err != nil {
		return nil, err
	}
	var ends [2]value.Value
	for i, key := range keys {
		switch {
		case key == value.Default || key == value.Undef && name != floatName:
		case name != floatName:
			ends[i], err = New(rangeOf(name, nil, nil), []value.Value{key}, nil)
		case isNumber(key):
			ends[i] = value.Float(FloatOf(key))
		default:
			err = fmt.Errorf("a bound must be a number or default, not %s", Label(key))
		}
		if err != nil {
			return nil, err
		}
	}
	t := rangeOf(name, ends[0], ends[1])
	if t.from != nil && !t.reachesUp(t.from) {
		return nil, fmt.Errorf("the range from %s to %s is empty", t.from, t.to)
	}
	return t, nil
}

func semVerFrom(keys []value.Value) (_ Type, err error) {
	// Merging the ranges takes quadratic time.
	const maxRangeCount = 1000
	if err := count(keys, 1, maxRangeCount); err != nil {
		return nil, err
	}
	keys = slices.Clone(keys)
	for i, key := range keys {
		if text, ok := key.(value.String); ok {
			if keys[i], err = semver.ParseRange(string(text)); err != nil {
				return nil, err
			}
		}
	}
	ranges, err := each[*SemVerRange](keys, "a SemVerRange or a String")
	return semVerIn(ranges), err
}

func structFrom(spec *value.Hash) (Type, error) {
	fields, g := make([]field, 0, spec.Len()), acquireGuard()
	defer g.release()
	for key, item := range spec.All() {
		t, ok := item.(Type)
		if !ok {
			return nil, fmt.Errorf("the value for %s must be a type, not %s", spell(key, printer{}), Label(item))
		}
		f := field{value: t, optional: is[*optionalType](key)}
		if is[*optionalType](key) || is[*notUndefType](key) {
			key = orElse(key.(wrapping).wrapped(), Any)
		}
		switch key := key.(type) {
		case value.String:
			f.name, f.optional = string(key), g.assignable(t, Undef)
		case *stringType:
			f.name = key.text
		case *enumType:
			if len(key.choices) == 1 {
				f.name = key.choices[0]
			}
		}
		if f.name == "" {
			return nil, fmt.Errorf("the key %s does not name one non-empty string", spell(key, printer{}))
		}
		fields = append(fields, f)
	}
	return structOf(fields), nil
}
