package transaction

import (
	"context"
	"errors"
	"fmt"
	"time"

	"bunraku/agent/report"
	"bunraku/agent/resource"
)

// Schedule is a resource that says when others may be applied.
type Schedule interface {
	// Due is given the zero time for a resource that was never checked.
	Due(lastChecked, now time.Time) bool
}

// visit takes one stop's turn. It returns ErrUnsuitable, having done nothing, or nil.
func (t *transaction) visit(ctx context.Context, v *vertex) error {
	here, n := v.Item, v.Item.node
	t.inheritFailure(v)
	if here.anchor {
		if here.signals > 0 && here.cause == nil && t.selected(n) {
			t.signal(v, 1, here.real && !t.Noop)
		}
		return nil
	}

	start := time.Now()
	var err error
	if n.foreign != nil {
		// Even if it is skipped: it may complete other resources, as concat fills in its file.
		if err = t.prepareForeign(ctx, n); errors.Is(err, ErrUnsuitable) && t.selected(n) {
			return err
		}
	}
	if t.skips(here) {
		t.status(n).Skipped = true
		if err != nil && !errors.Is(err, ErrUnsuitable) && here.cause == nil {
			here.cause = n
		}
		return nil
	}
	if n.foreign == nil {
		err = t.prepare(ctx, n)
	}
	status := t.status(n)
	status.Scheduled = true
	prepared := err == nil
	if prepared {
		err = t.evaluate(ctx, here)
	}
	if err != nil {
		t.fail(n, "could not evaluate: ", err)
	}
	if !status.Failed {
		t.announceChanges(v)
	}
	if prepared && here.signals > 0 {
		t.refresh(ctx, v)
	}
	if status.Failed {
		here.cause = n
	}
	status.Seconds = time.Since(start).Seconds()
	return nil
}

func (t *transaction) fail(n *node, prefix string, err error) {
	t.log(n, "", report.Err, prefix+err.Error())
	t.status(n).Fail(n.shown(err.Error()))
}

func (t *transaction) inheritFailure(v *vertex) {
	for _, dependency := range v.In {
		if v.Item.cause == nil {
			v.Item.cause = dependency.Item.cause
		}
	}
}

// giveUp fails a resource for which no provider has turned up.
func (t *transaction) giveUp(v *vertex) {
	t.fail(v.Item.node, "", ErrUnsuitable)
	v.Item.cause = v.Item.node
}

func (t *transaction) selected(n *node) bool {
	return !n.tagged(t.SkipTags) && (len(t.Tags) == 0 || n.tagged(t.Tags))
}

func (t *transaction) skips(here *stop) bool {
	n := here.node
	if !t.selected(n) || !t.due(n) {
		return true
	}
	if here.cause == nil {
		return false
	}
	if !here.cause.blamed {
		here.cause.blamed = true
		t.log(n, "", report.Notice, "depends on "+here.cause.ref+", which failed")
	}
	t.log(n, "", report.Warning, "skipped because a dependency failed")
	return true
}

func (t *transaction) due(n *node) bool {
	if n.schedule == "" || t.IgnoreSchedules {
		return true
	}
	schedule, ok := t.index.Find("schedule", n.schedule).(Schedule)
	if !ok {
		t.fail(n, "", fmt.Errorf("the schedule %q is missing, or uses something that is %w", n.schedule, resource.ErrUnsupported))
		return false
	}
	var checked time.Time
	if memory, known := t.History[n.ref]; known {
		checked = time.Unix(memory.Checked, 0)
	}
	return schedule.Due(checked, time.Now())
}

// announceChanges tells those who listen of a resource's events.
func (t *transaction) announceChanges(v *vertex) {
	n := v.Item.node
	events := n.status.Events
	if len(events) == 0 {
		return
	}
	real := false
	for _, event := range events {
		real = real || event.Result != report.Noop
	}
	t.signal(v, len(events), real)
	if n.foreign != nil && n.foreign.SelfRefresh {
		v.Item.signals++
		v.Item.real = v.Item.real || real
	}
}

func (t *transaction) signal(from *vertex, count int, real bool) {
	for _, edge := range from.Out {
		if edge.Signals {
			edge.To.Item.signals += count
			edge.To.Item.real = edge.To.Item.real || real
		}
	}
}

func (t *transaction) refresh(ctx context.Context, v *vertex) {
	here, n := v.Item, v.Item.node
	refresher, native := n.native.(resource.Refresher)
	if !native && (n.foreign == nil || !n.foreign.Refreshable) {
		return
	}
	cause := fmt.Sprintf("'refresh' from %d event", here.signals)
	if here.signals > 1 {
		cause += "s"
	}
	if n.noop || !here.real {
		t.log(n, "", report.Notice, "Would have triggered "+cause)
		t.signal(v, 1, false)
		return
	}
	var err error
	if native {
		err = refresher.Refresh(ctx, t.scope(n))
	} else {
		err = t.Foreign.Refresh(ctx, n.ref)
	}
	if err != nil {
		n.status.FailedToRestart = true
		t.fail(n, "could not refresh: ", err)
		return
	}
	t.log(n, "", report.Notice, "Triggered "+cause)
	n.status.Restarted = true
	n.status.Record(report.Event{Name: "refresh", Result: report.Success, Message: "Triggered " + cause})
	t.signal(v, 1, true)
}
