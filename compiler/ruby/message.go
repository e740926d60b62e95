package ruby

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"bunraku/events/value"
)

// message is one frame from Ruby: an array of a word and its fields. It is immutable.
type message struct {
	text   string
	word   string
	fields value.Array
	// tagged is set when the fields hold values that are not plain JSON.
	tagged bool
}

// The words that end a call, and the one that pauses it.
const (
	resultWord   = "result"
	errorWord    = "error"
	fatalWord    = "fatal"
	abortedWord  = "aborted"
	volatileWord = "volatile"
)

var errGarbled = errors.New("the Ruby process sent something that is not a message")

func parseMessage(frame []byte) (*message, error) {
	parsed, err := value.ParseJSON(frame)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errGarbled, err)
	}
	items, _ := parsed.(value.Array)
	if len(items) == 0 || items[0].Kind() != value.KindString {
		return nil, errGarbled
	}
	text := string(frame)
	return &message{text, string(items[0].(value.String)), items[1:], strings.Contains(text, tagOpening)}, nil
}

func (m *message) ends() bool {
	return m.word == resultWord || m.word == errorWord || m.word == fatalWord || m.word == abortedWord
}

// size estimates the memory that remembering the message takes.
func (m *message) size() int { return 2*len(m.text) + 600 }

// fields reads a message's fields by position. One that is missing or of another kind is zero.
type fields value.Array

func (f fields) at(i int) value.Value {
	if i < len(f) {
		return f[i]
	}
	return value.Undef
}

func (f fields) text(i int) string {
	text, _ := f.at(i).(value.String)
	return string(text)
}

func (f fields) number(i int) int {
	number, _ := f.at(i).(value.Int)
	return int(number)
}

func (f fields) flag(i int) bool { return f.at(i) == value.Bool(true) }

func (f fields) list(i int) value.Array {
	list, _ := f.at(i).(value.Array)
	return list
}

func (f fields) texts(i int) []string {
	list := fields(f.list(i))
	texts := make([]string, len(list))
	for i := range list {
		texts[i] = list.text(i)
	}
	return texts
}

// answer is one frame to Ruby.
type answer struct {
	frame  []byte
	digest digest
	// value is what the frame encodes, and output what the question handed over. Either may be nil.
	value, output value.Value
	// rewrapped is set if the question was a callback to stdlib::rewrap_sensitive_data.
	rewrapped bool
}

func answerOf(frame []byte) answer { return answer{frame: frame, digest: sha256.Sum256(frame)} }

// step is a question and its answer.
type step struct {
	question *message
	answer   answer
	// err is the host's error, if that was the answer.
	err error
}

// Error is an exception in Ruby. File and Line name the site's code that was running, if any.
type Error struct {
	Message string
	File    string
	Line    int
}

func (e *Error) Error() string { return e.Message }
