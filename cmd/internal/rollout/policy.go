package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"bunraku/cmd/internal/words"
	"bunraku/events"
	"bunraku/projections"
)

// Policy sizes the waves and says how long to wait for one.
type Policy struct {
	// FirstWave is the most nodes that move before any has proven the change.
	FirstWave int
	// Patience is how long a wave's nodes have to report.
	Patience time.Duration
}

// DefaultPolicy suits a fleet of any size.
var DefaultPolicy = Policy{FirstWave: 5, Patience: 15 * time.Minute}

const (
	// Each wave is this many times the one before.
	growth = 4
	// The first wave is at most one node in this many.
	firstShare = 10
	// One node in this many may be slow or silent without holding up the next wave.
	stragglerShare = 10
	namedNodes     = 10
)

// verdict says to halt, to proceed, or with neither, to wait.
type verdict struct {
	halt    *events.RolloutHalted
	proceed bool
}

// judge looks at the nodes that have moved. Time before this server started does not count against them.
func (p Policy) judge(state *projections.State, now, started time.Time) verdict {
	rollout := state.Rollout
	var broken, silent []string
	for _, watched := range rollout.Watched {
		switch ran, failed := outcome(state, watched); {
		case failed && !watched.WasFailing:
			broken = append(broken, watched.Node)
		case !ran && watched.Moved == rollout.LastWave.Sequence:
			silent = append(silent, watched.Node)
		}
	}
	halt := func(nodes []string, format string, arguments ...any) verdict {
		reason := words.Count(len(nodes), "node") + " " + fmt.Sprintf(format, arguments...)
		return verdict{halt: &events.RolloutHalted{Rollout: rollout.Began.Sequence, Reason: reason, Nodes: nodes[:min(len(nodes), namedNodes)]}}
	}
	switch {
	case len(broken) > 0:
		return halt(broken, "that used to succeed failed")
	case len(silent) <= rollout.LastSize/stragglerShare:
		return verdict{proceed: true}
	case min(now.Sub(rollout.LastWave.Time), now.Sub(started)) > p.Patience:
		return halt(silent, "sent no report within %s of moving", p.Patience)
	}
	return verdict{}
}

// outcome says what has become of a node since it moved.
func outcome(state *projections.State, watched projections.Watched) (ran, failed bool) {
	node := state.Nodes.Get(watched.Node)
	switch {
	case !node.Active():
		return true, false
	case node.Failure != nil && node.Failure.Basis.Position >= watched.Moved:
		return true, true
	}
	for _, report := range state.Runs.Get(watched.Node).Reports {
		if report.Stamp.Sequence < watched.Moved {
			break
		}
		// A run that was under way at the move may report after it. A node's
		// runs do not overlap, so one that reports after new facts is a new run.
		ran = ran || node.Submission.Stamp.Sequence > watched.Moved && report.Stamp.Sequence > node.Submission.Stamp.Sequence
		failed = failed || report.Status == "failed"
	}
	return ran || failed, failed
}

// choose picks the next wave among the connected nodes. It takes each kind of
// node in turn, so that a fault in any role shows early.
func (p Policy) choose(state *projections.State, waiting []*projections.Node, connected func(string) bool) []string {
	type candidate struct {
		name    string
		turn    int
		failing bool
	}
	var candidates []candidate
	turns := map[events.Blob]int{}
	for _, node := range waiting {
		if !connected(node.Name) {
			continue
		}
		var kind events.Blob
		if node.Catalog != nil {
			kind = node.Catalog.Classes
		}
		turns[kind]++
		candidates = append(candidates, candidate{node.Name, turns[kind], state.Failing(node.Name)})
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.turn, b.turn) })
	size := growth * state.Rollout.LastSize
	if size == 0 {
		size = max(1, min(p.FirstWave, len(candidates)/firstShare))
	}
	// A node that fails already proves nothing, and may be waiting for this fix: as many of those move besides.
	var wave []string
	taken := map[bool]int{}
	for _, next := range candidates {
		if taken[next.failing]++; taken[next.failing] <= size {
			wave = append(wave, next.name)
		}
	}
	return wave
}
