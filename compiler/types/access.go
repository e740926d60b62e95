package types

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/events/value"
)

// Access is the [] operator, apart from reading a resource's parameters, which needs the catalog.
func Access(left value.Value, keys []value.Value, l Loader) (value.Value, error) {
	if len(keys) == 0 {
		return nil, fmt.Errorf("[] on %s needs at least one key", Label(left))
	}
	switch left := left.(type) {
	case *value.Hash:
		return accessHash(left, keys), nil
	case value.Array:
		return accessArray(left, keys)
	case value.String:
		if isASCII(string(left)) {
			from, to, err := textWindow(len(left), keys)
			return left[from:to], err
		}
		runes := []rune(left)
		from, to, err := textWindow(len(runes), keys)
		return value.String(runes[from:to]), err
	case value.Binary:
		from, to, err := textWindow(len(left), keys)
		return left[from:to], err
	case Resource:
		return accessResource(left, keys)
	case Class:
		return references(keys, classReference)
	case Type:
		t, err := parameterize(left, keys, l)
		if err != nil {
			return nil, fmt.Errorf("invalid parameters for %s: %w", left.Name(), err)
		}
		return t, nil
	}
	return nil, fmt.Errorf("the operator [] does not apply to %s", Label(left))
}

func accessHash(hash *value.Hash, keys []value.Value) value.Value {
	if len(keys) == 1 {
		item, _ := hash.Get(keys[0])
		return item
	}
	found := make(value.Array, 0, len(keys))
	for _, key := range keys {
		if item, _ := hash.Get(key); item != value.Undef {
			found = append(found, item)
		}
	}
	return found
}

// Element returns an array's element, counting from the end if position is negative, or undef.
func Element(array value.Array, position value.Int) value.Value {
	if position < 0 {
		position += value.Int(len(array))
	}
	if position < 0 || position >= value.Int(len(array)) {
		return value.Undef
	}
	return array[position]
}

func accessArray(array value.Array, keys []value.Value) (value.Value, error) {
	keys, err := Flatten(keys)
	if err != nil {
		return nil, err
	}
	if len(keys) == 1 {
		if position, ok := keys[0].(value.Int); ok {
			return Element(array, position), nil
		}
	}
	from, to, err := window(len(array), keys)
	return array[from:to:to], err
}

func textWindow(length int, keys []value.Value) (from, to int, err error) {
	if keys, err = Flatten(keys); err != nil {
		return 0, 0, err
	}
	return window(length, mapped(keys, func(key value.Value) value.Value {
		if text, ok := key.(value.String); ok {
			if number, ok := NumberFromString(string(text)); ok {
				return number
			}
		}
		return key
	}))
}

// window reads a start and an optional count, either of which may count from the end.
func window(length int, keys []value.Value) (from, to int, err error) {
	if len(keys) != 1 && len(keys) != 2 {
		return 0, 0, fmt.Errorf("[] takes a position and at most a count, not %d keys", len(keys))
	}
	const far = 1 << 60
	bounds := [2]int{0, 1}
	for i, key := range keys {
		number, ok := key.(value.Int)
		if !ok {
			return 0, 0, fmt.Errorf("a position in [] must be an Integer, not %s", Label(key))
		}
		bounds[i] = int(min(max(number, -far), far))
	}
	if from = bounds[0]; from < 0 {
		from += length
	}
	if to = from + bounds[1]; bounds[1] < 0 {
		to = length + bounds[1] + 1
	}
	from = min(max(from, 0), length)
	return from, min(max(to, from), length), nil
}

func accessResource(resource Resource, keys []value.Value) (value.Value, error) {
	if resource.TypeName == "" {
		switch kind := keys[0].(type) {
		case Resource:
			if len(keys) == 1 {
				return kind, nil
			}
			resource.TypeName = kind.TypeName
		case value.String:
			if isQualifiedName(string(kind)) {
				resource = ResourceType(string(kind))
			}
		}
		if resource.TypeName == "" {
			return nil, fmt.Errorf("%s does not name a resource type", spell(keys[0], printer{}))
		}
		if keys = keys[1:]; len(keys) == 0 {
			return resource, nil
		}
	}
	return references(keys, func(title string) (value.Value, error) {
		return Resource{TypeName: resource.TypeName, Title: title, HasTitle: true}, nil
	})
}

func classReference(name string) (value.Value, error) {
	if !isQualifiedName(name) {
		return nil, fmt.Errorf("%q is not a valid name for a class", name)
	}
	return ClassRef(name), nil
}

// references gives one reference for one title, and an array for several or for an array.
func references(keys []value.Value, refer func(title string) (value.Value, error)) (value.Value, error) {
	if len(keys) == 1 {
		if title, ok := keys[0].(value.String); ok {
			return refer(string(title))
		} else if keys[0] == value.Undef {
			return value.Undef, nil
		}
	}
	titles, err := Flatten(keys)
	refs := make(value.Array, 0, len(titles))
	for _, key := range titles {
		if key == value.Undef {
			continue
		}
		title, ok := key.(value.String)
		if !ok {
			return nil, fmt.Errorf("a title must be a String, not %s", Label(key))
		}
		ref, err := refer(string(title))
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return slices.Clip(refs), err
}

// isQualifiedName reports whether each segment of the name is a letter followed by word characters.
func isQualifiedName(name string) bool {
	for segment := range strings.SplitSeq(strings.TrimPrefix(name, "::"), "::") {
		for i := range len(segment) {
			c := lowerASCII(segment[i])
			if (c < 'a' || c > 'z') && (i == 0 || c != '_' && (c < '0' || c > '9')) {
				return false
			}
		}
		if segment == "" {
			return false
		}
	}
	return true
}
