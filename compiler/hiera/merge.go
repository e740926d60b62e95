package hiera

import (
	"errors"
	"fmt"
	"slices"

	"bunraku/compiler/regex"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// The names of the merge strategies. The last two stand for version 3's deeper and deep.
const (
	mergeFirst         = "first"
	mergeUnique        = "unique"
	mergeHash          = "hash"
	mergeDeep          = "deep"
	mergeUnconstrained = "unconstrained_deep"
	mergeReversed      = "reverse_deep"
)

// strategy is a way to combine the values that several sources have for one key.
type strategy struct {
	name string
	deepOptions
}

var (
	firstFound = &strategy{name: mergeFirst}
	hashMerge  = &strategy{name: mergeHash}
)

func parseStrategy(merge value.Value) (*strategy, error) {
	if !types.Truthy(merge) {
		return firstFound, nil
	}
	options, _ := merge.(*value.Hash)
	if options != nil {
		merge = value.Dig(options, "strategy")
	}
	name, _ := merge.(value.String)
	s := &strategy{name: string(name)}
	switch name {
	case "default":
		s.name = mergeFirst
	case mergeFirst, mergeUnique, mergeHash, mergeDeep, mergeUnconstrained, mergeReversed:
	default:
		return nil, fmt.Errorf("the merge strategy is first, unique, hash or deep, not %s", types.Inspect(merge))
	}
	for option, setting := range options.All() {
		if err := s.set(types.Text(option), setting); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *strategy) set(option string, setting value.Value) (err error) {
	loose := s.name == mergeUnconstrained || s.name == mergeReversed
	wanted := value.KindBool
	switch {
	case option == "strategy":
		return nil
	case s.name != mergeDeep && !loose:
		return fmt.Errorf("the %s merge has no option %s", s.name, option)
	case option == "knockout_prefix":
		wanted = value.KindString
		if prefix, ok := setting.(value.String); ok {
			s.prefix = prefix
			s.knockout, err = regex.Compile("^" + string(prefix))
		}
	case option == "merge_hash_arrays":
		s.mergeHashArrays = types.Truthy(setting)
	case option == "sort_merged_arrays":
		s.sortArrays = types.Truthy(setting)
	case option == "overwrite_arrays" && loose:
		s.overwriteArrays = types.Truthy(setting)
	case option != "merge_debug":
		return fmt.Errorf("the deep merge has no option %s", option)
	}
	if !loose && setting != value.Undef && setting.Kind() != wanted {
		return fmt.Errorf("the merge option %s cannot be %s", option, types.Label(setting))
	}
	return err
}

// merge combines what count sources have, highest priority first.
func (q *search) merge(k *key, s *strategy, count int, source func(int) (value.Value, error)) (value.Value, error) {
	if s.name == mergeFirst || count <= 1 {
		for i := range count {
			v, err := source(i)
			if array, ok := v.(value.Array); ok && s.name == mergeUnique {
				v = union(array)
			}
			if v != nil || err != nil {
				return v, err
			}
		}
		return nil, nil
	}
	q.explainer.open("Merge strategy %s", s.name)
	defer q.explainer.close()
	var merged value.Value
	for i := range count {
		v, err := source(i)
		if err != nil {
			return nil, err
		}
		if v == nil {
			continue
		}
		if merged, err = s.combine(merged, v); err != nil {
			return nil, fmt.Errorf("merging %s: %w", k.text, err)
		}
	}
	q.explainer.merged(merged)
	return merged, nil
}

// combine puts a lower value under what was found so far, which may be nil.
func (s *strategy) combine(higher, lower value.Value) (value.Value, error) {
	switch {
	case s.name == mergeUnique:
		return combineUnique(higher, lower)
	case higher == nil:
		return lower, nil
	case s.name == mergeHash:
		for _, v := range []value.Value{higher, lower} {
			if v.Kind() != value.KindHash || !types.Data.Accepts(v) {
				return nil, fmt.Errorf("a hash merge takes hashes of plain data with string keys, and found %s that is not one", types.Label(v))
			}
		}
		return lower.(*value.Hash).Merge(higher.(*value.Hash)), nil
	case s.knockout != nil && s.prefix == "":
		return nil, errors.New("knockout_prefix cannot be empty")
	case s.name == mergeReversed:
		return s.deep(lower, higher, false)
	}
	return s.deep(higher, lower, false)
}

func combineUnique(higher, lower value.Value) (value.Value, error) {
	flat, err := types.Flatten(value.Array{lower})
	if higher == nil || err != nil {
		return flat, err
	}
	scalar, _ := types.Core("Scalar")
	for _, v := range []value.Value{higher, lower} {
		if !scalar.Accepts(v) && (v.Kind() != value.KindArray || !types.Data.Accepts(v)) {
			return nil, fmt.Errorf("a unique merge takes scalars and arrays of plain data, not %s", types.Label(v))
		}
	}
	return union(higher.(value.Array), flat), nil
}

// union lists each item once, where it first appears.
func union(arrays ...value.Array) value.Array {
	all := slices.Concat(arrays...)
	set := value.NewHashBuilder(len(all))
	for _, item := range all {
		set.Set(item, value.Undef)
	}
	return set.Hash().Keys()
}
