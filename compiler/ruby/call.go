package ruby

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// maxSteps bounds the questions of one call.
const maxSteps = 2_000_000

// call is one request to Ruby and its transcript so far.
//
// The host is asked each question once, whoever puts it: the memo, a record or
// Ruby. When Ruby has to take over midway, it starts from the beginning and
// gets the answers that were already given.
type call struct {
	codec
	session *Session
	line    *line
	unit    *unit

	// What Ruby can reach, besides the host.
	arguments []value.Value
	block     functions.Block
	lookup    LookupContext
	scopes    []Host
	leaves    []func()

	// buffer holds the epoch, the request and the answers.
	buffer  []byte
	request []byte
	// fields are the values in the request.
	fields []value.Value
	steps  []step
	// forecast is what Ruby has been told ahead, and has not yet said that it used.
	forecast []step

	// running is set while Ruby has the call, and heard counts its questions.
	running bool
	heard   int
	// volatile is set once Ruby may touch the world.
	volatile bool
	// once is set when the call must run each time, though it is not volatile.
	once    bool
	patched bool
	// depend takes the files that loading code reads.
	depend func(*inputs.File)

	secretState
}

const epochSize = 8

// newCall starts a request. Fields are appended to its buffer.
func (s *Session) newCall(host Host, u *unit, kind string) *call {
	var c *call
	if last := len(s.spare) - 1; last >= 0 {
		c, s.spare = s.spare[last], s.spare[:last]
		*c = call{buffer: c.buffer[:0], fields: c.fields[:0], steps: c.steps[:0], forecast: c.forecast[:0], scopes: c.scopes[:0]}
	} else {
		c = &call{buffer: make([]byte, 0, 4096)}
	}
	c.session, c.line, c.unit, c.host = s, &s.line, u, host
	c.scopes, c.binaries = append(c.scopes, host), &s.binaries
	c.buffer = binary.BigEndian.AppendUint64(c.buffer, s.runtime.epoch.Load())
	c.buffer, c.fields = appendString(append(c.buffer, '['), kind), append(c.fields, value.String(kind))
	return c
}

func (c *call) add(v value.Value) *call {
	c.buffer, c.fields = c.append(append(c.buffer, ','), v), append(c.fields, v)
	return c
}

// addArguments adds a copy of args, which the caller reuses.
func (c *call) addArguments(args []value.Value) *call { return c.add(append(value.Array{}, args...)) }

func (c *call) addText(text string) *call { return c.add(value.String(text)) }

// seal ends the request.
func (c *call) seal() {
	c.buffer = append(c.buffer, ']')
	c.request = slices.Clip(c.buffer[epochSize:])
}

// result makes the call, which must not be used afterwards.
func (c *call) result() (value.Value, error) {
	s := c.session
	s.called = true
	c.seal()
	end, err := c.run()
	for _, leave := range slices.Backward(c.leaves) {
		leave()
	}
	if err != nil {
		if c.hasReadSecret() {
			err = s.secrets.WithholdError(err)
		}
		return nil, s.fail(c.blame(err))
	}
	v, err := c.conclude(end)
	v = c.labelOutcome(v, err)
	s.line.holdsObjects = s.line.holdsObjects || c.holdsObject
	s.spare = append(s.spare, c)
	return v, err
}

// blame says whose call it was that the process failed in.
func (c *call) blame(err error) error {
	if _, located := errors.AsType[*Error](err); located {
		return err
	}
	return fmt.Errorf("cannot run %s: %w", cmp.Or(c.unit.path, "an inline template"), err)
}

// run returns the message that ends the call. An error ends the compile.
func (c *call) run() (*message, error) {
	runtime := c.session.runtime
	if c.session.failure != nil {
		return nil, c.session.failure
	}
	if runtime.keepsState(c.unit) {
		return c.runVolatile(nil)
	}
	key := sha256.Sum256(c.buffer)
	if end, err := c.recall(key); end != nil || err != nil {
		return end, err
	}
	end, err := c.start()
	switch {
	case err != nil:
		return nil, err
	case end.word == volatileWord:
		return c.runVolatile(nil)
	case runtime.keepsState(c.unit):
		return c.runVolatile(end)
	case !c.once && !c.holdsObject && !runtime.pool.memo.remember(key, c.steps, end):
		runtime.noteKept([]string{c.unit.key()}, nil)
		return c.runVolatile(end)
	}
	return end, nil
}

// recall follows the memo as far as it goes. It returns nil if that is not to the end.
func (c *call) recall(key digest) (*message, error) {
	memo := &c.session.runtime.pool.memo
	for node := memo.first(key); node != nil; {
		if node.message.ends() {
			c.session.runtime.pool.recalls.Add(1)
			return node.message, nil
		}
		step, err := c.ask(node.message)
		if err != nil {
			return nil, err
		}
		node = memo.after(node, step.answer.digest)
	}
	return nil, nil
}

