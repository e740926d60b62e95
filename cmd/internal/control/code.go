package control

import (
	"context"
	"errors"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/compiler/classify"
	"bunraku/events"
	"bunraku/events/value"
	"bunraku/projections/live"
)

// The endpoints that change code and node groups, or explain them.
var (
	Deploy    = operator.Endpoint[DeployRequest, core.DeployResult]{Name: "deploy", Grant: web.Deploy}
	Rollback  = operator.Endpoint[RollbackRequest, core.DeployResult]{Name: "rollback", Grant: web.Deploy}
	SetGroups = operator.Endpoint[GroupsRequest, GroupsReply]{Name: "groups"}
	Explain   = operator.Endpoint[NodeRequest, Explanation]{Name: "explain"}
)

// DeployRequest names environments, or none for all.
type DeployRequest struct {
	Environments []string `json:"environments"`
	// Now moves all subscribers at once, and not in waves.
	Now bool `json:"now"`
	// Force deploys the disk as it is, even where an input is missing, empty or an older copy.
	Force bool `json:"force,omitzero"`
}

// RollbackRequest names an environment.
type RollbackRequest struct {
	Environment string `json:"environment"`
}

// GroupsRequest holds all the node groups.
type GroupsRequest struct {
	Groups []events.Group `json:"groups"`
	Now    bool           `json:"now"`
}

// GroupsReply says what setting the groups did.
type GroupsReply struct {
	Groups  int  `json:"groups"`
	Changed bool `json:"changed"`
}

// Explanation is a node's classification and its reasons.
type Explanation struct {
	Node        string                `json:"node"`
	Identity    events.IdentitySource `json:"identity"`
	Environment string                `json:"environment,omitzero"`
	Classes     value.Data            `json:"classes"`
	Parameters  value.Data            `json:"parameters"`
	classify.Explanation
	// Error is why the node cannot be classified, if it cannot.
	Error string `json:"error,omitzero"`
}

func (h handlers) deploy(ctx context.Context, caller web.Caller, in DeployRequest) (core.DeployResult, error) {
	result, err := h.Deploy(ctx, core.Change{Actor: caller.Certname, Now: in.Now, Force: in.Force}, in.Environments)
	return result, classed(err)
}

func (h handlers) rollback(ctx context.Context, caller web.Caller, in RollbackRequest) (core.DeployResult, error) {
	result, err := h.Rollback(ctx, caller.Certname, in.Environment)
	return result, classed(err)
}

func (h handlers) setGroups(ctx context.Context, caller web.Caller, in GroupsRequest) (GroupsReply, error) {
	changed, err := h.SetGroups(ctx, core.Change{Actor: caller.Certname, Now: in.Now}, in.Groups)
	if _, mistaken := errors.AsType[*classify.GroupError](err); mistaken {
		err = web.BadRequest(err)
	}
	return GroupsReply{len(in.Groups), changed}, err
}

func (h handlers) explain(ctx context.Context, caller web.Caller, in NodeRequest) (Explanation, error) {
	plan, err := h.Plan(ctx, core.Submission{Certname: in.Node, Actor: caller.Certname})
	failure, unfit := errors.AsType[*core.CompileError](err)
	if err != nil && !unfit {
		return Explanation{}, classed(err)
	}
	if plan.State.Nodes.Get(in.Node) == nil && plan.Identity.Source == events.UnknownIdentity {
		return Explanation{}, classed(core.UnknownNode(in.Node))
	}
	secrets, err := live.LoadMask(ctx, h.Store, plan.State.TextMaskSources(in.Node))
	if err != nil {
		return Explanation{}, err
	}
	result := plan.Classified
	explanation := Explanation{
		Node: in.Node, Identity: plan.Identity.Source, Environment: result.Environment, Explanation: result.Explanation,
		Classes: value.Data{Value: secrets.Value(result.Classes)}, Parameters: value.Data{Value: secrets.Value(result.Parameters)},
	}
	if unfit {
		explanation.Error = failure.Message.Text
	}
	return explanation, nil
}
