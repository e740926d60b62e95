package mask

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"bunraku/events/catalog"
	"bunraku/events/value"
)

// Redactions says which parts of a compile's resources were computed from a secret.
// It holds secret text itself, and is never shown.
type Redactions struct {
	Resources []Redaction `json:"resources,omitempty"`
	// Tags were made from a secret title or value.
	Tags []string `json:"tags,omitempty"`
	// Lines are the lines of parameters that hold a secret, for an agent's log and diffs.
	Lines []Replacement `json:"lines,omitempty"`
}

// Redaction gives the masked form of one parameter, or of the title if Parameter is empty.
type Redaction struct {
	Type      string `json:"type"`
	Title     string `json:"title"`
	Parameter string `json:"parameter,omitzero"`
	// Digest identifies the parameter's value, since one mask can cover several catalogs.
	Digest string     `json:"digest,omitzero"`
	Masked value.Data `json:"masked"`
}

// Replacement is a text and its masked form.
type Replacement struct {
	Text   string `json:"text"`
	Masked string `json:"masked"`
}

// SortReplacements removes duplicates and puts longer texts first, so that
// replacing one never breaks up another that contains it.
func SortReplacements(replacements []Replacement) []Replacement {
	slices.SortFunc(replacements, func(a, b Replacement) int {
		return cmp.Or(len(b.Text)-len(a.Text), strings.Compare(a.Text, b.Text), strings.Compare(a.Masked, b.Masked))
	})
	return slices.Compact(replacements)
}

// DigestOf returns the Digest of a parameter's value, which is plain data.
func DigestOf(parameter value.Value) string {
	text, _ := value.AppendJSON(nil, parameter) // a catalog holds plain data
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// IsZero reports whether nothing is redacted.
func (r Redactions) IsZero() bool { return len(r.Resources)+len(r.Tags)+len(r.Lines) == 0 }

// Equal reports whether two sets of redactions are the same.
func (r Redactions) Equal(other Redactions) bool {
	return slices.Equal(r.Tags, other.Tags) && slices.Equal(r.Lines, other.Lines) &&
		slices.EqualFunc(r.Resources, other.Resources, func(a, b Redaction) bool {
			return a.Type == b.Type && a.Title == b.Title && a.Parameter == b.Parameter && a.Digest == b.Digest &&
				value.Equal(a.Masked.Value, b.Masked.Value)
		})
}

// Select returns the redactions that apply to resources, without Lines.
func (r Redactions) Select(resources []*catalog.Resource) (selected Redactions) {
	if r.IsZero() {
		return selected
	}
	index := newRedactionIndex(r)
	for _, resource := range resources {
		for _, redaction := range index.resources[resourceKey{resource.Type, resource.Title}] {
			if redaction.Parameter == "" || redaction.Digest == DigestOf(value.Dig(resource.Parameters, redaction.Parameter)) {
				selected.Resources = append(selected.Resources, redaction)
			}
		}
		for _, tag := range resource.Tags {
			if index.tags[tag] && !slices.Contains(selected.Tags, tag) {
				selected.Tags = append(selected.Tags, tag)
			}
		}
	}
	return selected
}

type resourceKey struct{ typeName, title string }

// redactionIndex is one Redactions, prepared for lookups.
type redactionIndex struct {
	resources map[resourceKey][]Redaction
	tags      map[string]bool
	// references replace Type[title] wherever a secret title is quoted.
	references []Replacement
	lines      []Replacement
}

func newRedactionIndex(redactions Redactions) *redactionIndex {
	index := &redactionIndex{resources: map[resourceKey][]Redaction{}, tags: map[string]bool{}, lines: redactions.Lines}
	for _, redaction := range redactions.Resources {
		key := resourceKey{redaction.Type, redaction.Title}
		index.resources[key] = append(index.resources[key], redaction)
		if title, isText := redaction.Masked.Value.(value.String); isText && redaction.Parameter == "" {
			index.references = append(index.references, Replacement{key.typeName + "[" + key.title + "]", key.typeName + "[" + string(title) + "]"})
		}
	}
	index.references = SortReplacements(index.references)
	for _, tag := range redactions.Tags {
		index.tags[tag] = true
	}
	return index
}

// WithRedactions returns a mask that also applies redactions.
func (m Mask) WithRedactions(redactions Redactions) Mask {
	if redactions.IsZero() {
		return m
	}
	index := newRedactionIndex(redactions)
	added := Mask{indexes: []*redactionIndex{index}}
	for _, reference := range index.references {
		added.inJSON = append(added.inJSON, escaped(reference.Text))
	}
	for _, tag := range redactions.Tags {
		added.inJSON = append(added.inJSON, `"`+escaped(tag)+`"`)
	}
	return m.With(added)
}

// HasRedactions reports whether a resource's title or any of its parameters was computed from a secret.
func (m Mask) HasRedactions(typeName, title string) bool {
	return slices.ContainsFunc(m.indexes, func(index *redactionIndex) bool { return index.resources[resourceKey{typeName, title}] != nil })
}

// findRedactions returns the redactions of one parameter, or of the title if parameter is empty.
func (m Mask) findRedactions(typeName, title, parameter string) (found []Redaction) {
	for _, index := range m.indexes {
		for _, redaction := range index.resources[resourceKey{typeName, title}] {
			if redaction.Parameter == parameter && redaction.Masked.Value != nil {
				found = append(found, redaction)
			}
		}
	}
	return found
}

// redactParameter applies the redaction that was recorded for this value. A value
// without one, such as the same parameter in another catalog, is masked like the others.
func redactParameter(parameter value.Value, redactions []Redaction) value.Value {
	if len(redactions) == 0 {
		return parameter
	}
	digest := DigestOf(parameter)
	if i := slices.IndexFunc(redactions, func(r Redaction) bool { return r.Digest == digest }); i >= 0 {
		return redactions[i].Masked.Value
	}
	text, isText := parameter.(value.String)
	patterns, hasPatterns := getLinePatterns(redactions)
	if !isText || !hasPatterns {
		return value.String(Hidden)
	}
	return value.String(mapLines(string(text), patterns.maskLine))
}

// getLinePatterns returns false if any of the redactions leaves no text to go by.
func getLinePatterns(redactions []Redaction) (patterns linePatterns, ok bool) {
	for _, redaction := range redactions {
		masked, isText := redaction.Masked.Value.(value.String)
		if !isText || strings.TrimSpace(string(masked)) == Hidden {
			return nil, false
		}
		patterns = patterns.add(string(masked))
	}
	return patterns, true
}

func (m Mask) isSecretTag(tag string) bool {
	return slices.ContainsFunc(m.indexes, func(index *redactionIndex) bool { return index.tags[tag] })
}

// Labeled is a value together with its masked form, which says what in it is secret.
type Labeled struct {
	Value, Masked value.Value
	digest        [sha256.Size]byte
}

// NewLabeled pairs v with masked.
func NewLabeled(v, masked value.Value) *Labeled {
	return &Labeled{v, masked, sha256.Sum256(value.AppendExact(nil, value.Array{v, masked}))}
}

// Kind implements value.Value.
func (*Labeled) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (l *Labeled) Identity() string { return "labeled " + string(l.digest[:]) }
