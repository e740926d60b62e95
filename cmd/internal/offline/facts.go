package offline

import (
	"bytes"
	"fmt"
	"os"

	"bunraku/compiler/psych"
	"bunraku/compiler/rubyjson"
	"bunraku/events/value"
)

// ReadFacts reads a file of facts in JSON or YAML: as Facter prints them, or
// within the {name, values} that Puppet wraps them in.
func ReadFacts(path string) (*value.Hash, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	var document value.Value
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		if document, err = rubyjson.Parse(path, string(text)); err != nil {
			return nil, err
		}
	} else {
		// Puppet's own files of facts name a Ruby class, which says nothing about their content.
		text = bytes.Replace(text, []byte("!ruby/object:Puppet::Node::Facts"), nil, 1)
		if document, err = psych.Parse(path, string(text)); err != nil {
			return nil, err
		}
	}
	facts, ok := document.(*value.Hash)
	if !ok {
		return nil, fmt.Errorf("%s: expected facts by name, as \"facter --json\" or \"facter --yaml\" prints them", path)
	}
	if values, ok := value.Dig(facts, "values").(*value.Hash); ok && value.Dig(facts, "name") != value.Undef {
		return values, nil
	}
	return facts, nil
}
