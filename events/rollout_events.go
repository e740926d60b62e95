package events

import "fmt"

// RolloutHalted keeps the nodes that still wait for their wave where they are.
type RolloutHalted struct {
	// Rollout is the event that began it. Another rollout is not affected.
	Rollout uint64   `json:"rollout"`
	Reason  string   `json:"reason"`
	Nodes   []string `json:"nodes,omitempty"`
}

// RolloutResumed lets a halted rollout go on, and excuses the nodes that it was watching.
type RolloutResumed struct{}

// EventType implements Body.
func (*RolloutHalted) EventType() Type { return "rollout.halted" }

// EventType implements Body.
func (*RolloutResumed) EventType() Type { return "rollout.resumed" }

// Summary implements Summarized.
func (b *RolloutHalted) Summary() string { return b.Reason }

// NodesAssigned moves held nodes to the current code and groups.
type NodesAssigned struct {
	Nodes []string `json:"nodes,omitempty"`
	All   bool     `json:"all,omitzero"`
	// Rollout, if set, is the event that began the rollout that this belongs to.
	// After another has begun, this has no effect.
	Rollout uint64 `json:"rollout,omitzero"`
	// Watch is set for a wave, whose runs decide whether the rollout goes on.
	Watch bool `json:"watch,omitzero"`
}

// EventType implements Body.
func (*NodesAssigned) EventType() Type { return "rollout.assigned" }

// Summary implements Summarized.
func (b *NodesAssigned) Summary() string {
	if b.All {
		return "all held nodes"
	}
	return fmt.Sprintf("nodes: %d", len(b.Nodes))
}
