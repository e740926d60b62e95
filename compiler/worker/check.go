package worker

import (
	"context"
	"errors"
	"slices"
	"weak"

	"bunraku/events"
	"bunraku/events/snapshot"
	"bunraku/events/value"
	"bunraku/projections"
)

// Verdict says whether a node's latest result, good or failed, still holds.
type Verdict struct {
	// Reason is empty if it holds.
	Reason events.Reason
	// NeedsSync is set, and Reason is not, when the node's facts came from other
	// plug-ins than its code's. Only new facts can then lead to a compile.
	NeedsSync bool
	// Round is that of the compile that the reason calls for.
	Round int
}

// Check compares what a node's latest compile read with a state. It makes no
// volatile call: Repeat does.
func (e *Engine) Check(ctx context.Context, state *projections.State, node *projections.Node) (Verdict, error) {
	verdict, err := e.checkOwnOnce(ctx, state, node)
	if err != nil || verdict != (Verdict{}) {
		return verdict, err
	}
	basis := node.Basis()
	for _, collected := range basis.Collectors {
		found, err := e.selection(state, collected.Selector)
		if err != nil || found.DigestFor(node.Name) != collected.Digest {
			return Verdict{Reason: events.ExportsChanged, Round: exportsRound(state, node)}, err
		}
	}
	for _, answer := range basis.Queries {
		if e.answerDigest(ctx, state, answer.Query.Value) != answer.Digest {
			return Verdict{Reason: events.RowsChanged, Round: e.rowsRound(state, node, answer.Query.Value)}, ctx.Err()
		}
	}
	return Verdict{}, nil
}

// answerDigest gives zero for a query that fails. The compile will say why.
func (e *Engine) answerDigest(ctx context.Context, state *projections.State, query value.Value) events.Hash {
	rows, err := e.Fleet.Answer(ctx, state, query)
	if err != nil {
		return events.Hash{}
	}
	return e.rowsDigest(rows)
}

// rowsDigest sums an answer. A shared answer, which may be large, is summed once.
func (e *Engine) rowsDigest(rows value.Value) events.Hash {
	list, _ := rows.(value.Array)
	if len(list) == 0 {
		return events.Sum(value.AppendExact(nil, rows))
	}
	key := rowsKey{weak.Make(&list[0]), len(list)}
	digest, known := e.rowDigests.Get(key)
	if !known {
		digest = events.Sum(value.AppendExact(nil, rows))
		e.rowDigests.Add(key, digest)
	}
	return digest
}

// rowsKey identifies an answer without keeping it in memory.
type rowsKey struct {
	first weak.Pointer[value.Value]
	count int
}

// ownInputs is all that checkOwn reads, by identity: states share what has not changed.
type ownInputs struct {
	node         *projections.Node
	environments projections.Table[*projections.Deployment]
	groups       *events.Group
	refuted      projections.Table[*projections.Refutation]
}

type ownVerdict struct {
	of      ownInputs
	verdict Verdict
}

func (e *Engine) checkOwnOnce(ctx context.Context, state *projections.State, node *projections.Node) (Verdict, error) {
	release := state.ReleaseOf(node)
	now := ownInputs{node, release.Environments, identityOf(release.Groups), state.Code.Refuted}
	if known, found := e.verdicts.Load(node.Name); found && known.(ownVerdict).of == now {
		return known.(ownVerdict).verdict, nil
	}
	verdict, err := e.checkOwn(ctx, state, node)
	if err == nil {
		e.verdicts.Store(node.Name, ownVerdict{now, verdict})
	}
	return verdict, err
}

// checkOwn checks the inputs that no other node can change.
func (e *Engine) checkOwn(ctx context.Context, state *projections.State, node *projections.Node) (Verdict, error) {
	basis, release := node.Basis(), state.ReleaseOf(node)
	untouched := basis != nil && node.Refusal == nil && node.Submission.Stamp.Sequence <= basis.Position &&
		release.Stamp.Sequence == basis.Release
	if untouched && !refutedSince(state, basis) {
		return Verdict{}, nil
	}
	plan, err := e.classifyStored(ctx, state, node)
	if _, unfit := errors.AsType[*InputError](err); unfit {
		return Verdict{Reason: events.SetupChanged}, nil
	} else if err != nil {
		return Verdict{}, err
	}
	if plan.needsSync(node) {
		return Verdict{NeedsSync: true}, nil
	}
	reason, err := e.ownReason(ctx, plan, node)
	return Verdict{Reason: reason}, err
}

