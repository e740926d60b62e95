package eval

import (
	"fmt"
	"unicode/utf8"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// encodable readies a resource's parameters for JSON, in which a string is text.
func (c *compile) encodable(parameters *value.Hash) (*value.Hash, error) {
	if c.rubyMadeBinary() || c.environment.hiera.HasBinaries() {
		parameters = c.spellBinaries(parameters).(*value.Hash)
	}
	for name, v := range parameters.All() {
		if text, ok := v.(value.String); ok && !utf8.ValidString(string(text)) {
			return nil, fmt.Errorf("parameter '%s': the text is not valid UTF-8; read other bytes with binary_file()", name)
		}
	}
	return parameters, nil
}

func (c *compile) rubyMadeBinary() bool { return c.ruby.session != nil && c.ruby.session.MadeBinary() }

// spellBinaries turns the strings within plain data that are binary to Ruby into Binary, as Puppet's catalogs do.
func (c *compile) spellBinaries(v value.Value) value.Value {
	switch v := v.(type) {
	case value.String:
		if c.isBinary(v) {
			return types.ToData(value.Binary(v))
		}
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = c.spellBinaries(item)
		}
		return items
	case *value.Hash:
		entries := value.NewHashBuilder(v.Len())
		for key, item := range v.All() {
			entries.Set(key, c.spellBinaries(item))
		}
		return entries.Hash()
	}
	return v
}
