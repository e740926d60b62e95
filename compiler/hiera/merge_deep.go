package hiera

import (
	"slices"

	"bunraku/compiler/regex"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// deepOptions steer a deep merge, which follows Ruby's deep_merge library.
type deepOptions struct {
	// knockout matches prefix, which that library takes as a regular expression.
	prefix   value.String
	knockout *regex.Regexp

	mergeHashArrays, sortArrays, overwriteArrays bool
}

// deep merges higher into lower. A value with nothing below it is merged into
// a shallow copy of itself; same is set below that, where the library has one
// object on both sides.
func (o *deepOptions) deep(higher, lower value.Value, same bool) (value.Value, error) {
	if higher == value.Undef {
		return lower, nil
	}
	if !types.Truthy(lower) {
		return higher, nil
	}
	switch higher := higher.(type) {
	case *value.Hash:
		if lower, ok := lower.(*value.Hash); ok {
			return o.hashes(higher, lower, 0)
		}
		if higher.Len() == 0 {
			return lower, nil
		}
		// The library takes the hash at its first entry, and merges the others into themselves.
		return o.hashes(higher, higher, 1)
	case value.Array:
		if o.overwriteArrays {
			return higher, nil
		}
		if lower, ok := lower.(value.Array); ok {
			return o.arrays(higher, lower, same)
		}
		kept, _, err := o.knockOut(higher, nil)
		return kept, err
	case value.String:
		if _, knocked, err := o.target(higher); knocked || err != nil {
			return value.String(""), err
		}
	}
	return higher, nil
}

// hashes merges higher's entries from a position on.
func (o *deepOptions) hashes(higher, lower *value.Hash, from int) (value.Value, error) {
	merged := lower.Builder(higher.Len())
	for i := from; i < higher.Len(); i++ {
		key, item := higher.At(i)
		below, _ := lower.Get(key)
		same := higher == lower && o.knockout != nil
		if !types.Truthy(below) {
			below, same = item, false
		}
		item, err := o.deep(item, below, same)
		if err != nil {
			return nil, err
		}
		merged.Set(key, item)
	}
	return merged.Hash(), nil
}

func (o *deepOptions) arrays(higher, lower value.Array, same bool) (_ value.Value, err error) {
	if same {
		higher, err = o.knockOutInPlace(higher)
		lower = higher
	} else {
		higher, lower, err = o.knockOut(higher, lower)
	}
	if err != nil {
		return nil, err
	}
	var merged value.Array
	if o.mergeHashArrays && allHashes(higher) && allHashes(lower) {
		merged = append(append(value.Array{}, lower...), higher[min(len(lower), len(higher)):]...)
		for i := range min(len(lower), len(higher)) {
			if merged[i], err = o.deep(higher[i], lower[i], false); err != nil {
				return nil, err
			}
		}
	} else {
		merged = union(lower, higher)
	}
	if o.sortArrays {
		slices.SortStableFunc(merged, func(a, b value.Value) int {
			order, failure := types.RubyCompare(a, b)
			if failure != nil {
				err = failure
			}
			return order
		})
	}
	return merged, err
}

func allHashes(items value.Array) bool {
	return !slices.ContainsFunc(items, func(item value.Value) bool { return item.Kind() != value.KindHash })
}

// target returns what an item knocks out, if it has the prefix.
func (o *deepOptions) target(item value.Value) (_ value.Value, knocks bool, err error) {
	text, ok := item.(value.String)
	if !ok || o.knockout == nil {
		return nil, false, nil
	}
	bare, err := o.knockout.Replace(string(text), true, func(out []byte, _ *regex.Match) ([]byte, error) { return out, nil })
	return value.String(bare), bare != string(text), err
}

func without(items value.Array, a, b value.Value) value.Array {
	return slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return value.Equal(item, a) || value.Equal(item, b) })
}

// knockOut drops higher's prefixed items and their targets in lower. The prefix alone empties lower.
func (o *deepOptions) knockOut(higher, lower value.Array) (kept, left value.Array, err error) {
	if o.knockout == nil {
		return higher, lower, nil
	}
	kept = value.Array{}
	var removed value.HashBuilder
	for _, item := range higher {
		switch target, knocks, err := o.target(item); {
		case err != nil:
			return nil, nil, err
		case value.Equal(item, o.prefix):
			lower = nil
		case knocks:
			removed.Set(item, item)
			removed.Set(target, target)
		default:
			kept = append(kept, item)
		}
	}
	return kept, slices.DeleteFunc(slices.Clone(lower), func(item value.Value) bool {
		_, isRemoved := removed.Get(item)
		return isRemoved
	}), nil
}

// knockOutInPlace gives what the library leaves of an array that it deletes
// from while it walks it: it also loses items next to a knockout.
func (o *deepOptions) knockOutInPlace(items value.Array) (value.Array, error) {
	if slices.ContainsFunc(items, func(item value.Value) bool { return value.Equal(item, o.prefix) }) {
		return value.Array{}, nil
	}
	items = slices.Clone(items)
	read, written := 0, 0
	for ; read < len(items); read++ {
		target, knocks, err := o.target(items[read])
		if err != nil {
			return nil, err
		}
		if knocks {
			items = without(items, items[read], target)
		} else {
			items[written] = items[read]
			written++
		}
	}
	return items[:min(written, len(items))], nil
}
