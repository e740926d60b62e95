package eval

import (
	"slices"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/types"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Mask returns the mask for showing the catalog and the exports to people.
func (r *Result) Mask() mask.Mask { return mask.New(r.Secrets...).WithRedactions(r.Redactions) }

// redact records what is secret in wire, which is r's form in the catalog.
func (c *compile) redact(r *resource, wire *catalog.Resource) {
	title := value.Value(value.String(r.title))
	isTainted := func(p parameter) bool {
		return c.secrets.IsTainted(p.value) || p.chained != nil && c.secrets.IsTainted(*p.chained)
	}
	hasSecretTitle := c.secrets.IsSecret(title) || r.oddTitle != nil && c.secrets.IsTainted(r.oddTitle)
	if !hasSecretTitle && !slices.ContainsFunc(r.parameters, isTainted) {
		return
	}
	masked := *r
	if hasSecretTitle {
		if !c.secrets.IsSecret(title) {
			title = c.secrets.Conceal(title)
		}
		masked.title = types.Text(c.secrets.Mask(title))
		c.addRedaction(wire, "", value.String(masked.title))
		c.redactions.Lines = append(c.redactions.Lines, c.secrets.Publish(title)...)
		c.noteSecretTags(title)
	}
	masked.parameters = slices.Clone(r.parameters)
	for i := range masked.parameters {
		c.maskParameter(&masked.parameters[i])
	}
	// Parameters also come from the title, so the whole resource is converted again.
	maskedWire := &catalog.Resource{}
	err := masked.wireParameters(maskedWire)
	if err == nil {
		maskedWire.Parameters, err = c.encodable(maskedWire.Parameters)
	}
	for name, v := range wire.Parameters.All() {
		if maskedValue, found := maskedWire.Parameters.Get(name); err != nil || !found {
			c.addRedaction(wire, types.Text(name), value.String(mask.Hidden))
		} else if !value.Equal(maskedValue, v) {
			c.addRedaction(wire, types.Text(name), maskedValue)
		}
	}
}

func (c *compile) maskParameter(p *parameter) {
	if p.chained != nil {
		p.value, p.chained = *p.chained, nil
	}
	if p.name == "tag" {
		c.noteSecretTags(p.value)
	}
	// An agent prints nothing of a Sensitive parameter.
	if lines := c.secrets.Publish(p.value); p.value.Kind() != value.KindSensitive {
		c.redactions.Lines = append(c.redactions.Lines, lines...)
	}
	p.value = c.secrets.Mask(p.value)
}

func (c *compile) addRedaction(wire *catalog.Resource, parameter string, masked value.Value) {
	redaction := mask.Redaction{Type: wire.Type, Title: wire.Title, Parameter: parameter, Masked: value.Data{Value: masked}}
	if parameter != "" {
		redaction.Digest = mask.DigestOf(value.Dig(wire.Parameters, parameter))
	}
	c.redactions.Resources = append(c.redactions.Resources, redaction)
}

// noteSecretTags records the tags that the secrets within v make.
func (c *compile) noteSecretTags(v value.Value) {
	for _, item := range appendFlat(nil, v) {
		var tags tagSet
		if c.secrets.IsSecret(item) && tags.addValue(item) == nil {
			c.redactions.Tags = append(c.redactions.Tags, tags...)
		}
	}
}

// finishRedactions returns the compile's redactions in a fixed order.
func (c *compile) finishRedactions() mask.Redactions {
	redactions := c.redactions
	slices.Sort(redactions.Tags)
	redactions.Tags, redactions.Lines = slices.Compact(redactions.Tags), mask.SortReplacements(redactions.Lines)
	return redactions
}

// maskMessages masks the compile's warnings and notices, and returns err, which may be nil, masked.
func (c *compile) maskMessages(err error) error {
	if !c.secrets.IsActive() || err == nil && len(c.warnings)+len(c.notices) == 0 {
		return err
	}
	var references []mask.Replacement
	for _, r := range c.resources {
		if title := value.String(r.title); c.secrets.IsSecret(title) {
			references = append(references, mask.Replacement{Text: r.String(), Masked: r.kind.name + "[" + types.Text(c.secrets.Mask(title)) + "]"})
		}
	}
	messages := c.secrets.NewMessageMask(references)
	for i, warning := range c.warnings {
		c.warnings[i] = messages.Diagnostic(warning)
	}
	for i := range c.notices {
		notice := &c.notices[i]
		notice.Scope, notice.Text = messages.Text(notice.Scope), messages.Text(notice.Text)
	}
	if err == nil {
		return nil
	}
	return messages.Diagnostic(diagnostic.From(err, diagnostic.Place{}))
}
