// Package graph orders work: each vertex after those that it depends on, and
// otherwise by rank. Vertices and edges can be added while it is walked.
package graph

import (
	"container/heap"
	"slices"
)

// Rank breaks ties among vertices that are ready, lowest first. A longer rank
// sorts just after its prefix, which leaves room between any two.
type Rank []int

// Within returns the rank of the position'th vertex that r's vertex gave rise to.
func (r Rank) Within(position int) Rank { return append(slices.Clone(r), position) }

// Vertex holds one item of work.
type Vertex[T any] struct {
	Item T
	Rank Rank
	In   []*Vertex[T]
	Out  []Edge[T]

	waiting      int
	queued, done bool
}

// Edge leads to a vertex that depends on its owner.
type Edge[T any] struct {
	To *Vertex[T]
	// Signals is set when the target hears of the source's changes.
	Signals bool
}

// Graph is a directed graph. The zero value is empty.
type Graph[T any] struct {
	vertices []*Vertex[T]
	// edges gives each edge's position in its source's Out.
	edges map[[2]*Vertex[T]]int
	// unseen is where the vertices begin that Next has not looked at.
	unseen int
	ready  queue[T]
}

// Add makes a vertex.
func (g *Graph[T]) Add(item T, rank Rank) *Vertex[T] {
	vertex := &Vertex[T]{Item: item, Rank: rank}
	g.vertices = append(g.vertices, vertex)
	return vertex
}

// Connect makes to depend on from.
func (g *Graph[T]) Connect(from, to *Vertex[T], signals bool) {
	if position, exists := g.edges[[2]*Vertex[T]{from, to}]; exists {
		from.Out[position].Signals = from.Out[position].Signals || signals
		return
	}
	if g.edges == nil {
		g.edges = map[[2]*Vertex[T]]int{}
	}
	g.edges[[2]*Vertex[T]{from, to}] = len(from.Out)
	from.Out = append(from.Out, Edge[T]{to, signals})
	to.In = append(to.In, from)
	if !from.done {
		to.waiting++
	}
}

// Connected reports whether to depends directly on from.
func (g *Graph[T]) Connected(from, to *Vertex[T]) bool {
	_, exists := g.edges[[2]*Vertex[T]{from, to}]
	return exists
}

// Reroute moves from's edges to via, but for those whose target is kept. The
// walk must not have finished either of the two.
func (g *Graph[T]) Reroute(from, via *Vertex[T], keep func(*Vertex[T]) bool) {
	edges := from.Out
	from.Out = nil
	for _, edge := range edges {
		delete(g.edges, [2]*Vertex[T]{from, edge.To})
		edge.To.In = slices.DeleteFunc(edge.To.In, func(v *Vertex[T]) bool { return v == from })
		edge.To.waiting--
		if keep(edge.To) {
			g.Connect(from, edge.To, edge.Signals)
		} else {
			g.Connect(via, edge.To, edge.Signals)
		}
	}
}

// Next returns the lowest ranked vertex that waits for nothing, or nil. The
// caller passes it to Finish, or to Retry.
func (g *Graph[T]) Next() *Vertex[T] {
	for ; g.unseen < len(g.vertices); g.unseen++ {
		g.Retry(g.vertices[g.unseen])
	}
	for g.ready.Len() > 0 {
		vertex := heap.Pop(&g.ready).(*Vertex[T])
		vertex.queued = false
		// It may have gained a dependency since it was queued.
		if vertex.waiting == 0 {
			return vertex
		}
	}
	return nil
}

// Retry offers a vertex to Next, if it is ready.
func (g *Graph[T]) Retry(vertex *Vertex[T]) {
	if vertex.waiting == 0 && !vertex.queued && !vertex.done {
		vertex.queued = true
		heap.Push(&g.ready, vertex)
	}
}

// Finish releases the vertices that depend on one.
func (g *Graph[T]) Finish(vertex *Vertex[T]) {
	vertex.done = true
	for _, edge := range vertex.Out {
		edge.To.waiting--
		g.Retry(edge.To)
	}
}

// Unfinished returns the vertices that the walk has not finished.
func (g *Graph[T]) Unfinished() []*Vertex[T] {
	return slices.DeleteFunc(slices.Clone(g.vertices), func(v *Vertex[T]) bool { return v.done })
}

type queue[T any] []*Vertex[T]

func (q queue[T]) Len() int           { return len(q) }
func (q queue[T]) Less(i, j int) bool { return slices.Compare(q[i].Rank, q[j].Rank) < 0 }
func (q queue[T]) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue[T]) Push(vertex any)   { *q = append(*q, vertex.(*Vertex[T])) }

func (q *queue[T]) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
