package stored

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"bunraku/events/mask"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/query"
)

const compileQueryTimeout = 2 * time.Minute

// answer is one query's rows, shared by all compiles that ask it.
type answer struct {
	mutex    sync.Mutex
	plan     *query.Plan
	standing *query.Standing
	// maskedPlan gives the rows as people see them, which tells a compile what in its own is secret.
	maskedPlan     *query.Plan
	maskedStanding *query.Standing
	// view is what rows are known to hold for. It is nil when they are not known.
	view *view
	// rows is a value.Array, or a *mask.Labeled if they hold a secret.
	rows value.Value
	// changedAt maps a certname to a sequence at or after the last change of its rows.
	// It is complete for the changes after trackedSince.
	changedAt    map[string]uint64
	trackedSince uint64
	// rowBytes and nodeCount are read without the mutex.
	rowBytes, nodeCount atomic.Int64
}

func sizeOfAnswer(key string, shared *answer) int {
	// minBytes stands for the superseded state that an idle answer's view retains.
	const minBytes, planBytesPerByte, bytesPerNode = 512 << 10, 16, 128
	return max(minBytes, planBytesPerByte*len(key)+int(shared.rowBytes.Load()+bytesPerNode*shared.nodeCount.Load()))
}

// Answer runs a compile's query. While the rows are the same, so is the value
// that it returns, and finding that out costs only as much as the nodes that changed.
func (f *Fleet) Answer(ctx context.Context, state *projections.State, asked value.Value) (value.Value, error) {
	key := string(value.AppendExact(nil, asked))
	shared, known := f.answers.Get(key)
	if !known {
		plan, err := query.Prepare(asked, query.Options{ActiveOnly: true, ShowSecrets: true})
		if err != nil {
			return nil, err
		}
		maskedPlan, err := query.Prepare(asked, query.Options{ActiveOnly: true})
		if err != nil {
			return nil, err
		}
		shared = &answer{plan: plan, standing: query.NewStanding(plan), maskedPlan: maskedPlan, maskedStanding: query.NewStanding(maskedPlan)}
		f.answers.Add(key, shared)
	}
	ctx, cancel := query.WithTimeout(ctx, compileQueryTimeout)
	defer cancel()
	fleet, err := f.At(ctx, state)
	if err != nil {
		return nil, err
	}
	defer f.answers.Remeasure(key)
	return shared.refresh(ctx, fleet.(source))
}

func (a *answer) refresh(ctx context.Context, fleet source) (value.Value, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.view == fleet.view {
		return a.rows, nil
	}
	previous, known := a.view, a.view != nil
	a.view = nil
	changed, err := a.standing.MayHaveChanged(ctx, fleet)
	if err != nil {
		return nil, err
	}
	maskedChanged, err := a.maskedStanding.MayHaveChanged(ctx, fleet)
	if err != nil {
		return nil, err
	}
	if changed || maskedChanged || !known {
		rows, size, err := a.readRows(ctx, fleet)
		if err != nil {
			return nil, err
		}
		if a.rows == nil || !slices.Equal(value.AppendExact(nil, rows), value.AppendExact(nil, a.rows)) {
			a.rows = rows
			a.rowBytes.Store(int64(size))
		}
	}
	a.view = fleet.view
	a.nodeCount.Store(int64(len(fleet.nodes)))
	a.recordChangedNodes(previous)
	return a.rows, nil
}

// readRows runs the query, and returns its rows with their size in memory.
func (a *answer) readRows(ctx context.Context, fleet source) (value.Value, int, error) {
	rows, err := a.plan.Rows(ctx, fleet)
	if err != nil {
		return nil, 0, err
	}
	masked, err := a.maskedPlan.Rows(ctx, fleet)
	if err != nil || value.Equal(rows, masked) {
		return rows, value.MemorySize(rows), err
	}
	return mask.NewLabeled(rows, masked), 2 * value.MemorySize(rows), nil
}

// recordChangedNodes notes whose rows differ between previous, which may be nil, and a.view.
func (a *answer) recordChangedNodes(previous *view) {
	// Callers may ask about an older state after a newer one.
	sequence := max(a.view.state.Sequence, a.trackedSince)
	if previous != nil {
		sequence = max(sequence, previous.state.Sequence)
	}
	certnames, ok := a.standing.ChangedNodes()
	if !ok || previous == nil {
		a.changedAt, a.trackedSince = map[string]uint64{}, sequence
		return
	}
	for _, certname := range certnames {
		a.changedAt[certname] = max(sequence, a.changedAt[certname])
	}
}

// FindChangedNodes returns a superset of the nodes whose rows in the answer to a query
// changed after the sequence since. It follows a call of Answer for that query. ok is
// false if this process has not tracked the query for that long.
func (f *Fleet) FindChangedNodes(asked value.Value, since uint64) (certnames []string, ok bool) {
	shared, known := f.answers.Get(string(value.AppendExact(nil, asked)))
	if !known {
		return nil, false
	}
	shared.mutex.Lock()
	defer shared.mutex.Unlock()
	if shared.view == nil || since < shared.trackedSince {
		return nil, false
	}
	for certname, sequence := range shared.changedAt {
		if sequence > since {
			certnames = append(certnames, certname)
		}
	}
	return certnames, true
}
