package syntax

import (
	"slices"
	"strings"

	"bunraku/events/value"
)

func (c *checker) declaration(node Node) {
	switch n := node.(type) {
	case *Parameter:
		c.parameter(n)
	case *Lambda:
		c.lambda(n)
	case *Relationship:
		for _, side := range []Node{n.Left, n.Right} {
			if isDefinition(side) {
				c.values(side)
			}
		}
	case *Resource:
		c.resource(n)
	case *ResourceDefaults:
		c.regular(n, n.Form)
		c.attributes(n.Attributes, false)
	case *ResourceOverride:
		c.regular(n, n.Form)
		c.attributes(n.Attributes, true)
	case *Collector:
		if _, ok := n.Type.(*TypeName); !ok {
			c.error(n.Type, "a collector starts with a resource type, written with a capital")
		}
		c.query(n.Query)
		c.attributes(n.Attributes, true)
	default:
		if isDefinition(node) {
			c.definition(node)
		}
	}
}

func (c *checker) resource(n *Resource) {
	if name, ok := n.Type.(*Word); ok && name.Name == "class" && n.Form != Regular {
		c.error(n, "a class cannot be virtual or exported")
	}
	for _, body := range n.Bodies {
		c.attributes(body.Attributes, false)
		splatted := false
		for _, attribute := range body.Attributes {
			if attribute.Name == "*" && splatted {
				c.error(attribute.Pos, "a resource takes one * =>; join the hashes with +")
			}
			splatted = splatted || attribute.Name == "*"
		}
	}
}

func (c *checker) regular(node Node, form Form) {
	if form != Regular {
		c.error(node, "defaults and overrides cannot be virtual or exported")
	}
}

func (c *checker) attributes(attributes []Attribute, mayAppend bool) {
	for _, attribute := range attributes {
		if attribute.Append && !mayAppend {
			c.error(attribute.Pos, "+> adds to %s only in an override or a collector; use => here", attribute.Name)
		}
		c.values(attribute.Value)
	}
}

func (c *checker) query(node Node) {
	switch n := node.(type) {
	case nil, *Variable, *Word:
		return
	case *Literal:
		if n.Value != value.Undef && n.Value != value.Default {
			return
		}
	case *Paren:
		c.query(n.Inner)
		return
	case *Binary:
		if n.Op == And || n.Op == Or {
			c.query(n.Left)
			c.query(n.Right)
		}
		if n.Op == And || n.Op == Or || n.Op == Equal || n.Op == NotEqual {
			return
		}
	}
	c.error(node, "a collector's query can use only ==, !=, and, or and parentheses")
}

func isDefinition(node Node) bool {
	switch node.(type) {
	case *ClassDefinition, *DefineDefinition, *FunctionDefinition, *NodeDefinition, *TypeAlias, *TypeMapping, *TypeDefinition:
		return true
	}
	return false
}

// allowDefinitions marks the definitions that may stand in a file's or a class's body.
func (c *checker) allowDefinitions(body *Block, file bool) {
	for _, statement := range body.Statements {
		switch statement.(type) {
		case *ClassDefinition, *DefineDefinition, *NodeDefinition, *TypeMapping:
			c.placed[statement] = true
		case *FunctionDefinition, *TypeAlias, *TypeDefinition:
			c.placed[statement] = file
		}
	}
}

func (c *checker) definition(node Node) {
	if !c.placed[node] {
		c.error(node, "this cannot be defined here: functions and types belong at the top of a manifest, and classes, defines and nodes there or directly in a class")
	}
	switch n := node.(type) {
	case *ClassDefinition:
		c.allowDefinitions(n.Body, false)
		c.container(n, n.Name, n.Parameters, n.Body, "a class")
		for _, parameter := range n.Parameters {
			if parameter.Type != nil && literalKey(parameter.Type) == nil {
				c.warn(parameter, "the type of $%s is not a literal, which Puppet has deprecated", parameter.Name)
			}
		}
	case *DefineDefinition:
		c.container(n, n.Name, n.Parameters, n.Body, "a define")
	case *FunctionDefinition:
		c.name(n, n.Name)
		c.distinct(n.Parameters)
	case *NodeDefinition:
		c.node(n)
	case *TypeAlias:
		if !isQualified(n.Name, isUpper) {
			c.error(n, "a type alias cannot be named %s: leave out the leading ::", n.Name)
		}
		if typeNameOf(n.Type) == nil {
			c.error(n.Type, "the right side of a type alias must be a type")
		}
	case *TypeMapping:
		c.mapping(n)
	case *TypeDefinition:
		c.error(n, "a type is defined as an alias: type %s = ...", n.Name)
	}
}

