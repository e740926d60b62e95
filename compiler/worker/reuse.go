package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bunraku/compiler/inputs"
	"bunraku/events"
	"bunraku/events/catalogs"
	"bunraku/projections"
)

// Repeat makes the volatile calls of a node's catalog again, in order, once
// Check has found that all else holds. It stops at the first that gives another
// outcome, and returns its place, which is empty if none does. It also returns
// the calls that it made, so that the compile need not.
func (e *Engine) Repeat(ctx context.Context, state *projections.State, node *projections.Node) (made []inputs.CallRead, changed string, _ error) {
	basis := &node.Catalog.Basis
	recorded, err := e.Calls(ctx, basis.Calls)
	if err != nil || len(recorded) == 0 {
		return nil, "", err
	}
	environment, err := e.Environment(ctx, state.ReleaseOf(node).Environments.Get(basis.Environment))
	if err != nil {
		return nil, "", err
	}
	for _, read := range recorded {
		// A verdict is not handed on: the compile may see later facts.
		if read.Call.Kind == inputs.VerdictCall {
			if holds, err := e.verdictsHold(ctx, node, read); err != nil || !holds {
				return made, placeOf(read.Call), err
			}
			continue
		}
		outcome, err := environment.Repeat(ctx, read)
		if err != nil {
			// Only a compile can finish this call.
			return made, placeOf(read.Call), ctx.Err()
		}
		made = append(made, inputs.CallRead{Call: read.Call, Outcome: outcome})
		if !sameOutcome(outcome, read.Outcome) {
			return made, placeOf(read.Call), ctx.Err()
		}
	}
	return made, "", nil
}

// verdictsHold reports whether the verdicts among some calls are the same on a node's latest facts.
func (e *Engine) verdictsHold(ctx context.Context, node *projections.Node, calls ...inputs.CallRead) (bool, error) {
	facts, err := e.Facts(ctx, node)
	return !slices.ContainsFunc(calls, func(read inputs.CallRead) bool {
		return read.Call.Kind == inputs.VerdictCall && !sameOutcome(inputs.Judge(read.Call, facts, time.Now()), read.Outcome)
	}), err
}

func sameOutcome(a, b inputs.Outcome) bool {
	return a.Failure == b.Failure && bytes.Equal(appendData(nil, a.Result), appendData(nil, b.Result))
}

func placeOf(call inputs.Call) string { return fmt.Sprintf("%s:%d", call.File, call.Line) }

// Audit compiles a node whose catalog was reused, with the recorded outcomes,
// and describes how the two differ. It returns nothing if they agree.
func (e *Engine) Audit(ctx context.Context, state *projections.State, node *projections.Node) (difference string, err error) {
	if difference, err = e.recompileAndCompare(ctx, state, node); difference == "" || err != nil {
		return difference, err
	}
	// A changed Ruby library explains the difference, and the next check-in compiles.
	e.RefreshLibraries()
	if changed, err := e.LibrariesChanged(ctx, &node.Catalog.Basis); changed || err != nil {
		return "", err
	}
	return difference, nil
}

func (e *Engine) recompileAndCompare(ctx context.Context, state *projections.State, node *projections.Node) (difference string, err error) {
	plan, err := e.Plan(ctx, state, node.Name)
	if err != nil {
		return "", err
	}
	recorded, err := e.Calls(ctx, node.Catalog.Basis.Calls)
	if err != nil {
		return "", err
	}
	result, err := e.Compile(ctx, plan, Options{Recorded: recorded})
	if err != nil && !errors.Is(err, ErrUnrecorded) {
		// One failure may be a Ruby process that died.
		result, err = e.Compile(ctx, plan, Options{Recorded: recorded})
	}
	if err != nil {
		return fmt.Sprintf("a fresh compile fails: %s", ErrorMessage(err, result.Secrets).Text), ctx.Err()
	}
	var hash events.Hash
	switch hash, err = catalogs.Hash(result.Catalog); {
	case err != nil:
		return "", err
	case hash != node.Catalog.Ref.Hash:
		return "a fresh compile gives another catalog", nil
	case !state.Exports.Of("", node.Name).Holds(result.Exports):
		return "a fresh compile gives other exports", nil
	}
	return "", nil
}
