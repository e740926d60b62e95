package journal

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"bunraku/events"
	"bunraku/events/internal/squeeze"
	"bunraku/events/stream"
)

const (
	sealHeader = "Bunraku-Seal"
	sealSize   = 18
	// packAbove is the size from which an event's JSON is stored as a zstd frame.
	packAbove = 1 << 10
	// MaxStored is the most that one event may take, once compressed.
	MaxStored = 8<<20 - 4<<10
)

// ErrTooLarge is returned for an event past MaxStored.
var ErrTooLarge = errors.New("the event is too large for the log")

// Record is an event as it is stored, with its seal checked but its JSON unread.
type Record struct {
	Sequence uint64
	Subject  string
	JSON     []byte
	// Chain is set by readers that go in order.
	Chain events.Hash

	seal string
	// storedBytes is the compressed size of a record that was read.
	storedBytes int
	// blobBytes is what a record that is being appended charges for blobs.
	blobBytes int64
}

// Event reads the record's JSON.
func (r Record) Event() (events.Event, error) {
	var event events.Event
	if err := event.UnmarshalJSON(r.JSON); err != nil {
		return event, fmt.Errorf("event %d: %w", r.Sequence, err)
	}
	event.Sequence, event.Chain, event.StoredBytes = r.Sequence, r.Chain, r.storedBytes
	return event, nil
}

// after returns the position that the record leads to from the one before it.
func (r Record) after(before events.Position) events.Position {
	return events.Position{Sequence: r.Sequence, Chain: events.Sum(append(before.Chain[:], r.seal...))}
}

func (l *Log) seal(record Record) string {
	mac := hmac.New(sha256.New, l.sealKey)
	mac.Write(append([]byte(record.Subject), ' '))
	mac.Write(record.JSON)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:sealSize])
}

// encode adds the seal to a message's header and returns its data.
func (l *Log) encode(record Record, header nats.Header) ([]byte, error) {
	header.Set(sealHeader, l.seal(record))
	data := record.JSON
	if len(data) > packAbove {
		data = squeeze.Pack(data)
	}
	if len(data) > MaxStored || len(record.JSON) > squeeze.Limit {
		return nil, fmt.Errorf("%w: %d bytes, %d when compressed", ErrTooLarge, len(record.JSON), len(data))
	}
	return data, nil
}

// decode reports false for a message that is not what a holder of the key wrote.
func (l *Log) decode(message stream.Message) (Record, bool) {
	text, err := l.stream.Plain(message)
	storedBytes := len(text)
	if err == nil && squeeze.IsPacked(text) {
		text, err = squeeze.Unpack(text)
	}
	record := Record{Sequence: message.Sequence, Subject: message.Subject, JSON: text, seal: message.Header.Get(sealHeader), storedBytes: storedBytes}
	return record, err == nil && hmac.Equal([]byte(record.seal), []byte(l.seal(record)))
}
