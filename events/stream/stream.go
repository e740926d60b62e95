// Package stream reads and writes one JetStream stream, for the log and the blobs.
//
// It makes no consumers. Reads are requests that name a sequence, so they keep
// no state on a server and carry on across a change of leader.
package stream

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"bunraku/events/vault"
)

// Broker is the NATS that holds the streams, and what is known of it.
type Broker struct {
	Conn      *nats.Conn
	JetStream jetstream.JetStream
	// Replicas is how many copies a new stream gets.
	Replicas int
	// OwnCopy is set if Peek and Batch read only this process's replica.
	OwnCopy bool
	// Cipher encrypts each message. It is set for a broker that others run.
	Cipher *vault.Key
	// Alone reports whether this process has been the only writer since it started.
	Alone func() bool
	// Writable returns the reason to refuse a write, if there is one.
	Writable func() error
	// ReserveWritable, if set, overrides a refusal for the writes under WithReserve.
	ReserveWritable func() error
	// WriteFailed is set when a write times out or meets a storage limit. The owner clears it.
	WriteFailed *atomic.Bool
	// Damaged is told of all damage that a reader finds.
	Damaged func(*Damage)
}

// Damage is stored data that is missing or altered.
type Damage struct{ What string }

func (d *Damage) Error() string { return "the store is damaged: " + d.What }

// Damagef reports damage to the broker's owner and returns it.
func (b Broker) Damagef(format string, arguments ...any) error {
	damage := &Damage{What: fmt.Sprintf(format, arguments...)}
	b.Damaged(damage)
	return damage
}

// Errors that callers tell apart.
var (
	ErrNotFound = errors.New("no such message")
	// ErrUnavailable means that the broker gave no answer. A write may still have happened.
	ErrUnavailable = errors.New("the store does not answer")
)

// Stream is one open stream.
type Stream struct {
	Broker
	name   string
	handle jetstream.Stream
}

// Message is one stored message.
type Message struct {
	Sequence uint64
	Subject  string
	Header   nats.Header
	Time     time.Time
	Data     []byte
}

// Open finds a stream, or creates it.
func Open(ctx context.Context, broker Broker, config jetstream.StreamConfig) (*Stream, error) {
	s := &Stream{Broker: broker, name: config.Name}
	config.Replicas = broker.Replicas
	err := s.Persist(ctx, func(ctx context.Context) (err error) {
		s.handle, err = broker.JetStream.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			s.handle, err = broker.JetStream.CreateStream(ctx, config)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("opening the stream %s: %w", config.Name, err)
	}
	if s.handle.CachedInfo().Config.PersistMode == jetstream.AsyncPersistMode {
		return nil, fmt.Errorf("the stream %s acknowledges writes before it syncs them", config.Name)
	}
	s.Replicas = s.handle.CachedInfo().Config.Replicas
	return s, nil
}

// Publish stores a message and returns its sequence once it is synced. The
// message may be sent more than once, so it must be safe to repeat.
func (s *Stream) Publish(ctx context.Context, subject string, header nats.Header, data []byte) (sequence uint64, err error) {
	if s.Cipher != nil {
		data = s.Cipher.Encrypt(subject, data)
	}
	err = s.Persist(ctx, func(ctx context.Context) error {
		ack, err := s.JetStream.PublishMsg(ctx, &nats.Msg{Subject: subject, Header: header, Data: data})
		if err == nil {
			sequence = ack.Sequence
		} else if isOutOfStorage(err) || errors.Is(err, context.DeadlineExceeded) {
			s.WriteFailed.Store(true)
		}
		return err
	})
	return sequence, err
}

// Plain returns a message's data as it was given to Publish.
func (s *Stream) Plain(message Message) ([]byte, error) {
	if s.Cipher == nil {
		return message.Data, nil
	}
	return s.Cipher.Decrypt(message.Subject, message.Data)
}

// leaderLease is well under the time after which the others would elect a new leader.
const leaderLease = 2500 * time.Millisecond

// State returns the stream's extent, from a leader that is in touch with a majority.
func (s *Stream) State(ctx context.Context) (state jetstream.StreamState, err error) {
	err = s.Persist(ctx, func(ctx context.Context) error {
		info, err := s.Info(ctx)
		if err != nil {
			return s.asTransient(err)
		}
		if info.Config.Replicas > 1 && !leads(info) {
			return errNoLeader
		}
		state = info.State
		return nil
	})
	return state, err
}

// Extent is how much a stream holds.
type Extent struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Count uint64 `json:"count"`
	Bytes uint64 `json:"bytes"`
}

// Extent returns how much the stream holds.
func (s *Stream) Extent(ctx context.Context) (Extent, error) {
	state, err := s.State(ctx)
	return Extent{First: state.FirstSeq, Last: state.LastSeq, Count: state.Msgs, Bytes: state.Bytes}, err
}

