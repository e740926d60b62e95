package eval

import (
	"errors"
	"fmt"
	"slices"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// bindValue readies a value to be a resource's parameter. From then on, Puppet
// spells a reference within it as File[/x] and no longer as File['/x'], and
// takes one to a class for a Type[Resource].
func bindValue(v value.Value) (value.Value, error) {
	switch v.Kind() {
	case value.KindRich, value.KindBigInt, value.KindArray, value.KindHash:
		bound, _, err := rewriteLeaves(v, bindLeaf)
		return bound, err
	}
	return v, nil
}

var errNoReference = errors.New("a parameter cannot hold a bare Class or Resource: name one, as in Class['ntp']")

func bindLeaf(v value.Value) (_ value.Value, changed bool, err error) {
	switch leaf := v.(type) {
	case types.Resource:
		if leaf.TypeName == "" {
			return v, false, errNoReference
		}
		changed, leaf.Bound = !leaf.Bound, true
		return leaf, changed, nil
	case types.Class:
		if leaf.ClassName == "" {
			return v, false, errNoReference
		}
		return leaf.Bind(), true, nil
	case value.BigInt:
		return v, false, fmt.Errorf("the integer %s is too large for a resource's parameter", leaf)
	case *types.Iterator:
		return v, false, errors.New("an Iterator cannot be a resource's parameter; make an Array of it")
	}
	return v, false, nil
}

// leafRewriter replaces a value that is neither an array nor a hash.
type leafRewriter func(v value.Value) (_ value.Value, changed bool, err error)

// rewriteLeaves copies only those arrays and hashes in which something changes.
// It skips views of the facts, which hold plain data and must not be read idly.
func rewriteLeaves(v value.Value, rewrite leafRewriter) (_ value.Value, changed bool, err error) {
	switch within := v.(type) {
	case value.String:
		return v, false, nil
	case value.Array:
		for i, item := range within {
			item, differs, err := rewriteLeaves(item, rewrite)
			if err != nil {
				return v, false, err
			}
			if differs && !changed {
				within, changed = slices.Clone(within), true
			}
			if differs {
				within[i] = item
			}
		}
		if changed {
			return within, true, nil
		}
		return v, false, nil
	case *value.Hash:
		return rewriteHash(within, rewrite)
	}
	return rewrite(v)
}

func rewriteHash(hash *value.Hash, rewrite leafRewriter) (_ value.Value, changed bool, err error) {
	if hash.Traced() {
		return hash, false, nil
	}
	var rewritten value.HashBuilder
	for i := range hash.Len() {
		key, item := hash.At(i)
		key, keyDiffers, err := rewriteLeaves(key, rewrite)
		if err != nil {
			return hash, false, err
		}
		item, itemDiffers, err := rewriteLeaves(item, rewrite)
		if err != nil {
			return hash, false, err
		}
		if (keyDiffers || itemDiffers) && !changed {
			changed = true
			for earlier := range i {
				rewritten.Set(hash.At(earlier))
			}
		}
		if changed {
			rewritten.Set(key, item)
		}
	}
	if changed {
		return rewritten.Hash(), true, nil
	}
	return hash, false, nil
}

// wireValue turns a parameter's value into the plain data that a catalog holds.
func wireValue(v value.Value) (value.Value, error) {
	switch v.(type) {
	case value.Array, *value.Hash, *value.Sensitive, value.Rich, value.Binary:
		return wireComposite(v)
	}
	return types.ToData(v), nil
}

func wireComposite(v value.Value) (value.Value, error) {
	if array, ok := v.(value.Array); ok && holdsReference(array) {
		v = appendFlat(make(value.Array, 0, len(array)), array)
	}
	v, _, err := rewriteLeaves(v, spellReference)
	return types.ToData(value.Detach(v)), err
}

func holdsReference(v value.Value) bool {
	switch v := v.(type) {
	case value.Array:
		return slices.ContainsFunc(v, holdsReference)
	case types.Resource, types.Class:
		return true
	}
	return false
}

func spellReference(v value.Value) (_ value.Value, changed bool, _ error) {
	switch v.(type) {
	case types.Resource, types.Class:
		ref, _ := referenceTo(v)
		return value.String(ref.String()), true, nil
	}
	return v, false, nil
}
