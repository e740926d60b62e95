package syntax

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// quoting says how a kind of string is read.
type quoting struct {
	// stops are the characters that end a run of text.
	stops string
	// escapes are the characters that a backslash acts on; a newline joins lines.
	escapes string
}

var (
	singleQuotes = quoting{stops: `'`, escapes: `\'`}
	doubleQuoted = quoting{stops: `"$`, escapes: "\\$'\"rntsu\n"}
)

func (q quoting) escaped(c byte) bool { return strings.IndexByte(q.escapes, c) >= 0 }

// nextStop finds the first stop that is not escaped, or returns the text's length.
func (q quoting) nextStop(text string, from int) int {
	if q.stops == "" {
		return len(text)
	}
	first, second := q.stops[0], q.stops[len(q.stops)-1]
	hidden := q.escaped(first)
	for at := from; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\' && hidden:
			at++
		case c == first || c == second:
			// Puppet takes a stop as text when it opens the run and another follows.
			if hidden && at == from && at+1 < len(text) && (text[at+1] == first || text[at+1] == second) {
				return at + 1
			}
			return at
		}
	}
	return len(text)
}

func (l *lexer) singleQuoted() {
	start := l.at
	stop := singleQuotes.nextStop(l.text, start+1)
	if stop == len(l.text) {
		l.giveUp(start, "this string is never closed with '")
		return
	}
	l.at = stop + 1
	l.emit(tString, start, l.unescape(start+1, stop, singleQuotes))
}

// interpolated reads a double-quoted string after its quote, or a heredoc's whole text.
func (l *lexer) interpolated(start int, q quoting) {
	if l.depth++; l.depth > MaxDepth {
		l.giveUp(start, "strings nest deeper than %d levels", MaxDepth)
		return
	}
	defer func() { l.depth-- }()
	last, more := tString, tStringStart
	for !l.gaveUp() {
		from := l.at
		stop := l.textEnd(q)
		if stop == len(l.text) && q == doubleQuoted {
			l.giveUp(start, `this string is never closed with "`)
			return
		}
		text := l.unescape(from, stop, q)
		if l.byteAt(stop) != '$' {
			l.at = min(stop+1, len(l.text))
			l.emit(last, start, text)
			return
		}
		l.at = stop
		l.push(more, start, text)
		if l.byteAt(stop+1) == '{' {
			l.embedded()
		} else {
			l.at = variableEnd(l.text, stop+1)
			l.push(tVariable, stop, l.text[stop+1:l.at])
		}
		start, last, more = l.at, tStringEnd, tStringMiddle
	}
}

// textEnd finds where the string ends or interpolates. A lone $ is text.
func (l *lexer) textEnd(q quoting) int {
	for from := l.at; ; {
		stop := q.nextStop(l.text, from)
		if l.byteAt(stop) != '$' || l.byteAt(stop+1) == '{' || variableEnd(l.text, stop+1) > stop+1 {
			return stop
		}
		from = stop + 1
	}
}

// embedded reads ${...}, where a leading bare word stands for a variable.
func (l *lexer) embedded() {
	l.at += len("${")
	outside, first := l.braces, len(l.tokens)
	for l.braces++; l.braces > outside && l.at < len(l.text); {
		l.step()
	}
	if l.braces == outside && l.previous == tCloseBrace {
		l.tokens = l.tokens[:len(l.tokens)-1]
	}
	inner := l.tokens[first:]
	if len(inner) == 1 || len(inner) > 1 && (inner[1].kind == tDot || inner[1].kind == tBracket) {
		if k := inner[0].kind; k == tName || k == tWord || k == tNumber || k == tBoolean || k.isKeyword() {
			inner[0].kind = tVariable
		}
	}
}

func (l *lexer) unescape(from, to int, q quoting) string {
	text := l.text[from:to]
	if q.escapes == "" || strings.IndexByte(text, '\\') < 0 {
		return text
	}
	if q.escaped('u') && strings.Contains(text, `\u`) {
		text = expandUnicode(text)
	}
	out := make([]byte, 0, len(text))
	for at := 0; at < len(text); at++ {
		if text[at] != '\\' || at+1 == len(text) {
			out = append(out, text[at])
			continue
		}
		at++
		switch c := text[at]; {
		case c == '\r' && q.escaped('\n') && strings.HasPrefix(text[at:], "\r\n"):
			at++
		case c == 'u' || !q.escaped(c):
			out = append(out, '\\', c)
			if q == doubleQuoted || q.escaped(c) {
				r, _ := utf8.DecodeRuneInString(text[at:])
				l.warnings = append(l.warnings, remark{Pos(min(from+at-1, to)),
					fmt.Sprintf(`\%c is no escape here and stays as it is; write \\ for a backslash`, r)})
			}
		case c != '\n':
			out = append(out, unescaped(c))
		}
	}
	return string(out)
}

func unescaped(c byte) byte {
	if index := strings.IndexByte("rnts", c); index >= 0 {
		return "\r\n\t "[index]
	}
	return c
}

// expandUnicode replaces \uXXXX and \u{X...}. Puppet does so before all other escapes.
func expandUnicode(text string) string {
	var out []byte
	for at := 0; at < len(text); at++ {
		if text[at] != '\\' || at+1 == len(text) {
			out = append(out, text[at])
		} else if r, length := unicodeEscape(text[at+1:]); length == 0 {
			out = append(out, text[at:at+2]...)
			at++
		} else {
			if utf8.ValidRune(r) {
				out = utf8.AppendRune(out, r)
			} else {
				out = append(out, notUTF8)
			}
			at += length
		}
	}
	return string(out)
}

// notUTF8 stands in for a code point that does not exist, so that the string is refused.
const notUTF8 = 0xff

func unicodeEscape(text string) (r rune, length int) {
	var digits string
	switch {
	case strings.HasPrefix(text, "u{"):
		end := skip(text, 2, isHex)
		if end == 2 || end > 8 || !strings.HasPrefix(text[end:], "}") {
			return 0, 0
		}
		digits, length = text[2:end], end+1
	case text[0] == 'u' && skip(text, 1, isHex) >= 5:
		digits, length = text[1:5], 5
	default:
		return 0, 0
	}
	number, _ := strconv.ParseInt(digits, 16, 32) // at most six hex digits
	return rune(number), length
}
