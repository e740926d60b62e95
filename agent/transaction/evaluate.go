package transaction

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"bunraku/agent/report"
	"bunraku/agent/resource"
	"bunraku/events/value"
)

const redacted = "[redacted]"

// evaluate compares one resource with the host, and makes or withholds its changes.
func (t *transaction) evaluate(ctx context.Context, here *stop) error {
	n := here.node
	memory := t.History[n.ref]
	memory.Checked = time.Now().Unix()
	defer func() { t.History[n.ref] = memory }()
	if n.foreign != nil {
		return t.evaluateForeign(ctx, here)
	}

	if provided, ok := n.native.(resource.Provided); ok {
		n.status.Provider = provided.Provider()
	}
	plan, err := n.native.Plan(ctx, t.scope(n))
	if err != nil {
		return err
	}
	desired := digest(n, plan.Basis)
	for _, change := range plan.Changes {
		event := t.execute(ctx, n, change, memory.Reached == desired)
		n.status.Record(event)
		if change.CancelsRefresh && event.Result != report.Failure {
			here.signals = 0
		}
	}
	if !n.status.Failed && (!n.noop || len(plan.Changes) == 0) {
		memory.Reached = desired
	}
	return nil
}

func (t *transaction) evaluateForeign(ctx context.Context, here *stop) error {
	evaluation, err := t.Foreign.Evaluate(ctx, here.node.ref)
	here.node.status.Provider = evaluation.Provider
	for _, event := range evaluation.Events {
		here.node.status.Record(event)
	}
	for _, description := range evaluation.Altered {
		t.adopt(description)
	}
	if evaluation.CancelsRefresh {
		here.signals = 0
	}
	return err
}

// execute makes one change, unless the resource is noop. It is corrective when
// an earlier run had reached the same desired state.
func (t *transaction) execute(ctx context.Context, n *node, change resource.Change, reachedBefore bool) report.Event {
	is, should := "'"+change.Is+"'", "'"+change.Should+"'"
	event := report.Event{
		Property: change.Property, Name: cmp.Or(change.Event, change.Property+"_changed"), Result: report.Success,
		Message:    cmp.Or(change.Message, fmt.Sprintf("%s changed %s to %s", change.Property, is, should)),
		Corrective: reachedBefore && !change.Routine && !change.Sensitive,
	}
	if change.Sensitive {
		is, should, change.Is, change.Should = redacted, redacted, redacted, redacted
		event.Message, event.Redacted = "changed [redacted] to [redacted]", true
	}
	event.Previous.Value, event.Desired.Value = value.String(n.shown(change.Is)), value.String(n.shown(change.Should))

	level := n.level
	if n.noop {
		event.Result, event.Message = report.Noop, fmt.Sprintf("current_value %s, should be %s (noop)", is, should)
	} else if err := change.Apply(ctx); err != nil {
		event.Result, event.Message = report.Failure, fmt.Sprintf("change from %s to %s failed: %v", is, should, err)
		level = report.Err
	}
	if event.Corrective {
		event.Message += " (corrective)"
	}
	event.Message = n.shown(event.Message)
	t.log(n, change.Property, level, event.Message)
	return event
}

// digest stands for a resource's desired state.
func digest(n *node, basis string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(basis))
	if n.declared != nil {
		hash.Write(value.AppendExact(nil, n.declared.Parameters))
	}
	return hash.Sum64()
}