// classifyStored loads a node's facts only if a rule may read them.
func (e *Engine) classifyStored(ctx context.Context, state *projections.State, node *projections.Node) (*Plan, error) {
	classifier, err := e.classifier(ctx, state.ReleaseOf(node).Groups)
	if err != nil {
		return nil, &InputError{err}
	}
	subject, err := e.SubjectOf(ctx, node, classifier.ReadsFacts())
	if err != nil {
		return nil, err
	}
	return e.Classify(ctx, state, subject)
}

func refutedSince(state *projections.State, basis *events.Basis) bool {
	refutation := state.Code.Refuted.Get(basis.Snapshot.ID.String())
	return refutation != nil && refutation.Stamp.Sequence > basis.Position
}

func (e *Engine) ownReason(ctx context.Context, plan *Plan, node *projections.Node) (events.Reason, error) {
	basis, refuted := node.Basis(), plan.State.Code.Refuted
	switch {
	case basis == nil:
		return events.FirstCompile, nil
	case node.Refusal != nil:
		return node.Refusal.Reason, nil
	case node.Failure != nil:
		return events.Retried, nil
	case plan.setup() != basis.Setup:
		return events.SetupChanged, nil
	case refuted.Get(basis.Snapshot.ID.String()) != nil || refuted.Get(plan.Deployment.Snapshot.ID.String()) != nil:
		return events.ReuseOff, nil
	}
	if touched, err := e.codeTouches(ctx, basis, plan.Deployment.Snapshot); touched || err != nil {
		return events.CodeChanged, err
	}
	if node.Submission.Stamp.Sequence <= basis.Position {
		return "", nil
	}
	if touched, err := e.factsTouch(ctx, basis, node); touched || err != nil {
		return events.FactsChanged, err
	}
	if len(basis.Blockers) > 0 {
		return events.CallChanged, nil
	}
	return "", nil
}

// harmlessFacts are facts that left all that one compile read as it was.
type harmlessFacts struct {
	facts        events.Hash
	reads, calls events.Blob
	digest       events.Hash
}

func (e *Engine) factsTouch(ctx context.Context, basis *events.Basis, node *projections.Node) (bool, error) {
	// Without this, each deploy would load the facts of the whole fleet.
	these := harmlessFacts{node.Submission.Digest, basis.Reads, basis.Calls, basis.Facts}
	if known, _ := e.harmless.Load(node.Name); known == these {
		return false, nil
	}
	reads, err := loadJSON(ctx, e.store, e.readSets, basis.Reads)
	if err != nil {
		return false, err
	}
	facts, err := e.Facts(ctx, node)
	if err != nil || reads.Facts.Digest(facts) != basis.Facts {
		return err == nil, err
	}
	calls, err := e.Calls(ctx, basis.Calls)
	if err != nil {
		return false, err
	}
	if hold, err := e.verdictsHold(ctx, node, calls...); err != nil || !hold {
		return err == nil, err
	}
	e.harmless.Store(node.Name, these)
	return false, nil
}

type touchKey struct {
	reads    events.Blob
	from, to events.Hash
}

func (e *Engine) codeTouches(ctx context.Context, basis *events.Basis, now events.SnapshotRef) (bool, error) {
	if basis.Snapshot.ID == now.ID {
		return false, nil
	}
	changed, err := e.Difference(ctx, basis.Snapshot, now)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(basis.OwnFiles, changed.Touches) {
		return true, nil
	}
	return e.touches.get(ctx, touchKey{basis.Reads, basis.Snapshot.ID, now.ID}, func(ctx context.Context) (bool, error) {
		reads, err := loadJSON(ctx, e.store, e.readSets, basis.Reads)
		return err == nil && slices.ContainsFunc(reads.Files, changed.Touches), err
	})
}

// Difference compares two snapshots, once for all who ask.
func (e *Engine) Difference(ctx context.Context, from, to events.SnapshotRef) (*snapshot.Difference, error) {
	return e.changes.get(ctx, [2]events.Hash{from.ID, to.ID}, func(ctx context.Context) (*snapshot.Difference, error) {
		before, err := e.store.Snapshots.Open(ctx, from)
		if err != nil {
			return nil, err
		}
		after, err := e.store.Snapshots.Open(ctx, to)
		if err != nil {
			return nil, err
		}
		return snapshot.Compare(before, after), nil
	})
}
