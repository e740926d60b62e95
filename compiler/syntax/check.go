package syntax

import (
	"slices"
	"strings"

	"bunraku/events/value"
)

// checker applies the rules that a well-formed tree must also meet.
type checker struct {
	*report
	// damaged is set after a syntax error, whose debris looks like unused values.
	damaged bool
	// placed holds the definitions that stand where they may.
	placed map[Node]bool
}

func check(r *report, template bool) {
	program := r.program
	if node := findTooDeep(program); node != nil {
		r.error(node, "the code nests deeper than the limit of %d levels", MaxDepth)
		program.Parameters, program.Body = nil, &Block{}
	}
	c := checker{report: r, damaged: len(r.list) > 0, placed: map[Node]bool{}}
	if template {
		c.namedParameters(program.Parameters, "a template")
	} else {
		c.allowDefinitions(program.Body, true)
	}
	for _, parameter := range program.Parameters {
		Walk(parameter, c.visit)
	}
	Walk(program.Body, c.visit)
}

func (c *checker) visit(node Node) bool {
	switch n := node.(type) {
	case *Literal, *Word, *TypeName, *RenderText:
		return false
	case *Variable:
		c.variable(n)
	case *Reserved:
		c.error(n, "%s is a reserved word; if it is meant as text, quote it", n.Name)
	case *Interpolation:
		c.values(n.Parts...)
	case *Heredoc:
		c.heredoc(n)
	case *Array:
		c.values(n.Items...)
	case *Hash:
		c.hash(n)
	case *Paren:
		c.values(n.Inner)
	case *Unary:
		c.values(n.Operand)
	case *Render:
		c.values(n.Value)
	case *Binary:
		c.values(n.Left, n.Right)
	case *Assignment:
		c.assignment(n)
	case *Call:
		c.call(n)
	case *Block:
		c.block(n)
	case *If:
		c.values(n.Test)
	case *Case:
		c.caseOptions(n)
	case *Selector:
		c.selector(n)
	default:
		c.declaration(node)
	}
	return true
}

// values refuses collectors and definitions where a value is needed.
func (c *checker) values(nodes ...Node) {
	for _, node := range nodes {
		if _, collector := node.(*Collector); collector {
			c.error(node, "a collector has no value")
		} else if isDefinition(node) {
			c.error(node, "a definition has no value")
		}
	}
}

func (c *checker) variable(n *Variable) {
	switch {
	case n.Match >= 0:
	case n.Name != "" && isDigit(n.Name[0]):
		c.error(n, "$%s is no variable: a name that starts with a digit must be a decimal number", n.Name)
	case !isVariableName(n.Name):
		c.error(n, "$%s is no variable: a name starts with a lower-case letter or _, and goes on with letters, digits and _", n.Name)
	}
}

func isVariableName(name string) bool {
	name = strings.TrimPrefix(name, "::")
	if last := strings.LastIndex(name, "::"); last >= 0 {
		return isQualified(name[:last], isLower) && isLocalName(name[last+2:])
	}
	return isLocalName(name)
}

func isLocalName(name string) bool {
	return name != "" && (isLower(name[0]) || name[0] == '_') && wordEnd(name, 0) == len(name)
}

// isQualified reports whether name is words joined by ::, each with a fitting first letter.
func isQualified(name string, first func(byte) bool) bool {
	for part := range strings.SplitSeq(name, "::") {
		if part == "" || !first(part[0]) || wordEnd(part, 0) != len(part) {
			return false
		}
	}
	return true
}

func (c *checker) assignment(n *Assignment) {
	if n.Op != Assign {
		c.error(n, "%s is no longer part of the language; assign to a new variable with %c", n.Op, n.Op.String()[0])
		return
	}
	c.target(n.Target)
	c.values(n.Value)
}

func (c *checker) target(node Node) {
	switch n := node.(type) {
	case *Variable:
		if n.Match >= 0 {
			c.error(n, "$%s holds part of a match and cannot be assigned", n.Name)
		} else if strings.Contains(n.Name, "::") {
			c.error(n, "$%s belongs to another scope and cannot be assigned here", n.Name)
		}
	case *Array:
		for _, item := range n.Items {
			c.target(item)
		}
	case *Access:
		c.error(n, "arrays and hashes cannot be changed; make a new one with +")
	case *Word:
		c.error(n, "only a variable can be assigned, such as $%s", n.Name)
	default:
		c.error(n, "only a variable, or an array of variables, can be assigned")
	}
}

func (c *checker) call(n *Call) {
	if _, text := n.Callee.(*RenderText); text {
		c.error(n, "a template's parameters go between pipes, in a tag before any text: <%%- | $name | -%%>")
	} else if n.Name == "" && typeNameOf(n.Callee) == nil {
		c.error(n.Callee, "only a function's name or a type can be called")
	}
}

