package projections

import (
	"cmp"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"maps"
	"slices"
	"strings"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Exporter is all that one node exports.
type Exporter struct {
	// Datacenter is empty for a node of this one.
	Datacenter string `json:"datacenter,omitzero"`
	Node       string `json:"node"`
	// Resources is empty once they are withdrawn.
	Resources  []*catalog.Resource `json:"resources,omitempty"`
	Secrets    []string            `json:"secrets,omitempty"`
	Redactions mask.Redactions     `json:"redactions,omitzero"`
	Changed    Stamp               `json:"changed"`
	// Round is that of the compile that changed them.
	Round int `json:"round,omitzero"`
	// Moved is set while another datacenter has the node. Nobody collects these exports then.
	Moved bool `json:"moved,omitzero"`

	digests []events.Hash
	// masked holds the masked form of each resource that was computed from a secret, and nil for the others.
	masked []*catalog.Resource
}

// withExports returns x with the content of exports.
func (x Exporter) withExports(exports events.ExportSet) Exporter {
	x.Resources, x.Secrets, x.Redactions = exports.Resources, exports.Secrets, exports.Redactions
	return x
}

// ExportSet returns the exports with their secrets.
func (x *Exporter) ExportSet() events.ExportSet {
	return events.ExportSet{Resources: x.Resources, Secrets: x.Secrets, Redactions: x.Redactions}
}

// Masked returns the masked form of Resources[index] if that was computed from a secret, and otherwise nil.
func (x *Exporter) Masked(index int) *catalog.Resource { return x.masked[index] }

func exporterKey(datacenter, node string) string { return datacenter + "/" + node }

// Exports holds exported resources, indexed by type and by type and tag.
type Exports struct {
	exporters Table[*Exporter]
	index     Table[Table[*Exporter]]
}

// Of returns a node's exports, or nil. The local datacenter's name is empty.
func (e Exports) Of(datacenter, node string) *Exporter {
	return e.exporters.Get(exporterKey(datacenter, node))
}

// All yields every node that exports or has exported.
func (e Exports) All() iter.Seq2[string, *Exporter] { return e.exporters.All() }

// Same reports, at no cost, whether no export has changed between two states.
func (e Exports) Same(other Exports) bool { return e.exporters.Same(other.exporters) }

// set replaces one node's exports.
func (e *Exports) set(exporter Exporter) {
	key := exporterKey(exporter.Datacenter, exporter.Node)
	old := e.exporters.Get(key)
	if old == nil && len(exporter.Resources) == 0 {
		return
	}
	exporter.digest()
	for _, term := range old.terms() {
		if rest := e.index.Get(term).Without(key); rest.Len() > 0 {
			e.index = e.index.With(term, rest)
		} else {
			e.index = e.index.Without(term)
		}
	}
	for _, term := range exporter.terms() {
		e.index = e.index.With(term, e.index.Get(term).With(key, &exporter))
	}
	e.exporters = e.exporters.With(key, &exporter)
}

func (x *Exporter) digest() {
	x.digests, x.masked = make([]events.Hash, len(x.Resources)), x.ExportSet().MaskDerived()
	for i, resource := range x.Resources {
		x.digests[i] = exportDigest(x.Node, resource)
	}
}

func exportDigest(node string, r *catalog.Resource) events.Hash {
	return events.Sum(value.AppendExact(nil, value.Array{
		value.Strings([]string{node, r.Type, r.Title, r.File, r.Kind}), value.Int(r.Line), value.Bool(r.Exported),
		value.Strings(r.Tags), r.Parameters, value.Strings(r.Sensitive),
	}))
}

// HoldsExportSet reports whether the exporter, which may be nil, has exactly these exports, with the same secrets.
func (x *Exporter) HoldsExportSet(exports events.ExportSet) bool {
	return x.Holds(exports.Resources) &&
		(x == nil || x.Redactions.Equal(exports.Redactions) && (len(x.Secrets) == 0) == (len(exports.Secrets) == 0))
}

// Holds reports whether the exporter, which may be nil, exports exactly these resources.
func (x *Exporter) Holds(resources []*catalog.Resource) bool {
	if x == nil {
		return len(resources) == 0
	}
	return slices.EqualFunc(x.digests, resources, func(digest events.Hash, resource *catalog.Resource) bool {
		return digest == exportDigest(x.Node, resource)
	})
}

// terms lists the entries of the index that the exporter belongs in.
func (x *Exporter) terms() []string {
	if x == nil || x.Moved {
		return nil
	}
	var terms []string
	for _, resource := range x.Resources {
		terms = append(terms, resource.Type)
		for _, tag := range resource.Tags {
			terms = append(terms, tagTerm(resource.Type, tag))
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// tagTerm folds case both ways, to be no stricter than the selector's own match.
func tagTerm(typeName, tag string) string {
	return typeName + " " + strings.ToLower(strings.ToUpper(tag))
}

// Candidates returns the exporters that may hold what a selector asks for.
// While it stays the Same, so does all that the selector finds.
func (e Exports) Candidates(selector catalog.Selector) Table[*Exporter] {
	if tag, required := requiredTag(selector.Where); required {
		return e.index.Get(tagTerm(selector.Type, tag))
	}
	return e.index.Get(selector.Type)
}

// requiredTag finds a tag without which nothing meets the condition.
func requiredTag(where *catalog.Condition) (string, bool) {
	switch {
	case where == nil:
	case where.Operator == catalog.And:
		if tag, required := requiredTag(where.Left); required {
			return tag, true
		}
		return requiredTag(where.Right)
	case where.Operator == catalog.Equal && where.Attribute == "tag":
		tag, isText := where.Value.Value.(value.String)
		return string(tag), isText
	}
	return "", false
}

// Selection is what a selector finds, by datacenter, exporter and declaration.
type Selection struct {
	found []selected
}

type selected struct {
	catalog.Export
	digest  events.Hash
	secrets []string
}

// Select returns every node's exports that match.
func (s *State) Select(selector catalog.Selector) Selection {
	candidates := s.Exports.Candidates(selector)
	found := make([]selected, 0, candidates.Len())
	for _, exporter := range candidates.All() {
		for i, resource := range exporter.Resources {
			if selector.Matches(resource) {
				export := catalog.Export{Datacenter: cmp.Or(exporter.Datacenter, s.Datacenter), Node: exporter.Node, Resource: resource}
				digest := exporter.digests[i]
				if export.Masked = exporter.masked[i]; export.Masked != nil && !exporter.Redactions.IsZero() {
					// A collector is compiled again when a value that it has becomes secret.
					masked := exportDigest(exporter.Node, export.Masked)
					digest = events.Sum(slices.Concat(digest[:], masked[:]))
				}
				found = append(found, selected{export, digest, exporter.Secrets})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b selected) int { return strings.Compare(a.Datacenter, b.Datacenter) })
	return Selection{found}
}

// For returns what a node collects: all but its own stored exports, since it
// takes its own from the compile in progress.
func (s Selection) For(collector string) []catalog.Export {
	exports := make([]catalog.Export, 0, len(s.found))
	for i := range s.found {
		if s.reaches(i, collector) {
			exports = append(exports, s.found[i].Export)
		}
	}
	return exports
}

// DigestFor sums what For returns.
func (s Selection) DigestFor(collector string) events.Hash {
	sum := sha256.New()
	for i := range s.found {
		if s.reaches(i, collector) {
			sum.Write(s.found[i].digest[:])
		}
	}
	return events.Hash(sum.Sum(nil))
}

// Secrets returns the texts to mask in what was found.
func (s Selection) Secrets() []string {
	var secrets []string
	for i := range s.found {
		secrets = append(secrets, s.found[i].secrets...)
	}
	return secrets
}

func (s Selection) reaches(i int, collector string) bool {
	return s.found[i].Node != collector
}

// MarshalJSONTo writes the exporters without their index.
func (e Exports) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return e.exporters.MarshalJSONTo(encoder)
}

// UnmarshalJSONFrom reads the exporters and indexes them.
func (e *Exports) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if err := json.UnmarshalDecode(decoder, &e.exporters); err != nil {
		return err
	}
	members := map[string]map[string]*Exporter{}
	for key, exporter := range e.exporters.All() {
		exporter.digest()
		for _, term := range exporter.terms() {
			if members[term] == nil {
				members[term] = map[string]*Exporter{}
			}
			members[term][key] = exporter
		}
	}
	e.index = tableOf(func(yield func(string, Table[*Exporter]) bool) {
		for term, exporters := range members {
			if !yield(term, tableOf(maps.All(exporters))) {
				return
			}
		}
	})
	return nil
}
