// Package taint tracks which values of one compile were computed from a secret.
//
// A label belongs to one value in memory, not to its content, so an equal value
// that was computed without a secret stays public. Labels live in a side table:
// the evaluator passes values around unchanged, and no label can alter a catalog.
package taint

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/types"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// maxLabeledBytes bounds the values that labels keep alive.
const maxLabeledBytes = 1 << 30

// Tracker holds one compile's labels. The zero value is ready. It belongs to one goroutine.
type Tracker struct {
	// IsPinned, if set, reports whether copying a string would change its meaning.
	IsPinned func(value.String) bool

	labels       map[identity]label
	labeledBytes int
	// filter has a bit set for each key of labels. It spares most values the map lookup.
	filter identityFilter
	// texts are masked wherever they occur: what was Sensitive or decrypted, and what Publish found.
	texts   []string
	hasText map[string]bool
	// errors are the messages of operations that failed after reading a secret.
	errors  []mask.Replacement
	journal journal
}

// label marks a value as secret. A string can be secret in part. A labeled array or
// hash has a secret size or order; otherwise only the labeled values within it are secret.
type label struct {
	value value.Value
	// masked is what people are shown: the string with mask.Hidden for its secret parts, or mask.Hidden.
	masked string
}

// IsActive reports whether the compile has met a secret.
func (t *Tracker) IsActive() bool { return t.labels != nil }

func (t *Tracker) findLabel(v value.Value) (masked string, found bool) {
	id := identityOf(v)
	if !t.filter.mayContain(id) {
		return "", false
	}
	l, found := t.labels[id]
	return l.masked, found
}

// setLabel labels v itself, which must have an identity of its own.
func (t *Tracker) setLabel(v value.Value, masked string) value.Value {
	if t.labels == nil {
		t.labels = map[identity]label{}
	}
	id := identityOf(v)
	t.labels[id] = label{v, masked}
	t.filter.add(id)
	if t.labeledBytes += estimateSize(v) + len(masked); t.labeledBytes > maxLabeledBytes {
		panic(&types.Abort{Err: fmt.Errorf("values computed from secrets exceed the limit of %d MiB", maxLabeledBytes>>20)})
	}
	return v
}

// labelCopy labels a copy of the leaf v, since public data may share v itself.
func (t *Tracker) labelCopy(v value.Value, masked string) value.Value {
	if current, found := t.findLabel(v); found && current == masked {
		return v
	}
	if text, isText := v.(value.String); isText && t.IsPinned != nil && t.IsPinned(text) {
		return t.setLabel(v, masked)
	}
	if copied, ok := copyLeaf(v); ok {
		return t.setLabel(copied, masked)
	}
	return v
}

// IsSecret reports whether v itself has a label. Unlike IsTainted, it does not look into arrays and hashes.
func (t *Tracker) IsSecret(v value.Value) bool {
	if t.labels == nil {
		return false
	}
	if _, found := t.findLabel(v); found {
		return true
	}
	switch v := v.(type) {
	case *value.Sensitive:
		return t.IsSecret(v.Secret)
	case types.Resource:
		return v.HasTitle && t.IsSecret(value.String(v.Title))
	}
	return false
}

// IsTainted reports whether v or any value within it has a label.
func (t *Tracker) IsTainted(v value.Value) bool {
	return t.labels != nil && containsValue(v, t.IsSecret)
}

// AnySecret reports whether IsSecret holds for any of values.
func (t *Tracker) AnySecret(values []value.Value) bool {
	return t.labels != nil && slices.ContainsFunc(values, t.IsSecret)
}

// AnyTainted reports whether IsTainted holds for any of values.
func (t *Tracker) AnyTainted(values []value.Value) bool {
	return t.labels != nil && slices.ContainsFunc(values, t.IsTainted)
}

// Conceal returns a value equal to v in which everything is secret.
func (t *Tracker) Conceal(v value.Value) value.Value {
	if !isContainer(v) {
		return t.labelCopy(v, mask.Hidden)
	}
	if masked, _ := t.findLabel(v); masked == mask.Hidden {
		return v
	}
	if sensitive, ok := v.(*value.Sensitive); ok {
		return &value.Sensitive{Secret: t.Conceal(sensitive.Secret)}
	}
	children := childrenOf(v)
	for i, child := range children {
		children[i] = t.Conceal(child)
	}
	return t.setLabel(rebuild(v, children), mask.Hidden)
}

