package ruby

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"bunraku/compiler/inputs"
	"bunraku/compiler/ruby/rubyproc"
	"bunraku/compiler/taint"
)

// Session is one compile's use of Ruby. It takes a process at the first call
// that is not remembered, and keeps it. It belongs to one goroutine.
type Session struct {
	ctx     context.Context
	runtime *Runtime
	reader  *inputs.Reader
	secrets *taint.Tracker

	line line
	// failure ends the compile. Ruby cannot rescue it.
	failure error
	// called is set once the compile depends on the runtime's library.
	called bool

	binaries binaries

	stores     map[storeOwner]*Store
	warned     map[string]bool
	incidental map[string]*Function
	spare      []*call
}

// line is a worker in use.
type line struct {
	ctx     context.Context
	runtime *Runtime
	worker  *worker
	unwatch func() bool
	// open counts the calls in progress there.
	open int
	// spent is the time spent waiting for Ruby.
	spent        time.Duration
	holdsObjects bool
}

// Session starts a compile's use of Ruby. It must be closed before the reader's record is taken.
func (r *Runtime) Session(ctx context.Context, reader *inputs.Reader, secrets *taint.Tracker) *Session {
	return &Session{ctx: ctx, runtime: r, reader: reader, secrets: secrets, line: line{ctx: ctx, runtime: r}}
}

// Close gives back the process.
func (s *Session) Close() {
	if s.called {
		_, files := s.runtime.loadedSoFar()
		s.reader.Touch(files...)
	}
	s.line.close()
}

// fail keeps the compile's first failure, and returns it.
func (s *Session) fail(err error) error {
	if s.failure == nil {
		s.failure = err
	}
	return s.failure
}

// connect takes a worker, unless the line has one.
func (l *line) connect(take func(*Runtime) (*worker, error)) (err error) {
	if l.worker == nil {
		if l.worker, err = take(l.runtime); err == nil {
			l.watch()
		}
	}
	return err
}

// watch makes the end of the line's context stop Ruby.
func (l *line) watch() { l.unwatch = context.AfterFunc(l.ctx, l.worker.Close) }

func (l *line) close() {
	if l.worker == nil {
		return
	}
	whole := l.unwatch() && l.open == 0
	if whole && l.holdsObjects {
		whole = l.worker.Send([]byte(`["forget"]`)) == nil
	}
	if whole {
		l.runtime.pool.release(l.worker)
	} else {
		l.runtime.pool.discard(l.worker)
	}
	l.worker = nil
}

func (l *line) send(frame []byte) error { return l.explain(l.worker.Send(frame)) }

func (l *line) receive() (*message, error) {
	start := time.Now()
	frame, err := l.worker.Receive(start.Add(l.runtime.pool.options.Timeout - l.spent))
	l.spent += time.Since(start)
	if err != nil {
		return nil, l.explain(err)
	}
	// Paths go back to what the operator knows them as.
	if setup, _ := l.runtime.setup(); len(setup.root) > 0 && bytes.Contains(frame, setup.root) {
		frame = bytes.ReplaceAll(frame, setup.root, nil)
	}
	return parseMessage(frame)
}

func (l *line) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case l.ctx.Err() != nil:
		return fmt.Errorf("the compile was stopped: %w", context.Cause(l.ctx))
	case errors.Is(err, rubyproc.ErrTimeout):
		return fmt.Errorf("this compile spent more than the limit of %s in Ruby", l.runtime.pool.options.Timeout)
	}
	return err
}
