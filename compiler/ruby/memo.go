package ruby

import (
	"crypto/sha256"
	"sync"
	"sync/atomic"
)

type digest = [sha256.Size]byte

// memoGeneration is roughly how many bytes of calls are remembered before the
// ones that were not used since the last time are dropped.
const memoGeneration = 24 << 20

// memo remembers calls as trees: a request leads to Ruby's first question, each
// answer to its next, and the last answer to the result.
type memo struct {
	epochs atomic.Uint64

	mutex      sync.RWMutex
	young, old map[digest]*memoTree
	size       int
}

type memoTree struct {
	root *memoNode
	size int
}

type memoNode struct {
	message *message
	next    map[digest]*memoNode // by answer
}

func (m *memo) newEpoch() uint64 { return m.epochs.Add(1) }

// first returns Ruby's first message for a request, or nil.
func (m *memo) first(request digest) *memoNode {
	m.mutex.RLock()
	tree, aging := m.young[request], m.old[request]
	m.mutex.RUnlock()
	if tree == nil && aging != nil {
		m.mutex.Lock()
		tree = m.tree(request)
		m.mutex.Unlock()
	}
	if tree == nil {
		return nil
	}
	return tree.root
}

// after returns Ruby's message after an answer, or nil.
func (m *memo) after(node *memoNode, answer digest) *memoNode {
	m.mutex.RLock()
	defer m.mutex.RUnlock()
	return node.next[answer]
}

// tree returns a request's tree, made young, or nil. It needs the mutex held.
func (m *memo) tree(request digest) *memoTree {
	if tree := m.young[request]; tree != nil {
		return tree
	}
	tree := m.old[request]
	delete(m.old, request)
	// A call that is different for every node would otherwise grow for ever.
	if tree == nil || tree.size > memoGeneration/8 {
		return nil
	}
	m.plant(request, tree)
	return tree
}

func (m *memo) plant(request digest, tree *memoTree) {
	if m.young == nil {
		m.young = map[digest]*memoTree{}
	}
	m.young[request] = tree
	m.size += tree.size
}

// remember adds a finished call. It reports false if Ruby once did otherwise on the same answers.
func (m *memo) remember(request digest, steps []step, end *message) bool {
	messageAt := func(i int) *message {
		if i < len(steps) {
			return steps[i].question
		}
		return end
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.size > memoGeneration {
		m.old, m.young, m.size = m.young, nil, 0
	}
	tree := m.tree(request)
	if tree == nil {
		tree = &memoTree{root: &memoNode{message: messageAt(0)}, size: messageAt(0).size()}
		m.plant(request, tree)
	}
	node := tree.root
	for i, step := range steps {
		if node.message.text != step.question.text {
			return false
		}
		next := node.next[step.answer.digest]
		if next == nil {
			next = &memoNode{message: messageAt(i + 1)}
			if node.next == nil {
				node.next = map[digest]*memoNode{}
			}
			node.next[step.answer.digest] = next
			tree.size += next.message.size()
			m.size += next.message.size()
		}
		node = next
	}
	return node.message.text == end.text
}
