package events

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"bunraku/events/value"
)

// Hash is a SHA-256 digest. Its text form is hexadecimal.
type Hash [sha256.Size]byte

// Sum returns the hash of some bytes.
func Sum(data []byte) Hash { return sha256.Sum256(data) }

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short returns enough of the hash for people to tell it from others.
func (h Hash) Short() string { return hex.EncodeToString(h[:6]) }

// IsZero reports whether the hash is unset.
func (h Hash) IsZero() bool { return h == Hash{} }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("a hash has %d hexadecimal digits, not %d", hex.EncodedLen(len(h)), len(text))
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// Blob is the address of stored content. It is a type of its own so that Encode
// can find every address in a value: retention keeps no blob that it cannot find.
type Blob Hash

func (b Blob) String() string { return Hash(b).String() }

// IsZero reports whether the address is unset.
func (b Blob) IsZero() bool { return b == Blob{} }

// MarshalText implements encoding.TextMarshaler.
func (b Blob) MarshalText() ([]byte, error) { return Hash(b).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Blob) UnmarshalText(text []byte) error { return (*Hash)(b).UnmarshalText(text) }

// Encode returns a value's JSON and the blobs that it names. It cannot see
// blobs inside a type that writes its own JSON.
func Encode(v any) (text []byte, blobs []Blob, err error) {
	text, err = json.Marshal(v, noting(&blobs))
	return text, blobs, err
}

// EncodeTo is Encode for a value that is too large to hold as text.
func EncodeTo(out io.Writer, v any) (blobs []Blob, err error) {
	err = json.MarshalWrite(out, v, noting(&blobs))
	return blobs, err
}

func noting(blobs *[]Blob) json.Options {
	seen := map[Blob]bool{}
	note := json.MarshalToFunc(func(_ *jsontext.Encoder, blob Blob) error {
		if !blob.IsZero() && !seen[blob] {
			seen[blob] = true
			*blobs = append(*blobs, blob)
		}
		return errors.ErrUnsupported // Go on to the usual encoding.
	})
	return json.JoinOptions(json.Deterministic(true), json.WithMarshalers(note))
}

// Document is content that changes little from one time to the next, such as a
// node's facts: a stored base, and the difference from it.
type Document struct {
	Base  Blob   `json:"base"`
	Delta []byte `json:"delta,omitempty"`
}

// IsZero reports whether there is no document.
func (d Document) IsZero() bool { return d.Base.IsZero() }

// CatalogRef names a stored catalog.
type CatalogRef struct {
	// Hash is equal for catalogs that differ only in Version, CodeID and UUID. Blob need not be.
	Hash      Hash       `json:"hash"`
	Blob      Blob       `json:"blob"`
	Version   value.Data `json:"version"`
	CodeID    string     `json:"code_id,omitzero"`
	UUID      string     `json:"uuid,omitzero"`
	Resources int        `json:"resources"`
}

// IsZero reports whether there is no catalog.
func (r CatalogRef) IsZero() bool { return r.Blob.IsZero() }

// SnapshotRef names a stored snapshot of code.
type SnapshotRef struct {
	// ID is equal for snapshots of equal paths and content, in any store. Blob need not be.
	ID   Hash `json:"id"`
	Blob Blob `json:"blob"`
}

// IsZero reports whether there is no snapshot.
func (r SnapshotRef) IsZero() bool { return r.Blob.IsZero() }