// Mask returns v as people are shown it.
func (t *Tracker) Mask(v value.Value) value.Value {
	if !t.IsTainted(v) {
		return v
	}
	if masked, found := t.findLabel(v); found {
		return value.String(masked)
	}
	if reference, ok := v.(types.Resource); ok {
		reference.Title, _ = t.findLabel(value.String(reference.Title))
		return reference
	}
	return mapChildren(v, t.Mask)
}

// AddText makes text a secret wherever it occurs.
func (t *Tracker) AddText(text string) {
	if text == "" || t.hasText[text] {
		return
	}
	if t.hasText == nil {
		t.hasText = map[string]bool{}
	}
	t.hasText[text], t.texts = true, append(t.texts, text)
}

// Texts returns the texts to mask wherever they occur.
func (t *Tracker) Texts() []string { return t.texts }

// MarkSensitive labels the content of each Sensitive within v, and returns an equal value.
func (t *Tracker) MarkSensitive(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.Sensitive:
		return mapChildren(v, t.markContent)
	case value.Array, *value.Hash:
		if containsValue(v, func(part value.Value) bool { return part.Kind() == value.KindSensitive }) {
			return mapChildren(v, t.MarkSensitive)
		}
	}
	return v
}

// markContent labels the content of a Sensitive. A hash's keys are names, not secrets.
// A string is labeled in place: it is as secret wherever else the compile uses it.
func (t *Tracker) markContent(v value.Value) value.Value {
	current, isLabeled := t.findLabel(v)
	if isContainer(v) {
		marked := mapValues(v, t.markContent)
		if isLabeled {
			t.setLabel(marked, mask.Hidden)
		}
		return marked
	}
	for _, text := range spellingsOf(v) {
		// A short fragment of another secret would mask unrelated text.
		if !isLabeled || len(text) >= minPublishedLength {
			t.AddText(text)
		}
	}
	if current != mask.Hidden && hasOwnIdentity(v) {
		t.journal.noteLateLabel(v)
		return t.setLabel(v, mask.Hidden)
	}
	return t.labelCopy(v, mask.Hidden)
}

// spellingsOf returns the texts by which a secret leaf can be recognized.
func spellingsOf(v value.Value) []string {
	switch v := v.(type) {
	case value.String:
		return []string{string(v)}
	case value.Binary:
		return []string{string(v), types.Text(v)}
	case value.Int, value.BigInt, value.Float:
		return []string{types.Text(v)}
	}
	return nil
}

// An Insert is a value whose text makes up Span of a longer string.
type Insert struct {
	Value value.Value
	mask.Span
}

// Concatenate returns text, labeled with the secret parts of inserts. It does not keep inserts.
func (t *Tracker) Concatenate(text value.String, inserts []Insert) value.Value {
	var v value.Value = text
	if masked, isSecret := t.maskConcatenation(string(text), inserts); isSecret && hasOwnIdentity(v) {
		t.setLabel(v, masked)
	} else if isSecret {
		v = t.labelCopy(v, masked)
	}
	t.journal.addConcatenation(v, inserts)
	return v
}

func (t *Tracker) maskConcatenation(text string, inserts []Insert) (masked string, isSecret bool) {
	var out strings.Builder
	copied := 0
	for _, insert := range inserts {
		if !t.IsTainted(insert.Value) {
			continue
		}
		original, part := text[insert.Start:insert.End], types.Text(t.Mask(insert.Value))
		if part == original && part != mask.Hidden {
			continue // a Sensitive prints nothing of its content
		}
		if _, matches := mask.Match(original, part); !matches {
			part = mask.Hidden
		}
		out.WriteString(text[copied:insert.Start])
		out.WriteString(part)
		copied, isSecret = insert.End, true
	}
	if !isSecret {
		return "", false
	}
	return out.String() + text[copied:], true
}
