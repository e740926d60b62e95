// Package catalog holds a compiled catalog in the form that agents receive.
package catalog

import (
	"strings"

	"bunraku/events/value"
)

// Format is the catalog_format that Puppet 7 and later expect.
const Format = 2

// Catalog is what one node is to apply. It is immutable once compiled.
type Catalog struct {
	Tags []string `json:"tags"`
	Name string   `json:"name"`
	// Version is the config_version's output, or the time of the compile.
	Version value.Data `json:"version"`
	// CodeID names the code snapshot. It is empty, and sent as null, without one.
	CodeID      string      `json:"code_id"`
	UUID        string      `json:"catalog_uuid"`
	Environment string      `json:"environment"`
	Resources   []*Resource `json:"resources"`
	Edges       []Edge      `json:"edges"`
	Classes     []string    `json:"classes"`
}

// Resource is one resource of a catalog, or one export.
type Resource struct {
	// Type is capitalised, as in Apache::Vhost.
	Type     string   `json:"type"`
	Title    string   `json:"title"`
	Tags     []string `json:"tags"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Exported bool     `json:"exported"`
	// Kind is class, defined_type, compilable_type or unknown.
	Kind string `json:"kind"`
	// Parameters are plain data, with rich values as __ptype hashes.
	Parameters *value.Hash `json:"parameters"`
	// Sensitive names the parameters whose bare values are secret.
	Sensitive []string `json:"sensitive_parameters"`
}

// Ref returns the resource's name, as in File[/etc/motd].
func (r *Resource) Ref() string { return r.Type + "[" + r.Title + "]" }

// SplitRef is the reverse of Resource.Ref.
func SplitRef(ref string) (typeName, title string, ok bool) {
	typeName, rest, opened := strings.Cut(ref, "[")
	title, closed := strings.CutSuffix(rest, "]")
	return typeName, title, opened && closed
}

// Edge says that the source contains the target. Both are resource references.
type Edge struct {
	Source string `json:"source"`
	Target string `json:"target"`
}
