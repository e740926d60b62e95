package ruby

import (
	"bytes"
	"errors"
	"slices"

	"bunraku/compiler/types"
)

// A round trip costs more than most templates do, and a unit mostly asks what it
// asked last time. So each frame to Ruby carries a forecast: the questions that
// it will likely ask next, with their answers. Ruby says how many it used, and
// only those join the transcript and count as reads.

// A forecast that is wrong wastes no more than this.
const (
	maxForecastSteps = 200
	maxForecastBytes = 32 << 10
)

// onlyLooks reports whether a question can be answered in a glance: it changes
// nothing, and reads nothing but facts and the compile so far.
func onlyLooks(question *message) bool {
	switch question.word {
	case "entry", "keys", "entries", "accepts", "variable", "scope", "source", "classes", "tags", "certname",
		"slot", "slot_filled", "lookup_module":
		return !question.tagged
	}
	return false
}

var errNotPlain = errors.New("the value is not plain data")

// sendAhead sends a request or an answer, with a forecast of what follows it.
func (c *call) sendAhead(frame []byte) error {
	if c.forecast = c.foresee(); len(c.forecast) == 0 {
		return c.line.send(frame)
	}
	out := append(append([]byte(`["forecast",`), frame...), ",["...)
	for _, step := range c.forecast {
		out = append(append(append(append(out, step.question.text...), ','), step.answer.frame...), ',')
	}
	return c.line.send(append(out[:len(out)-1], "]]"...))
}

// foresee returns the steps that Ruby has yet to hear, and then those of its habit.
func (c *call) foresee() []step {
	if c.session == nil {
		return nil
	}
	forecast, size := c.forecast[:0], 0
	fits := func(s step) bool {
		if size += len(s.answer.frame); size > maxForecastBytes || len(forecast) == maxForecastSteps {
			return false
		}
		forecast = append(forecast, s)
		return true
	}
	for _, known := range c.steps[c.heard:] {
		if !fits(known) {
			return forecast
		}
	}
	if likely := c.likelyNext(); c.probe == nil && len(likely) > 0 && onlyLooks(likely[0]) {
		c.glance(likely, fits)
	}
	return forecast
}

// likelyNext returns what the unit went on to ask, the last time that it had come as far.
func (c *call) likelyNext() []*message {
	habit, asked := c.unit.habit.Load(), len(c.steps)
	if habit == nil {
		return nil
	} else if asked == 0 {
		return *habit
	}
	isLast := func(question *message) bool { return question.text == c.steps[asked-1].question.text }
	if asked <= len(*habit) && isLast((*habit)[asked-1]) {
		return (*habit)[asked:]
	}
	if at := slices.IndexFunc(*habit, isLast); at >= 0 {
		return (*habit)[at+1:]
	}
	return nil
}

// glance answers questions for as long as that leaves no trace, and take wants more.
func (c *call) glance(questions []*message, take func(step) bool) {
	codec, scopes := c.codec, len(c.scopes)
	c.plainOnly = true
	c.session.reader.Glance(func() {
		for _, question := range questions {
			if !onlyLooks(question) {
				return
			}
			if answer, err := c.tryAnswer(question); err != nil || !take(step{question: question, answer: answer}) {
				return
			}
		}
	})
	c.codec, c.scopes = codec, c.scopes[:scopes]
}

func (c *call) tryAnswer(question *message) (_ answer, err error) {
	defer types.Recover(&err)
	return c.answer(question)
}

// confirm puts the first steps of the forecast on the transcript, as Ruby has used them.
func (c *call) confirm(count int) error {
	if count > len(c.forecast) {
		return errGarbled
	}
	used := c.forecast[:count]
	c.forecast = c.forecast[:0]
	for _, foreseen := range used {
		frame, err := c.respond(foreseen.question)
		if err != nil {
			return err
		}
		if !bytes.Equal(frame, foreseen.answer.frame) {
			return errors.New("an answer changed after it was sent ahead: " + foreseen.question.text)
		}
	}
	return nil
}

// noteHabit keeps the questions of a call that Ruby has run.
func (c *call) noteHabit() {
	steps := c.steps[:min(len(c.steps), 10*maxForecastSteps)]
	habit := make([]*message, len(steps))
	for i, step := range steps {
		habit[i] = step.question
	}
	c.unit.habit.Store(&habit)
}
