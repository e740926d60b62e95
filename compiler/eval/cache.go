package eval

import (
	"strings"
	"sync"
	"sync/atomic"

	"bunraku/compiler/inputs"
)

// resolved is something worked out from the code alone, and the files that it
// came from. Compiles share it, and each one that uses it has read those files.
type resolved[T any] struct {
	value T
	files *inputs.FileSet
}

func (r *resolved[T]) use(c *compile) T {
	c.reader.TouchSet(r.files)
	return r.value
}

// resolve runs find and notes what it reads. Failures are not kept.
func resolve[T any](c *compile, find func() (T, error)) (*resolved[T], error) {
	var r resolved[T]
	var err error
	r.files = c.reader.Capture(func() { r.value, err = find() })
	return &r, err
}

// cell remembers what a name at one place in the code resolves to.
type cell[T any] struct{ known atomic.Pointer[resolved[T]] }

func (l *cell[T]) get(c *compile, find func() (T, error)) (T, error) {
	if r := l.known.Load(); r != nil {
		return r.use(c), nil
	}
	r, err := resolve(c, find)
	if err == nil {
		l.known.Store(r)
	}
	return r.value, err
}

// table remembers what names resolve to. Compiles that race to resolve one name
// all get the winner's answer.
type table[T any] struct{ known sync.Map }

func (t *table[T]) lookup(c *compile, name string) (found T, ok bool) {
	if r, ok := t.known.Load(name); ok {
		return r.(*resolved[T]).use(c), true
	}
	return found, false
}

func (t *table[T]) get(c *compile, name string, find func() (T, error)) (T, error) {
	if found, ok := t.lookup(c, name); ok {
		return found, nil
	}
	r, err := resolve(c, find)
	if err != nil {
		return r.value, err
	}
	c.reader.Code.CountName(name)
	winner, _ := t.known.LoadOrStore(strings.Clone(name), r)
	return winner.(*resolved[T]).value, nil
}
