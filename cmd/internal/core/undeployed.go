package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"bunraku/events/snapshot"
	"bunraku/projections"
)

// compareWithDisk lists the environments, and how each differs from its code on disk. inputErrors
// are the reasons for which a deploy or the watcher does not take what is there.
func (s *Service) compareWithDisk(ctx context.Context, state *projections.State) (statuses []EnvironmentStatus, inputErrors []string) {
	inputErrors = s.dataCopies.listFailures()
	current := state.Code.Current.Environments
	onDisk, failure := s.config.Site.environments()
	names := slices.AppendSeq(slices.Clone(onDisk), maps.Keys(maps.Collect(current.All())))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		status, deployment := EnvironmentStatus{Name: name}, current.Get(name)
		if deployment != nil {
			status.Snapshot, status.Deployed, status.By = deployment.Snapshot.ID, deployment.Stamp.Time, deployment.Stamp.Actor
		}
		err := failure
		switch {
		case err != nil:
		case deployment == nil:
			status.Undeployed = "it is new on disk"
		case !slices.Contains(onDisk, name):
			status.Undeployed, err = "it is gone from this disk", s.checkRemoval(ctx, state, deployment, onDisk)
		default:
			status.Undeployed, err = s.differenceFromDisk(ctx, state, deployment)
		}
		if isLostInput(err) {
			status.Undeployed, inputErrors = cmp.Or(status.Undeployed, "it has lost an input"), append(inputErrors, err.Error())
		} else if err != nil {
			status.Undeployed = "the disk cannot be read: " + err.Error()
			inputErrors = append(inputErrors, status.Undeployed)
		}
		statuses = append(statuses, status)
	}
	return statuses, slices.Compact(slices.Sorted(slices.Values(inputErrors)))
}

// differenceFromDisk describes how the disk differs from a deployment. It fails with a LostInputError where a deploy would.
func (s *Service) differenceFromDisk(ctx context.Context, state *projections.State, deployed *projections.Deployment) (string, error) {
	now, places, err := s.config.Site.describe(deployed.Environment)
	if err != nil {
		return "", err
	}
	before, err := s.Store.Snapshots.Open(ctx, deployed.Snapshot)
	if err != nil {
		return "", err
	}
	disk, err := s.Store.Snapshots.Scan(ctx, deployed.Snapshot, places.Paths)
	if err != nil {
		return "", err
	}
	if err := s.checkEnvironmentInputs(ctx, state, deployed.Environment, places, disk); err != nil {
		return "", err
	}
	changed := snapshot.Compare(before, disk).Paths()
	now.Snapshot, now.Plugins, now.Version = deployed.Snapshot, deployed.Plugins, deployed.Version
	switch {
	case len(changed) == 1:
		return "a change to " + changed[0], nil
	case len(changed) > 1:
		return fmt.Sprintf("changes to %s and %d more", changed[len(changed)-1], len(changed)-1), nil
	case !sameDeployment(&deployed.Deployment, now):
		return "this server's settings", nil
	}
	return "", nil
}
