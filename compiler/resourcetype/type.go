// Package resourcetype describes native resource types as far as a catalog
// depends on them: their parameters, and how a title names a resource.
package resourcetype

import "slices"

// Type is a resource type that an agent applies, as opposed to a defined type.
type Type struct {
	// Name is in lower case.
	Name string
	// Parameters holds parameters and properties, without the metaparameters.
	Parameters []string
	// Namevars are the parameters that together identify a resource, in sorted order.
	Namevars []string
	// Isomorphic is set when two resources with equal namevars are one and the same.
	Isomorphic bool
	// ParseTitle returns the parameters that a title implies. When it is nil,
	// the whole title is the value of Namevar.
	ParseTitle func(title string) ([]Capture, error)
}

// Capture is one parameter taken from a title.
type Capture struct {
	Parameter string
	Text      string
	// Missing is set when the pattern's group took no part in the match.
	Missing bool
}

// Namevar returns the parameter that "name" stands for.
func (t *Type) Namevar() string {
	if len(t.Namevars) == 1 {
		return t.Namevars[0]
	}
	return "name"
}

// Accepts reports whether a resource of this type may set a parameter.
func (t *Type) Accepts(parameter string) bool {
	return parameter == "name" || slices.Contains(t.Parameters, parameter) || IsMetaparameter(parameter)
}

// Metaparameters lists the parameters that every resource, class and defined type takes.
func Metaparameters() []string {
	return []string{"noop", "schedule", "audit", "loglevel", "alias", "tag", "require", "subscribe", "before", "notify", "stage"}
}

// IsMetaparameter reports whether Metaparameters has the name.
func IsMetaparameter(name string) bool {
	switch name {
	case "noop", "schedule", "audit", "loglevel", "alias", "tag", "stage":
		return true
	}
	return IsRelationship(name)
}

// IsRelationship reports whether a parameter orders its resource against others.
func IsRelationship(name string) bool {
	switch name {
	case "require", "subscribe", "before", "notify":
		return true
	}
	return false
}
