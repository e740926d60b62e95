package ruby

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// A call's inputs are its request and the answers to its questions. Its outputs are
// its result, and the values that its questions hand to the compile.

// probeTimeout ends a probe whose placeholders send the code into a long loop.
const probeTimeout = 10 * time.Second

var errNotProbed = errors.New("the call cannot be repeated with placeholders")

// outputField returns the index of the field in which a question hands a value to the compile.
func outputField(word string) (index int, found bool) {
	switch word {
	case "yield", "changed", "interpolate", "explain":
		return 0, true
	case "set_defaults", "enter", "log":
		return 1, true
	case "call", "set_variable", "tag":
		return 2, true
	case "set_parameter":
		return 3, true
	}
	return 0, false
}

// secretState is what one call has read of secrets.
type secretState struct {
	// origins is nil until the call has an output after a secret input.
	origins *taint.Origins
	// checkedFields and checkedSteps count the inputs that hasReadSecret has looked at.
	checkedFields, checkedSteps, indexedSteps int
	readSecret                                bool
	// rewrapped is set by a callback to stdlib::rewrap_sensitive_data, for the step in progress.
	rewrapped bool
	// unrepeatable is set if a probe cannot repeat the call, as for a volatile one.
	unrepeatable bool
	// probe is set if this call is itself a probe.
	probe *probe
}

// hasReadSecret reports whether any input so far is tainted.
func (c *call) hasReadSecret() bool {
	tracker := c.session.secrets
	if c.readSecret || !tracker.IsActive() {
		return c.readSecret
	}
	c.readSecret = tracker.AnyTainted(c.fields[c.checkedFields:]) ||
		slices.ContainsFunc(c.steps[min(c.checkedSteps, len(c.steps)):], func(s step) bool { return s.answer.value != nil && tracker.IsTainted(s.answer.value) })
	c.checkedFields, c.checkedSteps = len(c.fields), len(c.steps)
	return c.readSecret
}

// labelOutput labels a value that Ruby hands over while the call is in progress.
func (c *call) labelOutput(v value.Value) value.Value {
	if c.hasReadSecret() {
		if c.origins == nil {
			c.origins = c.session.secrets.NewOrigins()
			c.origins.Add(c.fields...)
		}
		for _, s := range c.steps[min(c.indexedSteps, len(c.steps)):] {
			if s.answer.value != nil {
				c.origins.Add(s.answer.value)
			}
		}
		c.indexedSteps = len(c.steps)
		v = c.origins.Label(v)
	}
	return c.session.secrets.MarkSensitive(v)
}

// labelBlockResult labels what a Ruby block gave for args, which are inputs of the call too.
func (c *call) labelBlockResult(args []value.Value, result value.Value) value.Value {
	if tracker := c.session.secrets; tracker.AnyTainted(args) && !c.hasReadSecret() {
		// The block can keep what it is given, and no step records that.
		c.fields, c.unrepeatable = append(c.fields, value.Array(slices.Clone(args))), true
	}
	if c.hasReadSecret() && !isCollection(result) {
		return c.session.secrets.Conceal(result)
	}
	return c.labelOutput(result)
}

func isCollection(v value.Value) bool {
	return v.Kind() == value.KindArray || v.Kind() == value.KindHash
}

// labelOutcome labels all that the call gave, now that all its inputs are known.
func (c *call) labelOutcome(result value.Value, err error) value.Value {
	t := &transcript{session: c.session, unit: c.unit, host: c.host, fieldCount: len(c.fields), steps: make([]recordedStep, len(c.steps))}
	inputs, outcome := c.fields, taint.Outcome{Result: result, Err: err}
	for i, s := range c.steps {
		t.steps[i] = recordedStep{question: s.question, rewrapped: s.answer.rewrapped, input: -1, effect: -1}
		if s.answer.value != nil {
			t.steps[i].input, inputs = len(inputs), append(inputs, s.answer.value)
		}
		if s.question.word == "slot" || s.err != nil {
			t.steps[i].frame = s.answer.frame // not part of the buffer, which the next call reuses
		}
		if s.err != nil && s.answer.output != nil && c.session.secrets.IsTainted(s.answer.output) {
			if errors.Is(err, s.err) {
				return nil // the function that failed has masked its own message
			}
			c.unrepeatable = true // Ruby has rescued a message that can quote the secret
		}
		if s.answer.output != nil {
			t.steps[i].effect, outcome.Effects = len(outcome.Effects), append(outcome.Effects, s.answer.output)
		}
	}
	t.effectCount = len(outcome.Effects)
	if c.lookup != nil {
		t.options = c.views[0]
	}
	var replay taint.Replay
	if !c.unrepeatable && !c.holdsObject {
		replay = t.replay
	}
	if result = c.session.secrets.Derive(inputs, outcome, replay); err != nil {
		return nil
	}
	return c.session.secrets.MarkSensitive(result)
}

