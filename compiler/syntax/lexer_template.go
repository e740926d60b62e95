package syntax

import "strings"

// tagState says which kind of EPP tag the lexer is in.
type tagState uint8

const (
	outsideTag tagState = iota
	inCodeTag
	inRenderTag
)

// closeTag reads %> or -%> and the text after it, if that is what comes next.
func (l *lexer) closeTag() bool {
	rest, trim := strings.CutPrefix(l.text[l.at:], "-")
	if !strings.HasPrefix(rest, "%>") {
		return false
	}
	start := l.at
	l.at = len(l.text) - len(rest) + len("%>")
	if l.tag == inRenderTag {
		l.emit(tRenderEnd, start, "%>")
	}
	l.templateText(trim)
	return true
}

// templateText reads up to the next tag that holds code.
func (l *lexer) templateText(trim bool) {
	start := l.at
	var text []byte
	for l.tag = outsideTag; l.at < len(l.text); {
		part, _, opened := strings.Cut(l.text[l.at:], "<%")
		l.at += len(part)
		if trim {
			part = strings.TrimPrefix(strings.TrimPrefix(strings.TrimLeft(part, " \t"), "\r"), "\n")
			trim = false
		}
		text = append(text, strings.ReplaceAll(part, "%%>", "%>")...)
		if !opened {
			l.emit(tRenderText, start, string(text))
			return
		}
		l.at += len("<%")
		switch l.byteAt(l.at) {
		case '%':
			l.at++
			text = append(text, "<%"...)
		case '#':
			if l.byteAt(l.at+1) == '-' {
				text = trimIndent(text)
			}
			trim = l.templateComment()
		default:
			l.openTag(start, text)
			return
		}
	}
	// Text that runs into a comment or <%% at the very end is lost, as in Puppet.
}

func (l *lexer) openTag(start int, text []byte) {
	l.tag = inCodeTag
	switch l.byteAt(l.at) {
	case '-':
		l.at++
		text = trimIndent(text)
	case '=':
		l.at++
		l.tag = inRenderTag
	}
	if len(text) > 0 {
		l.emit(tRenderText, start, string(text))
	}
	if l.tag == inRenderTag {
		l.emit(tRenderStart, start, "<%=")
	}
}

// templateComment skips a comment and reports whether it ends in -%>.
func (l *lexer) templateComment() (trim bool) {
	for at := l.at + 1; ; at++ {
		length := strings.Index(l.text[at:], "%>")
		if length < 0 {
			l.giveUp(l.at, "this comment is never closed with %%>")
			return false
		}
		if at += length; l.text[at-1] != '%' {
			l.at = at + len("%>")
			return l.text[at-1] == '-'
		}
	}
}

func trimIndent(text []byte) []byte {
	for len(text) > 0 && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}
