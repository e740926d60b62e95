package types

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"bunraku/events/value"
)

// Iterator is a sequence whose elements are made when they are asked for. It
// holds no position, so it can be walked any number of times.
type Iterator struct {
	length int
	// Element i is element first+i*stride of the underlying sequence, however often that was reversed or stepped.
	first, stride int
	// The underlying sequence is items, or if generate is set, what that returns for an index.
	items    value.Array
	generate func(index int) value.Value
	// source is what the elements come from; it gives their type. It is nil if that is Any.
	source value.Value
	// miscounted is set where Puppet takes the length for one less.
	miscounted bool
}

// Iterate returns the elements of an Iterable value. It can panic with an *Abort.
func Iterate(v value.Value) (*Iterator, bool) {
	switch v := v.(type) {
	case *Iterator:
		return v, true
	case value.Array:
		return listing(v, v), true
	case *value.Hash:
		return generating(v.Len(), v, func(i int) value.Value { key, item := v.At(i); return value.Array{key, item} }), true
	case value.String:
		return listing(must(SplitCharacters(string(v))), v), true
	case value.Int:
		return generating(int(v), v, func(i int) value.Value { return value.Int(i) }), v >= 0
	case *integerType:
		length := min(uint64(v.span.max-v.span.min), math.MaxInt-1) + 1
		return generating(int(length), v, func(i int) value.Value { return value.Int(v.span.min + int64(i)) }), v.finite()
	case *enumType:
		return listing(value.Strings(v.choices), v), true
	case *Alias:
		return Iterate(Resolve(v))
	}
	return nil, false
}

// IteratorOver walks a list of any values.
func IteratorOver(items value.Array) *Iterator { return listing(items, nil) }

func listing(items value.Array, source value.Value) *Iterator {
	return &Iterator{length: len(items), stride: 1, items: items, source: source}
}

func generating(length int, source value.Value, generate func(index int) value.Value) *Iterator {
	it := &Iterator{length: length, stride: 1, generate: generate, source: source}
	it.miscounted = it.counts()
	return it
}

// SplitCharacters returns an array of text's characters.
func SplitCharacters(text string) (value.Array, error) {
	if len(text) > MaxItems && utf8.RuneCountInString(text) > MaxItems {
		return nil, ErrTooManyItems
	}
	return value.Strings(strings.Split(text, "")), nil
}

// Len counts the elements.
func (it *Iterator) Len() int { return it.length }

// At returns the element at a position below Len.
func (it *Iterator) At(position int) value.Value {
	index := it.first + position*it.stride
	if it.generate != nil {
		return it.generate(index)
	}
	return it.items[index]
}

// Reversed walks from the last element to the first.
func (it *Iterator) Reversed() *Iterator {
	reversed := *it
	reversed.first, reversed.stride, reversed.miscounted = it.first+(it.length-1)*it.stride, -it.stride, it.counts()
	return &reversed
}

// Step takes the first element and every stride'th after it.
func (it *Iterator) Step(stride int) *Iterator {
	if it.length == 0 {
		return it
	}
	length, left := (it.length-1)/stride+1, (it.length-1)%stride
	// Counting down a range, Puppet stops one short if little of the range would be left.
	if it.counts() && length > 1 && it.At(0).(value.Int) > it.At(1).(value.Int) && left > 0 && left < stride-left {
		length--
	}
	stepped := *it
	stepped.length, stepped.stride, stepped.miscounted = length, it.stride*stride, it.counts() || it.length%stride != 0
	return &stepped
}

// LongestSlice is the most elements that Puppet puts in one slice of the sequence.
func (it *Iterator) LongestSlice() int {
	if it.miscounted && it.length > 1 {
		return it.length - 1
	}
	return it.length
}

// counts reports whether the elements come from a range of integers.
func (it *Iterator) counts() bool { return is[value.Int](it.source) || is[*integerType](it.source) }

// Array lists the elements.
func (it *Iterator) Array() (value.Array, error) {
	if it.length > MaxItems {
		return nil, ErrTooManyItems
	}
	items := make(value.Array, it.length)
	for i := range items {
		items[i] = it.At(i)
	}
	return items, nil
}

func (it *Iterator) elementType(g *guard) Type {
	switch source := it.source.(type) {
	case value.Array:
		if len(source) == 0 {
			return unit
		}
		return variantOf(mapped(source, g.infer)...)
	case *value.Hash:
		if source.Len() == 0 {
			return pairOf(unit, unit)
		}
		return pairOf(variantOf(mapped(source.Keys(), g.infer)...), variantOf(mapped(Values(source), g.infer)...))
	case value.String:
		return stringSized(exactly(1))
	case value.Int, *integerType:
		if it.length == 0 {
			return unit
		}
		first, last := int64(it.At(0).(value.Int)), int64(it.At(it.length-1).(value.Int))
		return integerIn(between(min(first, last), max(first, last)))
	case *enumType:
		return source
	}
	return Any
}

// Kind implements value.Value.
func (*Iterator) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich. An iterator equals only itself.
func (it *Iterator) Identity() string { return fmt.Sprintf("Iterator %p", it) }

func (it *Iterator) String() string {
	return "Iterator[" + Generalize(it.elementType(new(guard))).String() + "]-Value"
}

// Splat is the unary *. It can panic with an *Abort.
func Splat(v value.Value) value.Array {
	switch v := v.(type) {
	case value.Array:
		return v
	case *value.Hash, *Iterator:
		elements, _ := Iterate(v)
		return must(elements.Array())
	}
	if v == value.Undef {
		return value.Array{}
	}
	return value.Array{v}
}

// Values lists a hash's values in order.
func Values(hash *value.Hash) value.Array {
	items := make(value.Array, hash.Len())
	for i := range items {
		_, items[i] = hash.At(i)
	}
	return items
}

// Flatten lifts the elements of nested arrays. It returns items itself if there are none.
func Flatten(items []value.Value) (value.Array, error) {
	if all(items, func(item value.Value) bool { return item.Kind() != value.KindArray }) {
		return items, nil
	}
	budget := MaxItems
	flat := appendFlat(make(value.Array, 0, 2*len(items)), items, &budget)
	if budget < 0 {
		return nil, ErrTooManyItems
	}
	return flat, nil
}

func appendFlat(flat, items value.Array, budget *int) value.Array {
	if *budget -= len(items); *budget < 0 {
		return flat
	}
	for _, item := range items {
		if nested, ok := item.(value.Array); ok {
			flat = appendFlat(flat, nested, budget)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}
