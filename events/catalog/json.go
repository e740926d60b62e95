package catalog

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"

	"bunraku/events/value"
)

// Parse reads a catalog in Puppet's JSON.
func Parse(text []byte) (*Catalog, error) {
	var catalog Catalog
	if err := json.Unmarshal(text, &catalog); err != nil {
		return nil, fmt.Errorf("reading a catalog: %w", err)
	}
	return &catalog, nil
}

// AppendJSON appends the catalog in Puppet's JSON.
func (c *Catalog) AppendJSON(out []byte) ([]byte, error) {
	return c.AppendJSONParts(out, func(Part, string, int) {})
}

// Part is a stretch of a catalog's JSON.
type Part int

// The parts. An OpeningPart ends where the resources, edges or classes begin.
const (
	OpeningPart Part = iota
	ResourcePart
	EdgePart
)

// AppendJSONParts is AppendJSON that says where in the result each part ends.
// A resource is named by its title, and an edge by its target.
func (c *Catalog) AppendJSONParts(out []byte, ended func(part Part, name string, end int)) ([]byte, error) {
	// Growing by the usual quarter would copy a large catalog many times over.
	const usualResourceBytes = 600
	w := writer{out: slices.Grow(out, usualResourceBytes*len(c.Resources))}
	w.list(`{"tags":`, c.Tags)
	w.text(`,"name":`, c.Name)
	w.data(`,"version":`, c.Version.Value)
	w.textOrNull(`,"code_id":`, c.CodeID)
	w.textOrNull(`,"catalog_uuid":`, c.UUID)
	w.number(`,"catalog_format":`, Format)
	w.text(`,"environment":`, c.Environment)
	w.raw(`,"resources":[`)
	ended(OpeningPart, "", len(w.out))
	for i, resource := range c.Resources {
		w.separate(i)
		w.keep(resource.AppendJSON(w.out))
		ended(ResourcePart, resource.Title, len(w.out))
	}
	w.raw(`],"edges":[`)
	ended(OpeningPart, "", len(w.out))
	for i, edge := range c.Edges {
		w.separate(i)
		w.keep(edge.AppendJSON(w.out))
		ended(EdgePart, edge.Target, len(w.out))
	}
	ended(OpeningPart, "", len(w.out))
	w.list(`],"classes":`, c.Classes)
	w.raw("}")
	return w.out, w.err
}

// AppendJSON appends the resource in Puppet's JSON.
func (r *Resource) AppendJSON(out []byte) ([]byte, error) {
	w := writer{out: out}
	w.text(`{"type":`, r.Type)
	w.text(`,"title":`, r.Title)
	w.list(`,"tags":`, r.Tags)
	if r.File != "" {
		w.text(`,"file":`, r.File)
	}
	if r.Line != 0 {
		w.number(`,"line":`, r.Line)
	}
	w.data(`,"exported":`, value.Bool(r.Exported))
	if r.Kind != "" {
		w.text(`,"kind":`, r.Kind)
	}
	if r.Parameters.Len() > 0 {
		w.data(`,"parameters":`, r.Parameters)
	}
	if len(r.Sensitive) > 0 {
		w.list(`,"sensitive_parameters":`, r.Sensitive)
	}
	w.raw("}")
	if w.err != nil {
		return w.out, fmt.Errorf("%s: %w", r.Ref(), w.err)
	}
	return w.out, nil
}

// AppendJSON appends the edge in Puppet's JSON.
func (e Edge) AppendJSON(out []byte) ([]byte, error) {
	w := writer{out: out}
	w.text(`{"source":`, e.Source)
	w.text(`,"target":`, e.Target)
	w.raw("}")
	return w.out, w.err
}

// MarshalJSON is AppendJSON for a catalog inside a struct.
func (c *Catalog) MarshalJSON() ([]byte, error) { return c.AppendJSON(nil) }

// MarshalJSON is AppendJSON for a resource inside a struct.
func (r *Resource) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil) }

// writer appends JSON and remembers its first error. Each method writes a
// literal prefix, then a value.
type writer struct {
	out []byte
	err error
}

func (w *writer) keep(out []byte, err error) {
	w.out = out
	if w.err == nil {
		w.err = err
	}
}

func (w *writer) raw(text string) { w.out = append(w.out, text...) }

func (w *writer) separate(position int) {
	if position > 0 {
		w.raw(",")
	}
}

func (w *writer) text(prefix, text string) {
	w.keep(value.AppendJSONString(append(w.out, prefix...), text))
}

func (w *writer) textOrNull(prefix, text string) {
	if text == "" {
		w.data(prefix, value.Undef)
	} else {
		w.text(prefix, text)
	}
}

func (w *writer) number(prefix string, number int) {
	w.out = strconv.AppendInt(append(w.out, prefix...), int64(number), 10)
}

func (w *writer) data(prefix string, v value.Value) {
	if v == nil {
		v = value.Undef
	}
	w.keep(value.AppendJSON(append(w.out, prefix...), v))
}

func (w *writer) list(prefix string, texts []string) {
	w.raw(prefix)
	w.raw("[")
	for i, text := range texts {
		w.separate(i)
		w.text("", text)
	}
	w.raw("]")
}
