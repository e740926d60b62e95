// Package hiera looks up data in Hiera's global, environment and module layers.
//
// Data holds one environment's parsed configuration and files, and is shared by
// its compiles. A Session is one compile's view of it: the hierarchy with that
// node's variables filled in.
package hiera

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// Limits on one lookup, with all that it interpolates.
const (
	maxDepth             = 200
	maxNested            = 500_000
	maxText              = 64 << 20
	maxInterpolatedBytes = 256 << 20
)

// Data is what the compiles of one environment share. It is safe for concurrent use.
type Data struct {
	env        *modules.Environment
	configs    sync.Map // layerID → *configLoad
	files      sync.Map // fileID → *dataFile
	keys       sync.Map // source → *privateKey
	plaintexts sync.Map // ciphertext → string

	binaries  sync.Map // value.Address → true
	anyBinary atomic.Bool
}

// New reads nothing: files are parsed as lookups need them.
func New(env *modules.Environment) *Data { return &Data{env: env} }

// remember makes a table's entry on first use, once.
func remember[K comparable, V any](table *sync.Map, key K, make func() V) V {
	entry, ok := table.Load(key)
	if !ok {
		entry, _ = table.LoadOrStore(key, sync.OnceValue(make))
	}
	return entry.(func() V)()
}

// Scope is the place in a compile from which a lookup is made.
type Scope interface {
	Variable(name string) (value.Value, bool)
	// ClassName names the nearest class, for version 3's calling_class.
	ClassName() string
	// Call calls a function: a backend, whose last argument is a *Context, or new.
	Call(function string, args []value.Value) (value.Value, error)
	// Type reads a type's name, for convert_to.
	Type(text string) (value.Value, error)
	Warn(warning *diagnostic.Diagnostic)
	// Secrets labels decrypted text, and what is made of it.
	Secrets() *taint.Tracker
}

// Session is the state of one compile's lookups. It belongs to one goroutine.
type Session struct {
	data   *Data
	reader *inputs.Reader

	global, environment *layer
	modules             map[string]*layer
	siteOptions         optionsState

	// pending are the keys being looked up, outermost first.
	pending           []string
	nested            int
	interpolatedBytes int
	gauge             types.Gauge
	explainer         *explainer
}

// NewSession starts a compile's lookups.
func (d *Data) NewSession(reader *inputs.Reader) *Session {
	return &Session{
		data: d, reader: reader, modules: map[string]*layer{},
		global: &layer{kind: globalLayer}, environment: &layer{kind: environmentLayer},
	}
}

// Query is what to look up.
type Query struct {
	// Keys are tried in order. A key may dig with dots.
	Keys []string
	// Merge names a strategy, or is a hash with its options. If nil or undef, lookup_options decide.
	Merge value.Value
	// Overrides come before all data and Defaults after it, for keys and for interpolated variables.
	Overrides, Defaults *value.Hash
	// Legacy is set for the hiera functions, which can add ExtraLevels to a version 3 hierarchy.
	Legacy      bool
	ExtraLevels []string
}

// Answer is the result of a lookup.
type Answer struct {
	Value value.Value
	Found bool
	// Files gave the value or a part of it, highest priority first.
	Files []string
}

// search is one query in progress.
type search struct {
	*Session
	scope               Scope
	overrides, defaults *value.Hash
	legacy, globalOnly  bool
	extraLevels         []string
	// oldScope is set within a version 3 hierarchy, which has variables of its own.
	oldScope bool
	files    []string
}

// Lookup answers a query.
func (s *Session) Lookup(scope Scope, query Query) (Answer, error) {
	q := search{
		Session: s, scope: scope, overrides: query.Overrides, defaults: query.Defaults,
		legacy: query.Legacy, extraLevels: query.ExtraLevels,
	}
	if len(s.pending) == 0 {
		s.nested, s.interpolatedBytes = 0, 0
	}
	if query.Legacy {
		if err := q.limitToGlobal(); err != nil {
			return Answer{}, err
		}
	}
	v, err := q.firstOf(query.Keys, query.Merge)
	return Answer{v, v != nil, q.files}, err
}

// Explaining says which searches to explain: for the keys, and for their lookup_options.
type Explaining struct{ Keys, Options bool }

// Explain is Lookup, and also tells each layer, path and merge that it went through.
func (s *Session) Explain(scope Scope, query Query, wanted Explaining) (Answer, string, error) {
	explanation := &explainer{secrets: scope.Secrets()}
	defer func() { s.explainer = nil }()
	if wanted.Options {
		s.explainer = explanation
		if err := (&search{Session: s, scope: scope}).explainOptions(query.Keys); err != nil {
			return Answer{}, explanation.out.String(), err
		}
	}
	if s.explainer = nil; wanted.Keys {
		s.explainer = explanation
	}
	answer, err := s.Lookup(scope, query)
	return answer, explanation.out.String(), err
}

