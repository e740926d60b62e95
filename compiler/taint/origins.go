package taint

import (
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Origins indexes an operation's inputs by content. It labels the operation's output
// where no probe can: a leaf that equals an input is a copy of it, and any other is secret.
type Origins struct {
	tracker *Tracker
	// leaves maps the content of each leaf to an input that has it, a labeled one if there is any.
	leaves map[string]value.Value
}

// NewOrigins returns an empty index.
func (t *Tracker) NewOrigins() *Origins { return &Origins{t, map[string]value.Value{}} }

func contentOf(leaf value.Value) string { return string(value.AppendIdentity(nil, leaf)) }

// Add indexes inputs.
func (o *Origins) Add(inputs ...value.Value) {
	for _, input := range inputs {
		containsValue(input, func(part value.Value) bool {
			if isContainer(part) {
				return false
			}
			if content := contentOf(part); o.leaves[content] == nil || o.tracker.IsSecret(part) {
				o.leaves[content] = part
			}
			return false
		})
	}
}

// Label returns a labeled value that is equal to output.
func (o *Origins) Label(output value.Value) value.Value {
	if isView(output) || o.tracker.IsSecret(output) {
		return output
	}
	if !isContainer(output) {
		input := o.leaves[contentOf(output)]
		if input == nil {
			return o.tracker.Conceal(output)
		}
		if masked, isSecret := o.tracker.findLabel(input); isSecret {
			return o.tracker.labelCopy(output, masked)
		}
		return output
	}
	children := childrenOf(output)
	hasNewLeaf := len(children) == 0
	for i, child := range children {
		hasNewLeaf = hasNewLeaf || !isContainer(child) && o.leaves[contentOf(child)] == nil
		children[i] = o.Label(child)
	}
	labeled := rebuild(output, children)
	if output.Kind() != value.KindSensitive && hasNewLeaf {
		// The number of items, as after a split, depends on the secret.
		return o.tracker.setLabel(labeled, mask.Hidden)
	}
	return labeled
}
