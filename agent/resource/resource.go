// Package resource is the contract between the transaction and the resource
// types that are written in Go.
//
// A type parses its parameters into typed values before the run changes
// anything. At its turn a resource plans: it compares those values with the
// host and returns the changes, which the transaction then makes or withholds.
package resource

import (
	"context"
	"fmt"

	"bunraku/agent/report"
)

// Builder makes a resource of one type. It reports bad and unsupported
// parameters to p, and the result is then dropped.
type Builder func(p *Parameters) Resource

// Resource is something that can be compared with the host.
type Resource interface {
	Plan(ctx context.Context, scope *Scope) (Plan, error)
}

// Plan is what it would take to bring one resource into line.
type Plan struct {
	Changes []Change
	// Basis is what decided the desired state besides the parameters, such as a
	// source's checksum. It tells drift from an intended change.
	Basis string
}

// Change is one property that is out of line.
type Change struct {
	Property   string
	Is, Should string
	// Event names the change in the report; the default is PROPERTY_changed.
	Event string
	// Message replaces the usual "changed from, to".
	Message   string
	Sensitive bool
	// Routine marks a change that every run makes, which is therefore never drift.
	Routine bool
	// CancelsRefresh is set when the change makes a pending refresh needless.
	CancelsRefresh bool
	Apply          func(ctx context.Context) error
}

// Add appends a change.
func (p *Plan) Add(change Change) { p.Changes = append(p.Changes, change) }

// Only is the plan that makes one change.
func Only(change Change) Plan { return Plan{Changes: []Change{change}} }

// Presence is the ensure of a resource that either exists or does not.
type Presence string

// The values of Presence.
const (
	Present Presence = "present"
	Absent  Presence = "absent"
)

// Creation is the change from Absent to Present.
func Creation(typeName string, apply func(context.Context) error) Change {
	return Change{Property: "ensure", Is: string(Absent), Should: string(Present), Event: typeName + "_created", Message: "created", Apply: apply}
}

// Removal is the change from Present to Absent.
func Removal(typeName string, apply func(context.Context) error) Change {
	return Change{Property: "ensure", Is: string(Present), Should: string(Absent), Event: typeName + "_removed", Message: "removed", Apply: apply}
}

// Scope is what a resource may know of the run at its turn.
type Scope struct {
	Noop    bool
	Catalog Catalog
	// Level is the resource's loglevel.
	Level report.Level
	// Log logs under the resource's path, and Announce under none.
	Log, Announce func(level report.Level, message string)
}

// Logf formats a message for Log.
func (s *Scope) Logf(level report.Level, format string, arguments ...any) {
	s.Log(level, fmt.Sprintf(format, arguments...))
}

// Catalog finds the run's other resources. Types are named in lower case, and
// a resource by its title, its namevar or an alias.
type Catalog interface {
	Has(typeName, name string) bool
	// Find returns nil for a resource that is missing or applied by Ruby.
	Find(typeName, name string) Resource
}

// Name identifies a resource of the catalog.
type Name struct{ Type, Name string }

// Named is a resource that has other names besides its title. No two resources
// of a type may share one.
type Named interface {
	Names() []string
}

// Numbered is a resource, such as a group, that others may name by its number.
// Several may share one.
type Numbered interface {
	Number() (number string, set bool)
}

// Provided is a resource that can say which of Puppet's providers it acts as.
type Provided interface {
	Provider() string
}

// Autorequirer is a resource that follows certain others, if they are managed.
type Autorequirer interface {
	Autorequires(catalog Catalog) []Name
}

// Refresher is a resource that responds to notify and subscribe.
type Refresher interface {
	Refresh(ctx context.Context, scope *Scope) error
}

// Child is a resource that another one brings into the run.
type Child struct {
	Type, Title string
	Resource    Resource
	// After lists the titles of the other children that go first.
	After []string
}

// Generator adds resources before the run starts. They take its metaparameters.
type Generator interface {
	Generate(ctx context.Context, scope *Scope) ([]Child, error)
	// ChildrenFirst is true if the children go before their generator.
	ChildrenFirst() bool
}

// Expander adds resources at its own turn. They follow it, and whatever
// follows it waits for them too.
type Expander interface {
	Expand(ctx context.Context, scope *Scope) ([]Child, error)
}

// Inert is the Plan method of a resource that only informs others.
type Inert struct{}

// Plan changes nothing.
func (Inert) Plan(context.Context, *Scope) (Plan, error) { return Plan{}, nil }
