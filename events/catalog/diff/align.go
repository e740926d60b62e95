package diff

import (
	"slices"

	"bunraku/events/catalog"
)

// absent is the old position of a resource that is new.
const absent = -1

type name struct{ typeName, title string }

func nameOf(resource *catalog.Resource) name { return name{resource.Type, resource.Title} }

// commonEnds counts the items that two lists begin with, and then those that they end
// with. Catalogs can be large and mostly differ little, so only the rest gets an index.
func commonEnds[T any](a, b []T, same func(T, T) bool) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && same(a[head], b[head]) {
		head++
	}
	for head+tail < shorter && same(a[len(a)-1-tail], b[len(b)-1-tail]) {
		tail++
	}
	return head, tail
}

// align gives the old position of each resource of after, and lists those that are gone.
func align(before, after []*catalog.Resource) (positions []int, removed []*catalog.Resource) {
	head, tail := commonEnds(before, after, func(a, b *catalog.Resource) bool { return a == b || nameOf(a) == nameOf(b) })
	middle := before[head : len(before)-tail]
	old := make(map[name]int, len(middle))
	for i, resource := range middle {
		old[nameOf(resource)] = head + i
	}
	positions = make([]int, len(after))
	kept := make([]bool, len(before))
	for i, resource := range after {
		if i < head {
			positions[i] = i
		} else if i >= len(after)-tail {
			positions[i] = i + len(before) - len(after)
		} else if position, found := old[nameOf(resource)]; found {
			positions[i], kept[position] = position, true
		} else {
			positions[i] = absent
		}
	}
	for i, resource := range middle {
		if !kept[head+i] {
			removed = append(removed, resource)
		}
	}
	return positions, removed
}

// movedPositions marks the fewest old positions that explain the new order.
func movedPositions(positions []int) map[int]bool {
	order := slices.DeleteFunc(slices.Clone(positions), func(position int) bool { return position == absent })
	if slices.IsSorted(order) {
		return nil
	}
	// What stays is a longest increasing subsequence.
	var tails []int
	previous, moved := map[int]int{}, map[int]bool{}
	for _, position := range order {
		length, _ := slices.BinarySearch(tails, position)
		previous[position], moved[position] = absent, true
		if length > 0 {
			previous[position] = tails[length-1]
		}
		tails = slices.Replace(tails, length, min(length+1, len(tails)), position)
	}
	for position := tails[len(tails)-1]; position != absent; position = previous[position] {
		delete(moved, position)
	}
	return moved
}

type containerChange struct{ before, after []string }

// changedContainers gives the containers that each resource has left and joined.
func changedContainers(before, after []catalog.Edge) map[name]containerChange {
	head, tail := commonEnds(before, after, func(a, b catalog.Edge) bool { return a == b })
	before, after = before[head:len(before)-tail], after[head:len(after)-tail]
	const inBefore, inAfter = 1, 2
	sides := make(map[catalog.Edge]int, len(before))
	for _, edge := range before {
		sides[edge] = inBefore
	}
	for _, edge := range after {
		sides[edge] |= inAfter
	}
	changes := map[name]containerChange{}
	for _, edge := range slices.Concat(before, after) {
		side := sides[edge]
		if side == inBefore|inAfter {
			continue
		}
		typeName, title, _ := catalog.SplitRef(edge.Target)
		change := changes[name{typeName, title}]
		if side == inBefore {
			change.before = append(change.before, edge.Source)
		} else {
			change.after = append(change.after, edge.Source)
		}
		changes[name{typeName, title}] = change
	}
	return changes
}
