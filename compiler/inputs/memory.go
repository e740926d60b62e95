package inputs

// Estimates of what compiles retain for as long as they share a Code.
const (
	// nameOverhead is a File, or an entry in a table of names, with its map slot.
	nameOverhead = 400
	// parsedBytesPerByte is a file's text with its syntax tree or its data.
	parsedBytesPerByte = 12
)

// CountName records that a table which lives as long as the code has an entry for a name.
// A rule has no code, so c may be nil.
func (c *Code) CountName(name string) {
	if c != nil {
		c.nameBytes.Add(int64(len(name) + nameOverhead))
	}
}

// NameBytes estimates the bytes retained for the paths and names that were looked up, found or not.
func (c *Code) NameBytes() int { return int(c.nameBytes.Load()) }

// MemorySize estimates the bytes of the tree and of all that has been made from it so far.
func (c *Code) MemorySize() int {
	size := c.NameBytes() + int(c.textBytes.Load())*parsedBytesPerByte
	if tree, ok := c.tree.(interface{ MemorySize() int }); ok {
		size += tree.MemorySize()
	}
	return size
}
