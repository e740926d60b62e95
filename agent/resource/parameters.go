package resource

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bunraku/events/value"
)

// ErrUnsupported says that a resource asks for something that its Go type does
// not do, so that Ruby has to apply it.
var ErrUnsupported = errors.New("not implemented in Go")

// Parameters reads one resource's parameters as typed values. It remembers the
// first mistake, and which parameters were read: one that no type reads makes
// the resource unsupported, so none is ever ignored.
type Parameters struct {
	Title string

	values      *value.Hash
	sensitive   []string
	read        []string
	invalid     error
	unsupported error
}

// NewParameters wraps values from which Deferred, Sensitive and Binary are gone.
func NewParameters(title string, values *value.Hash, sensitive []string) *Parameters {
	return &Parameters{Title: title, values: values, sensitive: sensitive}
}

// Err returns ErrUnsupported if it applies, since Ruby then judges the values,
// and otherwise the first mistake.
func (p *Parameters) Err() error {
	for name := range p.values.All() {
		if name, _ := name.(value.String); !slices.Contains(p.read, string(name)) {
			p.Unsupported("the parameter %s", name)
		}
	}
	if p.unsupported != nil {
		return p.unsupported
	}
	return p.invalid
}

// Fail records that a parameter's value is not allowed.
func (p *Parameters) Fail(name, format string, arguments ...any) {
	if p.invalid == nil {
		p.invalid = fmt.Errorf("parameter %s: %s", name, fmt.Sprintf(format, arguments...))
	}
}

// Unsupported hands the resource to Ruby, for the reason given.
func (p *Parameters) Unsupported(format string, arguments ...any) {
	if p.unsupported == nil {
		p.unsupported = fmt.Errorf("%s is %w", fmt.Sprintf(format, arguments...), ErrUnsupported)
	}
}

// Inert accepts parameters that have no effect in Puppet either.
func (p *Parameters) Inert(names ...string) {
	for _, name := range names {
		p.Value(name)
	}
}

// Has reports whether a parameter is set, without reading it.
func (p *Parameters) Has(name string) bool {
	v, _ := p.values.Lookup(name)
	return v != value.Undef
}

// Sensitive reports whether any of the parameters is secret.
func (p *Parameters) Sensitive(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(p.sensitive, name) })
}

// Value returns a parameter as it is, or Undef.
func (p *Parameters) Value(name string) value.Value {
	v, set := p.values.Lookup(name)
	if set {
		p.read = append(p.read, name)
	}
	return v
}

// Text returns a scalar as text, or fallback. A list of one stands for its
// element; a longer one means "any of these", which only Ruby does.
func (p *Parameters) Text(name, fallback string) string {
	v := p.Value(name)
	if list, ok := v.(value.Array); ok && len(list) == 1 {
		v = list[0]
	}
	if v == value.Undef {
		return fallback
	}
	return p.scalar(name, v)
}

// Optional is Text for a parameter whose empty value differs from none.
func (p *Parameters) Optional(name string) *string {
	if !p.Has(name) {
		p.Inert(name)
		return nil
	}
	return new(p.Text(name, ""))
}

// Namevar returns the parameter that names the resource, which defaults to the title.
func (p *Parameters) Namevar(name string) string {
	return p.Text(name, p.Text("name", p.Title))
}

// List returns a scalar or nested lists as one flat list. It is nil only for an unset parameter.
func (p *Parameters) List(name string) []string {
	v := p.Value(name)
	if v == value.Undef {
		return nil
	}
	return p.flatten([]string{}, name, v)
}

func (p *Parameters) flatten(texts []string, name string, v value.Value) []string {
	if list, ok := v.(value.Array); ok {
		for _, item := range list {
			texts = p.flatten(texts, name, item)
		}
	} else if v != value.Undef {
		texts = append(texts, p.scalar(name, v))
	}
	return texts
}

func (p *Parameters) scalar(name string, v value.Value) string {
	switch v := v.(type) {
	case value.String:
		return string(v)
	case value.Bool:
		return strconv.FormatBool(bool(v))
	case value.Int:
		return strconv.FormatInt(int64(v), 10)
	case value.Float:
		return strconv.FormatFloat(float64(v), 'f', -1, 64)
	}
	p.Unsupported("a structured value of %s", name)
	return ""
}

// Bool returns a truth value in any of Puppet's spellings.
func (p *Parameters) Bool(name string, fallback bool) bool {
	switch text := p.Text(name, strconv.FormatBool(fallback)); strings.ToLower(text) {
	case "true", "yes":
		return true
	case "false", "no":
		return false
	default:
		p.refuse(name, text, "true, false")
		return fallback
	}
}

// Int returns a whole number, given as one or as text, that is at least least.
func (p *Parameters) Int(name string, fallback, least int) int {
	if !p.Has(name) {
		p.Inert(name)
		return fallback
	}
	text := p.Text(name, "")
	number, err := strconv.Atoi(text)
	if err != nil || number < least {
		p.refuse(name, text, fmt.Sprintf("whole numbers from %d up", least))
	}
	return number
}

// Choice returns one of the allowed values, or fallback if the parameter is unset.
func Choice[T ~string](p *Parameters, name string, fallback T, allowed ...T) T {
	chosen := T(p.Text(name, string(fallback)))
	if p.Has(name) && !slices.Contains(allowed, chosen) {
		names := make([]string, len(allowed))
		for i, choice := range allowed {
			names[i] = string(choice)
		}
		p.refuse(name, string(chosen), strings.Join(names, ", "))
		return fallback
	}
	return chosen
}

// Presence reads ensure.
func (p *Parameters) Presence(fallback Presence) Presence {
	return Choice(p, "ensure", fallback, Present, Absent)
}

// RefuseOption fails a value that a command would take for an option.
func (p *Parameters) RefuseOption(name, text string) {
	if text == "" || text[0] == '-' {
		p.Fail(name, "%q is not allowed, since it is empty or starts with a dash", text)
	}
}

// Provider returns the provider that the resource names, or fallback. Any but
// the known ones make it unsupported.
func (p *Parameters) Provider(fallback string, known ...string) string {
	provider := p.Text("provider", fallback)
	if provider == "" {
		p.Unsupported("this host's default provider")
	} else if !slices.Contains(known, provider) {
		p.Unsupported("the provider %s", provider)
	}
	return provider
}

func (p *Parameters) refuse(name, text, allowed string) {
	shown := strconv.Quote(text)
	if p.Sensitive(name) {
		shown = "the value"
	}
	p.Fail(name, "%s is not allowed; use one of: %s", shown, allowed)
}
