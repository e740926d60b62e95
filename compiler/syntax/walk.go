package syntax

// Walk calls visit on node and then, if that returns true, walks its children in source order.
func Walk(node Node, visit func(Node) bool) {
	if visit(node) {
		children(node, func(child Node) { Walk(child, visit) })
	}
}

// maxTreeDepth bounds the syntax tree, in which one level of code can take several nodes.
const maxTreeDepth = 4 * MaxDepth

// findTooDeep returns a node below maxTreeDepth, or nil. The parser's own count
// misses left operands, which move down a level with each operator that follows.
func findTooDeep(program *Program) (found Node) {
	depth := 0
	var visit visitor
	visit = func(node Node) {
		if depth == maxTreeDepth {
			found = node
		}
		if found == nil {
			depth++
			children(node, visit)
			depth--
		}
	}
	visit.callable(program.Parameters, nil, program.Body)
	return found
}

// visitor is called with each child that is present.
type visitor func(Node)

func (v visitor) all(nodes ...Node) {
	for _, node := range nodes {
		if node != nil {
			v(node)
		}
	}
}

func (v visitor) entries(entries []Entry) {
	for _, entry := range entries {
		v.all(entry.Key, entry.Value)
	}
}

func (v visitor) attributes(attributes []Attribute) {
	for _, attribute := range attributes {
		v(attribute.Value)
	}
}

func (v visitor) callable(parameters []*Parameter, returns Node, body *Block) {
	for _, parameter := range parameters {
		v(parameter)
	}
	v.all(returns, body)
}

func children(node Node, v visitor) {
	switch n := node.(type) {
	case *Interpolation:
		v.all(n.Parts...)
	case *Heredoc:
		v(n.Text)
	case *Array:
		v.all(n.Items...)
	case *Hash:
		v.entries(n.Entries)
	case *Paren:
		v(n.Inner)
	case *Unary:
		v(n.Operand)
	case *Binary:
		v.all(n.Left, n.Right)
	case *Assignment:
		v.all(n.Target, n.Value)
	case *Relationship:
		v.all(n.Left, n.Right)
	case *Access:
		v(n.Target)
		v.all(n.Keys...)
	case *Call:
		v(n.Callee)
		v.all(n.Args...)
		if n.Lambda != nil {
			v(n.Lambda)
		}
	case *Lambda:
		v.callable(n.Parameters, n.Returns, n.Body)
	case *Parameter:
		v.all(n.Type, n.Default)
	case *Block:
		v.all(n.Statements...)
	case *If:
		v.all(n.Test, n.Then, n.Else)
	case *Case:
		v(n.Test)
		for _, option := range n.Options {
			v.all(option.Values...)
			v(option.Body)
		}
	case *Selector:
		v(n.Test)
		v.entries(n.Options)
	case *Render:
		v(n.Value)
	default:
		catalogChildren(node, v)
	}
}

func catalogChildren(node Node, v visitor) {
	switch n := node.(type) {
	case *Resource:
		v(n.Type)
		for _, body := range n.Bodies {
			v(body.Title)
			v.attributes(body.Attributes)
		}
	case *ResourceDefaults:
		v(n.Type)
		v.attributes(n.Attributes)
	case *ResourceOverride:
		v(n.Target)
		v.attributes(n.Attributes)
	case *Collector:
		v.all(n.Type, n.Query)
		v.attributes(n.Attributes)
	case *ClassDefinition:
		v.callable(n.Parameters, nil, n.Body)
	case *DefineDefinition:
		v.callable(n.Parameters, nil, n.Body)
	case *FunctionDefinition:
		v.callable(n.Parameters, n.Returns, n.Body)
	case *NodeDefinition:
		v.all(n.Hosts...)
		v.all(n.Parent, n.Body)
	case *TypeAlias:
		v(n.Type)
	case *TypeMapping:
		v.all(n.Type, n.Mapping)
	case *TypeDefinition:
		v(n.Body)
	}
}
