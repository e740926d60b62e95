package ruby

import (
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// Values cross as JSON. What JSON cannot hold is a hash of one entry, with
// tagKey and an array of a kind and its content. bridge/wire.rb is the other end.
const (
	tagKey     = "^t"
	tagOpening = `{"^t":[`
)

// maxDepth is how deeply a value may nest on its way to Ruby.
const maxDepth = 500

// Symbol is a Ruby symbol that a function returned.
type Symbol string

// Kind implements value.Value.
func (Symbol) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (s Symbol) Identity() string { return "Ruby :" + string(s) }

// RubyClass implements types.Foreign.
func (Symbol) RubyClass() string { return "Symbol" }

func (s Symbol) String() string { return string(s) }

// Object is any other Ruby object that is no Puppet value. It stays in its
// process, and is good for the length of the compile.
type Object struct{ number, class, text string }

// Kind implements value.Value.
func (Object) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (o Object) Identity() string { return "Ruby object " + o.number }

// RubyClass implements types.Foreign.
func (o Object) RubyClass() string { return o.class }

func (o Object) String() string { return o.text }

// codec converts the values of one call.
type codec struct {
	host Host
	// views are the hashes of facts that Ruby knows by number, and reads an entry at a time.
	views []*value.Hash
	// binaries is nil outside a compile.
	binaries *binaries
	// holdsObject is set once an Object has crossed.
	holdsObject bool
	// plainOnly refuses rich values, since writing one may load types or run an iterator.
	plainOnly bool
}

// append appends a value's wire form. It can panic with a *types.Abort.
func (c *codec) append(out []byte, v value.Value) []byte { return c.appendNested(out, v, 0) }

func (c *codec) appendNested(out []byte, v value.Value, depth int) []byte {
	if depth > maxDepth || len(out) > types.MaxText {
		panic(&types.Abort{Err: fmt.Errorf("a value is too large for Ruby: the limits are %d levels and %d MB", maxDepth, types.MaxText>>20)})
	}
	switch v := v.(type) {
	case value.String:
		if c.binaries.has(v) {
			return c.appendTagged(out, "binary", depth, value.String(base64.StdEncoding.EncodeToString([]byte(v))))
		}
		return appendString(out, string(v))
	case value.Array:
		return append(c.appendItems(append(out, '['), v, depth), ']')
	case *value.Hash:
		return c.appendHash(out, v, depth)
	case value.Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return c.appendTagged(out, "float", depth, value.String(v.String()))
		}
	case *value.Sensitive:
		return c.appendTagged(out, "sensitive", depth, v.Secret)
	case value.Binary, value.Rich:
		return c.appendRich(out, v, depth)
	}
	if v == value.Default {
		return c.appendRich(out, Symbol("default"), depth)
	}
	out, _ = value.AppendJSON(out, v) // only plain scalars are left
	return out
}

func appendString(out []byte, text string) []byte {
	quoted, err := value.AppendJSONString(out, text)
	if err != nil {
		return append(base64.StdEncoding.AppendEncode(append(out, tagOpening+`"bytes","`...), []byte(text)), `"]}`...)
	}
	return quoted
}

func (c *codec) appendItems(out []byte, items value.Array, depth int) []byte {
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = c.appendNested(out, item, depth+1)
	}
	return out
}

func (c *codec) appendTagged(out []byte, kind string, depth int, content ...value.Value) []byte {
	out = append(append(append(out, tagOpening+`"`...), kind...), `",`...)
	return append(c.appendItems(out, content, depth), "]}"...)
}

func (c *codec) appendHash(out []byte, hash *value.Hash, depth int) []byte {
	if hash.Traced() {
		number := slices.Index(c.views, hash)
		if number < 0 {
			number, c.views = len(c.views), append(c.views, hash)
		}
		return c.appendTagged(out, "view", depth, value.Int(number))
	}
	start := len(out)
	out = append(out, '{')
	for i := range hash.Len() {
		key, item := hash.At(i)
		if i > 0 {
			out = append(out, ',')
		}
		name, plain := key.(value.String)
		quoted, err := value.AppendJSONString(out, string(name))
		if !plain || name == tagKey || err != nil {
			return c.appendPairs(out[:start], hash, depth)
		}
		out = c.appendNested(append(quoted, ':'), item, depth+1)
	}
	return append(out, '}')
}

func (c *codec) appendPairs(out []byte, hash *value.Hash, depth int) []byte {
	pairs := make(value.Array, 0, 2*hash.Len())
	for key, item := range hash.All() {
		pairs = append(pairs, key, item)
	}
	return c.appendTagged(out, "hash", depth, pairs...)
}

