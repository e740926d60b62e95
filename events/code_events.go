package events

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"time"

	"bunraku/events/value"
)

// ServerStarted marks the end of a time in which no node could check in.
type ServerStarted struct {
	Server     string `json:"server"`
	Datacenter string `json:"datacenter"`
	Version    string `json:"version"`
	// PrivatePaths hold the server's keys and credentials. Any process that shares its host keeps them from module code.
	PrivatePaths []string `json:"private_paths,omitempty"`
}

// Deployment is one environment's code, with all else that its compiles take
// from the server.
type Deployment struct {
	Environment string      `json:"environment"`
	Snapshot    SnapshotRef `json:"snapshot"`
	// Watched are the snapshot's data folders that other programs write.
	Watched []string `json:"watched,omitempty"`
	// Plugins sums the files that agents sync before they gather facts.
	Plugins Hash `json:"plugins"`
	// Dates holds the FileDates of the snapshot's served files.
	Dates Blob `json:"dates,omitzero"`
	// Settings are the compiler's, which alone knows their shape.
	Settings    jsontext.Value `json:"settings"`
	ServerFacts *value.Hash    `json:"server_facts"`
	// Version is what the config_version program printed, if there is one.
	Version string `json:"version,omitzero"`
	// Ruby names the interpreter and Puppet library that the server had.
	Ruby string `json:"ruby,omitzero"`
}

// FileDates says when an environment last got other content for each file in a
// files folder. A time on disk would not do: a rollback brings back older ones.
type FileDates struct {
	// Changed is by real path. Every other file dates from Since.
	Changed map[string]time.Time `json:"changed,omitempty"`
	Since   time.Time            `json:"since"`
}

// Deployed puts environments' code in force, all at once.
type Deployed struct {
	Environments []*Deployment `json:"environments"`
	// Removed are environments that are no longer on disk.
	Removed []string `json:"removed,omitempty"`
	// Staged holds subscribers on what they have, until NodesAssigned moves them.
	Staged bool `json:"staged,omitzero"`
	// SupersededData is as in DataChanged.
	SupersededData map[string]Hash `json:"superseded_data,omitempty"`
}

// DataChanged replaces deployments with ones that differ only in a watched
// data folder. It is not a step that a rollback goes back to.
type DataChanged struct {
	Environments []*Deployment `json:"environments"`
	// Held names the release that they belong to, if it is one that a rollout
	// holds nodes on. Each release has its own event, by which compiles name it.
	Held string `json:"held,omitzero"`
	// SupersededData has, for each watched directory that changes, the digest of the
	// listing that is replaced. By it a cluster member knows that its copy is an older one.
	SupersededData map[string]Hash `json:"superseded_data,omitempty"`
}

// RolledBack returns an environment to the deployment before its current one.
type RolledBack struct {
	To *Deployment `json:"to"`
}

// Group is one node group.
type Group struct {
	Name   string `json:"name"`
	Parent string `json:"parent,omitzero"`
	// Rule is a Puppet expression over $trusted and $facts.
	Rule        string `json:"rule,omitzero"`
	Environment string `json:"environment,omitzero"`
	// Classes maps each class to its parameters.
	Classes *value.Hash `json:"classes,omitzero"`
	// Ordered is set when the classes were given as a list.
	Ordered    bool        `json:"ordered,omitzero"`
	Parameters *value.Hash `json:"parameters,omitzero"`
}

// GroupsSet replaces all node groups.
type GroupsSet struct {
	Groups []Group `json:"groups"`
	// Staged is as in Deployed.
	Staged bool `json:"staged,omitzero"`
}

// EventType implements Body.
func (*ServerStarted) EventType() Type { return "server.started" }

// EventType implements Body.
func (*Deployed) EventType() Type { return "code.deployed" }

// EventType implements Body.
func (*DataChanged) EventType() Type { return "code.data_changed" }

// EventType implements Body.
func (*RolledBack) EventType() Type { return "code.rolled_back" }

// EventType implements Body.
func (*GroupsSet) EventType() Type { return "groups.set" }

// Summary implements Summarized.
func (b *ServerStarted) Summary() string {
	return fmt.Sprintf("datacenter %s, version %s", b.Datacenter, b.Version)
}

// Summary implements Summarized.
func (b *Deployed) Summary() string {
	changes := listDeployments(b.Environments)
	for _, name := range b.Removed {
		changes = append(changes, name+" removed")
	}
	return strings.Join(changes, ", ")
}

// Summary implements Summarized.
func (b *DataChanged) Summary() string {
	line := strings.Join(listDeployments(b.Environments), ", ")
	if b.Held != "" {
		line += ", for nodes that wait for their wave"
	}
	return line
}

// Summary implements Summarized.
func (b *RolledBack) Summary() string { return b.To.Environment + " to " + b.To.Snapshot.ID.Short() }

// Summary implements Summarized.
func (b *GroupsSet) Summary() string { return fmt.Sprintf("groups: %d", len(b.Groups)) }

func listDeployments(deployments []*Deployment) []string {
	var names []string
	for _, deployment := range deployments {
		names = append(names, deployment.Environment+" "+deployment.Snapshot.ID.Short())
	}
	return names
}
