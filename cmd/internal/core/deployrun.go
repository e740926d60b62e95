package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bunraku/compiler/roots"
	"bunraku/events"
	"bunraku/events/snapshot"
	"bunraku/projections"
)

// deployRun is one attempt to deploy on top of one state.
type deployRun struct {
	*Service
	state *projections.State
	force bool

	event  events.Deployed
	result DeployResult
	// refusals has the environments that stay as they are, by the input that they have lost.
	refusals map[LostInputError][]string
	// acceptedCopies has the listing of each watched directory that was taken from this disk.
	acceptedCopies map[string]snapshot.Listing
}

func (s *Service) newDeployRun(state *projections.State, change Change) *deployRun {
	return &deployRun{
		Service: s, state: state, force: change.Force, event: events.Deployed{Staged: s.config.Waves && !change.Now},
		refusals: map[LostInputError][]string{}, acceptedCopies: map[string]snapshot.Listing{},
	}
}

// buildEvent captures the named environments, or all. The event is nil if nothing changes.
func (s *deployRun) buildEvent(ctx context.Context, names []string) (events.Body, error) {
	onDisk, err := s.config.Site.environments()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = slices.AppendSeq(slices.Clone(onDisk), maps.Keys(maps.Collect(s.state.Code.Current.Environments.All())))
	}
	var lastSnapshot events.SnapshotRef
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if slices.Contains(onDisk, name) {
			lastSnapshot, err = s.addEnvironment(ctx, name, lastSnapshot)
		} else {
			err = s.removeEnvironment(ctx, name, onDisk)
		}
		if lost, isLost := errors.AsType[*LostInputError](err); isLost {
			s.refusals[*lost] = append(s.refusals[*lost], name)
		} else if err != nil {
			return nil, err
		}
	}
	if len(s.event.Environments)+len(s.event.Removed) == 0 {
		return nil, nil
	}
	s.event.SupersededData, err = s.findSupersededData(ctx, s.state, s.event.Environments)
	return &s.event, err
}

// addEnvironment captures an environment and returns its snapshot. No file of similar is stored again.
func (s *deployRun) addEnvironment(ctx context.Context, name string, similar events.SnapshotRef) (events.SnapshotRef, error) {
	before, like := s.state.Code.Current.Environments.Get(name), []events.SnapshotRef{similar}
	if before != nil {
		like = []events.SnapshotRef{before.Snapshot, similar}
	}
	now, err := s.capture(ctx, name, like)
	if err != nil {
		return similar, fmt.Errorf("nothing was deployed: environment %s: %w", name, err)
	}
	outcome := "unchanged"
	if before == nil || !sameDeployment(&before.Deployment, now) {
		if err := s.dateFiles(ctx, before, now); err != nil {
			return similar, err
		}
		outcome, s.event.Environments = "deployed", append(s.event.Environments, now)
	}
	s.result.Environments = append(s.result.Environments, Deployed{name, now.Snapshot.ID, outcome})
	return now.Snapshot, nil
}

func (s *deployRun) removeEnvironment(ctx context.Context, name string, onDisk []string) error {
	before := s.state.Code.Current.Environments.Get(name)
	if before == nil {
		return fmt.Errorf("%w in %v: %q", ErrNoEnvironment, s.config.Site.Settings.EnvironmentPath, name)
	}
	if !s.force {
		if err := s.checkRemoval(ctx, s.state, before, onDisk); err != nil {
			return err
		}
	}
	s.event.Removed = append(s.event.Removed, name)
	s.result.Environments = append(s.result.Environments, Deployed{name, before.Snapshot.ID, "removed"})
	return nil
}

// checkCapture refuses a deployment that has lost an input, and replaces each outdated copy of a watched directory in it.
func (s *deployRun) checkCapture(ctx context.Context, deployment *events.Deployment, found *roots.Roots) error {
	disk, err := s.Store.Snapshots.Open(ctx, deployment.Snapshot)
	if err == nil && !s.force {
		err = s.checkEnvironmentInputs(ctx, s.state, deployment.Environment, found, disk)
	}
	if err != nil {
		return err
	}
	for _, directory := range deployment.Watched {
		listing := disk.ListFiles(directory)
		if !s.force {
			err = s.checkCopy(ctx, s.state, directory, listing)
		}
		if isOutdatedCopy(err) {
			s.result.Warnings = append(s.result.Warnings, err.Error())
			err = s.copyLatestData(ctx, s.state, deployment, directory)
		} else {
			s.acceptedCopies[directory] = listing
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finish follows the append of the event. It returns the refusals, if there are any, as one error.
func (s *deployRun) finish(ctx context.Context) error {
	for directory, listing := range s.acceptedCopies {
		s.report(ctx, "saving the baseline of "+directory, s.dataCopies.setBaseline(directory, listing))
	}
	s.result.Warnings = slices.Compact(slices.Sorted(slices.Values(s.result.Warnings)))
	for _, warning := range s.result.Warnings {
		s.config.Logger.Warn().Msg(warning)
	}
	var failures []error
	for lost, names := range s.refusals {
		failures = append(failures, fmt.Errorf("%s not deployed: %w", strings.Join(names, ", "), &lost))
	}
	slices.SortFunc(failures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	if summary := s.event.Summary(); len(failures) > 0 && summary != "" {
		failures = append(failures, errors.New("deployed: "+summary))
	}
	return errors.Join(failures...)
}
