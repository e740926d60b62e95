package ruby

import (
	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// Host is one scope of a compile, as Ruby reaches it. Hosts of one scope are equal.
type Host interface {
	functions.Context

	// VariableNames lists the unqualified variables that the scope sees, or only its own.
	VariableNames(own bool) []string
	// OddVariable finds the variable, such as the fact with-dash, that a template knows as with_dash.
	OddVariable(name string) (value.Value, bool)
	SetVariable(name string, v value.Value) error
	// SetDefaults sets resource defaults for every type, over the scope's others.
	SetDefaults(defaults *value.Hash) error
	// Enter adds local variables until leave is called.
	Enter(variables *value.Hash) (leave func())
	// Changed says that Ruby changed a value in place: the named variable, or
	// with no name, an argument of the call in progress.
	Changed(name string, argument int, before, after value.Value)

	// Scope finds a related scope. It returns nil if there is none.
	Scope(relation Relation, class string) Host
	// Source describes the code that the scope runs.
	Source() Definition
	// Definition finds a class, or else a native or defined resource type. Its Kind is empty if there is none.
	Definition(name string, class bool) (Definition, error)
	// DataType finds a type that is not built in. Its Kind is empty if there is none.
	DataType(name string) (DataType, error)
	// CallGlobalFunction is CallFunction, but resolves name as the main manifest would.
	CallGlobalFunction(name string, args []value.Value, block functions.Block) (value.Value, error)
	// HasFunction reports whether a call to name would find anything.
	HasFunction(name string) (bool, error)
	// LegacyFunction returns a module's function of the legacy API, or nil.
	LegacyFunction(name string) *Function

	// Resource is the scope's own. FindResource returns nil if there is none.
	Resource() Resource
	FindResource(typeName, title string) (Resource, error)
	Resources() []Resource
	Classes() []string
	CatalogTags() []string
}

// Relation says which scope is wanted.
type Relation string

// The scopes that Ruby can reach from another.
const (
	TopScope    Relation = "top"
	GlobalScope Relation = "global" // the node's, or else the top scope
	ParentScope Relation = "parent"
	ClassScope  Relation = "class"
)

// Definition describes a class, a node or a resource type.
type Definition struct {
	// Kind is hostclass, node, definition or native.
	Kind, Name, Module, File string
	Line                     int
	// Parameters are a class's or a defined type's, and Optional those with a default.
	Parameters, Optional []string
}

// DataType is what Ruby needs to make a type that the site defines.
type DataType struct {
	// Kind is "puppet" when Text is the right side of a definition, "ruby" when
	// it is the path of a Ruby file, and "resource" for a resource type.
	Kind, Name, Text string
	// Files are those that finding it read.
	Files *inputs.FileSet
}

// Resource is a resource of the catalog in progress.
type Resource interface {
	Reference() (typeName, title string)
	Details() ResourceDetails
	// Parameter returns Undef for one that is not set.
	Parameter(name string) value.Value
	// Parameters can include those that the title implies.
	Parameters(withTitle bool) (*value.Hash, error)
	SetParameter(name string, v value.Value) error
	Tags() []string
	Tag(tags value.Value) error
	Scope() Host
}

// ResourceDetails is what there is to a resource besides parameters and tags.
type ResourceDetails struct {
	// Kind is as in a catalog.
	Kind, File                   string
	Line                         int
	Virtual, Exported, Evaluated bool
}

// LookupContext is the Hiera level that a backend is called for.
type LookupContext interface {
	// ModuleName is empty outside the module layer.
	ModuleName() string
	Interpolate(v value.Value) (value.Value, error)
	Explaining() bool
	Explain(text string)
	// Store is the level's own for the length of the compile.
	Store() *Store
}
