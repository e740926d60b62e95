// Package libraries tracks the Ruby libraries, gems and other files on this
// host that module Ruby loads. A process loads each only once, so a change makes
// every process, memoized call and catalog that used it stale.
package libraries

import (
	_ "embed"
	"sync"
	"sync/atomic"
	"time"

	"bunraku/compiler/ruby/rubyproc"
)

//go:embed layout.rb
var layoutSource string

// LayoutScript defines Bunraku::LibraryLayout.
var LayoutScript = rubyproc.Script{Name: "bunraku/layout.rb", Source: layoutSource}

const (
	describeTimeout = time.Minute
	// retryInterval is how long a failure to run Ruby is cached.
	retryInterval = time.Second
)

// layout is what LibraryLayout.describe returns.
type layout struct {
	Version    string   `json:"version"`
	Executable string   `json:"executable"`
	Roots      []string `json:"roots"`
	// Directories gain or lose an entry when a library is installed or removed.
	Directories []string `json:"directories"`
	// Sources has, by library name, the files and directories of each installed version.
	Sources map[string][]string `json:"sources"`
}

// Monitor follows one interpreter's libraries. It runs nothing until it is used, and is safe for concurrent use.
type Monitor struct {
	interpreter string
	current     atomic.Pointer[Index]

	mutex      sync.Mutex
	generation uint64
	lastError  error
	retryAfter time.Time
}

// NewMonitor returns a monitor of an interpreter, which is named as for rubyproc.Find.
func NewMonitor(interpreter string) *Monitor { return &Monitor{interpreter: interpreter} }

// Current returns the same index until a file that it tracks changes. It fails if Ruby cannot be run.
func (m *Monitor) Current() (*Index, error) {
	index := m.current.Load()
	if index != nil && !index.hasChanged() {
		return index, nil
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.current.CompareAndSwap(index, nil)
	if replacement := m.current.Load(); replacement != nil {
		return replacement, nil
	} else if time.Now().Before(m.retryAfter) {
		return nil, m.lastError
	}
	index, err := m.buildIndex()
	if err != nil {
		m.lastError, m.retryAfter = err, time.Now().Add(retryInterval)
		return nil, err
	}
	m.current.Store(index)
	return index, nil
}

// Refresh makes the next call of Current check every tracked file.
func (m *Monitor) Refresh() {
	if index := m.current.Load(); index != nil {
		index.explicitFiles.expire()
		index.primaryFiles.expire()
		index.allFiles.expire()
	}
}

func (m *Monitor) buildIndex() (*Index, error) {
	interpreter, err := rubyproc.Find(m.interpreter)
	if err != nil {
		return nil, err
	}
	startTime := time.Now()
	process, err := rubyproc.Start(rubyproc.Config{Interpreter: interpreter, Scripts: []rubyproc.Script{
		LayoutScript, {Name: "bunraku/describe.rb", Source: "Bunraku.channel.write(Bunraku::LibraryLayout.describe)"},
	}})
	if err != nil {
		return nil, err
	}
	defer process.Close()
	m.generation++
	index := &Index{Generation: m.generation, digests: map[string]digest{}}
	if err := process.ReceiveJSON(startTime.Add(describeTimeout), &index.layout); err != nil {
		return nil, err
	}
	index.Roots = append(index.layout.Roots, interpreter, index.layout.Executable)
	for _, path := range append(index.layout.Directories, interpreter, index.layout.Executable) {
		// Ruby may have listed the directory before its last change.
		if key := index.primaryFiles.add(path); key.changedSince(startTime) {
			index.primaryFiles.changed.Store(true)
		}
	}
	return index, nil
}
