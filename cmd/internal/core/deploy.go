package core

import (
	"context"
	"encoding/json/v2"
	"fmt"

	"bunraku/compiler/classify"
	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/projections"
)

// Change says who changes code or groups, and how the change reaches subscribers.
type Change struct {
	Actor string
	// Now moves all subscribers at once, even where the server rolls changes out in waves.
	Now bool
	// Force deploys the disk as it is, even where it has lost an input or has an older copy of watched data.
	Force bool
}

// DeployResult says what became of each environment.
type DeployResult struct {
	Environments []Deployed `json:"environments"`
	// Halted says why subscribers do not get the change yet, if a rollout is still stopped.
	Halted string `json:"halted,omitzero"`
	// Warnings name the watched directories that were taken from the log, since this member's copy is older.
	Warnings []string `json:"warnings,omitempty"`
}

// Deployed is one environment after a deploy or a rollback.
type Deployed struct {
	Name     string      `json:"name"`
	Snapshot events.Hash `json:"snapshot"`
	// Outcome is deployed, unchanged, removed or rolled back.
	Outcome string `json:"outcome"`
}

// Begin logs that the server is up. It deploys only if nothing ever has been,
// so that a restart never undoes a rollback.
func (s *Service) Begin(ctx context.Context, datacenter string) error {
	started := &events.ServerStarted{Server: s.config.Name, Datacenter: datacenter, Version: worker.Version(), PrivatePaths: s.Store.Snapshots.ListExcluded()}
	_, state, err := s.View.Append(ctx, events.Draft{Actor: s.config.Name, Body: started})
	if err == nil && state.Code.Last == 0 {
		_, err = s.Deploy(ctx, Change{Actor: s.config.Name}, nil)
	}
	return err
}

// Deploy snapshots the named environments, or all, and puts them in force in one
// event. One that has left the disk is removed. One that has lost an input stays
// as it is: the others are deployed, and the error wraps its LostInputError.
func (s *Service) Deploy(ctx context.Context, change Change, environments []string) (DeployResult, error) {
	s.Engine.RefreshLibraries()
	run := &deployRun{}
	err := s.changeCode(ctx, change.Actor, func(state *projections.State) (events.Body, error) {
		run = s.newDeployRun(state, change)
		return run.buildEvent(ctx, environments)
	})
	if err == nil {
		err = run.finish(ctx)
	}
	s.report(ctx, "a deploy by "+change.Actor, err)
	run.result.Halted = s.halted()
	return run.result, err
}

func (s *Service) halted() string {
	if rollout := s.View.State().RolloutStatus(); rollout != nil {
		return rollout.Halted
	}
	return ""
}

func sameDeployment(a, b *events.Deployment) bool {
	other := *b
	// Equal snapshots need not be stored alike, and dates follow from what came before.
	other.Snapshot.Blob, other.Dates = a.Snapshot.Blob, a.Dates
	return sameJSON(a, &other)
}

func sameJSON[T any](a, b T) bool {
	first, err := json.Marshal(a, json.Deterministic(true))
	second, otherErr := json.Marshal(b, json.Deterministic(true))
	return err == nil && otherErr == nil && string(first) == string(second)
}

// changeCode appends the event, if any, that decide makes of the current state.
// If another member changes code first, it decides again.
func (s *Service) changeCode(ctx context.Context, actor string, decide func(*projections.State) (events.Body, error)) error {
	s.deploying.Lock()
	defer s.deploying.Unlock()
	for {
		state, err := s.View.Current(ctx)
		if err != nil {
			return err
		}
		body, err := decide(state)
		if err != nil || body == nil {
			return err
		}
		_, _, err = s.View.AppendAfter(ctx, events.Draft{Actor: actor, Body: body}, state.Code.Last)
		if err == nil {
			s.config.Logger.Info().Str("by", actor).Str("environments", events.Summary(body)).Msg(string(body.EventType()))
		}
		if !journal.IsConflict(err) {
			return err
		}
	}
}

// Rollback returns an environment to its deploy before. Watched data stays as it is in the log.
func (s *Service) Rollback(ctx context.Context, actor, environment string) (result DeployResult, _ error) {
	err := s.changeCode(ctx, actor, func(state *projections.State) (events.Body, error) {
		previous := state.Code.Previous(environment)
		switch {
		case previous == nil && state.Code.Current.Environments.Get(environment) == nil:
			return nil, fmt.Errorf("%w: %q", ErrNoEnvironment, environment)
		case previous == nil:
			return nil, fmt.Errorf("%w of %s", ErrNoRollback, environment)
		}
		target := new(previous.Deployment)
		for _, directory := range target.Watched {
			if err := s.copyLatestData(ctx, state, target, directory); err != nil {
				return nil, err
			}
		}
		err := s.dateFiles(ctx, state.Code.Current.Environments.Get(environment), target)
		result.Environments = []Deployed{{environment, target.Snapshot.ID, "rolled back"}}
		return &events.RolledBack{To: target}, err
	})
	result.Halted = s.halted()
	return result, err
}

// SetGroups replaces the node groups, and reports whether they were any different.
func (s *Service) SetGroups(ctx context.Context, change Change, groups []events.Group) (changed bool, _ error) {
	if _, err := classify.New(groups); err != nil {
		return false, err
	}
	state, err := s.View.Current(ctx)
	if err != nil || sameJSON(state.Code.Current.Groups, groups) {
		return false, err
	}
	set := &events.GroupsSet{Groups: groups, Staged: s.config.Waves && !change.Now}
	_, _, err = s.View.Append(ctx, events.Draft{Actor: change.Actor, Body: set})
	return err == nil, err
}

// Deployment returns the code of an environment that a node, known or not, is assigned.
func (s *Service) Deployment(ctx context.Context, certname, environment string) (*projections.Deployment, error) {
	state, err := s.View.Current(ctx)
	if err != nil {
		return nil, err
	}
	if deployment := state.ReleaseOf(state.Nodes.Get(certname)).Environments.Get(environment); deployment != nil {
		return deployment, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrNoEnvironment, environment)
}