// ask puts a question to the host, and adds it to the transcript.
func (c *call) ask(question *message) (step, error) {
	if len(c.steps) >= maxSteps {
		return step{}, fmt.Errorf("it used the compiler more than the limit of %d times", maxSteps)
	}
	answer, err := c.answer(question)
	if c.session.failure != nil {
		return step{}, c.session.failure
	}
	if err != nil {
		output := answer.output
		answer = failureAnswer(err, len(c.steps))
		answer.output = output
	}
	c.steps = append(c.steps, step{question, answer, err})
	return c.steps[len(c.steps)-1], nil
}

// start gives Ruby the request, and talks with it until the call ends or turns volatile.
func (c *call) start() (*message, error) {
	if err := c.begin(); err != nil {
		return nil, err
	}
	return c.converse()
}

func (c *call) begin() error {
	if err := c.line.connect(c.line.runtime.pool.acquire); err != nil {
		return err
	}
	if err := c.catchUp(); err != nil {
		return err
	}
	c.running, c.heard = true, 0
	c.line.runtime.pool.runs.Add(1)
	c.line.open++
	return c.sendAhead(c.request)
}

// catchUp has the worker load what others have. A remembered call loads
// nothing, and yet later calls may use the helpers that it would have loaded.
func (c *call) catchUp() error {
	w := c.line.worker
	entries, _ := c.line.runtime.loadedSoFar()
	if w.loaded == len(entries) || c.depend != nil {
		return nil
	}
	var missing value.Array
	for _, entry := range entries[w.loaded:] {
		missing = append(missing, value.Strings(entry[:]))
	}
	w.loaded = len(entries)
	c.line.open++
	if err := c.line.send(c.append(nil, value.Array{value.String("catch_up"), missing})); err != nil {
		return err
	}
	end, err := c.hear()
	if err != nil {
		return err
	}
	if end.word != resultWord {
		return exception(end)
	}
	c.line.open--
	return nil
}

// converse answers Ruby's questions until it ends the call, or asks to touch the world.
func (c *call) converse() (*message, error) {
	m, err := c.answerAll()
	if err == nil && m.ends() {
		c.finished()
		c.noteHabit()
		if c.skipReads(m); c.heard < len(c.steps) {
			return nil, errUnsteady
		}
	}
	return m, err
}

func (c *call) finished() {
	c.running = false
	c.line.open--
}

func (c *call) answerAll() (*message, error) {
	for {
		m, err := c.hear()
		if err != nil || m.ends() || m.word == volatileWord {
			return m, err
		}
		if err := c.reply(m); err != nil {
			return nil, err
		}
	}
}

func (c *call) reply(question *message) error {
	frame, err := c.respond(question)
	if err != nil {
		return err
	}
	return c.sendAhead(frame)
}

// respond returns the answer to Ruby's next question.
func (c *call) respond(question *message) ([]byte, error) {
	c.skipReads(question)
	if c.heard < len(c.steps) && c.steps[c.heard].question.text == question.text {
		c.heard++
		return c.steps[c.heard-1].answer.frame, nil
	}
	if c.heard < len(c.steps) && changesCompile(question.word) {
		return nil, errUnsteady
	}
	unheard := slices.Clone(c.steps[c.heard:])
	c.steps = c.steps[:c.heard]
	step, err := c.ask(question)
	if err != nil {
		return nil, err
	}
	c.heard, c.steps = len(c.steps), append(c.steps, unheard...)
	return step.answer.frame, nil
}

// errUnsteady is for Ruby that has had an effect on the compile, on the
// strength of the memo, which it turns out not to want this time.
var errUnsteady = errors.New("it behaved differently than before on the same input; from now on it runs for every compile")

// skipReads deals with Ruby that does not go on as it did before on the same
// answers, and so has state that went unseen. Reads that it leaves out are dropped.
func (c *call) skipReads(next *message) {
	for c.heard < len(c.steps) && c.steps[c.heard].question.text != next.text {
		c.line.runtime.noteKept([]string{c.unit.key()}, nil)
		if changesCompile(c.steps[c.heard].question.word) {
			return
		}
		c.steps = slices.Delete(c.steps, c.heard, c.heard+1)
	}
}

// hear returns Ruby's next message that is part of the transcript.
func (c *call) hear() (*message, error) {
	for {
		m, err := c.line.receive()
		if err != nil {
			// Any of the forecast may be why Ruby hung or died, so the failure depends on it all.
			return nil, errors.Join(err, c.confirm(len(c.forecast)))
		}
		switch aside, err := c.takeAside(m); {
		case err != nil:
			return nil, err
		case m.word == fatalWord:
			return nil, exception(m)
		case !aside:
			c.forecast = c.forecast[:0]
			return m, nil
		}
	}
}

// conclude turns the message that ended the call into its result.
func (c *call) conclude(end *message) (value.Value, error) {
	f, err := c.fieldsOf(end)
	if err != nil || end.word == resultWord {
		return deepCopy(f.at(0)), err // two equal calls give two objects
	}
	if number, passed := f.at(3).(value.Int); passed && int(number) < len(c.steps) && c.steps[number].err != nil {
		return nil, c.steps[number].err
	}
	return nil, exception(end)
}

func exception(end *message) *Error {
	f := fields(end.fields)
	return &Error{Message: f.text(0), File: f.text(1), Line: f.number(2)}
}
