package mask

import "strings"

// Span is a range of bytes in a text.
type Span struct{ Start, End int }

// Match aligns text with pattern, in which each Hidden stands for any run of bytes.
// It returns the range of text behind each Hidden, and false if text does not fit.
func Match(text, pattern string) ([]Span, bool) {
	literals := strings.Split(pattern, Hidden)
	if len(literals) == 1 {
		return nil, text == pattern
	}
	prefix, suffix := literals[0], literals[len(literals)-1]
	if len(prefix)+len(suffix) > len(text) || !strings.HasPrefix(text, prefix) || !strings.HasSuffix(text, suffix) {
		return nil, false
	}
	spans, start, end := make([]Span, 0, len(literals)-1), len(prefix), len(text)-len(suffix)
	for _, literal := range literals[1 : len(literals)-1] {
		offset := strings.Index(text[start:end], literal)
		if offset < 0 {
			return nil, false
		}
		spans = append(spans, Span{start, start + offset})
		start += offset + len(literal)
	}
	return append(spans, Span{start, end}), true
}

// ReplaceSpans returns text with Hidden in place of each span. Spans must be sorted
// by Start; those that overlap or touch become one.
func ReplaceSpans(text string, spans []Span) string {
	var out strings.Builder
	copied := 0
	for i, span := range spans {
		if i == 0 || span.Start > copied {
			out.WriteString(text[copied:span.Start])
			out.WriteString(Hidden)
		}
		copied = max(copied, span.End)
	}
	return out.String() + text[copied:]
}

// linePatterns are the partly redacted lines of a masked text. They mask the same
// lines of another version of that text, whose secrets are not known.
type linePatterns []string

func (p linePatterns) add(masked string) linePatterns {
	for line := range strings.SplitSeq(masked, "\n") {
		if strings.Contains(line, Hidden) && strings.TrimSpace(strings.ReplaceAll(line, Hidden, "")) != "" {
			p = append(p, line)
		}
	}
	return p
}

func (p linePatterns) maskLine(line string) string {
	for _, pattern := range p {
		if _, matches := Match(line, pattern); matches {
			return pattern
		}
	}
	return line
}

func mapLines(text string, replace func(string) string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = replace(line)
	}
	return strings.Join(lines, "\n")
}
