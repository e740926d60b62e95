package functions

import (
	"errors"
	"fmt"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// walk is an iteration over an Iterable, in which a hash's key stands for the index.
type walk struct {
	array    value.Array
	hash     *value.Hash
	iterator *types.Iterator
	length   int
}

func walkOver(iterable value.Value) walk {
	switch v := iterable.(type) {
	case value.Array:
		return walk{array: v, length: len(v)}
	case *value.Hash:
		return walk{hash: v, length: v.Len()}
	}
	iterator, _ := types.Iterate(iterable)
	return walk{iterator: iterator, length: iterator.Len()}
}

func (w walk) at(i int) (index, item value.Value) {
	switch {
	case w.hash != nil:
		return w.hash.At(i)
	case w.iterator != nil:
		return value.Int(i), w.iterator.At(i)
	}
	return value.Int(i), w.array[i]
}

// element is the item, or for a hash, a key and its value.
func (w walk) element(i int) value.Value {
	switch {
	case w.hash != nil:
		key, item := w.hash.At(i)
		return value.Array{key, item}
	case w.iterator != nil:
		return w.iterator.At(i)
	}
	return w.array[i]
}

func takesTwo(block Block) bool {
	_, most := block.Arity()
	return most < 0 || most >= 2
}

// run gives the block each element, or its index and item, until visit returns false.
func (w walk) run(block Block, visit func(i int, result value.Value) (more bool)) error {
	args := make([]value.Value, 2)
	if !takesTwo(block) {
		args = args[:1]
	}
	for i := range w.length {
		if len(args) == 2 {
			args[0], args[1] = w.at(i)
		} else {
			args[0] = w.element(i)
		}
		if result, err := block.Call(args); err != nil || !visit(i, result) {
			return err
		}
	}
	return nil
}

// untilBreak ends break() here. As in Puppet, some iterations do not, and leave it to one further out.
func untilBreak(err error) error {
	if errors.Is(err, ErrBreak) {
		return nil
	}
	return err
}

func each(_ Context, args []value.Value, block Block) (value.Value, error) {
	iterable := args[0]
	return iterable, untilBreak(walkOver(iterable).run(block, func(int, value.Value) bool { return true }))
}

// collect runs the block, and lists what choose makes of each result, leaving out nil.
func (w walk) collect(block Block, choose func(i int, result value.Value) value.Value) (value.Value, error) {
	items := make(value.Array, 0, min(w.length, 1024))
	err := w.run(block, func(i int, result value.Value) bool {
		if item := choose(i, result); item != nil {
			items = append(items, item)
		}
		return len(items) <= types.MaxItems
	})
	if len(items) > types.MaxItems {
		return nil, types.ErrTooManyItems
	}
	return items, untilBreak(err)
}

func mapElements(_ Context, args []value.Value, block Block) (value.Value, error) {
	return walkOver(args[0]).collect(block, func(_ int, result value.Value) value.Value { return result })
}

func filter(_ Context, args []value.Value, block Block) (value.Value, error) {
	w := walkOver(args[0])
	return w.collect(block, func(i int, result value.Value) value.Value {
		if types.Truthy(result) {
			return w.element(i)
		}
		return nil
	})
}

func filterHash(_ Context, args []value.Value, block Block) (value.Value, error) {
	w := walkOver(args[0])
	var kept value.HashBuilder
	err := w.run(block, func(i int, result value.Value) bool {
		if types.Truthy(result) {
			kept.Set(w.at(i))
		}
		return true
	})
	return kept.Hash(), err
}

func reduce(_ Context, args []value.Value, block Block) (value.Value, error) {
	w, first, memo := walkOver(args[0]), 0, types.Argument(args, 1)
	if len(args) == 1 && w.length > 0 {
		first, memo = 1, w.element(0)
	}
	pair := make([]value.Value, 2)
	for i := first; i < w.length; i++ {
		pair[0], pair[1] = memo, w.element(i)
		result, err := block.Call(pair)
		if err != nil {
			return memo, untilBreak(err)
		}
		memo = result
	}
	return memo, nil
}

// quantify makes any() and all(): the first result whose truth is decisive settles the answer.
func quantify(decisive bool) Function {
	return func(_ Context, args []value.Value, block Block) (value.Value, error) {
		answer := !decisive
		err := walkOver(args[0]).run(block, func(_ int, result value.Value) bool {
			answer = types.Truthy(result)
			return answer != decisive
		})
		return value.Bool(answer), err
	}
}

func indexWhere(_ Context, args []value.Value, block Block) (value.Value, error) {
	w := walkOver(args[0])
	for i := range w.length {
		index, item := w.at(i)
		pair := []value.Value{index, item}
		if !takesTwo(block) {
			pair = pair[1:]
		}
		if result, err := block.Call(pair); err != nil || types.Truthy(result) {
			return index, err
		}
	}
	return value.Undef, nil
}

func indexOf(_ Context, args []value.Value, _ Block) (value.Value, error) {
	w := walkOver(args[0])
	for i := range w.length {
		if i > types.MaxItems {
			return nil, types.ErrTooManyItems
		}
		if index, item := w.at(i); types.RubyEquals(item, args[1]) {
			return index, nil
		}
	}
	return value.Undef, nil
}

// singleIfAble hides a block's optional second parameter, for the functions that prefer to pass one argument.
type singleIfAble struct{ Block }

func (b singleIfAble) Arity() (least, most int) {
	least, _ = b.Block.Arity()
	return least, max(least, 1)
}

// groups gathers items by a key, in the order that the keys first appear.
type groups struct {
	positions value.HashBuilder
	keys      value.Array
	members   []value.Array
}

func (g *groups) add(key, item value.Value) {
	position, found := g.positions.Get(key)
	if !found {
		position = value.Int(len(g.keys))
		g.positions.Set(key, position)
		g.keys, g.members = append(g.keys, key), append(g.members, nil)
	}
	i := position.(value.Int)
	g.members[i] = append(g.members[i], item)
}

func groupBy(_ Context, args []value.Value, block Block) (value.Value, error) {
	w := walkOver(args[0])
	var g groups
	err := w.run(singleIfAble{block}, func(i int, key value.Value) bool {
		g.add(key, w.element(i))
		return true
	})
	grouped := value.NewHashBuilder(len(g.keys))
	for i, key := range g.keys {
		grouped.Set(key, g.members[i])
	}
	return grouped.Hash(), err
}

func partition(_ Context, args []value.Value, block Block) (value.Value, error) {
	w, passed, failed := walkOver(args[0]), value.Array{}, value.Array{}
	err := w.run(singleIfAble{block}, func(i int, result value.Value) bool {
		if types.Truthy(result) {
			passed = append(passed, w.element(i))
		} else {
			failed = append(failed, w.element(i))
		}
		return true
	})
	return value.Array{passed, failed}, err
}

func slice(c Context, args []value.Value, block Block) (value.Value, error) {
	iterable, size := args[0], int(args[1].(value.Int))
	w, slices := walkOver(iterable), value.Array{}
	if w.length > types.MaxItems {
		return nil, types.ErrTooManyItems
	}
	cut := size
	if w.iterator != nil {
		cut = min(size, w.iterator.LongestSlice())
	}
	for i := range w.length {
		if i%cut == 0 {
			slices = append(slices, value.Array{})
		}
		slices[i/cut] = append(slices[i/cut].(value.Array), w.element(i))
	}
	if block == nil {
		return slices, nil
	}
	least, most := block.Arity()
	if least == 1 && most == 1 || size == 1 && least <= 1 {
		_, err := each(c, []value.Value{slices}, singleIfAble{block})
		return iterable, err
	}
	if least == most && least != size || size > types.MaxItems {
		return nil, fmt.Errorf("slice() expects a block with 1 or %d parameters", size)
	}
	filler := value.Undef
	if w.hash != nil {
		filler = value.Array{}
	}
	for _, items := range slices {
		spread := items.(value.Array)
		for len(spread) < size {
			spread = append(spread, filler)
		}
		if _, err := block.Call(spread); err != nil {
			return iterable, untilBreak(err)
		}
	}
	return iterable, nil
}

func reverseEach(c Context, args []value.Value, block Block) (value.Value, error) {
	iterator, _ := types.Iterate(args[0])
	return lazyOrEach(c, iterator.Reversed(), block)
}

func step(c Context, args []value.Value, block Block) (value.Value, error) {
	iterator, _ := types.Iterate(args[0])
	return lazyOrEach(c, iterator.Step(int(args[1].(value.Int))), block)
}

func lazyOrEach(c Context, iterator *types.Iterator, block Block) (value.Value, error) {
	if block == nil {
		return iterator, nil
	}
	_, err := each(c, []value.Value{iterator}, singleIfAble{block})
	return value.Undef, err
}