// typeNameOf returns the name in Type or Type[...], else nil.
func typeNameOf(node Node) *TypeName {
	if access, ok := node.(*Access); ok {
		node = access.Target
	}
	name, _ := node.(*TypeName)
	return name
}

func (c *checker) caseOptions(n *Case) {
	c.values(n.Test)
	var matches []Node
	for _, option := range n.Options {
		matches = append(matches, option.Values...)
	}
	c.matches(matches)
}

func (c *checker) selector(n *Selector) {
	c.values(n.Test)
	matches := make([]Node, len(n.Options))
	for i, option := range n.Options {
		matches[i] = option.Key
	}
	c.matches(matches)
}

func (c *checker) matches(matches []Node) {
	c.values(matches...)
	var first Node
	for _, match := range matches {
		if literal, ok := match.(*Literal); !ok || literal.Value != value.Default {
			continue
		}
		if first != nil {
			c.repeated(match, first, "a default")
		} else {
			first = match
		}
	}
}

func (c *checker) hash(n *Hash) {
	keys := value.NewHashBuilder(len(n.Entries))
	for _, entry := range n.Entries {
		c.values(entry.Key, entry.Value)
		if key := literalKey(entry.Key); key != nil {
			known := keys.Len()
			if keys.Set(key, value.Undef); keys.Len() == known {
				c.program.repeatedKeys = append(c.program.repeatedKeys, entry.Pos)
			}
		}
	}
}

// literalKey gives what Puppet compares when it looks for repeated keys, or
// nil for what it does not take as a literal. Of X[keys] it sees only the keys.
func literalKey(node Node) value.Value {
	switch n := node.(type) {
	case *TypeName:
		return value.String(strings.ToLower(n.Name))
	case *Regexp:
		return value.Binary(n.Source)
	case *Unary:
		if n.Op == Negate {
			switch number := literalKey(n.Operand).(type) {
			case value.Int:
				return -number
			case value.Float:
				return -number
			}
		}
	case *Array:
		return literalKeys(n.Items)
	case *Access:
		if _, list := n.Keys[0].(*Array); !list || len(n.Keys) > 1 {
			return literalKeys(n.Keys)
		}
	case *Hash:
		pairs := value.NewHashBuilder(len(n.Entries))
		for _, entry := range n.Entries {
			key, item := literalKey(entry.Key), literalKey(entry.Value)
			if key == nil || item == nil {
				return nil
			}
			pairs.Set(key, item)
		}
		return pairs.Hash()
	}
	return Constant(node)
}

func literalKeys(nodes []Node) value.Value {
	keys := make(value.Array, len(nodes))
	for i, node := range nodes {
		if keys[i] = literalKey(node); keys[i] == nil {
			return nil
		}
	}
	return keys
}

func (c *checker) block(n *Block) {
	if name := untitledResource(n); name != nil {
		c.error(n, "this resource has no title; to set defaults for the type, write its name with a capital")
	} else if len(n.Statements) > 1 && !c.damaged {
		if index := slices.IndexFunc(n.Statements[:len(n.Statements)-1], isIdle); index >= 0 {
			c.unused(n.Statements[index])
		}
	}
}

func (c *checker) unused(node Node) {
	if untitledResource(node) != nil {
		return
	}
	if name, ok := node.(*Word); ok {
		c.error(node, "the bare word %s does nothing here; a call needs parentheses", name.Name)
	} else {
		c.error(node, "this expression does nothing: its value is never used")
	}
}

// untitledResource recognises name { attribute => value }.
func untitledResource(node Node) *Word {
	if block, ok := node.(*Block); ok && len(block.Statements) == 2 {
		if _, ok := block.Statements[1].(*Hash); ok {
			name, _ := block.Statements[0].(*Word)
			return name
		}
	}
	return nil
}

// isIdle reports whether Puppet holds a statement to have no effect. It does
// not look for calls inside operators, strings and collections.
func isIdle(node Node) bool {
	switch n := node.(type) {
	case nil, *Literal, *Word, *Reserved, *TypeName, *Regexp, *Variable, *Interpolation, *Heredoc,
		*Array, *Hash, *Unary, *Access, *Selector:
		return true
	case *Binary:
		return n.Op != Match && n.Op != NoMatch
	case *Paren:
		return isIdle(n.Inner)
	case *Block:
		return allIdle(n.Statements...)
	case *If:
		return allIdle(n.Test, n.Then, n.Else)
	case *Case:
		return isIdle(n.Test) && !slices.ContainsFunc(n.Options, func(option CaseOption) bool {
			return !allIdle(option.Values...) || !isIdle(option.Body)
		})
	}
	return false
}

func allIdle(nodes ...Node) bool {
	return !slices.ContainsFunc(nodes, func(node Node) bool { return !isIdle(node) })
}
