package graph

import "slices"

// Cycles returns cycles that share no vertex, at least one if there is any.
// Each lists its vertices in order.
func (g *Graph[T]) Cycles() [][]*Vertex[T] {
	const onPath, cleared = 1, 2
	type step struct {
		vertex *Vertex[T]
		next   int
	}
	state := make(map[*Vertex[T]]int, len(g.vertices))
	reported := map[*Vertex[T]]bool{}
	var cycles [][]*Vertex[T]
	var path []step
	for _, start := range g.vertices {
		if state[start] == 0 {
			state[start], path = onPath, append(path, step{vertex: start})
		}
		for len(path) > 0 {
			top := &path[len(path)-1]
			if top.next == len(top.vertex.Out) {
				state[top.vertex], path = cleared, path[:len(path)-1]
				continue
			}
			target := top.vertex.Out[top.next].To
			top.next++
			switch {
			case state[target] == 0:
				state[target], path = onPath, append(path, step{vertex: target})
			case state[target] == onPath && !reported[target]:
				cycle := shortestCycle(target)
				if !slices.ContainsFunc(cycle, func(v *Vertex[T]) bool { return reported[v] }) {
					cycles = append(cycles, cycle)
				}
				for _, vertex := range cycle {
					reported[vertex] = true
				}
			}
		}
	}
	return cycles
}

// shortestCycle searches breadth first from a vertex that is on a cycle, since
// the shortest one is the easiest to understand.
func shortestCycle[T any](start *Vertex[T]) []*Vertex[T] {
	cameFrom := map[*Vertex[T]]*Vertex[T]{}
	for frontier := []*Vertex[T]{start}; cameFrom[start] == nil; frontier = frontier[1:] {
		for _, edge := range frontier[0].Out {
			if cameFrom[edge.To] == nil {
				cameFrom[edge.To] = frontier[0]
				frontier = append(frontier, edge.To)
			}
		}
	}
	var cycle []*Vertex[T]
	for vertex := cameFrom[start]; vertex != start; vertex = cameFrom[vertex] {
		cycle = append(cycle, vertex)
	}
	cycle = append(cycle, start)
	slices.Reverse(cycle)
	return cycle
}