// transcript is a finished call, without its inputs.
type transcript struct {
	session *Session
	unit    *unit
	host    Host
	// options is a Hiera backend's first view.
	options                 *value.Hash
	fieldCount, effectCount int
	steps                   []recordedStep
}

type recordedStep struct {
	question *message
	// frame is the answer if that was a slot or a failure. Otherwise input is its index among the inputs.
	frame         []byte
	input, effect int
	rewrapped     bool
}

// probe answers Ruby from a transcript, so the compile sees no question twice.
type probe struct {
	*transcript
	inputs, effects []value.Value
	used            []bool
	// firstUnused spares a long transcript a quadratic search.
	firstUnused int
	failed      bool
}

// replay implements taint.Replay. It takes a worker of its own, so that a failure leaves the compile's intact.
func (t *transcript) replay(inputs []value.Value) (outcome taint.Outcome, ok bool) {
	s := t.session
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	p := &probe{transcript: t, inputs: inputs, effects: make([]value.Value, t.effectCount), used: make([]bool, len(t.steps))}
	// In a session of its own, no failure of the probe is one of the compile.
	isolated := &Session{ctx: ctx, runtime: s.runtime, reader: s.reader, secrets: s.secrets, line: line{ctx: ctx, runtime: s.runtime}}
	defer isolated.line.close()
	var err error
	outcome.Result, outcome.Err, err = p.run(isolated)
	outcome.Effects = p.effects
	return outcome, err == nil
}

// run returns the call's result or exception, or else the failure of the probe.
func (p *probe) run(s *Session) (result value.Value, exception, failure error) {
	defer types.Recover(&failure)
	c := s.newCall(p.host, p.unit, string(p.inputs[0].(value.String)))
	c.probe, s.binaries.lengths = p, maps.Clone(p.session.binaries.lengths)
	if p.options != nil {
		c.views = []*value.Hash{p.options}
	}
	for _, field := range p.inputs[1:p.fieldCount] {
		c.add(field)
	}
	c.seal()
	end, err := c.run()
	if p.failed {
		// Ruby is waiting for an answer. Unwinding the call keeps the worker usable.
		return nil, nil, errors.Join(errNotProbed, c.abort())
	}
	if err != nil {
		return nil, nil, err
	}
	result, exception = c.conclude(end)
	s.line.holdsObjects = c.holdsObject
	return result, exception, nil
}

// answer gives the recorded answer to question, with placeholders for its secrets.
func (p *probe) answer(c *call, question *message) (answer, error) {
	f, err := c.fieldsOf(question)
	index := p.findStep(question)
	if index < 0 || err != nil {
		p.failed = true
		return answer{}, c.session.fail(errNotProbed)
	}
	recorded := p.steps[index]
	if field, found := outputField(question.word); found && recorded.effect >= 0 {
		p.effects[recorded.effect] = f.at(field)
	}
	switch {
	case recorded.frame != nil:
		return answerOf(recorded.frame), nil
	case recorded.rewrapped:
		c.once = true
		v, err := rewrap(fields(f.list(2)).at(0), &rubyBlock{c, 1})
		if err != nil {
			return answer{}, err
		}
		return c.encodeAnswer(v), nil
	}
	// Ruby would have run a block that it passed. The result must not be memoized without that.
	c.once = c.once || question.word == "call" && f.at(3) != value.Undef
	return c.encodeAnswer(p.inputs[recorded.input]), nil
}

// findStep returns the index of the step that question corresponds to, or -1.
func (p *probe) findStep(question *message) int {
	for p.firstUnused < len(p.used) && p.used[p.firstUnused] {
		p.firstUnused++
	}
	_, hasOutput := outputField(question.word)
	for i := p.firstUnused; i < len(p.steps); i++ {
		recorded := p.steps[i].question
		// A question that hands over a value differs by the placeholders in it.
		if !p.used[i] && (recorded.text == question.text || recorded.word == question.word && (hasOutput || question.word == "store") && isSameTarget(recorded, question)) {
			p.used[i] = true
			return i
		}
	}
	return -1
}

// isSameTarget reports whether two questions of one word name the same function or variable.
func isSameTarget(a, b *message) bool {
	return a.word != "call" && a.word != "set_variable" || fields(a.fields).text(1) == fields(b.fields).text(1)
}
