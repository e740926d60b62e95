package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A remark is a message about a position, before it is given a line.
type remark struct {
	pos     Pos
	message string
}

// lexer turns a whole text into tokens. A mistake becomes a tError token, so
// that the parser reports mistakes in the order of the text.
type lexer struct {
	text     string
	at       int
	tokens   []token
	warnings []remark

	previous  kind // what came before decides what / and { mean
	braces    int
	depth     int // of strings within strings
	lineStart int
	resumeAt  int // where the next line starts, if a heredoc's text lies between
	tag       tagState
}

func (l *lexer) emit(kind kind, start int, text string) {
	l.push(kind, start, text)
	l.previous = kind
}

// push adds a token that does not affect how the next one is read.
func (l *lexer) push(kind kind, start int, text string) {
	l.tokens = append(l.tokens, token{kind, Pos(start), Pos(l.at), text})
}

func (l *lexer) take(kind kind, length int) {
	start := l.at
	l.at += length
	l.emit(kind, start, l.text[start:l.at])
}

func (l *lexer) fail(at int, format string, args ...any) {
	l.emit(tError, at, fmt.Sprintf(format, args...))
}

// giveUp reports a mistake that leaves the rest of the text unreadable.
func (l *lexer) giveUp(at int, format string, args ...any) {
	l.at, l.tag = len(l.text), outsideTag
	l.fail(at, format, args...)
}

func (l *lexer) gaveUp() bool { return l.at >= len(l.text) && l.previous == tError }

func (l *lexer) byteAt(at int) byte {
	if at < len(l.text) {
		return l.text[at]
	}
	return 0
}

func (l *lexer) run() {
	for l.at < len(l.text) {
		l.step()
	}
	if l.tag != outsideTag {
		l.fail(l.at, "the template ends inside a tag: %%> is missing")
	}
	l.emit(tEnd, len(strings.TrimRight(l.text, "\r\n")), "")
}

// step reads one token or one piece of space.
func (l *lexer) step() {
	switch c := l.text[l.at]; {
	case c == ' ' || c == '\t' || c == '\r':
		for l.at++; l.byteAt(l.at) == ' '; {
			l.at++
		}
	case c == '\n':
		l.at++
		if l.resumeAt > 0 {
			l.at, l.resumeAt = l.resumeAt, 0
		}
		l.lineStart = l.at
	case isLower(c) || c == '_':
		l.word()
	case c == '$':
		start := l.at
		l.at = variableEnd(l.text, start+1)
		l.emit(tVariable, start, l.text[start+1:l.at])
	case isUpper(c):
		l.typeName()
	case isDigit(c):
		l.number()
	default:
		l.symbol(c)
	}
}

func (l *lexer) symbol(c byte) {
	next := l.byteAt(l.at + 1)
	switch {
	case c == '#':
		if length := strings.IndexByte(l.text[l.at:], '\n'); length >= 0 {
			l.at += length
		} else {
			l.at = len(l.text)
		}
	case c == '\'':
		l.singleQuoted()
	case c == '"':
		l.at++
		l.interpolated(l.at-1, doubleQuoted)
	case c == '{':
		l.braces++
		l.takeEither(l.previous == tQuestion, tSelectorBrace, tBrace)
	case c == '}':
		l.braces--
		l.take(tCloseBrace, 1)
	case c == '(':
		l.takeEither(strings.TrimRightFunc(l.text[l.lineStart:l.at], isSpace) == "", tLineParen, tParen)
	case c == '[':
		before, size := utf8.DecodeLastRuneInString(l.text[:l.at])
		l.takeEither(size == 0 || before == '\n' || isSpace(before), tListBracket, tBracket)
	case c == ':' && next == ':':
		l.absoluteName()
	case c == '@' && next == '(':
		l.heredoc()
	case c == '/' && next == '*':
		l.blockComment()
	case c == '/' && !l.previous.endsOperand() && l.regexp():
	case l.tag != outsideTag && l.closeTag():
	default:
		l.punctuation(c)
	}
}

func (l *lexer) takeEither(first bool, a, b kind) {
	if first {
		b = a
	}
	l.take(b, 1)
}

func (l *lexer) punctuation(c byte) {
	if c < utf8.RuneSelf {
		for _, option := range punctuation[c] {
			if strings.HasPrefix(l.text[l.at:], option.text) {
				l.take(option.kind, len(option.text))
				return
			}
		}
	}
	if r, size := utf8.DecodeRuneInString(l.text[l.at:]); isBlank(r) {
		l.at += size
	} else {
		l.take(tOther, size)
	}
}

func (l *lexer) blockComment() {
	if length := strings.Index(l.text[l.at+2:], "*/"); length >= 0 {
		l.at += length + 4
	} else {
		l.giveUp(l.at, "this comment is never closed with */")
	}
}

