package query

import (
	"iter"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"bunraku/events/value"
)

// encoded is a value that is still valid, compact JSON text. Facts and
// parameters are held so: it is a fraction of the memory, most queries look at
// a small part, and an answer copies the text as it is.
type encoded string

// Kind implements value.Value.
func (encoded) Kind() value.Kind { return value.KindRich }

func (e encoded) isContainer() bool { return e[0] == '{' || e[0] == '[' }

// decode returns a cell as an ordinary value.
func decode(cell value.Value) value.Value {
	if text, ok := cell.(encoded); ok {
		return text.decode()
	}
	return cell
}

// decodeScalar is decode that leaves an object or an array as it is. Most
// comparisons with one are settled by its kind.
func decodeScalar(cell value.Value) value.Value {
	if text, ok := cell.(encoded); ok && !text.isContainer() {
		return text.decode()
	}
	return cell
}

func (e encoded) decode() value.Value {
	switch first := e[0]; {
	case first == '"':
		return value.String(e.unquote())
	case first == 't' || first == 'f':
		return value.Bool(first == 't')
	case '0' <= first && first <= '9':
		if whole, err := strconv.ParseInt(string(e), 10, 64); err == nil {
			return value.Int(whole)
		}
	}
	decoded, err := value.ParseJSON([]byte(e))
	if err != nil {
		panic("query: held text is not JSON: " + err.Error())
	}
	return decoded
}

// unquote returns the text of a JSON string.
func (e encoded) unquote() string {
	if strings.Contains(string(e), `\`) {
		return gjson.Parse(string(e)).Str
	}
	return string(e[1 : len(e)-1])
}

func appendCell(out []byte, cell value.Value) ([]byte, error) {
	if text, ok := cell.(encoded); ok {
		return append(out, text...), nil
	}
	return value.AppendJSON(out, cell)
}

// members yields each member of an object, or each element of an array under
// its index, without decoding any. A scalar has none.
func (e encoded) members() iter.Seq2[string, encoded] {
	return func(yield func(string, encoded) bool) {
		if !e.isContainer() {
			return
		}
		index := 0
		gjson.Result{Type: gjson.JSON, Raw: string(e)}.ForEachRaw(func(name, member string) bool {
			if e[0] == '[' {
				name, index = strconv.Itoa(index), index+1
			}
			return yield(name, encoded(member))
		})
	}
}

// member returns one member by name or index.
func (e encoded) member(wanted string) (encoded, bool) {
	for name, member := range e.members() {
		if name == wanted {
			return member, true
		}
	}
	return "", false
}

// appendName starts a member of the object that out holds so far.
func appendName(out []byte, name string) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	out, _ = value.AppendJSONString(out, name) // names came from JSON
	return append(out, ':')
}
