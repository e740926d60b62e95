package syntax

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"sync"
)

var heredocHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^@\(([^:/\r\n)]+)(?::[ \t]*([a-z][\w+]+)[ \t]*)?(/[\w$]*[ \t]*)?\)`)
})

type heredocSpec struct {
	endTag, syntax string
	quoting        quoting
}

func parseHeredocHeader(text string) (spec heredocSpec, length int, err error) {
	parts := heredocHeader().FindStringSubmatch(text)
	if parts == nil {
		return spec, 0, errors.New("a heredoc starts with @(TAG), @(TAG:syntax) or @(TAG/escapes)")
	}
	spec = heredocSpec{endTag: strings.TrimSpace(parts[1]), syntax: parts[2]}
	if tag := spec.endTag; len(tag) >= 2 && tag[0] == '"' && tag[len(tag)-1] == '"' {
		spec.endTag, spec.quoting.stops = strings.TrimSpace(tag[1:len(tag)-1]), "$"
	}
	if spec.endTag == "" {
		return spec, 0, errors.New("this heredoc has no end tag")
	}
	if parts[3] == "" {
		return spec, len(parts[0]), nil
	}
	const all = "trnsuL$"
	escapes := strings.TrimSpace(parts[3][1:])
	for i, c := range escapes {
		if !strings.ContainsRune(all, c) || strings.ContainsRune(escapes[:i], c) {
			return spec, 0, fmt.Errorf("a heredoc's escapes are among %s, each once; %c does not fit", all, c)
		}
	}
	if escapes == "" {
		escapes = all
	}
	spec.quoting.escapes = `\` + strings.ReplaceAll(escapes, "L", "\n")
	return spec, len(parts[0]), nil
}

func (l *lexer) heredoc() {
	start := l.at
	spec, length, err := parseHeredocHeader(l.text[start:])
	if err != nil {
		l.giveUp(start, "%v", err)
		return
	}
	l.at += length
	bodyStart := l.resumeAt
	if bodyStart == 0 {
		rest := strings.IndexByte(l.text[l.at:], '\n')
		if rest < 0 {
			l.giveUp(start, "no text follows this heredoc")
			return
		}
		bodyStart = l.at + rest + 1
	}
	lineStart := bodyStart
	for line := range strings.Lines(l.text[bodyStart:]) {
		if margin, chomp, ok := heredocEnd(line, spec.endTag); ok {
			l.emit(tHeredoc, start, spec.syntax)
			l.heredocText(trimMargin(l.text, bodyStart, lineStart, margin, chomp), spec.quoting)
			l.resumeAt = lineStart + len(line)
			return
		}
		lineStart += len(line)
	}
	l.giveUp(bodyStart, "the heredoc that starts here never ends with %s", spec.endTag)
}

// heredocEnd recognises the closing line. As in Puppet, any line that ends in the tag is one.
func heredocEnd(line, tag string) (margin string, chomp, ok bool) {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	line, ok = strings.CutSuffix(strings.TrimRightFunc(line, isBlank), tag)
	if !ok {
		return "", false, false
	}
	line, chomp = strings.CutSuffix(strings.TrimRightFunc(line, isBlank), "-")
	if line, marked := strings.CutSuffix(strings.TrimRightFunc(line, isBlank), "|"); marked {
		margin = line[len(strings.TrimRightFunc(line, isBlank)):]
	}
	return margin, chomp, true
}

// heredocBody is a heredoc's text without its margin, and the way back to the file.
type heredocBody struct {
	text   string
	shifts []shift
}

// From an offset in the body on, the file is ahead by so many bytes.
type shift struct{ from, by int }

func trimMargin(file string, start, end int, margin string, chomp bool) heredocBody {
	body := heredocBody{text: file[start:end], shifts: []shift{{0, start}}}
	if margin != "" {
		var out strings.Builder
		by := start
		for line := range strings.Lines(body.text) {
			rest := strings.TrimPrefix(line, margin)
			by += len(line) - len(rest)
			body.shifts = append(body.shifts, shift{out.Len(), by})
			out.WriteString(rest)
		}
		body.text = out.String()
	}
	if chomp {
		body.text = strings.TrimSuffix(strings.TrimSuffix(body.text, "\n"), "\r")
	}
	return body
}

func (b heredocBody) inFile(pos Pos) Pos {
	next := sort.Search(len(b.shifts), func(i int) bool { return b.shifts[i].from > int(pos) })
	return pos + Pos(b.shifts[next-1].by)
}

func (l *lexer) heredocText(body heredocBody, q quoting) {
	inner := lexer{text: body.text, tokens: l.tokens, depth: l.depth}
	inner.interpolated(0, q)
	for i := len(l.tokens); i < len(inner.tokens); i++ {
		t := &inner.tokens[i]
		t.pos, t.end = body.inFile(t.pos), body.inFile(t.end)
	}
	for _, warning := range inner.warnings {
		l.warnings = append(l.warnings, remark{body.inFile(warning.pos), warning.message})
	}
	l.tokens = inner.tokens
}
