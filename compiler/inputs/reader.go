package inputs

import (
	"errors"
	"slices"

	"bunraku/compiler/sandbox"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// Reads is the record of what one compile read. While none of it changes, the
// same compile gives the same catalog.
type Reads struct {
	Facts value.Footprint
	// Files are the paths that were read, listed, or looked for and missed, sorted.
	Files     []string
	Selectors []catalog.Selector
	Queries   []QueryRead
	// Calls are the volatile calls, in the order made.
	Calls []CallRead
}

// QueryRead is a PuppetDB query and its answer.
type QueryRead struct{ Query, Rows value.Value }

// CallRead is a volatile call and what it gave.
type CallRead struct {
	Call    Call    `json:"call"`
	Outcome Outcome `json:"outcome"`
}

// Reader is one compile's only way to its inputs. It is not safe for concurrent use.
type Reader struct {
	// Node's Facts are a traced view.
	Node Node
	Code *Code
	// Sandbox confines the volatile calls that use this host's files, if not nil.
	Sandbox *sandbox.Sandbox

	world   World
	touched []*File // by file number
	reads   Reads

	// untraced are the facts, for verdicts, and integers those known to be integers.
	untraced *value.Hash
	integers map[string]bool

	sets    map[*FileSet]bool // those touched already
	capture *FileSet          // the one being made, if any

	glancing bool
}

// NewReader starts the record of one compile.
func NewReader(node Node, code *Code, world World) *Reader {
	facts := node.Facts
	node.Facts = value.Trace(facts)
	return &Reader{Node: node, Code: code, world: world, untraced: facts}
}

// File returns a path's handle and records that the compile depends on it.
func (r *Reader) File(path string) *File {
	file := r.Code.File(path)
	r.Touch(file)
	return file
}

// Touch records that the compile depends on these files.
func (r *Reader) Touch(files ...*File) {
	if r.capture != nil {
		r.capture.files = append(r.capture.files, files...)
	}
	r.touch(files)
}

func (r *Reader) touch(files []*File) {
	for _, file := range files {
		if missing := file.number + 1 - len(r.touched); missing > 0 {
			r.touched = append(r.touched, make([]*File, missing)...)
		}
		r.touched[file.number] = file
	}
}

// Exports returns other nodes' exports that match.
func (r *Reader) Exports(selector catalog.Selector) ([]catalog.Export, error) {
	r.reads.Selectors = append(r.reads.Selectors, selector)
	return r.world.Exports(selector)
}

// Query answers a PuppetDB query.
func (r *Reader) Query(query value.Value) (value.Value, error) {
	query = value.Detach(query)
	rows, err := r.world.Query(query)
	if err == nil {
		r.reads.Queries = append(r.reads.Queries, QueryRead{query, rows})
	}
	return rows, err
}

// Glance runs look with the facts off the record, and volatile calls refused. It is
// for preparing what may not be wanted: what is wanted must then be read again.
func (r *Reader) Glance(look func()) {
	r.glancing = true
	defer func() { r.glancing = false }()
	r.Node.Facts.Glance(look)
}

// Volatile makes a volatile call through perform, unless the world has its outcome on record.
func (r *Reader) Volatile(call Call, perform func() Outcome) (value.Value, error) {
	if r.glancing {
		return nil, errors.New("a glance cannot make a volatile call")
	}
	if call.Arguments.Value != nil {
		call.Arguments.Value = value.Detach(call.Arguments.Value)
	}
	outcome, err := r.world.Outcome(call, perform)
	if err != nil {
		return nil, err
	}
	r.reads.Calls = append(r.reads.Calls, CallRead{call, outcome})
	switch {
	case outcome.Failure != "":
		return nil, errors.New(outcome.Failure)
	case outcome.Result.Value == nil:
		return value.Undef, nil
	}
	return outcome.Result.Value, nil
}

// CallCount counts the volatile calls so far. What was worked out while it rose must not be cached.
func (r *Reader) CallCount() int { return len(r.reads.Calls) }

// Reads returns the record so far.
func (r *Reader) Reads() Reads {
	reads := r.reads
	reads.Facts = r.Node.Facts.Footprint()
	for _, file := range r.touched {
		if file != nil {
			reads.Files = append(reads.Files, file.Path)
		}
	}
	slices.Sort(reads.Files)
	return reads
}

// Alone is the World of a compile without a server: there are no other nodes.
type Alone struct{}

// Exports implements World.
func (Alone) Exports(catalog.Selector) ([]catalog.Export, error) { return nil, nil }

// Query implements World.
func (Alone) Query(value.Value) (value.Value, error) {
	return nil, errors.New("a PuppetDB query needs a server, and this compile runs without one")
}

// Outcome implements World.
func (Alone) Outcome(_ Call, perform func() Outcome) (Outcome, error) { return perform(), nil }