func (c *checker) container(node Node, name string, parameters []*Parameter, body *Block, what string) {
	c.name(node, name)
	c.namedParameters(parameters, what)
	for _, parameter := range parameters {
		if parameter.Name == "name" || parameter.Name == "title" {
			c.error(parameter, "$%s is always set in %s and cannot be a parameter", parameter.Name, what)
		}
	}
	c.lastStatement(body)
}

// lastStatement refuses a value at the end of a body that returns none.
func (c *checker) lastStatement(body *Block) {
	if count := len(body.Statements); count > 0 && !c.damaged && isIdle(body.Statements[count-1]) {
		c.unused(body.Statements[count-1])
	}
}

var reservedNames = []string{
	"any", "array", "boolean", "collection", "enum", "float", "hash", "init", "integer", "numeric", "object",
	"optional", "pattern", "regexp", "runtime", "scalar", "semver", "semverrange", "sensitive", "string",
	"struct", "timespan", "timestamp", "tuple", "type", "typeset", "unit", "variant",
}

func (c *checker) name(node Node, name string) {
	switch {
	case !isQualified(name, isLower):
		c.error(node, "%s is not a valid name: each part starts with a lower-case letter, and goes on with letters, digits and _", name)
	case slices.Contains(reservedNames, name):
		c.error(node, "%s is the name of a data type, and cannot be defined again", name)
	case name == "plan":
		c.warn(node, "plan is reserved for a future version of the language")
	}
}

func (c *checker) namedParameters(parameters []*Parameter, what string) {
	for _, parameter := range parameters {
		if parameter.Rest {
			c.error(parameter, "%s takes its parameters by name, so *$%s cannot collect the rest", what, parameter.Name)
		}
	}
	c.distinct(parameters)
}

func (c *checker) distinct(parameters []*Parameter) {
	seen := make(map[string]*Parameter, len(parameters))
	for _, parameter := range parameters {
		if first := seen[parameter.Name]; first != nil {
			c.repeated(parameter, first, "a parameter $"+parameter.Name)
		}
		seen[parameter.Name] = parameter
	}
}

func (c *checker) lambda(n *Lambda) {
	for i, parameter := range n.Parameters {
		if parameter.Rest && i < len(n.Parameters)-1 {
			c.error(parameter, "*$%s collects the rest, so it must come last", parameter.Name)
		}
	}
}

func (c *checker) parameter(n *Parameter) {
	if !isLocalName(n.Name) {
		c.error(n, "$%s cannot be a parameter: a name starts with a lower-case letter or _, and has no ::", n.Name)
	}
	if n.Default == nil {
		return
	}
	Walk(n.Default, func(node Node) bool {
		switch node.(type) {
		case *Assignment:
			c.error(node, "a parameter's default cannot assign a variable")
			return false
		case *Lambda:
			return false
		}
		return true
	})
}

func (c *checker) node(n *NodeDefinition) {
	for _, host := range n.Hosts {
		switch host := host.(type) {
		case *Regexp:
		case *Literal:
			name, _ := host.Value.(value.String)
			if strings.ContainsFunc(string(name), func(r rune) bool { return r > 'z' || !isWord(byte(r)) && r != '-' && r != '.' }) {
				c.error(host, "a node's name has only letters, digits, _, - and dots; to match a pattern, use a regular expression")
			}
		default:
			c.error(host, "a node's name is plain text, without interpolation")
		}
	}
	c.lastStatement(n.Body)
	if n.Parent != nil {
		c.error(n.Parent, "nodes no longer inherit; put what they share in a class")
	}
}

func (c *checker) mapping(n *TypeMapping) {
	keys := n.Type.(*Access).Keys
	byPattern := len(keys) == 2 && isReplacement(keys[1])
	switch {
	case typeNameOf(n.Type).Name != "Runtime":
		c.error(n, "a type alias takes no parameters")
	case byPattern && !isReplacement(n.Mapping):
		c.error(n, "a mapping by pattern needs [/pattern/, 'replacement'] on both sides")
	case !byPattern && typeNameOf(n.Mapping) == nil:
		c.error(n, "the right side of this mapping must be a type")
	}
}

func isReplacement(node Node) bool {
	pair, ok := node.(*Array)
	if !ok || len(pair.Items) != 2 {
		return false
	}
	_, pattern := pair.Items[0].(*Regexp)
	text, literal := pair.Items[1].(*Literal)
	return pattern && literal && text.Value.Kind() == value.KindString
}