// Info asks once for all that the broker knows of the stream.
func (s *Stream) Info(ctx context.Context) (*jetstream.StreamInfo, error) {
	// A handle's own Info writes to the handle, which readers share.
	fresh, err := s.JetStream.Stream(ctx, s.name)
	if err != nil {
		return nil, err
	}
	return fresh.CachedInfo(), nil
}

// InTouch reports whether a leader has heard from a replica just now.
func InTouch(replica *jetstream.PeerInfo) bool {
	return !replica.Offline && replica.Active > 0 && replica.Active < leaderLease
}

func leads(info *jetstream.StreamInfo) bool {
	if info.Cluster == nil || info.Cluster.Leader == "" {
		return false
	}
	inTouch := 1
	for _, replica := range info.Cluster.Replicas {
		if InTouch(replica) {
			inTouch++
		}
	}
	return inTouch > info.Config.Replicas/2
}

// Purge drops every message before a sequence.
func (s *Stream) Purge(ctx context.Context, before uint64) error {
	return s.Persist(ctx, func(ctx context.Context) error {
		return s.handle.Purge(ctx, jetstream.WithPurgeSequence(before))
	})
}

// Delete drops one message, if it is still there.
func (s *Stream) Delete(ctx context.Context, sequence uint64) error {
	err := s.handle.DeleteMsg(ctx, sequence)
	if err != nil {
		if _, missing := s.Ask(ctx, Query{Sequence: sequence}); errors.Is(missing, ErrNotFound) {
			return nil
		}
	}
	return err
}

// Query picks messages: by Sequence, the last of a subject, or the next of a
// subject from Sequence on.
type Query struct {
	Sequence uint64 `json:"seq,omitzero"`
	LastOf   string `json:"last_by_subj,omitzero"`
	NextOf   string `json:"next_by_subj,omitzero"`
}

// Ask gets one message from the leader, which has all that was acknowledged.
func (s *Stream) Ask(ctx context.Context, query Query) (message Message, err error) {
	if s.Replicas == 1 {
		return s.Peek(ctx, query)
	}
	err = s.Persist(ctx, func(ctx context.Context) error {
		message, err = s.askLeader(ctx, query)
		return s.asTransient(err)
	})
	return message, err
}

func (s *Stream) askLeader(ctx context.Context, query Query) (Message, error) {
	answer, err := s.request(ctx, "$JS.API.STREAM.MSG.GET.", query)
	if err != nil {
		return Message{}, err
	}
	var reply struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Sequence uint64    `json:"seq"`
			Subject  string    `json:"subject"`
			Header   []byte    `json:"hdrs"`
			Time     time.Time `json:"time"`
			Data     []byte    `json:"data"`
		} `json:"message"`
	}
	switch err := json.Unmarshal(answer.Data, &reply); {
	case err != nil:
		return Message{}, err
	case reply.Error != nil && reply.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return Message{}, ErrNotFound
	case reply.Error != nil:
		return Message{}, reply.Error
	}
	found := reply.Message
	message := Message{Sequence: found.Sequence, Subject: found.Subject, Time: found.Time, Data: found.Data}
	if len(found.Header) > 0 {
		message.Header, err = nats.DecodeHeadersMsg(found.Header)
	}
	return message, err
}

// Peek gets one message from a replica. It is quick, but that replica may be behind.
func (s *Stream) Peek(ctx context.Context, query Query) (message Message, err error) {
	err = s.Persist(ctx, func(ctx context.Context) error {
		answer, err := s.request(ctx, directGet, query)
		if err == nil {
			message, err = Relayed(answer)
		}
		return err
	})
	return message, err
}

const directGet = "$JS.API.DIRECT.GET."

func (s *Stream) request(ctx context.Context, api string, query Query) (*nats.Msg, error) {
	text, err := json.Marshal(query)
	if err != nil {
		return nil, err
	}
	return s.Conn.RequestWithContext(ctx, api+s.name, text)
}

// Relayed reads the answer to a direct get, or a message that a stream republished.
func Relayed(relayed *nats.Msg) (Message, error) {
	switch status := relayed.Header.Get("Status"); status {
	case "":
	case "404", "204":
		return Message{}, ErrNotFound
	default:
		return Message{}, fmt.Errorf("reading a stream: %s %s", status, relayed.Header.Get("Description"))
	}
	sequence, err := strconv.ParseUint(relayed.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return Message{}, fmt.Errorf("reading a message's sequence: %w", err)
	}
	stored, err := time.Parse(time.RFC3339Nano, relayed.Header.Get(jetstream.TimeStampHeaer))
	return Message{
		Sequence: sequence, Subject: relayed.Header.Get(jetstream.SubjectHeader),
		Header: relayed.Header, Time: stored, Data: relayed.Data,
	}, err
}
