package taint

import (
	"math"
	"slices"
	"sync"

	"bunraku/events/mask"
	"bunraku/events/value"
)

// maxJournalBytes bounds the values that the journal keeps alive.
const maxJournalBytes = 256 << 20

// journal records operations on strings that may yet turn out to be secret: code
// often uses a plain String first, and wraps it in a Sensitive afterwards.
type journal struct {
	*entries
	size int
	// lateLabels holds, for each value that was labeled after it was made, the
	// number of operations that could have read it unlabeled.
	lateLabels map[identity]int
	replaying  bool
}

// entries are reused from one compile to the next.
type entries struct {
	operations []operation
	inputs     []value.Value
	inserts    []Insert
}

var entriesPool = sync.Pool{New: func() any { return new(entries) }}

// operation is a concatenation of inserts, or else a call on inputs.
type operation struct {
	result  value.Value
	effects []value.Value
	replay  Replay
	// inputsEnd and insertsEnd are offsets in entries. Each range starts where the previous operation's ends.
	inputsEnd, insertsEnd int32
}

func (j *journal) addConcatenation(text value.Value, inserts []Insert) {
	if len(inserts) > 0 && hasOwnIdentity(text) && j.reserve(text, len(inserts)) {
		j.inserts = append(j.inserts, inserts...)
		j.add(operation{result: text})
	}
}

func (j *journal) addOperation(inputs []value.Value, outcome Outcome, replay Replay) {
	if outcome.Err == nil && (hasOwnIdentity(outcome.Result) || outcome.Effects != nil) && j.reserve(outcome.Result, len(inputs)) {
		j.inputs = append(j.inputs, inputs...)
		j.add(operation{result: outcome.Result, effects: outcome.Effects, replay: replay})
	}
}

func (j *journal) reserve(result value.Value, inputCount int) bool {
	const inputSize = 64
	if j.entries == nil {
		j.entries = entriesPool.Get().(*entries)
	}
	j.size += estimateSize(result) + inputCount*inputSize
	return j.size <= maxJournalBytes
}

func (j *journal) add(o operation) {
	o.inputsEnd, o.insertsEnd = int32(len(j.inputs)), int32(len(j.inserts))
	j.operations = append(j.operations, o)
}

func (j *journal) noteLateLabel(v value.Value) {
	if j.entries == nil {
		return
	}
	if j.lateLabels == nil {
		j.lateLabels = map[identity]int{}
	}
	j.lateLabels[identityOf(v)] = len(j.operations)
	if j.replaying {
		j.lateLabels[identityOf(v)] = math.MaxInt
	}
}

// Propagate labels what was computed from a string before it became secret, and empties the journal.
func (t *Tracker) Propagate() {
	j := &t.journal
	if j.entries == nil {
		return
	}
	if j.lateLabels != nil {
		j.replaying = true
		var previous operation
		for i, o := range j.operations {
			t.propagateThrough(o, j.inputs[previous.inputsEnd:o.inputsEnd], j.inserts[previous.insertsEnd:o.insertsEnd], i)
			previous = o
		}
	}
	clear(j.operations)
	clear(j.inputs)
	clear(j.inserts)
	*j.entries = entries{j.operations[:0], j.inputs[:0], j.inserts[:0]}
	entriesPool.Put(j.entries)
	*j = journal{}
}

// propagateThrough labels the outcome of the operation at index, if it read a value before that was labeled.
func (t *Tracker) propagateThrough(o operation, inputs []value.Value, inserts []Insert, index int) {
	wasUnlabeled := func(v value.Value) bool {
		id := identityOf(v)
		return t.filter.mayContain(id) && t.journal.lateLabels[id] > index
	}
	if slices.ContainsFunc(inserts, func(insert Insert) bool { return containsValue(insert.Value, wasUnlabeled) }) {
		if masked, isSecret := t.maskConcatenation(string(o.result.(value.String)), inserts); isSecret {
			t.narrowLabel(o.result, masked)
		}
	}
	if !containsValue(value.Array(inputs), wasUnlabeled) {
		return
	}
	var labeled value.Value
	if probes, probed := t.probe(inputs, o.replay); probed && probes[0].Err == nil && probes[1].Err == nil {
		for i, effect := range o.effects {
			if first, second := probes[0].Effects[i], probes[1].Effects[i]; first != nil && second != nil {
				t.copyLabels(effect, t.labelByProbes(t.stripLabels(effect), first, second))
			} else {
				t.concealInPlace(effect)
			}
		}
		labeled = t.labelByProbes(t.stripLabels(o.result), probes[0].Result, probes[1].Result)
	} else {
		origins := t.NewOrigins()
		origins.Add(inputs...)
		for _, effect := range o.effects {
			t.copyLabels(effect, origins.Label(t.stripLabels(effect)))
		}
		labeled = origins.Label(t.stripLabels(o.result))
	}
	t.copyLabels(o.result, labeled)
}

// stripLabels returns a value equal to v that has no labels.
func (t *Tracker) stripLabels(v value.Value) value.Value {
	if !t.IsTainted(v) {
		return v
	}
	if !isContainer(v) {
		copied, _ := copyLeaf(v)
		return copied
	}
	children := childrenOf(v)
	for i, child := range children {
		children[i] = t.stripLabels(child)
	}
	return rebuild(v, children)
}

// copyLabels gives v the labels of labeled, which is equal to it.
func (t *Tracker) copyLabels(v, labeled value.Value) {
	if masked, found := t.findLabel(labeled); found {
		t.narrowLabel(v, masked)
	}
	if isContainer(v) && !isView(v) {
		labeledChildren := childrenOf(labeled)
		for i, child := range childrenOf(v) {
			t.copyLabels(child, labeledChildren[i])
		}
	}
}

// narrowLabel labels v in place, unless all of it is secret already.
func (t *Tracker) narrowLabel(v value.Value, masked string) {
	if current, _ := t.findLabel(v); current != mask.Hidden {
		t.labelInPlace(v, masked)
	}
}
