package graph

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func randomGraph(random *rand.Rand, acyclic bool) (*Graph[int], []*Vertex[int]) {
	var g Graph[int]
	var vertices []*Vertex[int]
	for i, rank := range random.Perm(1 + random.IntN(30)) {
		vertices = append(vertices, g.Add(i, Rank{rank}))
	}
	for range random.IntN(2 * len(vertices)) {
		if from, to := random.IntN(len(vertices)), random.IntN(len(vertices)); !acyclic || from < to {
			g.Connect(vertices[from], vertices[to], false)
		}
	}
	return &g, vertices
}

func TestNextIsTheLowestRankThatIsReady(t *testing.T) {
	for seed := range uint64(300) {
		g, left := randomGraph(rand.New(rand.NewPCG(seed, 0)), true)
		for len(left) > 0 {
			ready := slices.DeleteFunc(slices.Clone(left), func(v *Vertex[int]) bool {
				return slices.ContainsFunc(v.In, func(before *Vertex[int]) bool { return slices.Contains(left, before) })
			})
			want := slices.MinFunc(ready, func(a, b *Vertex[int]) int { return slices.Compare(a.Rank, b.Rank) })
			if got := g.Next(); got != want {
				t.Fatalf("seed %d: got %v, want %d", seed, got, want.Item)
			}
			g.Finish(want)
			left = slices.DeleteFunc(left, func(v *Vertex[int]) bool { return v == want })
		}
	}
}

func TestCyclesAreFoundExactlyWhenTheWalkWouldStall(t *testing.T) {
	for seed := range uint64(500) {
		g, _ := randomGraph(rand.New(rand.NewPCG(seed, 1)), false)
		cycles := g.Cycles()
		for _, cycle := range cycles {
			for i, vertex := range cycle {
				if !g.Connected(vertex, cycle[(i+1)%len(cycle)]) {
					t.Fatalf("seed %d: %d is not followed by the next of its cycle", seed, vertex.Item)
				}
			}
		}
		for next := g.Next(); next != nil; next = g.Next() {
			g.Finish(next)
		}
		if stalled := len(g.Unfinished()) > 0; stalled != (len(cycles) > 0) {
			t.Fatalf("seed %d: stalled is %v with %d cycles", seed, stalled, len(cycles))
		}
	}
}

func TestWorkAddedDuringTheWalkHoldsUpWhatFollows(t *testing.T) {
	var g Graph[string]
	parent, follower := g.Add("parent", Rank{1}), g.Add("follower", Rank{0})
	g.Add("last", Rank{2})
	g.Connect(parent, follower, true)
	var order []string
	for next := g.Next(); next != nil; next = g.Next() {
		if order = append(order, next.Item); next == parent {
			child := g.Add("child", parent.Rank.Within(0))
			g.Reroute(parent, child, func(*Vertex[string]) bool { return false })
			g.Connect(parent, child, false)
		}
		g.Finish(next)
	}
	if want := []string{"parent", "child", "follower", "last"}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}
