package identity

import (
	"regexp"
	"strings"
)

// Pattern matches certnames.
type Pattern func(certname string) bool

// ParsePattern reads a name, *, *.DOMAIN or /REGEXP/, as Puppet's lists of nodes have them.
func ParsePattern(text string) (Pattern, error) {
	if len(text) > 2 && text[0] == '/' && text[len(text)-1] == '/' {
		expression, err := regexp.Compile(text[1 : len(text)-1])
		if err != nil {
			return nil, err
		}
		return expression.MatchString, nil
	}
	text = strings.ToLower(text)
	if text == "*" || strings.HasPrefix(text, "*.") {
		return func(certname string) bool { return strings.HasSuffix(certname, text[1:]) }, nil
	}
	return func(certname string) bool { return certname == text }, nil
}
