package eval

import (
	"slices"

	"bunraku/events/value"
)

// Origin says how a resource came to be in a catalog.
type Origin struct {
	// Classes are the node, classes and defined resources that led to it, outermost first.
	Classes []string
	// Exporter and Datacenter are set on another node's export, and File and
	// Line then say where that node declared it.
	Exporter, Datacenter string
	File                 string
	Line                 int
	// Data gives, by parameter, the Hiera files that its value came from: for a
	// class, directly, and for any resource, handed down unchanged.
	Data map[string][]string
}

// provenance notes what came from Hiera. Its methods do nothing on nil.
type provenance struct {
	parameters map[*resource]map[string][]string
	// values is keyed by address, so that equal text from elsewhere is not taken for Hiera's.
	values map[value.Address][]string
}

func newProvenance() *provenance {
	return &provenance{parameters: map[*resource]map[string][]string{}, values: map[value.Address][]string{}}
}

// addressOf looks through a Sensitive, and leaves out the facts, which came from no file.
func addressOf(v value.Value) (value.Address, bool) {
	if sensitive, ok := v.(*value.Sensitive); ok {
		return addressOf(sensitive.Secret)
	} else if hash, ok := v.(*value.Hash); ok && hash.Traced() {
		return value.Address{}, false
	}
	return value.AddressOf(v)
}

// noteValue records that a value, and all within it, came from these files.
func (p *provenance) noteValue(v value.Value, files []string) {
	if p == nil || len(files) == 0 {
		return
	}
	at, ok := addressOf(v)
	if _, noted := p.values[at]; !ok || noted {
		return
	}
	p.values[at] = files
	switch v := v.(type) {
	case value.Array:
		for _, item := range v {
			p.noteValue(item, files)
		}
	case *value.Hash:
		for _, item := range v.All() {
			p.noteValue(item, files)
		}
	}
}

// noteParameter records that Hiera gave a class's parameter.
func (p *provenance) noteParameter(class *resource, name string, v value.Value, files []string) {
	if p == nil {
		return
	}
	if p.parameters[class] == nil {
		p.parameters[class] = map[string][]string{}
	}
	p.parameters[class][name] = files
	p.noteValue(v, files)
}

func (p *provenance) origins(resources []*resource) map[string]Origin {
	if p == nil {
		return nil
	}
	origins := make(map[string]Origin, len(resources))
	for _, r := range resources {
		origin := Origin{Data: p.dataOf(r)}
		for inner := r; inner.scope.resource != inner; inner = inner.scope.resource {
			origin.Classes = append(origin.Classes, inner.scope.resource.String())
		}
		slices.Reverse(origin.Classes)
		if from := r.collected; from != nil {
			origin.Exporter, origin.Datacenter = from.Node, from.Datacenter
			origin.File, origin.Line = from.Resource.File, from.Resource.Line
		}
		origins[r.String()] = origin
	}
	return origins
}

func (p *provenance) dataOf(r *resource) map[string][]string {
	data := p.parameters[r]
	for _, parameter := range r.parameters {
		at, ok := addressOf(parameter.value)
		if files := p.values[at]; ok && files != nil && data[parameter.name] == nil {
			if data == nil {
				data = map[string][]string{}
			}
			data[parameter.name] = files
		}
	}
	return data
}
