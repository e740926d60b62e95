package syntax

import "strconv"

type kind uint8

const (
	tEnd   kind = iota
	tError      // a mistake that the lexer found; the text is the message
	tOther

	tName // a bare word that can name a function or an attribute
	tWord // any other bare word
	tTypeName
	tVariable
	tNumber
	tBoolean
	tRegexp
	tString
	tStringStart // the text before, between and after interpolated expressions
	tStringMiddle
	tStringEnd
	tHeredoc // the text is the syntax; a string follows
	tRenderText
	tRenderStart
	tRenderEnd

	tParen
	tLineParen // a ( that starts its line never opens arguments
	tCloseParen
	tBracket
	tListBracket // a [ after a space never opens an index
	tCloseBracket
	tBrace
	tSelectorBrace
	tCloseBrace
	tCollect
	tCloseCollect
	tCollectExported
	tCloseCollectExported

	tComma
	tSemicolon
	tColon
	tDot
	tPipe
	tQuestion
	tAt
	tAtAt
	tArrow
	tPlusArrow
	tNot

	tAssign
	tAppendAssign
	tDeleteAssign
	tBefore
	tNotify
	tRequire
	tSubscribe

	tLess
	tLessEqual
	tGreater
	tGreaterEqual
	tEqual
	tNotEqual
	tShiftLeft
	tShiftRight
	tPlus
	tMinus
	tTimes
	tDivide
	tModulo
	tMatch
	tNoMatch

	// Keywords come last.
	tAnd
	tAttr
	tCase
	tClass
	tDefault
	tDefine
	tElse
	tElsif
	tFunction
	tIf
	tIn
	tInherits
	tNode
	tOr
	tPrivate
	tType
	tUndef
	tUnless

	kindCount
)

func (k kind) isKeyword() bool { return k >= tAnd }

// endsOperand reports whether a / after the token divides, or else opens a regexp.
func (k kind) endsOperand() bool {
	return k >= tName && k <= tHeredoc ||
		k == tCloseParen || k == tCloseBracket || k == tCloseCollect || k == tCloseCollectExported
}

type token struct {
	kind     kind
	pos, end Pos
	text     string
}

// String describes the token for a message.
func (t token) String() string {
	switch t.kind {
	case tEnd:
		return "the end of the file"
	case tString, tStringStart:
		return "a string"
	case tStringMiddle, tStringEnd:
		return "the end of the interpolation"
	case tHeredoc:
		return "a heredoc"
	case tRegexp:
		return "a regular expression"
	case tRenderText:
		return "template text"
	case tVariable:
		return "$" + t.text
	case tOther:
		return strconv.QuoteToASCII(t.text)
	}
	return "'" + t.text + "'"
}

func nameKind(name string) kind {
	switch name {
	case "and":
		return tAnd
	case "attr":
		return tAttr
	case "case":
		return tCase
	case "class":
		return tClass
	case "default":
		return tDefault
	case "define":
		return tDefine
	case "else":
		return tElse
	case "elsif":
		return tElsif
	case "function":
		return tFunction
	case "if":
		return tIf
	case "in":
		return tIn
	case "inherits":
		return tInherits
	case "node":
		return tNode
	case "or":
		return tOr
	case "private":
		return tPrivate
	case "type":
		return tType
	case "undef":
		return tUndef
	case "unless":
		return tUnless
	case "true", "false":
		return tBoolean
	}
	return tName
}

type spelling struct {
	text string
	kind kind
}

// punctuation lists, by first byte and longest first, the tokens that mean the same everywhere.
var punctuation = [128][]spelling{
	')': {{")", tCloseParen}},
	']': {{"]", tCloseBracket}},
	',': {{",", tComma}},
	';': {{";", tSemicolon}},
	':': {{":", tColon}},
	'.': {{".", tDot}},
	'?': {{"?", tQuestion}},
	'*': {{"*", tTimes}},
	'/': {{"/", tDivide}},
	'%': {{"%", tModulo}},
	'@': {{"@@", tAtAt}, {"@", tAt}},
	'|': {{"|>>", tCloseCollectExported}, {"|>", tCloseCollect}, {"|", tPipe}},
	'=': {{"=>", tArrow}, {"==", tEqual}, {"=~", tMatch}, {"=", tAssign}},
	'+': {{"+=", tAppendAssign}, {"+>", tPlusArrow}, {"+", tPlus}},
	'-': {{"->", tBefore}, {"-=", tDeleteAssign}, {"-", tMinus}},
	'!': {{"!=", tNotEqual}, {"!~", tNoMatch}, {"!", tNot}},
	'~': {{"~>", tNotify}},
	'>': {{">>", tShiftRight}, {">=", tGreaterEqual}, {">", tGreater}},
	'<': {
		{"<<|", tCollectExported}, {"<<", tShiftLeft}, {"<=", tLessEqual}, {"<|", tCollect},
		{"<-", tRequire}, {"<~", tSubscribe}, {"<", tLess},
	},
}
