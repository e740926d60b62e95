package functions

import (
	"errors"
	"slices"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

type treeNode struct {
	path value.Array
	item value.Value
}

// treeWalk lists the nodes of nested collections, as pairs of a path and a value.
type treeWalk struct {
	containers                 types.Type
	withContainers, withValues bool
	visited                    int
	pairs                      value.Array
}

func treeEach(_ Context, args []value.Value, block Block) (value.Value, error) {
	root := args[0]
	pairs, err := walkTree(root, types.Argument(args, 1))
	if err != nil || block == nil {
		return types.IteratorOver(pairs), err
	}
	for _, pair := range pairs {
		pathAndItem := pair.(value.Array)
		if !takesTwo(block) {
			pathAndItem = pathAndItem[1:]
		}
		if _, err := block.Call(pathAndItem); err != nil {
			return root, untilBreak(err)
		}
	}
	return root, nil
}

func walkTree(root, options value.Value) (value.Array, error) {
	wanted := func(option string) bool { return value.Dig(options, option) != value.Bool(false) }
	w := treeWalk{containers: types.Any, withContainers: wanted("include_containers"), withValues: wanted("include_values")}
	if t, ok := value.Dig(options, "container_type").(types.Type); ok {
		if possible, _ := types.Parse("Variant[Array, Hash, Object]", nil); !types.Assignable(possible, t) {
			return nil, errors.New("tree_each() can treat only an Array, a Hash or an Object as a container")
		}
		w.containers = t
	}
	if !w.withContainers && !w.withValues {
		return nil, errors.New("tree_each() cannot leave out both containers and values")
	}
	top := treeNode{value.Array{}, root}
	if _, ok := w.children(top); !ok {
		return nil, errors.New("tree_each() needs a container for its root")
	}
	if w.withContainers && wanted("include_root") {
		w.pairs = value.Array{value.Array{top.path, root}}
	}
	if value.Dig(options, "order") == value.String("breadth_first") {
		w.breadthFirst(top)
	} else {
		w.depthFirst(top)
	}
	if w.visited > types.MaxItems {
		return nil, types.ErrTooManyItems
	}
	return w.pairs, nil
}

func (w *treeWalk) contents(item value.Value) (walk, bool) {
	if !w.containers.Accepts(item) {
		return walk{}, false
	}
	switch item := item.(type) {
	case value.Array, *value.Hash:
		return walkOver(item), true
	case *types.Instance:
		return walkOver(item.Attributes()), true
	}
	return walk{}, false
}

func (w *treeWalk) children(parent treeNode) (children []treeNode, isContainer bool) {
	contents, isContainer := w.contents(parent.item)
	if w.visited += contents.length * (1 + len(parent.path)); w.visited > types.MaxItems {
		return nil, isContainer
	}
	for i := range contents.length {
		index, item := contents.at(i)
		children = append(children, treeNode{append(slices.Clip(parent.path), index), item})
	}
	return children, isContainer
}

func (w *treeWalk) emit(node treeNode) {
	if _, isContainer := w.contents(node.item); isContainer && w.withContainers || !isContainer && w.withValues {
		w.pairs = append(w.pairs, value.Array{node.path, node.item})
	}
}

func (w *treeWalk) depthFirst(parent treeNode) {
	children, _ := w.children(parent)
	for _, child := range children {
		w.emit(child)
		w.depthFirst(child)
	}
}

func (w *treeWalk) breadthFirst(root treeNode) {
	// In this order Puppet gives the values whether or not they are asked for.
	w.withValues = true
	for queue := []treeNode{root}; len(queue) > 0; queue = queue[1:] {
		children, _ := w.children(queue[0])
		for _, child := range children {
			w.emit(child)
		}
		queue = append(queue, children...)
	}
}
