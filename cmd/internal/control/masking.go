package control

import (
	"context"
	"slices"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/live"
)

// eventMasker masks the events of one request.
type eventMasker struct {
	handlers
	state *projections.State
	// sources and mask are those of the previous event, which the next often shares.
	sources projections.MaskSources
	mask    mask.Mask
}

// loadMask returns the mask for an event: its own secrets, and all that its node has had since.
func (m *eventMasker) loadMask(ctx context.Context, event events.Event) (mask.Mask, error) {
	sources := m.state.CatalogMaskSources(event.Node)
	switch body := event.Body.(type) {
	case *events.CatalogPublished:
		sources = sources.With(body.Secrets, body.Redactions)
	case *events.CompileFailed:
		sources = sources.With(body.Secrets, events.Blob{})
	case *events.GroupsSet:
		// Code can make a secret of a group's parameter.
		for certname, node := range m.state.Nodes.All() {
			if len(node.Classified.Groups) > 0 {
				sources.Texts = append(sources.Texts, m.state.TextMaskSources(certname).Texts...)
			}
		}
	}
	if !slices.Equal(sources.Texts, m.sources.Texts) || !slices.Equal(sources.Redactions, m.sources.Redactions) {
		loaded, err := live.LoadMask(ctx, m.Store, sources)
		if err != nil {
			return mask.Mask{}, err
		}
		m.sources, m.mask = sources, loaded
	}
	return m.mask, nil
}

// maskSummary returns an event's line. Only that of a failure can quote the node's data.
func (m *eventMasker) maskSummary(ctx context.Context, event events.Event) (string, error) {
	if _, isFailure := event.Body.(*events.CompileFailed); !isFailure {
		return events.Summary(event.Body), nil
	}
	secrets, err := m.loadMask(ctx, event)
	return secrets.Text(events.Summary(event.Body)), err
}

// maskEvent returns an event's JSON without its secrets. It works on the JSON, so
// that a new kind of event is covered without a line here.
func (m *eventMasker) maskEvent(ctx context.Context, event events.Event) ([]byte, error) {
	secrets, err := m.loadMask(ctx, event)
	if err != nil {
		return nil, err
	}
	event.Body = maskExportsIn(event.Body, secrets)
	text, err := event.MarshalJSON()
	if err != nil {
		return nil, err
	}
	envelope := &value.Hash{}
	if err := envelope.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	body, _ := value.Dig(envelope, "body").(*value.Hash)
	if report, isInline := value.Dig(body, "body").(*value.Hash); isInline {
		body = body.With(value.String("body"), secrets.Report(report))
	}
	return envelope.With(value.String("body"), secrets.Value(dropSecretMembers(body))).MarshalJSON()
}

// maskExportsIn returns body with its exports masked, and without the secrets that it lists for them.
func maskExportsIn(body events.Body, secrets mask.Mask) events.Body {
	switch body := body.(type) {
	case *events.CatalogPublished:
		if body.Exports != nil {
			copied := *body
			copied.Exports = &events.ExportSet{Resources: maskExports(*body.Exports, secrets)}
			return &copied
		}
	case *events.ExportsImported:
		copied := *body
		copied.Nodes = make([]*events.SharedNode, len(body.Nodes))
		for i, shared := range body.Nodes {
			node := *shared
			node.Resources, node.Secrets, node.Redactions = maskExports(shared.ExportSet(), secrets), nil, mask.Redactions{}
			copied.Nodes[i] = &node
		}
		return &copied
	}
	return body
}

func maskExports(exports events.ExportSet, nodeMask mask.Mask) []*catalog.Resource {
	secrets, masked := exports.Mask().With(nodeMask), slices.Clone(exports.Resources)
	for i, resource := range masked {
		masked[i] = secrets.Resource(resource)
	}
	return masked
}

// dropSecretMembers drops what may be secret in itself: the delta of a document, and a resource's sensitive parameters.
func dropSecretMembers(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = dropSecretMembers(item)
		}
		return items
	case *value.Hash:
		kept := value.NewHashBuilder(v.Len())
		for key, member := range v.All() {
			switch {
			case key == value.String("delta") && value.Dig(v, "base") != value.Undef:
			case key == value.String("parameters"):
				kept.Set(key, withoutSensitive(member, value.Dig(v, "sensitive_parameters")))
			default:
				kept.Set(key, dropSecretMembers(member))
			}
		}
		return kept.Hash()
	}
	return v
}

func withoutSensitive(parameters, sensitive value.Value) value.Value {
	hash, isHash := parameters.(*value.Hash)
	names, _ := sensitive.(value.Array)
	if !isHash {
		return parameters
	}
	for _, name := range names {
		hash = hash.With(name, value.String(value.Redacted))
	}
	return hash
}