// regexp reads /.../, and reports false if there is no closing slash.
func (l *lexer) regexp() bool {
	for end := l.at + 1; end < len(l.text); end++ {
		switch l.text[end] {
		case '\\':
			end++
		case '/':
			start := l.at
			l.at = end + 1
			l.emit(tRegexp, start, strings.ReplaceAll(l.text[start+1:end], `\/`, "/"))
			return true
		}
	}
	return false
}

func (l *lexer) absoluteName() {
	switch c := l.byteAt(l.at + 2); {
	case isUpper(c):
		l.typeName()
	case isLower(c) || c == '_':
		l.word()
	default:
		l.at += 2
		l.fail(l.at-2, "a name must follow ::")
	}
}

func (l *lexer) word() {
	start, plain := l.at, true
	for at := start; ; at = l.at {
		if strings.HasPrefix(l.text[at:], "::") {
			at += 2
		}
		first := l.byteAt(at)
		if !isLower(first) && first != '_' {
			break
		}
		l.at = wordEnd(l.text, at)
		plain = plain && first != '_'
		for l.byteAt(l.at) == '-' {
			after := l.at
			for l.byteAt(after) == '-' {
				after++
			}
			if !isWord(l.byteAt(after)) {
				break
			}
			l.at, plain = wordEnd(l.text, after), false
		}
	}
	if text := l.text[start:l.at]; plain {
		l.emit(nameKind(text), start, text)
	} else {
		l.emit(tWord, start, text)
	}
}

func (l *lexer) typeName() {
	start := l.at
	l.at = wordEnd(l.text, start)
	for strings.HasPrefix(l.text[l.at:], "::") {
		capital := isUpper(l.byteAt(l.at + 2))
		l.at = wordEnd(l.text, l.at+2)
		if !capital {
			l.fail(start, "each part of the type name %s must start with a capital letter", l.text[start:l.at])
			return
		}
	}
	l.emit(tTypeName, start, l.text[start:l.at])
}

func (l *lexer) number() {
	start := l.at
	l.at = l.numberEnd(start)
	if isWord(l.byteAt(l.at)) {
		l.at = wordEnd(l.text, l.at)
		l.fail(start, "%s is not a number; if it is meant as text, quote it", l.text[start:l.at])
		return
	}
	text := l.text[start:l.at]
	if len(text) > 1 && text[0] == '0' && !strings.ContainsAny(text[1:2], ".xX") && strings.Trim(text, "01234567") != "" {
		l.fail(start, "%s starts with 0, but is not an octal number", text)
		return
	}
	l.emit(tNumber, start, text)
}

// numberEnd finds the longest number that no letter follows, else the end of the digits.
func (l *lexer) numberEnd(start int) int {
	if l.text[start] == '0' && l.byteAt(start+1)|0x20 == 'x' && isHex(l.byteAt(start+2)) {
		return skip(l.text, start+2, isHex)
	}
	whole := skip(l.text, start, isDigit)
	end := whole
	if l.byteAt(end) == '.' && isDigit(l.byteAt(end+1)) {
		end = skip(l.text, end+1, isDigit)
	}
	if l.byteAt(end)|0x20 == 'e' {
		digits := end + 1
		if l.byteAt(digits) == '-' {
			digits++
		}
		if isDigit(l.byteAt(digits)) {
			end = skip(l.text, digits, isDigit)
		}
	}
	if isWord(l.byteAt(end)) {
		return whole
	}
	return end
}

// variableEnd returns the end of the variable name at start, or start if there is none.
func variableEnd(text string, start int) int {
	end := wordEnd(text, start)
	for end+2 < len(text) && text[end] == ':' && text[end+1] == ':' && isWord(text[end+2]) {
		end = wordEnd(text, end+2)
	}
	return end
}

func wordEnd(text string, at int) int {
	for at < len(text) && isWord(text[at]) {
		at++
	}
	return at
}

func skip(text string, at int, wanted func(byte) bool) int {
	for at < len(text) && wanted(text[at]) {
		at++
	}
	return at
}

func isLower(c byte) bool { return c-'a' < 26 }
func isUpper(c byte) bool { return c-'A' < 26 }
func isDigit(c byte) bool { return c-'0' < 10 }
func isHex(c byte) bool   { return isDigit(c) || (c|0x20)-'a' < 6 }
func isWord(c byte) bool  { return isLower(c|0x20) || isDigit(c) || c == '_' }
func isSpace(r rune) bool { return r == '\r' || isBlank(r) }

func isBlank(r rune) bool {
	return r == ' ' || r == '\t' || r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r)
}