func (c *codec) appendRich(out []byte, v value.Value, depth int) []byte {
	if c.plainOnly {
		panic(&types.Abort{Err: errNotPlain})
	}
	switch v := v.(type) {
	case Symbol:
		return c.appendTagged(out, "symbol", depth, value.String(v))
	case Object:
		c.holdsObject = true
		return c.appendTagged(out, "object", depth, value.String(v.number))
	case *types.Iterator:
		items, err := v.Array()
		if err != nil {
			panic(&types.Abort{Err: err})
		}
		return c.appendNested(out, items, depth)
	case types.Resource:
		if v.HasTitle {
			return c.appendTagged(out, "reference", depth, value.String(v.TypeName), value.String(v.Title), value.Bool(v.Bound))
		}
	case types.Class:
		if v.ClassName != "" {
			return c.appendTagged(out, "reference", depth, value.String("Class"), value.String(v.ClassName), value.Bool(false))
		}
	case *types.Instance:
		return c.appendTagged(out, "rich", depth, value.Detach(types.ToData(v)), c.definitions(v.String()))
	}
	if t, ok := v.(types.Type); ok {
		text := types.Spelling(t)
		return c.appendTagged(out, "type", depth, value.String(text), c.definitions(text))
	}
	return c.appendTagged(out, "rich", depth, types.ToData(v), value.HashOf())
}

// typeNames finds the names in a type's text. It passes over strings and regular expressions.
var typeNames = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|/(?:\\.|[^/\\])*/|\b[A-Z]\w*(?:::[A-Z]\w*)*`)
})

// definitions returns those of the site's types that a text needs, by name in lower case.
func (c *codec) definitions(text string) *value.Hash {
	var found value.HashBuilder
	for pending := []string{text}; len(pending) > 0; pending = pending[1:] {
		for _, name := range typeNames().FindAllString(pending[0], -1) {
			key := value.String(types.Downcase(name))
			if _, seen := found.Get(key); seen || name[0] < 'A' {
				continue
			}
			t, err := c.host.DataType(name)
			if err != nil {
				panic(&types.Abort{Err: err})
			}
			if t.Kind != "" {
				found.Set(key, t.wire())
			}
			if t.Kind == "puppet" {
				pending = append(pending, t.Text)
			}
		}
	}
	return found.Hash()
}

func (t DataType) wire() value.Value { return value.Strings([]string{t.Kind, t.Name, t.Text}) }

// fieldsOf returns a message's fields as values.
func (c *codec) fieldsOf(m *message) (_ fields, err error) {
	if !m.tagged {
		return fields(m.fields), nil
	}
	defer types.Recover(&err)
	return fields(c.decodeItems(m.fields)), nil
}

func (c *codec) decodeItems(forms value.Array) value.Array {
	items := make(value.Array, len(forms))
	for i, form := range forms {
		items[i] = c.decode(form)
	}
	return items
}

func (c *codec) decode(form value.Value) value.Value {
	switch form := form.(type) {
	case value.Array:
		return c.decodeItems(form)
	case *value.Hash:
		if content, ok := value.Dig(form, tagKey).(value.Array); ok && len(content) > 0 {
			v, err := c.decodeTagged(fields(content).text(0), fields(c.decodeItems(content[1:])))
			if err != nil {
				panic(&types.Abort{Err: err})
			}
			return v
		}
		hash := value.NewHashBuilder(form.Len())
		for key, item := range form.All() {
			hash.Set(key, c.decode(item))
		}
		return hash.Hash()
	}
	return form
}

func (c *codec) decodeTagged(kind string, content fields) (value.Value, error) {
	switch kind {
	case "view":
		return c.view(content.number(0))
	case "hash":
		return value.HashOf(content[:len(content)&^1]...), nil
	case "symbol":
		if content.text(0) == "default" {
			return value.Default, nil
		}
		return Symbol(content.text(0)), nil
	case "sensitive":
		return &value.Sensitive{Secret: content.at(0)}, nil
	case "bytes":
		text, err := base64.StdEncoding.DecodeString(content.text(0))
		return value.String(text), err
	case "binary":
		text, err := base64.StdEncoding.DecodeString(content.text(0))
		return c.binaries.add(text), err
	case "float":
		number, err := strconv.ParseFloat(content.text(0), 64)
		return value.Float(number), err
	case "reference":
		return boundReference(content.text(0), content.text(1)), nil
	case "type":
		return types.Parse(content.text(0), c.host)
	case "rich":
		return types.FromData(content.at(0), c.host)
	case "object":
		c.holdsObject = true
		return Object{content.text(0), content.text(1), content.text(2)}, nil
	}
	return nil, errGarbled
}

// boundReference is what a Puppet::Resource is in Go.
func boundReference(typeName, title string) value.Value {
	if typeName == "Class" {
		return types.ClassRef(title).Bind()
	}
	resource := types.ResourceRef(typeName, title)
	resource.Bound = true
	return resource
}

func (c *codec) view(number int) (*value.Hash, error) {
	if number < 0 || number >= len(c.views) {
		return nil, errGarbled
	}
	return c.views[number], nil
}
