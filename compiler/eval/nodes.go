package eval

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/inputs"
	"bunraku/compiler/regex"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// nodeDefinitions are the main manifest's node statements.
type nodeDefinitions struct {
	named map[string]*definition
	// patterns keep the order of the code.
	patterns []nodePattern
}

type nodePattern struct {
	pattern    *regex.Regexp
	definition *definition
}

func (n *nodeDefinitions) add(m *manifest, node *syntax.NodeDefinition) error {
	for _, host := range node.Hosts {
		var name string
		pattern, isPattern := host.(*syntax.Regexp)
		if isPattern {
			name = patternName(pattern.Source)
		} else {
			name = strings.ToLower(types.Text(syntax.Constant(host)))
		}
		d := newDefinition(m, node, name, nil, node.Body)
		if first := n.named[name]; first != nil {
			return definedTwice("the node "+name, first.at, d.at)
		}
		n.named[name] = d
		if isPattern {
			compiled, err := regex.Compile(pattern.Source)
			if err != nil {
				return site{m, host.Position()}.locate(err)
			}
			n.patterns = append(n.patterns, nodePattern{compiled, d})
		}
	}
	return nil
}

var patternNameParts = sync.OnceValues(func() (group, other *regexp.Regexp) {
	return regexp.MustCompile(`\(\?[^)]*\)`), regexp.MustCompile(`[^-\w:.]`)
})

// patternName is the title that Puppet gives the node statement of a regular expression.
func patternName(source string) string {
	group, other := patternNameParts()
	spelled := strings.NewReplacer("(", "LP", "?", "QU", "<", "LT", ">", "GT", "!", "EX", "=", "EQ", ")", "RP")
	name := other.ReplaceAllString(group.ReplaceAllStringFunc(strings.ToLower(source), spelled.Replace), "")
	return "__node_regexp__" + strings.TrimLeft(name, ".")
}

// match finds the statement for a node: by name, else by pattern, else the default.
func (n *nodeDefinitions) match(certname string) (*definition, *regex.Match, error) {
	for _, name := range []string{strings.ToLower(certname), "default"} {
		if d := n.named[name]; d != nil {
			return d, nil, nil
		}
		for _, p := range n.patterns {
			if match, err := p.pattern.Find(name); match != nil || err != nil {
				return p.definition, match, p.definition.at.locate(err)
			}
		}
	}
	return nil, nil, fmt.Errorf("no node statement matches '%s', and there is no 'node default'", certname)
}

// evaluateNode runs the node statement, if the main manifest has any.
func (c *compile) evaluateNode() error {
	if len(c.program.nodes.named) == 0 {
		return nil
	}
	d, match, err := c.program.nodes.match(c.reader.Node.Certname)
	if err != nil {
		return err
	}
	r, err := c.top.newResource(nodeKind, d.name, nil, d.at)
	if err != nil {
		return err
	}
	r.definition, r.source, r.evaluated = d, d, true
	c.tags.merge(r.tags)
	if err := c.add(r); err != nil {
		return err
	}
	s, err := c.open(r)
	if err != nil {
		return err
	}
	c.nodeScope, s.match = s, match
	if err := s.run(); err != nil {
		return entered(err, r.String(), r.at)
	}
	s.match = nil
	return nil
}

// assignedClasses returns the classifier's classes in the order that every
// master agrees on: a list as it is, and a hash by name, with each class before
// any that inherits it.
func (c *compile) assignedClasses() ([]inputs.Class, error) {
	node := &c.reader.Node
	if !node.ClassesUnordered {
		return node.Classes, nil
	}
	byName := slices.SortedStableFunc(slices.Values(node.Classes), func(a, b inputs.Class) int { return strings.Compare(a.Name, b.Name) })
	waiting := map[string][]inputs.Class{}
	for _, class := range byName {
		waiting[className(class.Name)] = append(waiting[className(class.Name)], class)
	}
	var ordered []inputs.Class
	for _, assigned := range byName {
		class, err := c.requireClass(assigned.Name)
		if err != nil {
			return nil, err
		}
		ancestors, err := c.ancestors(class)
		if err != nil {
			return nil, err
		}
		for _, next := range slices.Backward(append([]*definition{class}, ancestors...)) {
			ordered = append(ordered, waiting[next.name]...)
			delete(waiting, next.name)
		}
	}
	return ordered, nil
}

// declareAssigned declares the classifier's classes: first those with
// parameters, then the rest. They are evaluated later, with defined resources.
func (c *compile) declareAssigned(assigned []inputs.Class) error {
	for _, withParameters := range []bool{true, false} {
		for _, class := range assigned {
			if (class.Parameters.Len() > 0) == withParameters {
				if err := c.declareAssignedClass(class); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *compile) declareAssignedClass(assigned inputs.Class) error {
	s := c.top
	if c.nodeScope != nil {
		s = c.nodeScope
	}
	class, err := c.requireClass(assigned.Name)
	if err != nil {
		return err
	}
	if assigned.Parameters.Len() == 0 {
		_, err := s.ensureClass(class, site{})
		return err
	}
	var parameters []parameter
	if assigned.Name == class.name {
		err = eachAttribute(assigned.Parameters, func(name string, v value.Value) error {
			parameters = append(parameters, parameter{name: name, value: v, source: class})
			return nil
		})
	} else {
		c.warn(diagnostic.Warningf(diagnostic.Place{}, "the parameters of the assigned class '%s' are ignored: spell it '%s'", assigned.Name, class.name))
	}
	if err == nil {
		_, err = s.declareClass(class, parameters, site{})
	}
	return err
}
