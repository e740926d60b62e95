package events

// Checkpoint opens a segment of the log with all state as of a position. The
// event itself comes a little after that position, as writers do not pause for it.
type Checkpoint struct {
	// Segment counts from 2: the first segment opens with no state.
	Segment int      `json:"segment"`
	At      Position `json:"at"`
	State   Blob     `json:"state"`
	// Format is the cluster version at which State was written.
	Format int `json:"format"`
}

// EventType implements Body.
func (*Checkpoint) EventType() Type { return "checkpoint.taken" }

// Trimmed says that the segments before a checkpoint are dropped. Without it,
// a log that lacks its first events is damaged.
type Trimmed struct {
	Origin Checkpoint `json:"origin"`
}

// EventType implements Body.
func (*Trimmed) EventType() Type { return "retention.applied" }
