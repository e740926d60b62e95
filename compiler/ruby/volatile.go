package ruby

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// CallKind marks the volatile calls that Runtime.Repeat makes again.
const CallKind = "ruby"

// parkingTime is how long a half-made call waits for the compile that is to finish it.
const parkingTime = time.Minute

// A volatile call's arguments are the request, the path of its source, the
// digest of the site's Ruby, and the number of the attempt. Its result is its
// transcript: Ruby's messages and the answers in turn, as text.
//
// A record serves a compile only if the compile gives the same answers. If it
// does not, the call is a different one: the next attempt.

// runVolatile puts the call on the compile's record, or answers it from one.
// Ruby has not started the call, is waiting for leave to touch the world, or has given end.
func (c *call) runVolatile(end *message) (*message, error) {
	if c.probe != nil {
		return nil, errors.Join(errNotProbed, c.abort())
	}
	c.unrepeatable = true
	for attempt := 0; ; attempt++ {
		var failure error
		performed := false
		record, err := c.session.reader.Volatile(c.describe(attempt), func() inputs.Outcome {
			performed = true
			if end == nil {
				end, failure = c.perform()
			}
			return outcomeOf(c.steps, end, failure)
		})
		if performed {
			return end, failure
		}
		if err := errors.Join(err, c.abort()); err != nil {
			return nil, err
		}
		steps, recorded, err := parseTranscript(record)
		if err != nil {
			return nil, err
		}
		if same, err := c.follow(steps); same || err != nil {
			return recorded, err
		}
	}
}

func (c *call) describe(attempt int) inputs.Call {
	file, line := c.host.Position()
	return inputs.Call{Kind: CallKind, File: file, Line: line, Arguments: value.Data{Value: value.Array{
		value.String(c.request), value.String(c.unit.path), value.String(c.session.runtime.libraryDigest()), value.Int(attempt),
	}}}
}

// perform lets Ruby touch the world.
func (c *call) perform() (*message, error) {
	c.volatile = true
	if parked := c.session.runtime.unpark(c.request); parked != nil {
		defer parked.line.close()
		if end, err := c.adopt(parked); end != nil || err != nil {
			return end, err
		}
	}
	if !c.running {
		return c.start()
	}
	if err := c.line.send(nilAnswer); err != nil {
		return nil, err
	}
	return c.converse()
}

// abort unwinds a call that is waiting for leave.
func (c *call) abort() error {
	if !c.running {
		return nil
	}
	if err := c.line.send([]byte(`["abort"]`)); err != nil {
		return err
	}
	end, err := c.hear()
	if err != nil {
		return err
	} else if end.word != abortedWord {
		return errGarbled
	}
	c.finished()
	return nil
}

// follow puts a transcript's questions to the host, and reports whether it gives the same answers.
func (c *call) follow(steps []step) (bool, error) {
	for i, recorded := range steps {
		if i == len(c.steps) {
			if _, err := c.ask(recorded.question); err != nil {
				return false, err
			}
		}
		if c.steps[i].question.text != recorded.question.text || c.steps[i].answer.digest != recorded.answer.digest {
			return false, nil
		}
	}
	return len(c.steps) == len(steps), nil
}

// finishVolatileBlock lets a Ruby block touch the world. No transcript covers that, so only a compile can do it again.
func (c *call) finishVolatileBlock() (end *message, err error) {
	if c.probe != nil {
		return nil, errNotProbed
	}
	c.unrepeatable = true
	call := c.describe(0)
	call.Unrepeatable = true
	_, refusal := c.session.reader.Volatile(call, func() inputs.Outcome {
		c.volatile = true
		if err = c.line.send(nilAnswer); err == nil {
			end, err = c.answerAll()
		}
		return outcomeOf(nil, end, err)
	})
	if end == nil && err == nil {
		return nil, errors.Join(refusal, errors.New("a volatile call within a block that Ruby gave to a function cannot be replayed"))
	}
	return end, err
}

func outcomeOf(steps []step, end *message, failure error) inputs.Outcome {
	if failure != nil {
		return inputs.Outcome{Failure: failure.Error()}
	}
	transcript := make(value.Array, 0, 2*len(steps)+1)
	for _, step := range steps {
		transcript = append(transcript, value.String(step.question.text), value.String(step.answer.frame))
	}
	return inputs.Outcome{Result: value.Data{Value: append(transcript, value.String(end.text))}}
}

func parseTranscript(record value.Value) (steps []step, end *message, err error) {
	texts := fields{record}.texts(0)
	if len(texts)%2 == 0 {
		return nil, nil, errors.New("the record of a Ruby call is not a transcript")
	}
	for pair := range slices.Chunk(texts, 2) {
		if end, err = parseMessage([]byte(pair[0])); err != nil {
			return nil, nil, err
		}
		if len(pair) == 2 {
			steps = append(steps, step{question: end, answer: answerOf([]byte(pair[1]))})
		}
	}
	return steps, end, nil
}

