package syntax

// Form says whether a resource is declared plainly, with @ or with @@.
type Form uint8

// The forms of a resource.
const (
	Regular Form = iota
	Virtual
	Exported
)

type (
	// Resource is Type { Bodies }, positioned at its @ or else at Type. For
	// class { ... }, Type is the Word "class".
	Resource struct {
		Pos
		Slot   Slot
		Form   Form
		Type   Node
		Bodies []ResourceBody
	}

	// ResourceBody is Title: Attributes. As in Puppet, it has the position of
	// the whole Resource.
	ResourceBody struct {
		Pos
		Title      Node
		Attributes []Attribute
	}

	// Attribute is Name => Value or Name +> Value. Name is "*" for * => Value.
	Attribute struct {
		Pos
		Name   string
		Append bool
		Value  Node
	}

	// ResourceDefaults is Type { Attributes }, where Type is a TypeName.
	ResourceDefaults struct {
		Pos
		Form       Form
		Type       Node
		Attributes []Attribute
	}

	// ResourceOverride is Target[...] { Attributes }. That includes
	// Resource[type] { ... }, as in Puppet.
	ResourceOverride struct {
		Pos
		Form       Form
		Target     Node
		Attributes []Attribute
	}

	// Collector is Type <| Query |> { Attributes }, or <<| |>> if Exported.
	// Query may be nil.
	Collector struct {
		Pos
		Type       Node
		Exported   bool
		Query      Node
		Attributes []Attribute
	}

	// ClassDefinition is class Name (Parameters) inherits Parent { Body }.
	// Name is as written, after the names of any classes around it, without a
	// leading ::. Parent is as written, or empty.
	ClassDefinition struct {
		Pos
		Name       string
		Parameters []*Parameter
		Parent     string
		Body       *Block
	}

	// DefineDefinition is define Name (Parameters) { Body }, named like a class.
	DefineDefinition struct {
		Pos
		Name       string
		Parameters []*Parameter
		Body       *Block
	}

	// FunctionDefinition is function Name (Parameters) >> Returns { Body }.
	// Returns may be nil.
	FunctionDefinition struct {
		Pos
		Name       string
		Parameters []*Parameter
		Returns    Node
		Body       *Block
	}

	// NodeDefinition is node Hosts { Body }. A valid host is a Regexp, or a
	// Literal that holds a string or default. A Parent is invalid.
	NodeDefinition struct {
		Pos
		Hosts  []Node
		Parent Node
		Body   *Block
	}

	// TypeAlias is type Name = Type, positioned at Name. The short forms of an
	// object type are spelled out as Object[{...}].
	TypeAlias struct {
		Pos
		Name string
		Type Node
	}

	// TypeMapping is type Runtime[...] = Mapping.
	TypeMapping struct {
		Pos
		Type, Mapping Node
	}

	// TypeDefinition is type Name { ... }, which Puppet reads and never implemented.
	TypeDefinition struct {
		Pos
		Name string
		Body *Block
	}
)
