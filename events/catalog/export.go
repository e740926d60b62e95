package catalog

import (
	"slices"
	"strings"

	"bunraku/events/value"
)

// Export is a resource that another node exported.
type Export struct {
	Datacenter string    `json:"datacenter"`
	Node       string    `json:"node"`
	Resource   *Resource `json:"resource"`
	// Masked is set if the resource was computed from a secret: it is what people are shown.
	Masked *Resource `json:"-"`
}

// Selector is what one exported-resource collector asks for.
type Selector struct {
	// Type is capitalised, as in Resource.
	Type string `json:"type"`
	// Where is nil when the collector takes every export of the type.
	Where *Condition `json:"where,omitzero"`
}

// Operator joins or compares the two sides of a Condition.
type Operator string

// The operators of a collector's query.
const (
	Equal    Operator = "=="
	NotEqual Operator = "!="
	And      Operator = "and"
	Or       Operator = "or"
)

// Condition is a collector's query with its values worked out. And and Or use
// Left and Right; the comparisons use Attribute and Value.
type Condition struct {
	Operator  Operator   `json:"operator"`
	Left      *Condition `json:"left,omitzero"`
	Right     *Condition `json:"right,omitzero"`
	Attribute string     `json:"attribute,omitzero"`
	Value     value.Data `json:"value,omitzero"`
}

// Matches reports whether the selector takes another node's export. Tags match
// in any letter case; titles and parameters match exactly, as in PuppetDB.
func (s Selector) Matches(resource *Resource) bool {
	return resource.Type == s.Type && (s.Where == nil || s.Where.matches(resource))
}

func (c *Condition) matches(resource *Resource) bool {
	switch c.Operator {
	case And:
		return c.Left.matches(resource) && c.Right.matches(resource)
	case Or:
		return c.Left.matches(resource) || c.Right.matches(resource)
	case NotEqual:
		return !c.equals(resource)
	default:
		return c.equals(resource)
	}
}

func (c *Condition) equals(resource *Resource) bool {
	switch c.Attribute {
	case "tag":
		wanted, ok := c.Value.Value.(value.String)
		return ok && slices.ContainsFunc(resource.Tags, func(tag string) bool { return strings.EqualFold(tag, string(wanted)) })
	case "title":
		return c.Value.Value == value.String(resource.Title)
	}
	parameter, set := resource.Parameters.Lookup(c.Attribute)
	return set && value.Equal(parameter, c.Value.Value)
}
