package value

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// MaxDepth is how deeply arrays and hashes may nest in JSON input.
const MaxDepth = 1000

// ParseJSON reads one JSON document, keeping key order and the difference
// between 1 and 1.0. Of two equal keys the last wins, as in Ruby.
func ParseJSON(text []byte) (Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	v, err := DecodeJSON(decoder)
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("unexpected text after the JSON value, at byte %d", decoder.InputOffset())
	}
	return v, nil
}

// DecodeJSON reads the decoder's next value.
func DecodeJSON(decoder *jsontext.Decoder) (Value, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if decoder.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("JSON nests deeper than %d levels", MaxDepth)
	}
	switch token.Kind() {
	case '"':
		return String(token.String()), nil
	case '0':
		return parseNumber(token.String())
	case 't', 'f':
		return Bool(token.Bool()), nil
	case '[':
		return decodeArray(decoder)
	case '{':
		return decodeHash(decoder)
	}
	return Undef, nil
}

func parseNumber(digits string) (Value, error) {
	if strings.ContainsAny(digits, ".eE") {
		number, err := strconv.ParseFloat(digits, 64)
		return Float(number), err
	}
	if number, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return Int(number), nil
	}
	return BigInt(digits), nil
}

func decodeArray(decoder *jsontext.Decoder) (Value, error) {
	array := Array{}
	for decoder.PeekKind() != ']' {
		item, err := DecodeJSON(decoder)
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := decoder.ReadToken()
	return array, err
}

func decodeHash(decoder *jsontext.Decoder) (Value, error) {
	builder := NewHashBuilder(4)
	for decoder.PeekKind() != '}' {
		key, err := DecodeJSON(decoder)
		if err != nil {
			return nil, err
		}
		item, err := DecodeJSON(decoder)
		if err != nil {
			return nil, err
		}
		builder.Set(key, item)
	}
	_, err := decoder.ReadToken()
	return builder.Hash(), err
}

// AppendJSON appends plain data: undef, booleans, numbers, UTF-8 text, arrays,
// and hashes with string keys. Anything else is an error.
func AppendJSON(out []byte, v Value) (_ []byte, err error) {
	switch v := v.(type) {
	case String:
		return AppendJSONString(out, string(v))
	case undef:
		return append(out, "null"...), nil
	case Bool:
		return strconv.AppendBool(out, bool(v)), nil
	case Int:
		return strconv.AppendInt(out, int64(v), 10), nil
	case BigInt:
		return append(out, v...), nil
	case Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return out, fmt.Errorf("JSON cannot hold the number %s", v)
		}
		return append(out, v.String()...), nil
	case Array:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = AppendJSON(out, item); err != nil {
				return out, err
			}
		}
		return append(out, ']'), nil
	case *Hash:
		return appendJSONHash(out, v)
	}
	return out, fmt.Errorf("JSON cannot hold a %T", v)
}

func appendJSONHash(out []byte, hash *Hash) (_ []byte, err error) {
	out = append(out, '{')
	for i := range hash.Len() {
		key, item := hash.At(i)
		name, ok := key.(String)
		if !ok {
			return out, fmt.Errorf("JSON cannot hold a hash key that is a %T", key)
		}
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = AppendJSONString(out, string(name)); err != nil {
			return out, err
		}
		if out, err = AppendJSON(append(out, ':'), item); err != nil {
			return out, err
		}
	}
	return append(out, '}'), nil
}

// MarshalJSON lets a hash of plain data stand in a struct.
func (h *Hash) MarshalJSON() ([]byte, error) { return appendJSONHash(nil, h) }

// UnmarshalJSONFrom spares the decoder a pass over the text to find its end.
func (h *Hash) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return h.become(DecodeJSON(decoder))
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (h *Hash) UnmarshalJSON(text []byte) error { return h.become(ParseJSON(text)) }

func (h *Hash) become(v Value, err error) error {
	if err != nil || v == Undef {
		return err
	}
	hash, ok := v.(*Hash)
	if !ok {
		return errors.New("expected a JSON object")
	}
	*h = *hash
	return nil
}

// Data lets any plain value stand in a struct that is sent as JSON.
type Data struct{ Value Value }

// MarshalJSON writes the value, or null when there is none.
func (d Data) MarshalJSON() ([]byte, error) {
	if d.Value == nil {
		return []byte("null"), nil
	}
	return AppendJSON(nil, d.Value)
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (d *Data) UnmarshalJSON(text []byte) (err error) {
	d.Value, err = ParseJSON(text)
	return err
}
