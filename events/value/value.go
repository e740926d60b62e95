// Package value holds Puppet's values and their JSON form.
//
// Values are immutable, so compiles share them freely. A Value is never nil:
// Puppet's undef is Undef.
package value

// Kind tells the families of values apart.
type Kind uint8

// The kinds of value. KindRich covers all that implement Rich.
const (
	KindUndef Kind = iota
	KindDefault
	KindBool
	KindInt
	KindBigInt
	KindFloat
	KindString
	KindBinary
	KindArray
	KindHash
	KindSensitive
	KindRich
)

// Value is anything that a Puppet variable can hold.
type Value interface {
	Kind() Kind
}

// Rich is a value that only the compiler understands, such as a type, a
// regular expression or a timestamp. It is turned into plain data before it
// is stored or sent.
type Rich interface {
	Value
	// Identity is the same for two rich values exactly when they are one hash key.
	Identity() string
}

type (
	undef        struct{}
	defaultValue struct{}
)

// The values of the keywords undef and default.
var (
	Undef   Value = undef{}
	Default Value = defaultValue{}
)

type (
	// Bool is true or false.
	Bool bool
	// Int is Puppet's 64-bit integer.
	Int int64
	// BigInt holds the decimal digits of an integer beyond 64 bits, as facts sometimes do.
	BigInt string
	// Float is a 64-bit float.
	Float float64
	// String is text.
	String string
	// Binary is a run of bytes.
	Binary string
	// Array is a list. It may be shared: never write to one or append to it in place.
	Array []Value
	// Sensitive marks a value that people must not be shown.
	Sensitive struct{ Secret Value }
)

// Kind implements Value.
func (undef) Kind() Kind { return KindUndef }

// Kind implements Value.
func (defaultValue) Kind() Kind { return KindDefault }

// Kind implements Value.
func (Bool) Kind() Kind { return KindBool }

// Kind implements Value.
func (Int) Kind() Kind { return KindInt }

// Kind implements Value.
func (BigInt) Kind() Kind { return KindBigInt }

// Kind implements Value.
func (Float) Kind() Kind { return KindFloat }

// Kind implements Value.
func (String) Kind() Kind { return KindString }

// Kind implements Value.
func (Binary) Kind() Kind { return KindBinary }

// Kind implements Value.
func (Array) Kind() Kind { return KindArray }

// Kind implements Value.
func (*Sensitive) Kind() Kind { return KindSensitive }

// Redacted is what people are shown in place of a secret.
const Redacted = "Sensitive [value redacted]"

// String keeps the secret out of anything formatted with fmt.
func (*Sensitive) String() string { return Redacted }

// Strings makes an array of text.
func Strings(texts []string) Array {
	array := make(Array, len(texts))
	for i, text := range texts {
		array[i] = String(text)
	}
	return array
}

// Dig follows hash keys down from v. It returns Undef where the path ends early.
func Dig(v Value, path ...string) Value {
	for _, key := range path {
		hash, ok := v.(*Hash)
		if !ok {
			return Undef
		}
		v, _ = hash.Lookup(key)
	}
	return v
}
