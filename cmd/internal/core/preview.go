package core

import (
	"context"
	"errors"
	"fmt"

	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/projections"
)

// Plan classifies a node exactly as a check-in would, and stores nothing. A
// node without facts is classified on none.
func (s *Service) Plan(ctx context.Context, submission Submission) (*worker.Plan, error) {
	in, err := s.takeIn(ctx, submission, false)
	if err != nil {
		return nil, err
	}
	plan, err := s.Engine.PlanFor(ctx, in.state, in.subject)
	return plan, blameNode(in.Certname, err)
}

func blameNode(certname string, err error) error {
	if _, unfit := errors.AsType[*worker.InputError](err); unfit {
		return &CompileError{certname, worker.ErrorMessage(err, nil)}
	}
	return err
}

// Preview compiles a node's catalog and stores nothing.
func (s *Service) Preview(ctx context.Context, submission Submission) (*Served, error) {
	in, err := s.takeIn(ctx, submission, false)
	if err != nil {
		return nil, err
	}
	if err := in.needsFacts(); err != nil {
		return nil, err
	}
	return s.preview(ctx, in)
}

func (s *Service) preview(ctx context.Context, in *intake) (*Served, error) {
	plan, err := s.Engine.PlanFor(ctx, s.View.State(), in.subject)
	if err != nil {
		return nil, blameNode(in.Certname, err)
	}
	result, err := s.Engine.Compile(ctx, plan, worker.Options{Live: true})
	if err != nil {
		return nil, &CompileError{in.Certname, worker.ErrorMessage(err, result.Secrets)}
	}
	if len(result.Secrets) > 0 {
		result.Catalog.UUID = catalog.NewUnpublishedUUID()
	}
	return servedFrom(plan, result)
}

// Draft returns the deployment that an environment would have if its folder
// held what another does. It stores nothing, and lasts until release.
func (s *Service) Draft(ctx context.Context, state *projections.State, name, folder string) (_ *events.Deployment, release func(), _ error) {
	current := state.Code.Current.Environments.Get(name)
	if current == nil {
		return nil, nil, fmt.Errorf("%w: %q", ErrNoEnvironment, name)
	}
	environment, err := s.Engine.Environment(ctx, current)
	if err != nil {
		return nil, nil, err
	}
	draft := *current
	draft.Snapshot, release, err = s.Store.Snapshots.Draft(ctx, current.Snapshot, map[string]string{environment.Modules().Dir: folder})
	if err != nil {
		return nil, nil, err
	}
	if environment, err = s.Engine.Environment(ctx, &draft); err == nil {
		draft.Plugins, err = s.sumPlugins(ctx, draft.Snapshot, environment.Modules())
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return &draft.Deployment, release, nil
}
