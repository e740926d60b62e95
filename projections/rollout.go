package projections

import (
	"slices"
	"strconv"

	"bunraku/events"
)

// Rollout is the progress of the latest deploy or group change that went out in waves.
type Rollout struct {
	Began Stamp `json:"began"`
	// Total counts the subscribers that it held at the start.
	Total int `json:"total"`
	Waves int `json:"waves"`
	// Watched are the nodes that its waves have moved, in order, since it began or resumed.
	Watched []Watched `json:"watched,omitempty"`
	// LastWave is when the latest wave moved, and LastSize how many it moved.
	LastWave Stamp                 `json:"last_wave,omitzero"`
	LastSize int                   `json:"last_size,omitzero"`
	Halt     *events.RolloutHalted `json:"halt,omitzero"`
	// Last is the log's latest event of the topic rollout.
	Last uint64 `json:"last,omitzero"`
}

// Watched is a node whose first runs after its move decide whether the rollout goes on.
type Watched struct {
	Node  string `json:"node"`
	Moved uint64 `json:"moved"`
	// WasFailing is set if it failed before it moved, so that a failure now proves nothing.
	WasFailing bool `json:"was_failing,omitzero"`
}

// Failing reports whether a node's latest compile or latest run failed.
func (s *State) Failing(certname string) bool {
	node, report := s.Nodes.Get(certname), s.Runs.Get(certname).Latest()
	return node != nil && node.Failure != nil || report != nil && report.Status == "failed"
}

// HeldNodes lists the nodes that wait for their wave.
func (s *State) HeldNodes() (held []*Node) {
	if s.Code.Held.Len() == 0 {
		return nil
	}
	for _, node := range s.Nodes.All() {
		if node.Held != "" {
			held = append(held, node)
		}
	}
	return held
}

// applyRollout comes after applyCode, which holds and moves the nodes.
func (s *State) applyRollout(event events.Event) {
	rollout := &s.Rollout
	switch body := event.Body.(type) {
	case *events.Deployed, *events.GroupsSet, *events.RolledBack:
		halt := rollout.Halt
		*rollout = Rollout{Began: stampOf(event), Total: len(s.HeldNodes()), Last: rollout.Last}
		// A change that cannot be the fix must not send the fault on to another wave, nor end a pause.
		if halt != nil && rollout.Total > 0 && !slices.ContainsFunc(halt.Nodes, func(name string) bool { return reaches(body, s.Nodes.Get(name)) }) {
			rollout.Halt = halt
		}
		return
	case *events.NodesAssigned:
		if body.Watch && s.concerns(body) {
			watched := slices.Clip(rollout.Watched)
			for _, name := range body.Nodes {
				watched = append(watched, Watched{name, event.Sequence, s.Failing(name)})
			}
			rollout.Watched, rollout.LastWave, rollout.LastSize = watched, stampOf(event), len(body.Nodes)
			rollout.Waves++
		}
	case *events.RolloutHalted:
		if body.Rollout == rollout.Began.Sequence {
			rollout.Halt = body
		}
	case *events.RolloutResumed:
		rollout.Halt, rollout.Watched = nil, nil
	default:
		return
	}
	if rollout.Last = event.Sequence; s.Code.Held.Len() == 0 {
		rollout.Halt, rollout.Watched = nil, nil
	}
}

// concerns reports whether a wave was chosen for the rollout that is under way, and not for one that a deploy has overtaken.
func (s *State) concerns(assigned *events.NodesAssigned) bool {
	return assigned.Rollout == 0 || assigned.Rollout == s.Rollout.Began.Sequence
}

// RolloutStatus is a rollout, for people.
type RolloutStatus struct {
	Total int `json:"total"`
	Moved int `json:"moved"`
	Waves int `json:"waves"`
	// Halted says why it has stopped, if it has.
	Halted  string   `json:"halted,omitzero"`
	Failing []string `json:"failing,omitempty"`
}

// RolloutStatus returns nil when no node waits for its wave.
func (s *State) RolloutStatus() *RolloutStatus {
	waiting := len(s.HeldNodes())
	if waiting == 0 {
		return nil
	}
	status := &RolloutStatus{Total: s.Rollout.Total, Moved: s.Rollout.Total - waiting, Waves: s.Rollout.Waves}
	if halt := s.Rollout.Halt; halt != nil {
		status.Halted, status.Failing = halt.Reason, halt.Nodes
	}
	return status
}

// reaches reports whether a change is to the groups, or to the environment that a node is in.
func reaches(change events.Body, node *Node) bool {
	switch change := change.(type) {
	case *events.Deployed:
		return node != nil && (slices.Contains(change.Removed, node.Environment()) ||
			slices.ContainsFunc(change.Environments, func(d *events.Deployment) bool { return d.Environment == node.Environment() }))
	case *events.RolledBack:
		return node != nil && change.To.Environment == node.Environment()
	}
	return true
}

// stage holds the subscribers back from a change that goes out in waves. One that
// goes out at once also moves those that an earlier one held, if it reaches them.
func (s *State) stage(staged bool, change events.Body) {
	if staged {
		s.holdSubscribers()
		return
	}
	var moving events.NodesAssigned
	for _, node := range s.HeldNodes() {
		if reaches(change, node) {
			moving.Nodes = append(moving.Nodes, node.Name)
		}
	}
	s.assign(&moving)
}

func (s *State) holdSubscribers() {
	release, key := s.Code.Current, strconv.FormatUint(s.Code.Current.Stamp.Sequence, 10)
	for name, node := range s.Nodes.All() {
		if node.Active() && node.Submission.Subscriber && node.Held == "" {
			s.changeNode(name, func(node *Node) { node.Held = key })
			if s.Code.Held.Get(key) == nil {
				s.Code.Held = s.Code.Held.With(key, &release)
			}
		}
	}
}

func (s *State) assign(assigned *events.NodesAssigned) {
	moving := make(map[string]bool, len(assigned.Nodes))
	for _, name := range assigned.Nodes {
		moving[name] = true
	}
	var stillHeld Table[*Release]
	for name, node := range s.Nodes.All() {
		switch {
		case node.Held == "":
		case assigned.All || moving[name]:
			s.changeNode(name, func(node *Node) { node.Held = "" })
		case stillHeld.Get(node.Held) == nil:
			stillHeld = stillHeld.With(node.Held, s.Code.Held.Get(node.Held))
		}
	}
	s.Code.Held = stillHeld
}
