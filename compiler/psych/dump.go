package psych

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"bunraku/events/value"
)

// Dump writes plain data as a document that Psych reads back unchanged.
func Dump(v value.Value) ([]byte, error) { return dump(v, "") }

// DumpObject writes an instance of a Ruby class, given its fields.
func DumpObject(class string, fields value.Value) ([]byte, error) {
	return dump(fields, "!ruby/object:"+class)
}

func dump(v value.Value, tag string) ([]byte, error) {
	root, err := nodeOf(v)
	if err != nil {
		return nil, err
	}
	opening := "---\n"
	if tag != "" {
		opening = "--- " + tag + "\n"
	} else if len(root.Content) == 0 {
		opening = "--- " // as Psych writes a lone value, which scripts cut from that line
	}
	text, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return append([]byte(opening), text...), err
}

func nodeOf(v value.Value) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	var children value.Array
	switch v := v.(type) {
	case value.String:
		return stringNode(string(v)), nil
	case value.Bool:
		node.Value = strconv.FormatBool(bool(v))
	case value.Int:
		node.Value = strconv.FormatInt(int64(v), 10)
	case value.BigInt:
		node.Value = string(v)
	case value.Float:
		node.Value = strings.NewReplacer("Infinity", ".inf", "NaN", ".nan").Replace(v.String())
	case value.Array:
		node.Kind, children = yaml.SequenceNode, v
	case *value.Hash:
		node.Kind = yaml.MappingNode
		for key, item := range v.All() {
			children = append(children, key, item)
		}
	default:
		if v != value.Undef {
			return nil, fmt.Errorf("YAML cannot hold a %T", v)
		}
		node.Value = "null"
	}
	for _, child := range children {
		converted, err := nodeOf(child)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, converted)
	}
	return node, nil
}

func stringNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	switch {
	case !utf8.ValidString(text):
		node.Tag, node.Value = "!!binary", base64.StdEncoding.EncodeToString([]byte(text))
	case text == "<<":
		node.Style = yaml.TaggedStyle | yaml.DoubleQuotedStyle
	case plain(text).Kind() != value.KindString || strings.ContainsAny(text, "\n\t"):
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
