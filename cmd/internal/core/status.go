package core

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/projections"
)

// Status is the health of the pipeline.
type Status struct {
	Server     string `json:"server"`
	Datacenter string `json:"datacenter"`
	Version    string `json:"version"`
	// Sequence is the last event of the log, and Lag how many this member has yet to fold.
	Sequence uint64 `json:"sequence"`
	Lag      uint64 `json:"lag"`
	Queue    int    `json:"queue"`
	Compiles uint64 `json:"compiles"`

	Nodes        NodeCounts          `json:"nodes"`
	Environments []EnvironmentStatus `json:"environments"`
	Groups       int                 `json:"groups"`
	Reuse        ReuseStatus         `json:"reuse"`
	Failures     []NodeFailure       `json:"failures"`
	// InputErrors name the paths on this disk whose content a deploy or the watcher refuses, and why.
	InputErrors []string `json:"input_errors"`
	// Unsettled names the nodes whose exports keep changing each other.
	Unsettled []string `json:"unsettled"`
}

// NodeCounts sorts the nodes. All but Deactivated and Expired are among Active.
type NodeCounts struct {
	Active      int `json:"active"`
	Subscribed  int `json:"subscribed"`
	OutOfDate   int `json:"out_of_date"`
	NeedSync    int `json:"need_sync"`
	Failed      int `json:"failed"`
	Held        int `json:"held"`
	Deactivated int `json:"deactivated"`
	Expired     int `json:"expired"`
}

// EnvironmentStatus is one environment, deployed or on disk.
type EnvironmentStatus struct {
	Name string `json:"name"`
	// Snapshot is zero for an environment that is only on disk.
	Snapshot events.Hash `json:"snapshot,omitzero"`
	Deployed time.Time   `json:"deployed,omitzero"`
	By       string      `json:"by,omitzero"`
	// Undeployed says how the disk differs from the snapshot, if it does.
	Undeployed string `json:"undeployed,omitzero"`
}

// ReuseStatus says how often check-ins need no compile, and what stands in the way.
type ReuseStatus struct {
	// CheckIns, Reused and Audited count this member's since it started.
	CheckIns uint64 `json:"check_ins"`
	Reused   uint64 `json:"reused"`
	Audited  uint64 `json:"audited"`
	// Blockers are the lines whose calls make nodes compile at check-ins.
	Blockers []Blocker `json:"blockers"`
	// Off lists the deployed code for which a check has turned reuse off.
	Off []*projections.Refutation `json:"off"`
}

// Blocker is a line of code, and how many nodes it keeps from reuse.
type Blocker struct {
	Place string `json:"place"`
	Nodes int    `json:"nodes"`
}

// NodeFailure is why a node's latest compile failed.
type NodeFailure struct {
	Node  string `json:"node"`
	Error string `json:"error"`
}

// Counts returns this member's check-ins since it started, and how many reused a catalog.
func (s *Service) Counts() (checkIns, reused uint64) { return s.checkIns.Load(), s.reuses.Load() }

// Status checks every node, and compares the code on disk with what is deployed.
func (s *Service) Status(ctx context.Context) (*Status, error) {
	folded := s.View.State().Sequence
	state, err := s.View.Current(ctx)
	if err != nil {
		return nil, err
	}
	status := &Status{
		Server: s.config.Name, Datacenter: state.Datacenter, Version: worker.Version(),
		Sequence: state.Sequence, Lag: state.Sequence - folded, Compiles: state.Compiles,
		Groups: len(state.Code.Current.Groups), Reuse: s.reuseStatus(state), Failures: Failures(state),
	}
	if status.Queue, err = s.Store.Queue.Depth(ctx); err != nil {
		return nil, err
	}
	found, err := s.survey(ctx, state)
	if err != nil {
		return nil, err
	}
	status.Nodes, status.Unsettled = s.CountNodes(state), found.restless(state)
	status.Nodes.OutOfDate, status.Nodes.NeedSync = len(found.own)+len(found.shared)+len(found.unsettled), len(found.needSync)
	status.Environments, status.InputErrors = s.compareWithDisk(ctx, state)
	return status, nil
}

// Failures lists the active nodes whose latest compile failed.
func Failures(state *projections.State) []NodeFailure {
	var failures []NodeFailure
	for name, node := range state.Nodes.All() {
		if node.Active() && node.Failure != nil {
			failures = append(failures, NodeFailure{name, node.Failure.Error.Text})
		}
	}
	return failures
}

// CountNodes gives the counts that take no check of a catalog.
func (s *Service) CountNodes(state *projections.State) (counts NodeCounts) {
	tally := func(count *int, applies bool) {
		if applies {
			*count++
		}
	}
	for name, node := range state.Nodes.All() {
		if !node.Active() {
			tally(&counts.Expired, node.Withdrawal.Expired)
			tally(&counts.Deactivated, !node.Withdrawal.Expired)
			continue
		}
		counts.Active++
		tally(&counts.Subscribed, s.Store.Bus.HasSubscriber(name))
		tally(&counts.Failed, node.Failure != nil)
		tally(&counts.Held, node.Held != "")
	}
	return counts
}

func (s *Service) reuseStatus(state *projections.State) ReuseStatus {
	status := ReuseStatus{Audited: s.audited.Load()}
	status.CheckIns, status.Reused = s.Counts()
	blocked := map[string]int{}
	for _, node := range state.Nodes.All() {
		if node.Active() && node.Catalog != nil {
			for _, place := range node.Catalog.Basis.Blockers {
				blocked[place]++
			}
			if place := node.Catalog.Basis.ChangedCall; place != "" {
				blocked[place]++
			}
		}
	}
	for _, place := range slices.Sorted(maps.Keys(blocked)) {
		status.Blockers = append(status.Blockers, Blocker{place, blocked[place]})
	}
	slices.SortStableFunc(status.Blockers, func(a, b Blocker) int { return cmp.Compare(b.Nodes, a.Nodes) })
	for _, deployment := range state.Code.Current.Environments.All() {
		if refutation := state.Code.Refuted.Get(deployment.Snapshot.ID.String()); refutation != nil {
			status.Off = append(status.Off, refutation)
		}
	}
	return status
}
