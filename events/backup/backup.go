// Package backup is the format of a backup file.
//
// A first line names the format, the key and this file's random ID. Then come
// frames: a length, and a compressed run of CBOR items, encrypted for that ID and
// the frame's number, so that none can be altered, moved or swapped. The last
// item says where the log ends, so a file that was cut short is noticed too.
package backup

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/fxamacker/cbor/v2"

	"bunraku/events"
	"bunraku/events/internal/squeeze"
	"bunraku/events/vault"
)

const (
	version    = 1
	headerForm = "bunraku-backup %d key %s id %s\n"
	frameSize  = 1 << 20
)

// Item is one thing in a backup, with one field set. Start comes first, then the
// events in order, then the blobs, then End.
type Item struct {
	Start *events.Position `cbor:"start,omitempty"`
	Event *Event           `cbor:"event,omitempty"`
	// Blob is a blob as it is stored.
	Blob []byte           `cbor:"blob,omitempty"`
	End  *events.Position `cbor:"end,omitempty"`
}

// Event is an event as the log stores it.
type Event struct {
	Sequence uint64 `cbor:"sequence"`
	Subject  string `cbor:"subject"`
	JSON     []byte `cbor:"json"`
}

// frames numbers the frames of one file.
type frames struct {
	key   *vault.Key
	id    string
	count int
}

func (f *frames) nextPurpose() string {
	f.count++
	return fmt.Sprint("backup ", f.id, " ", f.count)
}

// Writer writes a backup.
type Writer struct {
	frames
	out     io.Writer
	pending bytes.Buffer
}

// NewWriter begins a backup.
func NewWriter(out io.Writer, key *vault.Key) (*Writer, error) {
	w := &Writer{key: key, id: rand.Text(), out: out}
	_, err := fmt.Fprintf(out, headerForm, version, key.Fingerprint(), w.id)
	return w, err
}

// Write adds an item. The backup is whole once the End item is written.
func (w *Writer) Write(item Item) error {
	if err := cbor.MarshalToBuffer(item, &w.pending); err != nil || w.pending.Len() < frameSize && item.End == nil {
		return err
	}
	frame := w.key.Encrypt(w.nextPurpose(), squeeze.Pack(w.pending.Bytes()))
	w.pending.Reset()
	_, err := w.out.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return err
}

// Reader reads a backup.
type Reader struct {
	frames
	in      *bufio.Reader
	pending []byte
}

// NewReader checks that a file is a backup made under a key.
func NewReader(in io.Reader, key *vault.Key) (*Reader, error) {
	r := &Reader{key: key, in: bufio.NewReader(in)}
	var (
		written     int
		fingerprint string
	)
	header, _ := r.in.ReadSlice('\n') // Whatever fails here fails to be a header.
	switch _, err := fmt.Sscanf(string(header), headerForm, &written, &fingerprint, &r.id); {
	case written > version:
		return nil, fmt.Errorf("the backup has format %d, and this release reads up to %d: upgrade this binary", written, version)
	case err != nil:
		return nil, errors.New("this is not a Bunraku backup")
	case fingerprint != key.Fingerprint():
		return nil, fmt.Errorf("the backup is encrypted under key %s, not %s: name the store's own key with --store-key", fingerprint, key)
	}
	return r, nil
}

// Read returns the next item. Do not read past the End item.
func (r *Reader) Read() (item Item, err error) {
	if len(r.pending) == 0 {
		if r.pending, err = r.frame(); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return item, errors.New("the backup is cut short")
		} else if err != nil {
			return item, fmt.Errorf("part %d of the backup %w", r.count, err)
		}
	}
	r.pending, err = cbor.UnmarshalFirst(r.pending, &item)
	return item, err
}

func (r *Reader) frame() ([]byte, error) {
	purpose := r.nextPurpose()
	var size uint32
	if err := binary.Read(r.in, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	// The length is not yet trusted, so it does not say how much to allocate.
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, r.in, min(int64(size), squeeze.Limit)); err != nil {
		return nil, err
	}
	packed, err := r.key.Decrypt(purpose, frame.Bytes())
	if err != nil {
		return nil, err
	}
	return squeeze.Unpack(packed)
}
