// Package syntax reads Puppet manifests and EPP templates into trees, and
// checks what can be checked without running them.
//
// A tree is plain, read-only data that depends on its text alone, so one tree
// serves every path, environment and compile that has that text. What the
// evaluator resolves goes in side tables, indexed by the nodes' slots.
package syntax

import "bunraku/events/value"

// Pos is a byte offset into a program's text.
type Pos int32

// Position returns p. Nodes embed a Pos to implement Node.
func (p Pos) Position() Pos { return p }

// Node is any part of a tree. Its position is the one that Puppet reports for
// it: the first token, unless the node's own comment says otherwise.
type Node interface{ Position() Pos }

// Slot numbers the nodes of one kind within a program, densely from zero.
type Slot int32

// Slots counts the slots of each kind in a program.
type Slots struct {
	Variables, Calls, TypeNames, Accesses, Regexps, Resources int
}

type (
	// Literal is undef, default, a boolean, a number or a string without
	// interpolation.
	Literal struct {
		Pos
		Value value.Value
	}

	// Word is a bare word, such as present or apache::vhost.
	Word struct {
		Pos
		Name string
		// Value is Name as a value.String.
		Value value.Value
	}

	// Reserved is a word kept for the language's future. It is invalid.
	Reserved struct {
		Pos
		Name string
	}

	// TypeName is a capitalized name, as written: String, ::Apache::Vhost.
	TypeName struct {
		Pos
		Slot Slot
		Name string
	}

	// Regexp is /Source/, with \/ already turned into /.
	Regexp struct {
		Pos
		Slot   Slot
		Source string
	}

	// Variable is $Name. Name keeps a leading ::.
	Variable struct {
		Pos
		Slot Slot
		Name string
		// Match is the number of a match variable such as $1, else -1.
		Match int
	}

	// Interpolation is a string with expressions in it. Its parts are the
	// expressions and, as Literals, the non-empty text between them.
	Interpolation struct {
		Pos
		Parts []Node
	}

	// Heredoc is @(END:Syntax). Text is a Literal or an Interpolation.
	Heredoc struct {
		Pos
		Syntax string
		Text   Node
	}

	// Array is [Items].
	Array struct {
		Pos
		Items []Node
		// Constant is the ready value when all items are constant, else nil.
		Constant value.Value
	}

	// Hash is {Entries}, or a run of key => value among arguments or items.
	Hash struct {
		Pos
		Entries []Entry
		// Constant is the ready value when all entries are constant, else nil.
		Constant value.Value
	}

	// Entry is Key => Value in a hash or selector, positioned at the arrow.
	Entry struct {
		Pos
		Key, Value Node
	}

	// Paren is (Inner).
	Paren struct {
		Pos
		Inner Node
	}

	// Unary is Not, Negate or Splat before Operand.
	Unary struct {
		Pos
		Op      Op
		Operand Node
	}

	// Binary is Left Op Right, for Or up to In, positioned at the operator.
	Binary struct {
		Pos
		Op          Op
		Left, Right Node
	}

	// Assignment is Target = Value, positioned at the operator. A valid
	// target is a Variable or an Array of targets; a valid Op is Assign.
	Assignment struct {
		Pos
		Op            Op
		Target, Value Node
	}

	// Relationship is Left Op Right, for the four arrows, positioned at the arrow.
	Relationship struct {
		Pos
		Op          Op
		Left, Right Node
	}

	// Access is Target[Keys], with Target's position.
	Access struct {
		Pos
		Slot   Slot
		Target Node
		Keys   []Node
	}

	// Call is Callee(Args) Lambda, or Args[0].Callee(Args[1:]) Lambda.
	//
	// A function call has its callee's position. A method call is positioned
	// at its opening parenthesis, or at the dot if it has none.
	Call struct {
		Pos
		Slot Slot
		// Name is the function's name as written. It is empty when Callee is
		// not a Word but a type (TypeName or Access), which stands for new.
		Name   string
		Callee Node
		// Args start with the receiver in a method call.
		Args   []Node
		Lambda *Lambda
		Method bool
		// Statement is set for a function call that is a whole statement.
		Statement bool
	}

	// Lambda is |Parameters| >> Returns { Body }. Returns may be nil.
	Lambda struct {
		Pos
		Parameters []*Parameter
		Returns    Node
		Body       *Block
	}

	// Parameter is Type $Name = Default, positioned at the variable. Type and
	// Default may be nil.
	Parameter struct {
		Pos
		Name          string
		Type, Default Node
		// Rest is set for *$name.
		Rest bool
		// TypeSource and DefaultSource are those expressions as written.
		TypeSource, DefaultSource string
	}

	// Block is a run of statements, whose value is the last one's or undef.
	// A *Block in a tree is never nil.
	Block struct {
		Pos
		Statements []Node
	}

	// If is if, elsif or unless. Else is nil, a *Block, or an *If for elsif.
	If struct {
		Pos
		Unless bool
		Test   Node
		Then   *Block
		Else   Node
	}

	// Case is case Test { Options }.
	Case struct {
		Pos
		Test    Node
		Options []CaseOption
	}

	// CaseOption is Values: { Body }, positioned at the colon.
	CaseOption struct {
		Pos
		Values []Node
		Body   *Block
	}

	// Selector is Test ? { Options }, with Test's position.
	Selector struct {
		Pos
		Test    Node
		Options []Entry
	}

	// RenderText is a run of an EPP template's own text.
	RenderText struct {
		Pos
		Text string
	}

	// Render is <%= Value %>.
	Render struct {
		Pos
		Value Node
	}
)

// Op is an operator.
type Op uint8

// The operators.
const (
	Or Op = iota
	And
	Less
	LessEqual
	Greater
	GreaterEqual
	Equal
	NotEqual
	ShiftLeft
	ShiftRight
	Add
	Subtract
	Multiply
	Divide
	Modulo
	Match
	NoMatch
	In

	Not
	Negate
	Splat

	Assign
	AppendAssign
	DeleteAssign

	Before    // ->
	Notify    // ~>
	Require   // <-
	Subscribe // <~
)

var opSpellings = [...]string{
	"or", "and", "<", "<=", ">", ">=", "==", "!=", "<<", ">>", "+", "-", "*", "/", "%", "=~", "!~", "in",
	"!", "-", "*", "=", "+=", "-=", "->", "~>", "<-", "<~",
}

// String spells the operator.
func (o Op) String() string { return opSpellings[o] }

// Constant returns the value of a node that needs no evaluation, else nil.
func Constant(node Node) value.Value {
	switch node := node.(type) {
	case *Literal:
		return node.Value
	case *Word:
		return node.Value
	case *Array:
		return node.Constant
	case *Hash:
		return node.Constant
	}
	return nil
}
