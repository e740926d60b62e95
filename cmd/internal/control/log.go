package control

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"time"

	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/projections"
)

// Log streams events, with secrets masked.
var Log = operator.Stream[LogRequest, LogEntry]{Name: "log"}

// LogRequest picks events. Whatever is unset picks all.
type LogRequest struct {
	Node  string `json:"node,omitzero"`
	Actor string `json:"actor,omitzero"`
	// Types are types, such as catalog.failed, or topics, such as catalog.
	Types []string `json:"types,omitempty"`
	// Since and Until are inclusive.
	Since Moment `json:"since,omitzero"`
	Until Moment `json:"until,omitzero"`
	// Last keeps only that many of the events that are there already.
	Last   int  `json:"last,omitzero"`
	Follow bool `json:"follow,omitzero"`
	// Whole asks for each event's JSON.
	Whole bool `json:"whole,omitzero"`
}

// LogEntry is one event, for people.
type LogEntry struct {
	Sequence uint64         `json:"sequence"`
	Time     time.Time      `json:"time"`
	Type     events.Type    `json:"type"`
	Node     string         `json:"node,omitzero"`
	Actor    string         `json:"actor,omitzero"`
	Summary  string         `json:"summary,omitzero"`
	Event    jsontext.Value `json:"event,omitzero"`
}

func (r LogRequest) picks(event events.Event) bool {
	return (r.Actor == "" || r.Actor == event.Actor) &&
		(len(r.Types) == 0 || slices.Contains(r.Types, string(event.Type)) || slices.Contains(r.Types, event.Type.Topic()))
}

func (r LogRequest) filter(ctx context.Context, log *journal.Log) (filter journal.Filter, err error) {
	known := events.Types()
	for _, name := range r.Types {
		if !slices.ContainsFunc(known, func(t events.Type) bool { return name == string(t) || name == t.Topic() }) {
			return filter, web.BadRequest(fmt.Errorf("%q is no type of event; they are %s", name, strings.Trim(fmt.Sprint(known), "[]")))
		}
	}
	if filter.Node = r.Node; len(r.Types) == 1 {
		filter.Topic = events.Type(r.Types[0]).Topic()
	}
	if r.Since.Sequence != 0 {
		filter.After = r.Since.Sequence - 1
	} else if !r.Since.Time.IsZero() {
		filter.After, err = Moment{Time: r.Since.Time.Add(-time.Nanosecond)}.Resolve(ctx, log)
	}
	return filter, err
}

func (h handlers) log(ctx context.Context, _ web.Caller, in LogRequest, send func(LogEntry) error) error {
	ctx, stop := h.whileServing(ctx)
	defer stop()
	filter, err := in.filter(ctx, h.Store.Log)
	if err != nil {
		return err
	}
	state, err := h.View.Current(ctx)
	if err != nil {
		return err
	}
	filter.Until = state.Sequence
	if in.Until.Sequence != 0 {
		filter.Until = min(filter.Until, in.Until.Sequence)
	} else if !in.Until.Time.IsZero() {
		if filter.Until, err = in.Until.Resolve(ctx, h.Store.Log); err != nil {
			return err
		}
	}
	if err := h.sendEvents(ctx, in, filter, send); err != nil || !in.Follow {
		return err
	}
	for in.Last = 0; ; {
		filter.After = max(filter.After, filter.Until)
		state, err := h.View.Await(ctx, func(state *projections.State) bool { return state.Sequence > filter.After })
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
		filter.Until = state.Sequence
		if err := h.sendEvents(ctx, in, filter, send); err != nil {
			return err
		}
	}
}

func (h handlers) sendEvents(ctx context.Context, in LogRequest, filter journal.Filter, send func(LogEntry) error) error {
	if filter.Until <= filter.After {
		return nil
	}
	if in.Last > 0 && in.Node == "" && in.Actor == "" && len(in.Types) == 0 {
		filter.After = max(filter.After, filter.Until-min(filter.Until, uint64(in.Last)))
	}
	masker := &eventMasker{handlers: h, state: h.View.State()}
	var held []events.Event
	for event, err := range h.Store.Log.Read(ctx, filter) {
		switch {
		case err != nil:
			return err
		case !in.picks(event):
		case in.Last > 0:
			held = append(held[max(0, len(held)+1-in.Last):], event)
		default:
			if err := masker.sendEvent(ctx, event, in.Whole, send); err != nil {
				return err
			}
		}
	}
	for _, event := range held {
		if err := masker.sendEvent(ctx, event, in.Whole, send); err != nil {
			return err
		}
	}
	return nil
}

func (m *eventMasker) sendEvent(ctx context.Context, event events.Event, whole bool, send func(LogEntry) error) (err error) {
	entry := LogEntry{Sequence: event.Sequence, Time: event.Time, Type: event.Type, Node: event.Node, Actor: event.Actor}
	if entry.Summary, err = m.maskSummary(ctx, event); err != nil {
		return err
	}
	if whole {
		if entry.Event, err = m.maskEvent(ctx, event); err != nil {
			return err
		}
	}
	return send(entry)
}
