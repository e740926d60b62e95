package hiera

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// key is a name and the path to dig from it, as in users.0."first.name".
type key struct {
	text, root string
	// segments are strings and integers.
	segments value.Array
}

var optionsKey = key{text: "lookup_options", root: "lookup_options"}

func (k *key) module() string {
	module, _, qualified := strings.Cut(k.root, "::")
	if !qualified {
		return ""
	}
	return module
}

func parseKey(text string) (key, error) {
	if !strings.ContainsAny(text, types.PathSyntax) {
		return key{text: text, root: text}, nil
	}
	segments, err := types.SplitPath(text)
	if err != nil {
		return key{}, err
	}
	root, named := segments[0].(value.String)
	if !named {
		return key{}, fmt.Errorf("%q is not a valid key: it starts with a number", text)
	}
	return key{text, string(root), segments[1:]}, nil
}

// dig follows a key's segments, and returns nil where they lead nowhere.
func (q *search) dig(k *key, v value.Value) (value.Value, error) {
	for _, segment := range k.segments {
		found := false
		index, numeric := segment.(value.Int)
		if hash, ok := v.(*value.Hash); ok {
			v, found = hash.Get(segment)
		} else if array, ok := v.(value.Array); ok && numeric {
			if found = index >= 0 && index < value.Int(len(array)); found {
				v = array[index]
			}
		} else if v != value.Undef {
			return nil, fmt.Errorf("%s asks for %s in %s", k.text, types.Inspect(segment), types.Label(v))
		}
		if !found {
			q.explainer.segment(segment, nil)
			return nil, nil
		}
		q.explainer.segment(segment, v)
	}
	return v, nil
}

// bury is the reverse of dig, for a backend that answers with the leaf.
func (k *key) bury(v value.Value) (value.Value, error) {
	remainingItems := value.Int(1 << 20)
	for _, segment := range slices.Backward(k.segments) {
		index, numeric := segment.(value.Int)
		if !numeric {
			v = value.HashOf(segment, v)
			continue
		}
		if index < 0 || index > remainingItems {
			return nil, fmt.Errorf("the index in %s is out of range", k.text)
		}
		remainingItems -= index
		array := make(value.Array, index, index+1)
		for j := range array {
			array[j] = value.Undef
		}
		v = append(array, v)
	}
	return v, nil
}
