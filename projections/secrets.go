package projections

import (
	"slices"

	"bunraku/events"
)

// MaskSources names the blobs that a mask is made from. Any address may be unset.
type MaskSources struct {
	// Texts are lists of secret texts, and Redactions are mask.Redactions.
	Texts, Redactions []events.Blob
}

// TextMaskSources covers each text that is or was secret for a node.
func (s *State) TextMaskSources(certname string) MaskSources {
	texts := slices.Clip(s.Runs.Get(certname).Secrets)
	if node := s.Nodes.Get(certname); node != nil && node.Failure != nil {
		texts = append(texts, node.Failure.Secrets)
	}
	return MaskSources{Texts: texts}
}

// CatalogMaskSources covers a node's latest catalog and exports.
func (s *State) CatalogMaskSources(certname string) MaskSources {
	sources := s.TextMaskSources(certname)
	if node := s.Nodes.Get(certname); node != nil && node.Catalog != nil {
		sources = sources.With(node.Catalog.Secrets, node.Catalog.Redactions)
	}
	return sources
}

// ReportMaskSources covers a node's report, which can quote the values of earlier catalogs.
func (s *State) ReportMaskSources(certname string) MaskSources {
	return MaskSources{s.TextMaskSources(certname).Texts, s.Runs.Get(certname).Redactions}
}

// With adds the secrets of one compile.
func (m MaskSources) With(texts, redactions events.Blob) MaskSources {
	return MaskSources{append(slices.Clip(m.Texts), texts), append(slices.Clip(m.Redactions), redactions)}
}

// moveToFront returns list with address first, and at most keptSecrets long.
func moveToFront(list []events.Blob, address events.Blob) []events.Blob {
	if address.IsZero() || slices.Index(list, address) == 0 {
		return list
	}
	others := slices.DeleteFunc(slices.Clone(list), func(other events.Blob) bool { return other == address })
	return prepend(address, others, keptSecrets)
}
