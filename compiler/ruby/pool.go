// Package ruby runs modules' Ruby unchanged: ERB templates, functions, Hiera
// backends, resource types and data types.
//
// Real Ruby processes run it, with Puppet's library supplying the plug-in API.
// The scripts in bridge/ stand in for Puppet's compiler there, and turn each use
// of it into a question to Go. A call is thus a request, some questions with
// their answers, and a result. That transcript is all that the result depends
// on, so it is remembered, and later compiles that give the same answers get the
// result without Ruby. A call that touches anything else is volatile: it is
// never remembered, and goes on the compile's record instead.
//
// A Pool serves a program, a Runtime one environment, and a Session one compile.
package ruby

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"bunraku/compiler/ruby/libraries"
	"bunraku/compiler/ruby/rubyproc"
	"bunraku/compiler/sandbox"
)

// DefaultTimeout is how long one compile may spend in Ruby, unless Options says otherwise.
const DefaultTimeout = 2 * time.Minute

const (
	// idleLifetime is how long a process that no compile needs is kept.
	idleLifetime = 10 * time.Minute
	// A process that has grown past retireMemory is replaced after its compile.
	// At memoryLimit, Ruby's allocations fail.
	retireMemory = 512 << 20
	memoryLimit  = 4 << 30
)

// Options configures a Pool. The zero value is ready.
type Options struct {
	// Interpreter names the Ruby to run. Empty means that of the installed Puppet.
	Interpreter string
	// CacheDir keeps what speeds up later runs, and never a node's data. Empty means no cache.
	CacheDir string
	// Timeout bounds the time that one compile spends in Ruby.
	Timeout time.Duration
	// Brief is for a program that makes one compile: Ruby takes more memory, and starts sooner.
	Brief bool
	// Policy returns the paths to protect from module code. If it is nil, module code is not confined.
	Policy func() sandbox.Policy
}

// roomyHeap spares Ruby the collections by which its heap would grow as Puppet's
// library loads. The first name is for Rubies before 3.3.
const roomyHeap = `RUBY_GC_HEAP_INIT_SLOTS=500000 RUBY_GC_HEAP_0_INIT_SLOTS=350000 RUBY_GC_HEAP_1_INIT_SLOTS=80000
	RUBY_GC_HEAP_2_INIT_SLOTS=50000 RUBY_GC_HEAP_3_INIT_SLOTS=8000 RUBY_GC_HEAP_4_INIT_SLOTS=4000
	RUBY_GC_MALLOC_LIMIT=64000000 RUBY_GC_MALLOC_LIMIT_MAX=64000000 RUBY_GC_OLDMALLOC_LIMIT=64000000`

// Pool owns the Ruby processes and the remembered calls. It starts nothing
// until it is needed, and is safe for concurrent use.
type Pool struct {
	options Options
	memo    memo
	cache   func() *diskCache
	types   sync.Map // key → encoded description

	libraries *libraries.Monitor
	sandbox   *sandbox.Sandbox

	runs, recalls atomic.Int64

	// parent has Puppet's library loaded, and every worker is a fork of it.
	parentMutex sync.Mutex
	parent      *rubyproc.Process
	parentIndex *libraries.Index

	mutex   sync.Mutex
	workers map[*worker]bool
	idle    []*worker // the most recently used last
	closed  bool
}

// worker is one Ruby process. It serves one Runtime, and one compile at a time.
type worker struct {
	*rubyproc.Process
	runtime *Runtime
	hostState
	// loaded counts the entries of the runtime's library that the process has.
	loaded int
	expiry *time.Timer
}

// hostState is what a process takes from this host when it starts. A worker is replaced once that changes.
type hostState struct {
	index   *libraries.Index
	ruleset *sandbox.Ruleset
}

func (p *Pool) currentHostState() (state hostState, err error) {
	if state.index, err = p.libraries.Current(); err == nil {
		state.ruleset, err = p.sandbox.Ruleset()
	}
	return state, err
}

var errClosed = errors.New("the Ruby processes have been stopped")

// NewPool returns a pool, which must be closed.
func NewPool(options Options) *Pool {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	p := &Pool{
		options:   options,
		cache:     sync.OnceValue(func() *diskCache { return openDiskCache(options.CacheDir) }),
		libraries: libraries.NewMonitor(options.Interpreter),
		workers:   map[*worker]bool{},
	}
	if options.Policy != nil {
		p.sandbox = sandbox.New(p.buildPolicy)
	}
	return p
}

// buildPolicy makes read-only all that the parent process loads: it is not confined, and every environment shares it.
func (p *Pool) buildPolicy() sandbox.Policy {
	policy := p.options.Policy()
	if cache := p.cache(); cache != nil {
		policy.ReadOnly = slices.Concat(policy.ReadOnly, []string{cache.dir})
	}
	if index, err := p.libraries.Current(); err == nil {
		policy.ReadOnly = slices.Concat(policy.ReadOnly, index.Roots)
	}
	return policy
}

