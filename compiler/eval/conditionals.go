package eval

import (
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// keepingMatch confines the match variables that body sets to body itself.
func keepingMatch(body expr) expr {
	return func(s *scope) (value.Value, error) {
		match := s.match
		v, err := body(s)
		s.match = match
		return v, err
	}
}

func (t *translator) conditional(node *syntax.If) expr {
	test, then, otherwise := t.test(node.Test), t.block(node.Then), always(value.Undef)
	if node.Else != nil {
		otherwise = t.expr(node.Else)
	}
	if node.Unless {
		then, otherwise = otherwise, then
	}
	return keepingMatch(func(s *scope) (value.Value, error) {
		v, err := test(s)
		if err != nil {
			return nil, err
		} else if types.Truthy(v) {
			return then(s)
		}
		return otherwise(s)
	})
}

// choice is a case expression or a selector: patterns to try in order.
type choice struct {
	options  []option
	fallback expr
}

type option struct {
	pattern item
	at      site
	body    expr
}

func (t *translator) addOptions(to *choice, patterns []syntax.Node, result syntax.Node) {
	items := t.items(patterns)
	body := t.expr(result)
	for i, pattern := range patterns {
		if syntax.Constant(unparenthesized(pattern)) == value.Default {
			to.fallback = body
		} else {
			to.options = append(to.options, option{items[i], t.site(pattern), body})
		}
	}
}

// choose returns the body of the first option that matches, else the fallback, which may be nil.
func (c *choice) choose(s *scope, subject value.Value) (expr, error) {
	for i := range c.options {
		option := &c.options[i]
		pattern, err := option.pattern.expr(s)
		if err != nil {
			return nil, err
		}
		patterns := value.Array{pattern}
		if option.pattern.splat {
			patterns = pattern.(value.Array)
		}
		for _, pattern := range patterns {
			if err := s.compile.checkLimits(); err != nil {
				return nil, option.at.locate(err)
			}
			matched, match, err := types.CaseMatch(subject, pattern)
			s.noteMatch(match)
			if matched || err != nil {
				return option.body, option.at.locate(err)
			}
		}
	}
	return c.fallback, nil
}

func (c *choice) expr(test expr, at site) expr {
	return keepingMatch(func(s *scope) (value.Value, error) {
		subject, err := test(s)
		if err != nil {
			return nil, err
		}
		body, err := c.choose(s, subject)
		if err != nil {
			return nil, err
		} else if body == nil {
			return nil, at.errorf("no option of the selector matches '%s', and it has no default", types.Text(s.compile.secrets.Mask(subject)))
		}
		return body(s)
	})
}

func (t *translator) caseExpression(node *syntax.Case) expr {
	test, choice := t.expr(node.Test), &choice{fallback: always(value.Undef)}
	for _, option := range node.Options {
		t.addOptions(choice, option.Values, option.Body)
	}
	return choice.expr(test, t.site(node))
}

func (t *translator) selector(node *syntax.Selector) expr {
	test, choice := t.expr(node.Test), &choice{}
	for _, option := range node.Options {
		t.addOptions(choice, []syntax.Node{option.Key}, option.Value)
	}
	return choice.expr(test, t.site(node.Test))
}
