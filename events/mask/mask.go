// Package mask hides secrets in what people are shown.
package mask

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"bunraku/events/catalog"
	"bunraku/events/value"
)

// Hidden stands where secret text was.
const Hidden = "[redacted]"

const (
	// MinEmbeddedLength is the length below which a secret is hidden only as a
	// whole word, since its letters occur in many others.
	MinEmbeddedLength = 4
	// Lines of a longer secret are hidden alone too, as templates indent them and diffs split them.
	minLineLength = 8
)

// Mask hides Sensitive values, secret texts wherever they occur, and the parts of
// resources that a compile computed from a secret. The zero value hides Sensitive values alone.
type Mask struct {
	secrets []string
	// inJSON has each secret, and its lower case, as they stand within a JSON string.
	inJSON  []string
	indexes []*redactionIndex
}

// New returns a mask for the texts.
func New(secrets ...string) Mask {
	var spellings []string
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		spellings = append(spellings, secret, escaped(secret))
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minLineLength {
				spellings = append(spellings, line)
			}
		}
	}
	slices.Sort(spellings)
	m := Mask{secrets: slices.DeleteFunc(slices.Compact(spellings), func(s string) bool { return strings.TrimSpace(s) == "" })}
	for _, secret := range m.secrets {
		m.inJSON = append(m.inJSON, escaped(secret), escaped(strings.ToLower(secret)))
	}
	m.inJSON = slices.Compact(m.inJSON)
	return m
}

func escaped(text string) string {
	quoted, _ := value.AppendJSONString(nil, text) // bytes that are not text have no such spelling
	return string(quoted[1 : len(quoted)-1])
}

// With returns a mask that hides what either does.
func (m Mask) With(other Mask) Mask {
	return Mask{slices.Concat(m.secrets, other.secrets), slices.Concat(m.inJSON, other.inJSON), slices.Concat(m.indexes, other.indexes)}
}

// IsZero reports whether m hides nothing but Sensitive values.
func (m Mask) IsZero() bool { return len(m.secrets)+len(m.indexes) == 0 }

// Spares reports whether masking is sure to find none of its secret texts in what this JSON holds.
func (m Mask) Spares(json string) bool {
	return !slices.ContainsFunc(m.inJSON, func(secret string) bool { return strings.Contains(json, secret) })
}

// Text hides each secret in the text. Secrets that overlap are hidden as one.
func (m Mask) Text(text string) string {
	for _, index := range m.indexes {
		for _, reference := range index.references {
			text = strings.ReplaceAll(text, reference.Text, reference.Masked)
		}
	}
	var spans []Span
	for _, secret := range m.secrets {
		for from := 0; ; {
			at := strings.Index(text[from:], secret)
			if at < 0 {
				break
			}
			found := Span{from + at, from + at + len(secret)}
			if len(secret) >= MinEmbeddedLength || isWholeWord(text, found) {
				spans = append(spans, found)
			}
			from = found.Start + 1
		}
	}
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	return ReplaceSpans(text, spans)
}

func isWholeWord(text string, found Span) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:found.Start])
	after, _ := utf8.DecodeRuneInString(text[found.End:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(before) && !inWord(after)
}

// Value hides the secrets anywhere in a value, plain or rich.
func (m Mask) Value(v value.Value) value.Value {
	switch v := v.(type) {
	case value.String:
		return value.String(m.Text(string(v)))
	case value.Int:
		if digits := strconv.FormatInt(int64(v), 10); len(digits) >= MinEmbeddedLength && slices.Contains(m.secrets, digits) {
			return value.String(Hidden)
		}
	case *value.Sensitive:
		return value.String(value.Redacted)
	case value.Array:
		masked := make(value.Array, len(v))
		for i, item := range v {
			masked[i] = m.Value(item)
		}
		return masked
	case *value.Hash:
		if value.Dig(v, "__ptype") == value.String("Sensitive") {
			return value.String(value.Redacted)
		}
		masked := value.NewHashBuilder(v.Len())
		for key, member := range v.All() {
			masked.Set(m.Value(key), m.Value(member))
		}
		return masked.Hash()
	}
	return v
}

// Parameter returns one of a resource's parameters, masked.
func (m Mask) Parameter(resource *catalog.Resource, name string) (value.Value, bool) {
	parameter, set := resource.Parameters.Lookup(name)
	if set && slices.Contains(resource.Sensitive, name) {
		return value.String(value.Redacted), true
	}
	if set {
		parameter = redactParameter(parameter, m.findRedactions(resource.Type, resource.Title, name))
	}
	return m.Value(parameter), set
}

// Title returns a resource's title, masked.
func (m Mask) Title(typeName, title string) string {
	for _, redaction := range m.findRedactions(typeName, title, "") {
		if masked, isText := redaction.Masked.Value.(value.String); isText {
			return m.Text(string(masked))
		}
	}
	return m.Text(title)
}

// Resource returns a masked copy.
func (m Mask) Resource(resource *catalog.Resource) *catalog.Resource {
	parameters := value.NewHashBuilder(resource.Parameters.Len())
	for _, name := range resource.Parameters.Keys() {
		masked, _ := m.Parameter(resource, string(name.(value.String)))
		parameters.Set(name, masked)
	}
	copied := *resource
	copied.Title, copied.Tags, copied.Parameters = m.Title(resource.Type, resource.Title), m.tags(resource.Tags), parameters.Hash()
	return &copied
}

// tags hides a title that became a tag, in lower case. A tag that was computed from
// a secret is dropped: whether it is a valid tag at all depends on the secret.
func (m Mask) tags(tags []string) []string {
	tags = slices.DeleteFunc(slices.Clone(tags), m.isSecretTag)
	masked := make([]string, len(tags))
	for i, tag := range tags {
		masked[i] = m.Text(tag)
		if slices.ContainsFunc(m.secrets, func(secret string) bool {
			return len(secret) >= MinEmbeddedLength && len(secret) <= len(tag) && strings.Contains(tag, strings.ToLower(secret))
		}) {
			masked[i] = Hidden
		}
	}
	return masked
}

// Catalog returns a masked copy.
func (m Mask) Catalog(whole *catalog.Catalog) *catalog.Catalog {
	copied := *whole
	copied.Resources, copied.Edges = make([]*catalog.Resource, len(whole.Resources)), make([]catalog.Edge, len(whole.Edges))
	for i, resource := range whole.Resources {
		copied.Resources[i] = m.Resource(resource)
	}
	for i, edge := range whole.Edges {
		copied.Edges[i] = catalog.Edge{Source: m.Text(edge.Source), Target: m.Text(edge.Target)}
	}
	return &copied
}

// Facts masks the values of a node's facts. It returns facts itself if none holds a secret.
func (m Mask) Facts(facts *value.Hash) *value.Hash {
	masked := facts
	if m.IsZero() {
		return facts
	}
	for name, fact := range facts.All() {
		if maskedFact := m.Value(fact); !value.Equal(maskedFact, fact) {
			masked = masked.With(name, maskedFact)
		}
	}
	return masked
}