// Sandbox returns what confines module code, or nil.
func (p *Pool) Sandbox() *sandbox.Sandbox { return p.sandbox }

// Close ends every process.
func (p *Pool) Close() {
	p.mutex.Lock()
	p.closed = true
	for w := range p.workers {
		w.Close()
	}
	p.workers, p.idle = nil, nil
	p.mutex.Unlock()

	p.parentMutex.Lock()
	defer p.parentMutex.Unlock()
	if p.parent != nil {
		p.parent.Close()
	}
}

// Stats counts what a pool has done.
type Stats struct {
	// Processes are the workers that there are now, busy or idle.
	Processes int
	// Runs are the calls that Ruby has run, and Recalls those that were remembered instead.
	Runs, Recalls int64
}

// Stats returns the counts so far.
func (p *Pool) Stats() Stats {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return Stats{Processes: len(p.workers), Runs: p.runs.Load(), Recalls: p.recalls.Load()}
}

// acquire returns an idle worker of the runtime, or else a new one. It never
// waits for one: the number of compiles in progress bounds the busy workers.
func (p *Pool) acquire(r *Runtime) (*worker, error) {
	current, err := p.currentHostState()
	if err != nil {
		return nil, err
	}
	for {
		w := p.takeIdle(r)
		if w == nil {
			return p.spawn(r)
		}
		// The system may have killed it while it waited.
		if memory, err := w.Memory(); err == nil && memory > 0 && w.hostState == current {
			return w, nil
		}
		p.discard(w)
	}
}

func (p *Pool) takeIdle(r *Runtime) *worker {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i, w := range slices.Backward(p.idle) {
		if w.runtime == r {
			p.idle = slices.Delete(p.idle, i, i+1)
			w.expiry.Stop()
			return w
		}
	}
	return nil
}

func (p *Pool) spawn(r *Runtime) (*worker, error) {
	setup, err := r.setup()
	if err != nil {
		return nil, err
	}
	w, err := p.fork(r)
	if err != nil {
		return nil, err
	}
	if err := w.Send(setup.frame); err != nil {
		w.Close()
		return nil, err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		w.Close()
		return nil, errClosed
	}
	p.workers[w] = true
	return w, nil
}

func (p *Pool) fork(r *Runtime) (*worker, error) {
	p.parentMutex.Lock()
	defer p.parentMutex.Unlock()
	current, err := p.currentHostState()
	if err != nil {
		return nil, err
	}
	if p.parent != nil && p.parentIndex != current.index {
		p.parent.Close()
		p.parent = nil
	}
	p.parentIndex = current.index
	for {
		fresh := p.parent == nil
		if err := p.startParent(); err != nil {
			return nil, err
		}
		process, err := p.parent.Fork(time.Now().Add(max(p.options.Timeout, DefaultTimeout)), current.ruleset)
		if err == nil {
			return &worker{Process: process, runtime: r, hostState: current}, nil
		}
		p.parent.Close()
		p.parent = nil
		if fresh {
			return nil, err
		}
	}
}

// startParent needs parentMutex held.
func (p *Pool) startParent() (err error) {
	p.mutex.Lock()
	closed := p.closed
	p.mutex.Unlock()
	if closed {
		return errClosed
	}
	if p.parent != nil {
		return nil
	}
	config := rubyproc.Config{Interpreter: p.options.Interpreter, Scripts: bridge()}
	if cache := p.cache(); cache != nil {
		config.Env = []string{"RUBY_BYTECODE_CACHE=" + cache.dir}
	}
	if p.sandbox != nil {
		config.Ruleset = &sandbox.Ruleset{}
	}
	if p.options.Brief {
		config.Env = append(config.Env, strings.Fields(roomyHeap)...)
	}
	p.parent, err = rubyproc.Start(config)
	return err
}

// release takes back a worker that is between calls.
func (p *Pool) release(w *worker) {
	if memory, err := w.Memory(); err != nil || memory > retireMemory {
		p.discard(w)
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		return
	}
	w.expiry = time.AfterFunc(idleLifetime, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.evict(w)
	})
	p.idle = append(p.idle, w)
	if len(p.idle) > 2*runtime.GOMAXPROCS(0)+2 {
		p.evict(p.idle[0])
	}
}

// evict ends a worker if it is idle. It needs the mutex held.
func (p *Pool) evict(w *worker) {
	if i := slices.Index(p.idle, w); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		delete(p.workers, w)
		w.expiry.Stop()
		w.Close()
	}
}

// discard ends a busy worker.
func (p *Pool) discard(w *worker) {
	w.Close()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.workers, w)
}
