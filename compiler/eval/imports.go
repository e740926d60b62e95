package eval

import (
	"fmt"
	"slices"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/types"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// exporter is where a collected resource came from.
type exporter catalog.Export

// String names the node, and its datacenter if that is another.
func (e *exporter) String() string {
	if e.Datacenter == "" {
		return e.Node
	}
	return e.Node + " in the datacenter " + e.Datacenter
}

func (e *exporter) place() diagnostic.Place {
	return diagnostic.Place{File: e.Resource.File, Line: e.Resource.Line}
}

// importExports adds other nodes' matching exports to the catalog. As in Puppet,
// one that an earlier collector has brought in belongs to that collector alone.
func (k *collector) importExports(c *compile) error {
	condition, err := k.query.condition()
	if err != nil {
		return err
	}
	exports, err := c.reader.Exports(catalog.Selector{Type: k.kind.name, Where: condition})
	if err != nil {
		return err
	}
	var parameters []parameter
	for i := range exports {
		from := (*exporter)(&exports[i])
		if c.hasImported(from) {
			continue
		}
		if parameters, err = c.appendImported(parameters[:0], from.Resource, from.Masked); err != nil {
			return fmt.Errorf("%s, exported by %s: %w", from.Resource.Ref(), from, err)
		}
		title := from.Resource.Title
		if from.Masked != nil {
			title = types.Text(c.secrets.Restore(value.String(title), value.String(from.Masked.Title)))
		}
		r, err := k.scope.newResource(k.kind, title, parameters, k.at)
		if err != nil {
			return err
		}
		r.collected = from
		if err := c.add(r); err != nil {
			return err
		}
		k.collected = append(k.collected, r)
	}
	return nil
}

func (c *compile) hasImported(e *exporter) bool {
	shelf := c.shelves[e.Resource.Type]
	if shelf == nil {
		return false
	}
	r := shelf.named[e.Resource.Title]
	return r != nil && r.title == e.Resource.Title && r.collected != nil && r.collected.Node == e.Node && r.collected.Datacenter == e.Datacenter
}

// appendImported turns an export's parameters back into the values that were declared,
// with the labels that masked, which may be nil, implies.
func (c *compile) appendImported(parameters []parameter, export, masked *catalog.Resource) (_ []parameter, err error) {
	for key, v := range export.Parameters.All() {
		name := types.Text(key)
		isSecret := masked != nil && !value.Equal(v, value.Dig(masked.Parameters, name))
		if kind := v.Kind(); kind == value.KindArray || kind == value.KindHash {
			if v, err = types.FromData(v, c); err != nil {
				return nil, err
			}
		}
		if slices.Contains(export.Sensitive, name) {
			v = &value.Sensitive{Secret: v}
		} else if isSecret {
			v = c.secrets.Restore(v, value.Dig(masked.Parameters, name))
		}
		parameters = append(parameters, parameter{name: name, value: c.secrets.MarkSensitive(v)})
	}
	return parameters, nil
}
