// Package rollout moves subscribers to new code and groups in waves, and stops
// when runs that used to succeed fail.
//
// All that it decides is an event, and it keeps no state of its own, so every
// member of a cluster can run it and a restart loses nothing.
package rollout

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/core"
	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/wait"
	"bunraku/projections"
)

// pollInterval is how often a rollout that is under way is looked at.
const pollInterval = 100 * time.Millisecond

// Controller drives the rollouts of one server.
type Controller struct {
	Service *core.Service
	Policy  Policy
	// Actor is this server's name.
	Actor  string
	Logger zerolog.Logger
}

// Run works until the context ends.
func (c *Controller) Run(ctx context.Context) {
	started := time.Now()
	for {
		state, err := c.Service.View.Await(ctx, func(s *projections.State) bool { return s.Code.Held.Len() > 0 && s.Rollout.Halt == nil })
		if err != nil {
			return
		}
		began := time.Now()
		err = c.step(ctx, state, started)
		if err != nil && !journal.IsConflict(err) && ctx.Err() == nil {
			c.Logger.Error().Err(err).Msg("advancing the rollout failed")
		}
		if wait.For(ctx, max(pollInterval, 4*time.Since(began))) != nil {
			return
		}
	}
}

func (c *Controller) step(ctx context.Context, state *projections.State, started time.Time) error {
	verdict := c.Policy.judge(state, time.Now(), started)
	if verdict.halt != nil {
		c.Logger.Warn().Strs("nodes", verdict.halt.Nodes).Msg("the rollout has stopped: " + verdict.halt.Reason)
		return c.record(ctx, state, verdict.halt)
	}
	if !verdict.proceed {
		return nil
	}
	touched, untouched, err := c.sortHeld(ctx, state)
	if err != nil {
		return err
	}
	next := &events.NodesAssigned{Rollout: state.Rollout.Began.Sequence, Nodes: untouched}
	if len(untouched) == 0 {
		next.Nodes, next.Watch = c.Policy.choose(state, touched, c.Service.Store.Bus.HasSubscriber), true
	}
	if len(next.Nodes) == 0 {
		// Only nodes that are offline still wait. They follow once others have proven the change.
		if len(touched) > 0 && state.Rollout.Waves == 0 {
			return nil
		}
		next.All, next.Watch = true, false
	}
	if err := c.record(ctx, state, next); err != nil || !next.Watch {
		return err
	}
	// A whole run, whether or not the catalog differs, so that each node reports.
	for _, name := range next.Nodes {
		err = errors.Join(err, c.Service.Store.Bus.Announce(name, events.Notice{Sequence: state.Sequence, Resync: true}))
	}
	return err
}

func (c *Controller) record(ctx context.Context, state *projections.State, body events.Body) error {
	_, _, err := c.Service.View.AppendAfter(ctx, events.Draft{Actor: c.Actor, Cause: state.Rollout.Began.ID, Body: body}, state.Rollout.Last)
	return err
}

// sortHeld tells the held nodes that the change may alter from those that it cannot.
func (c *Controller) sortHeld(ctx context.Context, state *projections.State) (touched []*projections.Node, untouched []string, _ error) {
	held := state.HeldNodes()
	moved := state.Suppose(&events.NodesAssigned{All: true})
	for _, node := range held {
		alters, err := c.Service.Alters(ctx, state, moved, node.Name)
		switch {
		case err != nil:
			return nil, nil, err
		case alters:
			touched = append(touched, node)
		default:
			untouched = append(untouched, node.Name)
		}
	}
	return touched, untouched, nil
}
