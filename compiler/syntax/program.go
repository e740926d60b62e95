package syntax

import "bunraku/compiler/diagnostic"

// Program is a parsed manifest or EPP template.
type Program struct {
	// Source holds the text, without any byte order mark, and turns positions into lines.
	*diagnostic.Source
	// Body holds every top-level statement, definitions included.
	Body *Block
	// Definitions are the classes, defines, functions, nodes and types at any
	// depth. One that is nested comes before the one around it.
	Definitions []Node
	Slots       Slots

	// Parameters are a template's. HasParameters tells <% || %> from no list at all.
	Parameters    []*Parameter
	HasParameters bool

	// repeatedKeys are for Check, as the strict setting decides what they are.
	repeatedKeys []Pos
}

// Line returns the line of a node, counted from 1.
func (p *Program) Line(node Node) int { return p.LineAt(int(node.Position())) }

// Place locates a node, given the path that the program was read from.
func (p *Program) Place(path string, node Node) diagnostic.Place {
	return p.PlaceAt(path, int(node.Position()))
}
