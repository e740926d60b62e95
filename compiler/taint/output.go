package taint

import (
	"slices"
	"strings"
	"unicode/utf8"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/types"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// minPublishedLength is the length from which a computed secret is also masked as text,
// in facts and older catalogs. A shorter one would match unrelated text.
const minPublishedLength = 8

// Publish notes that v leaves the compile. Its secret parts join Texts, and its
// secret lines are returned with their masked forms.
func (t *Tracker) Publish(v value.Value) (lines []mask.Replacement) {
	if !t.IsTainted(v) {
		return nil
	}
	switch v := v.(type) {
	case *value.Hash:
		_, hasSecretKeys := t.findLabel(v)
		for key, member := range v.All() {
			// The keys of a parsed secret are common words.
			if !hasSecretKeys {
				lines = append(lines, t.Publish(key)...)
			}
			lines = append(lines, t.Publish(member)...)
		}
	case value.Array, *value.Sensitive:
		for _, child := range childrenOf(v) {
			lines = append(lines, t.Publish(child)...)
		}
	default:
		masked, _ := t.findLabel(v)
		for _, text := range spellingsOf(v) {
			lines = append(lines, t.publishText(text, masked)...)
		}
	}
	return lines
}

func (t *Tracker) publishText(text, masked string) (lines []mask.Replacement) {
	if !utf8.ValidString(text) {
		text, masked = types.Text(value.Binary(text)), mask.Hidden
	}
	spans, _ := mask.Match(text, masked)
	for _, span := range spans {
		if part := strings.TrimSpace(text[span.Start:span.End]); len(part) >= minPublishedLength && !strings.Contains(part, "\n") && utf8.ValidString(part) {
			t.AddText(part)
		}
	}
	start := 0
	for line := range strings.SplitSeq(text, "\n") {
		end := start + len(line)
		for len(spans) > 0 && spans[0].End < start {
			spans = spans[1:]
		}
		var inLine []mask.Span
		for _, span := range spans {
			if span.Start > end {
				break
			}
			if from, to := max(span.Start, start), min(span.End, end); from < to {
				inLine = append(inLine, mask.Span{Start: from - start, End: to - start})
			}
		}
		if inLine != nil && strings.TrimSpace(line) != "" {
			lines = append(lines, mask.Replacement{Text: line, Masked: strings.ToValidUTF8(mask.ReplaceSpans(line, inLine), "")})
		}
		start = end + 1
	}
	return lines
}

// MessageMask masks the warnings, notices and errors of a compile that has ended.
type MessageMask struct {
	errors, values []mask.Replacement
	parts          mask.Mask
}

// NewMessageMask returns a mask for every labeled string, and for the references that
// have one as their title. It covers the messages that quote a value as it is.
func (t *Tracker) NewMessageMask(references []mask.Replacement) *MessageMask {
	m := &MessageMask{errors: t.errors, values: references}
	parts := slices.Clone(t.texts)
	for _, l := range t.labels {
		text, isText := l.value.(value.String)
		if !isText || len(text) < mask.MinEmbeddedLength {
			continue
		}
		m.values = append(m.values, mask.Replacement{Text: string(text), Masked: l.masked})
		spans, _ := mask.Match(string(text), l.masked)
		for _, span := range spans {
			if part := string(text[span.Start:span.End]); len(part) >= minPublishedLength && !strings.Contains(part, "\n") {
				parts = append(parts, part, strings.ToLower(part))
			}
		}
	}
	m.values, m.parts = mask.SortReplacements(m.values), mask.New(parts...)
	return m
}

// Text masks one message.
func (m *MessageMask) Text(text string) string {
	for _, replacement := range m.values {
		text = strings.ReplaceAll(text, replacement.Text, replacement.Masked)
	}
	return m.parts.Text(text)
}

// Diagnostic returns a masked copy of d.
func (m *MessageMask) Diagnostic(d *diagnostic.Diagnostic) *diagnostic.Diagnostic {
	masked := *d
	if d.Severity == diagnostic.Error {
		// The latest failure is the outermost.
		for _, replacement := range slices.Backward(m.errors) {
			if before, after, found := strings.CutLast(masked.Message, replacement.Text); found {
				masked.Message = before + replacement.Masked + after
			}
		}
	}
	if masked.Message = m.Text(masked.Message); masked.Message != d.Message {
		masked.Suggestion = ""
	}
	masked.Notes, masked.Chain = m.maskNotes(d.Notes), m.maskNotes(d.Chain)
	return &masked
}

func (m *MessageMask) maskNotes(notes []diagnostic.Note) []diagnostic.Note {
	notes = slices.Clone(notes)
	for i := range notes {
		notes[i].Message = m.Text(notes[i].Message)
	}
	return notes
}
