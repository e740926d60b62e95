package events

import (
	"fmt"
	"strconv"
	"sync"
)

// InitialVersion is the cluster version of a log that has no ClusterUpgraded event.
const InitialVersion = 1

// supportedVersion is a string so that tests can link builds that differ in it.
var supportedVersion = "2"

// SupportedVersion returns the highest cluster version that this build can read.
// A release raises it when it adds an event type or schema, or changes checkpoints
// in a way that an older release would misread.
var SupportedVersion = sync.OnceValue(func() int {
	version, err := strconv.Atoi(supportedVersion)
	if err != nil {
		panic(err)
	}
	return version
})

// CheckVersion returns an error if this build cannot read a log at the cluster version.
func CheckVersion(version int) error {
	if version > SupportedVersion() {
		return fmt.Errorf("the log is at cluster version %d, and this release supports up to %d: upgrade this binary", version, SupportedVersion())
	}
	return nil
}

// ClusterUpgraded raises the cluster version, which selects the event types,
// schemas and checkpoint format that may be written. It never falls.
type ClusterUpgraded struct {
	Version int `json:"version"`
}

// EventType implements Body.
func (*ClusterUpgraded) EventType() Type { return "cluster.upgraded" }

// Summary implements Summarized.
func (c *ClusterUpgraded) Summary() string { return fmt.Sprint("cluster version ", c.Version) }

// MultiSchema is a body whose type has several schemas.
type MultiSchema interface {
	// EventSchema returns the lowest schema that represents the body.
	EventSchema() int
}

// RequiredVersion returns the lowest cluster version at which body may be written.
func RequiredVersion(body Body) int {
	if checkpoint, ok := body.(*Checkpoint); ok {
		return checkpoint.Format
	}
	kind, known := kinds()[body.EventType()]
	if !known {
		return InitialVersion // New refuses the body.
	}
	return kind.versions[kind.schemaOf(body)-1]
}
