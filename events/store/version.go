package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"bunraku/events"
	"bunraku/events/bus"
	"bunraku/events/wait"
)

const (
	// reconnectGrace lets the workers of a restarted server reconnect before they are counted.
	reconnectGrace = 2 * time.Second
	// upgradeInterval is the time between attempts to raise the cluster version.
	upgradeInterval = 2 * time.Second
	// presenceSubject matches a subscription that every open store has, in every release.
	presenceSubject = "queued.urgent.any"
)

// VersionStatus is the cluster version, and what prevents it from rising.
type VersionStatus struct {
	Current int `json:"current"`
	// Supported is the highest version of this server's release.
	Supported int `json:"supported"`
	// Blockers describe the members and workers that are not known to support it.
	Blockers []string `json:"blockers,omitempty"`
}

// VersionStatus asks every member and worker for its version, unless the log is already at this release's.
func (s *Store) VersionStatus(ctx context.Context) VersionStatus {
	_, blockers := s.findCommonVersion(ctx)
	return VersionStatus{Current: s.Log.ClusterVersion(), Supported: events.SupportedVersion(), Blockers: blockers}
}

// findCommonVersion returns the highest version that all members and connected workers
// support, and those that hold it below this release's. A member that is down holds it where it is.
func (s *Store) findCommonVersion(ctx context.Context) (common int, blockers []string) {
	current, common := s.Log.ClusterVersion(), events.SupportedVersion()
	if current == common {
		return common, nil
	}
	block := func(version int, description string) {
		common, blockers = min(common, version), append(blockers, description)
	}
	processes, err := bus.ListProcesses(ctx, s.broker.Conn, presenceSubject, s.serverCount)
	members := map[string]string{}
	if s.folder.Cluster != nil {
		for i, address := range s.folder.Cluster.Members {
			members[bus.MemberName(i)] = address
			if !slices.ContainsFunc(processes, func(p bus.Process) bool { return p.Server == bus.MemberName(i) && p.Address == "" }) {
				block(current, "member "+address+" is down or starting")
			}
		}
	}
	if err != nil && len(blockers) == 0 {
		block(current, err.Error())
	}
	for _, process := range processes {
		if process.Version >= events.SupportedVersion() {
			continue
		}
		role := "worker"
		if process.Address == "" {
			role = "member"
		}
		block(process.Version, fmt.Sprintf("%s %s supports version %d", role, cmp.Or(process.Address, members[process.Server]), process.Version))
	}
	slices.Sort(blockers)
	return common, blockers
}

// Upgrade raises the cluster version as far as all members and workers allow. Only a server calls it.
func (s *Store) Upgrade(ctx context.Context) error {
	version, _ := s.findCommonVersion(ctx)
	if version <= s.Log.ClusterVersion() {
		return nil
	}
	head, err := s.Log.Head(ctx)
	if err != nil {
		return err
	}
	// An empty log has had no workers.
	if head > 0 {
		if err := wait.For(ctx, reconnectGrace); err != nil {
			return err
		}
		version, _ = s.findCommonVersion(ctx)
	}
	return s.Log.RaiseVersion(ctx, version)
}

// StartUpgrades calls Upgrade now, and then in the background until the log is at this release's version.
// A failure, such as a full disk, does not stop the server.
func (s *Store) StartUpgrades(ctx context.Context, log zerolog.Logger) {
	upgrade := func(ctx context.Context) {
		if err := s.Upgrade(ctx); err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("raising the cluster version failed, and will be retried")
		}
	}
	upgrade(ctx)
	s.tasks.Go(func() {
		for s.Log.ClusterVersion() < events.SupportedVersion() && wait.For(s.life, upgradeInterval) == nil {
			upgrade(s.life)
		}
	})
}
