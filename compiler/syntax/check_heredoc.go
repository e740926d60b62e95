package syntax

import (
	"encoding/base64"
	"fmt"
	"strings"

	"bunraku/compiler/rubyjson"
	"bunraku/events/value"
)

func (c *checker) heredoc(n *Heredoc) {
	if text, ok := Constant(n.Text).(value.String); ok {
		if err := checkHeredoc(n.Syntax, string(text), c.heredocDepth); err != nil {
			c.error(n.Text, "%v", err)
		}
	}
}

// CheckHeredoc checks a heredoc's text against its syntax: json, base64, pp or
// epp, alone or after a +. Others pass. Parse has checked every heredoc that
// does not interpolate.
func CheckHeredoc(syntax, text string) error { return checkHeredoc(syntax, text, 0) }

// maxHeredocDepth bounds heredocs within heredocs that have the syntax pp or epp.
const maxHeredocDepth = 10

func checkHeredoc(syntax, text string, depth int) error {
	if depth >= maxHeredocDepth {
		return fmt.Errorf("heredocs of code nest deeper than the limit of %d levels", maxHeredocDepth)
	}
	var err error
	syntax = strings.ToLower(syntax[strings.LastIndexByte(syntax, '+')+1:])
	switch syntax {
	case "json":
		_, err = rubyjson.Parse("", text)
	case "base64":
		_, err = base64.StdEncoding.Strict().DecodeString(strings.Join(strings.Fields(text), ""))
	case "pp", "epp":
		_, found := parse(text, syntax == "epp", depth+1)
		err = found.Err()
	}
	if err != nil {
		return fmt.Errorf("the heredoc is not valid %s: %s", syntax, err.Error())
	}
	return nil
}
