package hiera

import (
	"fmt"
	"strings"

	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// maxExplanation bounds the text, in bytes.
const maxExplanation = 16 << 20

// explainer writes the steps of a lookup as an outline. Its methods do nothing on nil.
type explainer struct {
	out     strings.Builder
	depth   int
	secrets *taint.Tracker
	// sensitive is set while the key is one that lookup_options make Sensitive.
	sensitive bool
}

func (e *explainer) line(format string, subject string) {
	if e != nil && e.out.Len() < maxExplanation {
		fmt.Fprintf(&e.out, "%s%s\n", strings.Repeat("  ", e.depth), fmt.Sprintf(format, subject))
	}
}

func (e *explainer) open(format string, subject string) {
	if e != nil {
		e.line(format, subject)
		e.depth++
	}
}

func (e *explainer) close() {
	if e != nil {
		e.depth--
	}
}

// show spells a value with decrypted text hidden, before quoting could disguise it.
func (e *explainer) show(v value.Value) string {
	if e.sensitive {
		return value.Redacted
	}
	return types.Inspect(e.secrets.Mask(v))
}

func (e *explainer) found(label, key string, v value.Value) {
	if e != nil {
		e.line("%s", fmt.Sprintf("%s %q value: %s", label, key, e.show(v)))
	}
}

func (e *explainer) outcome(key string, v value.Value) {
	if v == nil {
		e.line("No such key: %q", key)
	} else {
		e.found("Found key:", key, v)
	}
}

func (e *explainer) layer(l *layer) {
	if e == nil {
		return
	}
	name := string(l.kind)
	if l.module != "" {
		name += ` "` + l.module + `"`
	}
	e.open("%s", fmt.Sprintf("%s Data Provider (hiera configuration version %d)", name, l.config.version))
	if l.config.path != "" {
		e.line("Using configuration %q", l.config.path)
	}
}

func (e *explainer) level(l *level) { e.open("Hierarchy entry %q", l.name) }

func (e *explainer) location(at *location, k *key, search func() (value.Value, error)) (value.Value, error) {
	if at.option != "" {
		e.open(map[string]string{"path": "Path %q", "uri": "URI %q"}[at.option], at.found)
		defer e.close()
		e.line("Original "+at.option+": %q", at.written)
	}
	v, err := search()
	if at.missing {
		e.line("%s", "Path not found")
	} else if err == nil {
		e.outcome(k.root, v)
	}
	return v, err
}

func (e *explainer) interpolation(subject string) {
	if e != nil {
		e.open("Interpolation on %s", e.show(value.String(subject)))
	}
}

func (e *explainer) variable(name string, v value.Value) {
	if e != nil {
		e.open("%s", "Global Scope")
		e.outcome(name, v)
		e.close()
	}
}

func (e *explainer) segment(segment, v value.Value) {
	if e != nil {
		e.open("Sub key: %s", types.Inspect(segment))
		e.outcome(types.Text(segment), v)
		e.close()
	}
}

func (e *explainer) merged(v value.Value) {
	if e != nil && v != nil {
		e.line("Merged result: %s", e.show(v))
	}
}

func (e *explainer) converted(to value.Value) {
	if e != nil {
		e.line("Applying convert_to lookup_option with arguments %s", types.Inspect(to))
	}
}

// conceal hides values if convert_to makes them Sensitive, until the returned function is called.
func (e *explainer) conceal(convertTo value.Value) func() {
	before := e.sensitive
	e.sensitive = before || strings.Contains(types.Text(convertTo), "Sensitive")
	return func() { e.sensitive = before }
}
