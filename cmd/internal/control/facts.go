package control

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/events/value"
)

// The endpoints that take nodes in and out.
var (
	Submit     = operator.Endpoint[SubmitRequest, struct{}]{Name: "facts"}
	Settle     = operator.Stream[struct{}, Settling]{Name: "settle"}
	Deactivate = operator.Endpoint[NodeRequest, struct{}]{Name: "deactivate"}
)

// submitLanes is how many nodes of a request are taken in at once, since each may wait for an ENC.
const submitLanes = 4

// SubmitRequest is the facts of some nodes. The reply comes when all are synced.
type SubmitRequest struct {
	Nodes []NodeFacts `json:"nodes"`
}

// NodeFacts is one node's facts, as an operator states them.
type NodeFacts struct {
	Certname   string      `json:"certname"`
	Facts      *value.Hash `json:"facts"`
	Extensions *value.Hash `json:"extensions,omitzero"`
	// Environment stands for the one that an agent would ask for.
	Environment string `json:"environment,omitzero"`
}

// Check refuses what no server would take.
func (n NodeFacts) Check() error {
	if n.Certname == "" {
		return errors.New("certname is missing")
	}
	if n.Facts == nil {
		return errors.New("facts are missing")
	}
	return identity.CheckName(n.Certname)
}

// Settling is news of a wait for catalogs. The last has an Outcome.
type Settling struct {
	core.Progress
	Outcome *Settled `json:"outcome,omitzero"`
}

// Settled is how a wait for catalogs ended.
type Settled struct {
	Failures  []core.NodeFailure `json:"failures"`
	Unsettled []string           `json:"unsettled"`
}

func (h handlers) submit(ctx context.Context, caller web.Caller, in SubmitRequest) (struct{}, error) {
	// One node's submissions stay in order.
	byNode, order := map[string][]NodeFacts{}, []string(nil)
	for i, node := range in.Nodes {
		if err := node.Check(); err != nil {
			return struct{}{}, web.BadRequest(fmt.Errorf("node %d: %w", i+1, err))
		}
		if byNode[node.Certname] == nil {
			order = append(order, node.Certname)
		}
		byNode[node.Certname] = append(byNode[node.Certname], node)
	}
	var lanes errgroup.Group
	lanes.SetLimit(submitLanes)
	for _, certname := range order {
		lanes.Go(func() error {
			for _, node := range byNode[certname] {
				if err := h.Submit(ctx, node.submission(caller)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return struct{}{}, classed(lanes.Wait())
}

func (n NodeFacts) submission(caller web.Caller) core.Submission {
	submission := core.Submission{Certname: n.Certname, Actor: caller.Certname, Facts: n.Facts, Environment: n.Environment}
	if n.Extensions != nil {
		submission.Identity = events.Identity{Source: events.FromOperator, Extensions: n.Extensions}
	}
	return submission
}

func (h handlers) settle(ctx context.Context, _ web.Caller, _ struct{}, send func(Settling) error) error {
	ctx, stop := h.whileServing(ctx)
	defer stop()
	state, restless, err := h.Settle(ctx, func(progress core.Progress) error { return send(Settling{Progress: progress}) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	return send(Settling{Outcome: &Settled{Failures: core.Failures(state), Unsettled: restless}})
}

func (h handlers) deactivate(ctx context.Context, caller web.Caller, in NodeRequest) (struct{}, error) {
	return struct{}{}, classed(h.Deactivate(ctx, caller.Certname, in.Node))
}
