package taint

import (
	"errors"
	"slices"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Outcome is what one operation, such as a call or a template, gave.
type Outcome struct {
	// Result is nil if Err is set.
	Result value.Value
	Err    error
	// Effects are the values that the operation handed to the compile while it ran,
	// as Origins.Label returned them. In a replay, one that did not occur is nil.
	Effects []value.Value
}

// Replay runs an operation again on other inputs, with no effect on the compile.
// It returns false if that is not possible.
type Replay func(inputs []value.Value) (Outcome, bool)

// Derive labels the outcome of an operation that read inputs, and returns its result.
// All of it is secret, except what replay, which may be nil, shows not to depend on
// the secrets among inputs. Derive does not keep inputs.
func (t *Tracker) Derive(inputs []value.Value, outcome Outcome, replay Replay) value.Value {
	if t.AnyTainted(inputs) {
		outcome.Result = t.labelOutcome(inputs, outcome, replay)
	}
	t.journal.addOperation(inputs, outcome, replay)
	return outcome.Result
}

func (t *Tracker) labelOutcome(inputs []value.Value, outcome Outcome, replay Replay) value.Value {
	result := outcome.Result
	if outcome.Err == nil && outcome.Effects == nil && (result == value.Undef || t.isTaintedInput(result, inputs)) {
		return result
	}
	probes, probed := t.probe(inputs, replay)
	if probed {
		t.relabelEffects(outcome.Effects, probes)
	}
	switch {
	case outcome.Err != nil:
		t.maskError(outcome.Err, probes[0].Err, probes[1].Err)
		return nil
	case !isContainer(result) && result.Kind() != value.KindString:
		// Two probes often agree on a number or a boolean by chance.
		return t.Conceal(result)
	case probed && probes[0].Err == nil && probes[1].Err == nil:
		return t.labelByProbes(result, probes[0].Result, probes[1].Result)
	case !isContainer(result):
		return t.Conceal(result)
	}
	origins := t.NewOrigins()
	origins.Add(inputs...)
	return origins.Label(result)
}

func (t *Tracker) isTaintedInput(v value.Value, inputs []value.Value) bool {
	return t.IsTainted(v) && slices.ContainsFunc(inputs, func(input value.Value) bool { return identityOf(input) == identityOf(v) })
}

// labelByProbes returns a value equal to v, in which whatever differs between the
// probes' results, or between them and v, is secret.
func (t *Tracker) labelByProbes(v, first, second value.Value) value.Value {
	if _, isLabeled := t.findLabel(v); isLabeled || isView(v) {
		return v // an input that was passed through
	}
	if !isContainer(v) {
		if masked, isSecret := maskLeaf(v, first, second); isSecret {
			return t.labelCopy(v, masked)
		}
		return v
	}
	firsts, seconds, aligned := alignChildren(v, first, second)
	if !aligned {
		return t.Conceal(v)
	}
	i := -1
	return mapChildren(v, func(child value.Value) value.Value {
		i++
		return t.labelByProbes(child, firsts[i], seconds[i])
	})
}

// alignChildren returns the children of two probes' results, if both have the kind and size of container.
func alignChildren(container, first, second value.Value) (firsts, seconds value.Array, aligned bool) {
	if first.Kind() != container.Kind() || second.Kind() != container.Kind() || isView(first) || isView(second) {
		return nil, nil, false
	}
	firsts, seconds = childrenOf(first), childrenOf(second)
	return firsts, seconds, len(firsts) == len(seconds) && len(firsts) == len(childrenOf(container))
}

// relabelEffects corrects the labels of values that the compile holds already.
func (t *Tracker) relabelEffects(effects []value.Value, probes [2]Outcome) {
	for i, effect := range effects {
		if first, second := probes[0].Effects[i], probes[1].Effects[i]; first != nil && second != nil {
			t.relabel(effect, first, second)
		}
	}
}

// relabel is labelByProbes for a value that cannot be replaced by a copy.
func (t *Tracker) relabel(v, first, second value.Value) {
	if isView(v) {
		return
	}
	if !isContainer(v) {
		if masked, isSecret := maskLeaf(v, first, second); isSecret {
			t.labelInPlace(v, masked)
		} else {
			delete(t.labels, identityOf(v))
		}
		return
	}
	firsts, seconds, aligned := alignChildren(v, first, second)
	if !aligned {
		t.concealInPlace(v)
		return
	}
	delete(t.labels, identityOf(v))
	for i, child := range childrenOf(v) {
		t.relabel(child, firsts[i], seconds[i])
	}
}

func (t *Tracker) labelInPlace(v value.Value, masked string) {
	if current, isLabeled := t.findLabel(v); current != masked && (isLabeled || hasOwnIdentity(v)) {
		t.setLabel(v, masked)
		t.journal.noteLateLabel(v)
	}
}

func (t *Tracker) concealInPlace(v value.Value) {
	containsValue(v, func(part value.Value) bool {
		t.labelInPlace(part, mask.Hidden)
		return false
	})
}

// Restore labels a value from another compile, given the form that people are shown of it.
func (t *Tracker) Restore(v, masked value.Value) value.Value {
	return t.labelByProbes(v, fillMasked(masked, 0), fillMasked(masked, 1))
}

// withheldMessage replaces the message of an error that may quote a secret in any form.
const withheldMessage = "failed after reading a secret: " + mask.Hidden

const mismatchSeparator = ", got "

// WithholdError makes a MessageMask hide all of err's message. It returns err.
func (t *Tracker) WithholdError(err error) error {
	if err != nil {
		t.maskError(err, nil, nil)
	}
	return err
}

// maskError records the masked form of err's message, given the errors of two probes.
// An error that has a position comes from nested code, which has recorded its own.
func (t *Tracker) maskError(err, first, second error) {
	if located, ok := errors.AsType[*diagnostic.Diagnostic](err); ok && located.Line > 0 {
		return
	}
	replacement := mask.Replacement{Text: messageOf(err), Masked: withheldMessage}
	if first != nil && second != nil {
		masked := maskText(replacement.Text, messageOf(first), messageOf(second))
		// How a type mismatch describes a value depends on that value's length.
		if expected, _, found := strings.Cut(messageOf(first), mismatchSeparator); found && strings.HasPrefix(messageOf(second), expected+mismatchSeparator) {
			masked = expected + mismatchSeparator + mask.Hidden
		}
		if _, matches := mask.Match(replacement.Text, masked); matches && masked != mask.Hidden {
			replacement.Masked = masked
		}
	}
	t.errors = append(t.errors, replacement)
}

func messageOf(err error) string {
	if d, ok := errors.AsType[*diagnostic.Diagnostic](err); ok {
		return d.Message
	}
	return err.Error()
}
