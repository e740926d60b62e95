package history

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"bunraku/compiler/inputs"
	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/live"
)

// A trial stops following exports after this many rounds.
const mostRounds = 10

// outcome is a node's catalog in one state, or why it has none.
type outcome struct {
	catalog *catalog.Catalog
	exports []*catalog.Resource
	secrets mask.Mask
	// exportSet is set for a compile's exports.
	exportSet events.ExportSet
	failure   string
	// unknown is set when the failure is a volatile call that was not allowed.
	unknown bool
}

// trial settles the fleet in a state that is in no log. It keeps no catalog.
type trial struct {
	History
	state      *projections.State
	allowCalls bool
	// compiled, if set, sees each compile. A later one of a node supersedes an earlier.
	compiled func(ctx context.Context, certname string, result outcome) error
	progress Progress

	mutex sync.Mutex
	// collectors holds, for each node that was compiled, what it collected.
	collectors  map[string][]catalog.Selector
	done, total int
	// queries holds, for each node that was compiled, its PuppetDB queries.
	queries map[string][]value.Value
	// unsettled are the nodes whose exports were still moving at the end.
	unsettled []string
}

// settle compiles the nodes that are out of date, then the collectors of the
// exports that this changed, and so on.
func (t *trial) settle(ctx context.Context) error {
	t.collectors, t.queries = map[string][]catalog.Selector{}, map[string][]value.Value{}
	pending, err := t.outOfDate(ctx)
	for round := 0; err == nil && len(pending) > 0; round++ {
		if round == mostRounds {
			t.unsettled = pending
			break
		}
		before := t.state
		if err = t.compileAll(ctx, pending); err == nil {
			pending, err = t.collectorsOfChanges(before)
		}
	}
	return err
}

func (t *trial) outOfDate(ctx context.Context) ([]string, error) {
	var active, stale []string
	for name, node := range t.state.Nodes.All() {
		if node.Active() {
			active = append(active, name)
		}
	}
	err := each(ctx, active, func(ctx context.Context, certname string) error {
		node := t.state.Nodes.Get(certname)
		verdict, err := t.Engine.Check(ctx, t.state, node)
		if verdict != (worker.Verdict{}) || node.Failure != nil {
			t.mutex.Lock()
			defer t.mutex.Unlock()
			stale = append(stale, certname)
		}
		return err
	})
	return stale, err
}

// each runs a job for each node, on all processors.
func each(ctx context.Context, certnames []string, job func(context.Context, string) error) error {
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.SetLimit(runtime.GOMAXPROCS(0))
	for _, certname := range certnames {
		jobs.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return job(ctx, certname)
		})
	}
	return jobs.Wait()
}

func (t *trial) compileAll(ctx context.Context, certnames []string) error {
	t.total += len(certnames)
	exported := map[string]events.ExportSet{}
	err := each(ctx, certnames, func(ctx context.Context, certname string) error {
		result, reads, err := t.compile(ctx, certname)
		if err == nil && t.compiled != nil {
			err = t.compiled(ctx, certname, result)
		}
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.collectors[certname], t.queries[certname] = reads.Selectors, nil
		for _, read := range reads.Queries {
			t.queries[certname] = append(t.queries[certname], read.Query)
		}
		if result.catalog != nil && !t.state.Exports.Of("", certname).HoldsExportSet(result.exportSet) {
			exported[certname] = result.exportSet
		}
		t.done++
		t.progress(t.done, t.total)
		return err
	})
	for _, certname := range slices.Sorted(maps.Keys(exported)) {
		t.state = t.state.SupposeExports(certname, exported[certname])
	}
	return err
}

func (t *trial) compile(ctx context.Context, certname string) (result outcome, reads inputs.Reads, err error) {
	options := worker.Options{Live: t.allowCalls}
	if basis := t.state.Nodes.Get(certname).Basis(); basis != nil {
		if options.Recorded, err = t.Engine.Calls(ctx, basis.Calls); err != nil {
			return result, reads, err
		}
	}
	plan, err := t.Engine.Plan(ctx, t.state, certname)
	if _, unfit := errors.AsType[*worker.InputError](err); unfit {
		return outcome{failure: err.Error()}, reads, nil
	} else if err != nil {
		return result, reads, err
	}
	compiled, failure := t.Engine.Compile(ctx, plan, options)
	if failure != nil {
		result = outcome{failure: worker.ErrorMessage(failure, compiled.Secrets).Text, unknown: errors.Is(failure, worker.ErrUnrecorded)}
	} else {
		result = outcome{catalog: compiled.Catalog, exports: compiled.Exports, secrets: compiled.Mask(), exportSet: worker.NewExportSet(compiled)}
	}
	return result, compiled.Reads(), ctx.Err()
}

// collectorsOfChanges lists the nodes that collect something else now than in an earlier state.
func (t *trial) collectorsOfChanges(before *projections.State) (collectors []string, err error) {
	if before.Exports.Same(t.state.Exports) {
		return nil, nil
	}
	selections := map[string][2]projections.Selection{}
	for name, node := range t.state.Nodes.All() {
		for _, selector := range t.selectorsOf(node) {
			if before.Exports.Candidates(selector).Same(t.state.Exports.Candidates(selector)) {
				continue
			}
			key, err := json.Marshal(selector)
			if err != nil {
				return nil, err
			}
			found, known := selections[string(key)]
			if !known {
				found = [2]projections.Selection{before.Select(selector), t.state.Select(selector)}
				selections[string(key)] = found
			}
			if found[0].DigestFor(name) != found[1].DigestFor(name) {
				collectors = append(collectors, name)
				break
			}
		}
	}
	return collectors, nil
}

func (t *trial) selectorsOf(node *projections.Node) []catalog.Selector {
	selectors, compiled := t.collectors[node.Name]
	if !compiled && node.Active() && node.Basis() != nil {
		for _, collected := range node.Basis().Collectors {
			selectors = append(selectors, collected.Selector)
		}
	}
	return selectors
}

// outcomeOf gives a node's settled catalog: the stored one, unless the trial had to compile it.
func (t *trial) outcomeOf(ctx context.Context, certname string, like *catalog.Catalog) (result outcome, err error) {
	if _, compiled := t.collectors[certname]; compiled {
		result, _, err = t.compile(ctx, certname)
		return result, err
	}
	return t.stored(ctx, certname, like)
}

var catalogTexts = sync.Pool{New: func() any { return new([]byte) }}

// stored gives a node's last good catalog, if it has one. A catalog that is
// like it, which may be nil, saves decoding what they share.
func (t *trial) stored(ctx context.Context, certname string, like *catalog.Catalog) (result outcome, err error) {
	published := t.state.Nodes.Get(certname).Catalog
	if published == nil {
		return result, nil
	}
	if exporter := t.state.Exports.Of("", certname); exporter != nil {
		result.exports = exporter.Resources
	}
	text := catalogTexts.Get().(*[]byte)
	defer catalogTexts.Put(text)
	if *text, err = t.Store.Catalogs.AppendJSON(ctx, (*text)[:0], published.Ref); err != nil {
		return result, err
	}
	if result.catalog, err = catalog.ParseLike(*text, cmp.Or(like, &catalog.Catalog{})); err == nil {
		result.secrets, err = live.LoadMask(ctx, t.Store, projections.MaskSources{}.With(published.Secrets, published.Redactions))
	}
	return result, err
}