// Repeat makes a recorded volatile call again, with the recorded answers and no
// compile. An error means that only a compile can tell. If the call had begun
// by then, the runtime's next compile that makes it goes on from there, so
// that nothing is done twice.
func (r *Runtime) Repeat(ctx context.Context, read inputs.CallRead) (inputs.Outcome, error) {
	arguments := fields(fields{read.Call.Arguments.Value}.list(0))
	if read.Call.Unrepeatable || read.Outcome.Failure != "" || arguments.text(2) != r.libraryDigest() {
		return inputs.Outcome{}, errors.New("the call failed, or its code has changed")
	}
	steps, _, err := parseTranscript(read.Outcome.Result.Value)
	if err != nil {
		return inputs.Outcome{}, err
	}
	if !repeatable(arguments.text(0), steps) {
		return inputs.Outcome{}, errors.New("the call uses Ruby objects that last for one compile")
	}
	u, err := r.recordedUnit(arguments.text(1), arguments.text(0))
	if err != nil {
		return inputs.Outcome{}, err
	}
	c := &call{line: &line{ctx: ctx, runtime: r}, unit: u, request: []byte(arguments.text(0)), volatile: true}
	defer func() { c.line.close() }()
	return c.repeat(steps)
}

func (c *call) repeat(steps []step) (inputs.Outcome, error) {
	if err := c.begin(); err != nil {
		return inputs.Outcome{}, err
	}
	for heard := 0; ; heard++ {
		m, err := c.hear()
		switch {
		case err != nil && c.line.ctx.Err() != nil:
			return inputs.Outcome{}, err
		case err != nil:
			return outcomeOf(nil, nil, err), nil
		case m.ends():
			c.finished()
			return outcomeOf(steps[:heard], m, nil), nil
		case heard == len(steps) || steps[heard].question.text != m.text:
			c.line.runtime.park(c.request, &parkedCall{line: *c.line, steps: steps[:heard], question: m})
			c.line = &line{}
			return inputs.Outcome{}, fmt.Errorf("%s went another way this time", c.unit.path)
		}
		if err := c.line.send(steps[heard].answer.frame); err != nil {
			return outcomeOf(nil, nil, err), nil
		}
	}
}

// repeatable reports whether a call can do without the process that first made it.
func repeatable(request string, steps []step) bool {
	object := []string{tagOpening + `"object"`}
	return !mentions(request, object) && !slices.ContainsFunc(steps, func(s step) bool {
		givesBlock := s.question.word == "call" && fields(s.question.fields).at(3) != value.Undef
		return givesBlock || mentions(string(s.answer.frame), object)
	})
}

// parkedCall is a repeated call that asked something which its record does not answer.
type parkedCall struct {
	line     line
	steps    []step
	question *message
}

func (r *Runtime) park(request []byte, parked *parkedCall) {
	key := sha256.Sum256(request)
	parked.line.unwatch()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.parked == nil {
		r.parked = map[digest][]*parkedCall{}
	}
	r.parked[key] = append(r.parked[key], parked)
	time.AfterFunc(parkingTime, func() {
		if r.takeParked(key, func(p *parkedCall) bool { return p == parked }) != nil {
			r.pool.discard(parked.line.worker)
		}
	})
}

func (r *Runtime) unpark(request []byte) *parkedCall {
	return r.takeParked(sha256.Sum256(request), func(*parkedCall) bool { return true })
}

func (r *Runtime) takeParked(key digest, wanted func(*parkedCall) bool) *parkedCall {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	i := slices.IndexFunc(r.parked[key], wanted)
	if i < 0 {
		return nil
	}
	parked := r.parked[key][i]
	if r.parked[key] = slices.Delete(r.parked[key], i, i+1); len(r.parked[key]) == 0 {
		delete(r.parked, key)
	}
	return parked
}

// adopt finishes a parked call in place of this one. It returns nil if the parked call had other answers.
func (c *call) adopt(parked *parkedCall) (*message, error) {
	own := c.line
	parked.line.ctx = own.ctx
	parked.line.watch()
	if err := c.abort(); err != nil {
		return nil, err
	}
	if same, err := c.follow(parked.steps); !same || err != nil {
		return nil, err
	}
	c.line, c.running, c.heard = &parked.line, true, len(c.steps)
	defer func() { c.line = own }()
	if err := c.reply(parked.question); err != nil {
		return nil, err
	}
	return c.converse()
}
