// Package events defines what is said on the bus: the envelope of an event, the
// bodies that it carries, references to stored content, and subjects. It does no
// I/O; the packages beneath it keep the log.
package events

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Type names a kind of event as topic.verb, such as catalog.published.
type Type string

// Topic returns the word before the dot. One node's events of one topic share a subject.
func (t Type) Topic() string {
	topic, _, _ := strings.Cut(string(t), ".")
	return topic
}

// Body is what an event says: a pointer to one of the structs listed in kinds.go.
type Body interface {
	EventType() Type
}

// Summarized is a body that can say in one line, with no secret, what happened.
type Summarized interface {
	Summary() string
}

// Summary returns a body's line, or nothing if its type says it all.
func Summary(body Body) string {
	if summarized, ok := body.(Summarized); ok {
		return summarized.Summary()
	}
	return ""
}

// Draft is an event that is yet to be appended.
type Draft struct {
	// Node is the certname that the event is about, if any.
	Node string
	// Actor is who asked for it.
	Actor string
	// Cause is the event that led to it, if any.
	Cause uuid.UUID
	Body  Body
	// Charge is set by the log, from the context of the append.
	Charge Charge
}

// Event is one entry of the log.
type Event struct {
	ID     uuid.UUID
	Type   Type
	Schema int
	Actor  string
	Cause  uuid.UUID
	// Time is by the writer's clock. Only Sequence orders events.
	Time time.Time
	Node string
	Body Body
	// Blobs are the blobs that the body names. They stay while the event does.
	Blobs []Blob
	// Charge is zero for an event that no node caused.
	Charge Charge
	// StoredBytes is the compressed size of an event that was read from the log.
	StoredBytes int
	// Sequence counts from 1, without gaps.
	Sequence uint64
	// Chain sums up the log as far as this event. Only a replay or a follower knows it.
	Chain Hash
}

// Position is a point in the log. The zero Position is before the first event.
type Position struct {
	Sequence uint64 `json:"sequence"`
	Chain    Hash   `json:"chain"`
}

// Position returns the point just after the event.
func (e Event) Position() Position { return Position{Sequence: e.Sequence, Chain: e.Chain} }

// envelope is an event's JSON form.
type envelope struct {
	Sequence uint64         `json:"sequence,omitzero"`
	ID       uuid.UUID      `json:"id"`
	Type     Type           `json:"type"`
	Schema   int            `json:"schema"`
	Time     time.Time      `json:"time"`
	Actor    string         `json:"actor,omitzero"`
	Cause    uuid.UUID      `json:"cause,omitzero"`
	Node     string         `json:"node,omitzero"`
	Blobs    []Blob         `json:"blobs,omitempty"`
	Charge   Charge         `json:"charge,omitzero"`
	Chain    Hash           `json:"chain,omitzero"`
	Body     jsontext.Value `json:"body"`
}

// New gives a draft its identity and time, and returns the JSON that the log stores.
func New(draft Draft, now time.Time) (Event, []byte, error) {
	event := Event{
		ID: uuid.New(), Type: draft.Body.EventType(), Time: now.UTC(),
		Actor: draft.Actor, Cause: draft.Cause, Node: draft.Node, Body: draft.Body, Charge: draft.Charge,
	}
	kind, known := kinds()[event.Type]
	if !known {
		return Event{}, nil, fmt.Errorf("%s is not in the table of events", event.Type)
	}
	body, blobs, err := Encode(draft.Body)
	if err != nil {
		return Event{}, nil, fmt.Errorf("encoding %s: %w", event.Type, err)
	}
	event.Schema, event.Blobs = kind.schemaOf(draft.Body), blobs
	text, err := event.enclose(body)
	return event, text, err
}

func (e Event) enclose(body []byte) ([]byte, error) {
	return json.Marshal(envelope{
		Sequence: e.Sequence, ID: e.ID, Type: e.Type, Schema: e.Schema, Time: e.Time,
		Actor: e.Actor, Cause: e.Cause, Node: e.Node, Blobs: e.Blobs, Charge: e.Charge, Chain: e.Chain, Body: body,
	})
}

// MarshalJSON writes the stored form, with the sequence and chain where they are known.
func (e Event) MarshalJSON() ([]byte, error) {
	body, _, err := Encode(e.Body)
	if err != nil {
		return nil, err
	}
	return e.enclose(body)
}

// BlobsOf returns the blobs that an event's JSON names, whatever its type. It
// stops before the body, which comes last.
func BlobsOf(text []byte) (blobs []Blob, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	for {
		name, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		switch name.String() {
		case "blobs":
			err := json.UnmarshalDecode(decoder, &blobs)
			return blobs, err
		case "body":
			return nil, nil
		}
		if err := decoder.SkipValue(); err != nil {
			return nil, err
		}
	}
}

// UnmarshalJSON refuses a type or schema that this release does not know, since
// skipping an event would give wrong state.
func (e *Event) UnmarshalJSON(text []byte) error {
	var wire envelope
	if err := json.Unmarshal(text, &wire); err != nil {
		return err
	}
	kind, known := kinds()[wire.Type]
	if !known || !kind.canRead(wire.Schema) {
		return fmt.Errorf("%s, schema %d, was written by a newer release: upgrade this binary", wire.Type, wire.Schema)
	}
	*e = Event{
		Sequence: wire.Sequence, ID: wire.ID, Type: wire.Type, Schema: wire.Schema, Time: wire.Time,
		Actor: wire.Actor, Cause: wire.Cause, Node: wire.Node, Blobs: wire.Blobs, Charge: wire.Charge, Chain: wire.Chain, Body: kind.empty(),
	}
	if err := json.Unmarshal(wire.Body, e.Body); err != nil {
		return fmt.Errorf("reading %s: %w", wire.Type, err)
	}
	return nil
}
