package worker

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/events/catalog"
	"bunraku/events/value"
	"bunraku/projections"
)

// compileLimit ends a compile that nothing else has.
const compileLimit = 10 * time.Minute

// ErrUnrecorded says that a compile met a volatile call that it may not make,
// and whose outcome is not on record.
var ErrUnrecorded = errors.New("the outcome of this call is not on record")

// Options say how a compile treats volatile calls, and what else it gives.
type Options struct {
	// Recorded outcomes are used first, each once.
	Recorded []inputs.CallRead
	// Live lets the compile make any other call. Without it, nothing outside is touched.
	Live       bool
	Provenance bool
}

// Compile runs a plan, and writes nothing. The result is never nil: it holds
// the reads of a failed compile too.
func (e *Engine) Compile(ctx context.Context, plan *Plan, options Options) (*compiler.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, compileLimit, fmt.Errorf("the compile took over %s", compileLimit))
	defer cancel()
	request := compiler.Request{
		Version: VersionOf(plan.Deployment, value.Int(time.Now().Unix())), UUID: uuid.NewString(), Provenance: options.Provenance,
	}
	answers := e.newWorld(ctx, plan, options)
	result, err := plan.Environment.Compile(ctx, plan.Node, answers, request)
	result.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(result.Secrets, answers.secrets))))
	if answers.unknown != nil {
		// Ruby may have rescued the error and gone on to a wrong catalog.
		err = answers.unknown
	}
	return result, err
}

// VersionOf returns a catalog's version: the deployment's, if it has one.
func VersionOf(deployment *projections.Deployment, otherwise value.Value) value.Value {
	if deployment.Version != "" {
		return value.String(deployment.Version)
	}
	return otherwise
}

// World returns what one evaluation of a plan sees of other nodes and the outside.
func (e *Engine) World(ctx context.Context, plan *Plan, options Options) inputs.World {
	return e.newWorld(ctx, plan, options)
}

type world struct {
	ctx    context.Context
	engine *Engine
	plan   *Plan
	live   bool
	// recorded holds the unused outcomes of each call, in the order made.
	recorded map[string][]inputs.Outcome
	unknown  error
	// secrets are those of the exports that were collected.
	secrets []string
}

func (e *Engine) newWorld(ctx context.Context, plan *Plan, options Options) *world {
	w := &world{ctx: ctx, engine: e, plan: plan, live: options.Live, recorded: map[string][]inputs.Outcome{}}
	for _, read := range options.Recorded {
		key := callKey(read.Call)
		w.recorded[key] = append(w.recorded[key], read.Outcome)
	}
	return w
}

func callKey(call inputs.Call) string {
	return string(appendData([]byte(call.Kind+" "), call.Arguments))
}

func appendData(out []byte, data value.Data) []byte {
	if data.Value == nil {
		return value.AppendExact(out, value.Undef)
	}
	return value.AppendExact(out, data.Value)
}

// Exports implements inputs.World.
func (w *world) Exports(selector catalog.Selector) ([]catalog.Export, error) {
	found, err := w.engine.selection(w.plan.State, selector)
	w.secrets = append(w.secrets, found.Secrets()...)
	return found.For(w.plan.Node.Certname), err
}

// Query implements inputs.World.
func (w *world) Query(query value.Value) (value.Value, error) {
	return w.engine.Fleet.Answer(w.ctx, w.plan.State, query)
}

// Outcome implements inputs.World.
func (w *world) Outcome(call inputs.Call, perform func() inputs.Outcome) (inputs.Outcome, error) {
	key := callKey(call)
	if unused := w.recorded[key]; len(unused) > 0 {
		w.recorded[key] = unused[1:]
		return unused[0], nil
	}
	if w.live {
		return perform(), nil
	}
	w.unknown = fmt.Errorf("%s: %w", placeOf(call), ErrUnrecorded)
	return inputs.Outcome{}, ErrUnrecorded
}

// selection is a selector's answer, good while its candidates are the same.
type selection struct {
	selector   catalog.Selector
	datacenter string
	candidates projections.Table[*projections.Exporter]
	found      projections.Selection
}

// selection matches a selector once for all the nodes that use it.
func (e *Engine) selection(state *projections.State, selector catalog.Selector) (projections.Selection, error) {
	key, err := json.Marshal(selector)
	if err != nil {
		return projections.Selection{}, fmt.Errorf("the query of a %s collector: %w", selector.Type, err)
	}
	candidates := state.Exports.Candidates(selector)
	known, found := e.selections.Get(string(key))
	if !found || !known.candidates.Same(candidates) || known.datacenter != state.Datacenter {
		known = &selection{selector, state.Datacenter, candidates, state.Select(selector)}
		e.removeStaleSelections(state)
		e.selections.Add(string(key), known)
	}
	return known.found, nil
}

// sizeOfSelection leaves out the exports, which the state holds too while the selection is current.
func sizeOfSelection(key string, known *selection) int {
	const bytesPerCandidate = 128
	return 2*len(key) + bytesPerCandidate*max(known.candidates.Len(), known.found.Len())
}

// removeStaleSelections releases the exports that only superseded selections hold, at most once a second.
func (e *Engine) removeStaleSelections(state *projections.State) {
	now := time.Now().Unix()
	if e.lastSweep.Swap(now) != now {
		e.selections.RemoveFunc(func(known *selection) bool { return !known.candidates.Same(state.Exports.Candidates(known.selector)) })
	}
}