// Nearest returns the key, in the data read so far, that a missing one is most likely a slip for.
func (s *Session) Nearest(missing string) string {
	var keys []string
	for _, l := range append(slices.Collect(maps.Values(s.modules)), s.global, s.environment) {
		if l.hierarchy == nil {
			continue
		}
		for _, level := range l.hierarchy.levels {
			for _, at := range level.locations {
				for _, key := range at.data.Keys() {
					keys = append(keys, types.Text(key))
				}
			}
		}
	}
	return diagnostic.Nearest(missing, slices.Values(keys))
}

// limitToGlobal keeps old-style lookups out of an environment that has no version 5 hierarchy.
func (q *search) limitToGlobal() error {
	config, err := q.configOf(q.environment)
	q.globalOnly = q.globalOnly || config == nil || config.version < 5
	return err
}

// firstOf returns the value of the first key that has one. Here and below, a nil value means none.
func (q *search) firstOf(keys []string, merge value.Value) (value.Value, error) {
	for _, key := range keys {
		if v, found := q.overrides.Lookup(key); found {
			q.explainer.found("Found in overrides:", key, v)
			return v, nil
		}
		if v, err := q.lookup(key, merge); v != nil || err != nil {
			return v, err
		}
	}
	for _, key := range keys {
		if v, found := q.defaults.Lookup(key); found {
			q.explainer.found("Found in defaults:", key, v)
			return v, nil
		}
	}
	return nil, nil
}

func (q *search) lookup(text string, merge value.Value) (value.Value, error) {
	if text == optionsKey.text || strings.HasPrefix(text, optionsKey.text+".") {
		return nil, nil
	}
	k, err := parseKey(text)
	if err != nil {
		return nil, err
	}
	module := q.moduleLayer(k.module())
	options, err := q.optionsFor(&k, module)
	if err != nil {
		return nil, err
	}
	q.explainer.open("Searching for %q", text)
	defer q.explainer.close()
	if q.explainer != nil {
		defer q.explainer.conceal(value.Dig(options, "convert_to"))()
	}
	if merge == nil || merge == value.Undef {
		if merge = value.Dig(options, "merge"); merge != value.Undef {
			q.explainer.line("Using merge options from %q", optionsKey.text)
		}
	}
	strategy, err := parseStrategy(merge)
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", text, err)
	}
	v, err := q.inLayers(&k, module, strategy)
	if v == nil && err == nil && module != nil && !q.globalOnly {
		v, err = q.inDefaults(&k, module)
	}
	if v == nil || err != nil {
		return nil, err
	}
	return q.convert(text, v, value.Dig(options, "convert_to"))
}

func (q *search) inLayers(k *key, module *layer, strategy *strategy) (v value.Value, err error) {
	if q.globalOnly {
		v, err = q.inLayer(q.global, k, strategy)
	} else {
		layers := [...]*layer{q.global, q.environment, module}
		v, err = q.merge(k, strategy, len(layers), func(i int) (value.Value, error) { return q.inLayer(layers[i], k, strategy) })
	}
	if v == nil || err != nil {
		return nil, err
	}
	return q.dig(k, v)
}

// inDefaults searches a module's default_hierarchy, which has lookup_options of its own.
func (q *search) inDefaults(k *key, module *layer) (value.Value, error) {
	config, err := q.configOf(module)
	if config == nil || config.fallback == nil {
		return nil, err
	}
	q.explainer.open("Searching default_hierarchy of module %q", module.module)
	defer q.explainer.close()
	options, err := q.defaultOptionsFor(k, module)
	if err != nil {
		return nil, err
	}
	strategy, err := parseStrategy(value.Dig(options, "merge"))
	if err != nil {
		return nil, err
	}
	v, err := q.inLevels(module, true, k, strategy)
	if v == nil || err != nil {
		return nil, err
	}
	return q.dig(k, v)
}

func (q *search) convert(key string, v, to value.Value) (_ value.Value, err error) {
	if to == value.Undef {
		return v, nil
	}
	args, isList := to.(value.Array)
	if !isList || len(args) == 0 {
		args = value.Array{to}
	}
	args = slices.Insert(slices.Clone(args), 1, v)
	if name, ok := args[0].(value.String); ok {
		args[0], err = q.scope.Type(string(name))
	}
	if err == nil {
		v, err = q.scope.Call("new", args)
	}
	if err != nil {
		return nil, fmt.Errorf("convert_to for %s: %s", key, err.Error())
	}
	q.explainer.converted(to)
	return v, nil
}

var errRunaway = errors.New("the lookup's interpolations go past a limit")

// enter notes that a key or variable is being worked on, to catch one that needs itself.
func (s *Session) enter(name string) error {
	if slices.Contains(s.pending, name) {
		return fmt.Errorf("a lookup needs its own answer: %s -> %s", strings.Join(s.pending, " -> "), name)
	}
	if len(s.pending) >= maxDepth {
		return fmt.Errorf("%w: %s nests deeper than %d levels", errRunaway, s.pending[0], maxDepth)
	}
	s.pending = append(s.pending, name)
	return nil
}

func (s *Session) leave() { s.pending = s.pending[:len(s.pending)-1] }
