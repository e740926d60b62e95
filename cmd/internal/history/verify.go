package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"bunraku/cmd/internal/control"
	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/catalog/diff"
	"bunraku/events/catalogs"
	"bunraku/events/journal"
	"bunraku/projections"
	"bunraku/projections/live"
)

// VerifyRequest chooses the catalogs to compile again. The whole log is checked regardless.
type VerifyRequest struct {
	Node  string         `json:"node,omitzero"`
	Since control.Moment `json:"since,omitzero"`
	Until control.Moment `json:"until,omitzero"`
}

func (r VerifyRequest) takes(event events.Event) bool {
	return (r.Node == "" || r.Node == event.Node) &&
		(r.Since.IsZero() || r.Since.Compare(event.Sequence, event.Time) >= 0) &&
		(r.Until.IsZero() || r.Until.Compare(event.Sequence, event.Time) <= 0)
}

// Verification is the outcome of a replay.
type Verification struct {
	Events  int `json:"events"`
	Matched int `json:"matched"`
	// Trimmed counts the catalogs whose inputs retention has dropped.
	Trimmed    int        `json:"trimmed,omitzero"`
	Mismatches []Mismatch `json:"mismatches,omitempty"`
	// Damage says what is wrong with the store itself. It ends the replay.
	Damage string `json:"damage,omitzero"`
}

// Mismatch is a catalog that the log's own inputs do not give again.
type Mismatch struct {
	Sequence uint64 `json:"sequence"`
	Node     string `json:"node"`
	Problem  string `json:"problem"`
	// Compiler is the version that compiled it, if that is not this one.
	Compiler string        `json:"compiler,omitzero"`
	Changes  []diff.Change `json:"changes,omitempty"`
}

// Progress is told how much of a long job is done. Calls do not overlap.
type Progress func(done, total int)

// A mismatch shows this many differences at most.
const shownChanges = 5

type verifier struct {
	History
	progress Progress
	total    int

	mutex  sync.Mutex
	result Verification
}

// Verify rebuilds the projections from the start of the log, and compiles each
// catalog again from the state that its compile saw.
func (h History) Verify(ctx context.Context, request VerifyRequest, progress Progress) (Verification, error) {
	v := &verifier{History: h, progress: progress}
	err := v.run(ctx, request)
	if err != nil && ctx.Err() == nil {
		v.result.Damage, err = err.Error(), nil
	}
	slices.SortFunc(v.result.Mismatches, func(a, b Mismatch) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return v.result, err
}

// wantedStates counts, for each position, the checks that need the state at it.
func (v *verifier) wantedStates(ctx context.Context, request VerifyRequest, head uint64) (map[uint64]int, error) {
	wanted := map[uint64]int{}
	for _, filter := range []journal.Filter{{Until: head, Node: request.Node, Topic: "catalog"}, {Until: head, Topic: "checkpoint"}} {
		for event, err := range v.Store.Log.Read(ctx, filter) {
			if err != nil {
				return nil, err
			}
			if position, needed := stateFor(event, request); needed {
				wanted[position]++
				v.total++
			}
		}
	}
	return wanted, nil
}

func stateFor(event events.Event, request VerifyRequest) (position uint64, needed bool) {
	switch body := event.Body.(type) {
	case *events.CatalogPublished:
		return body.Basis.Position, request.takes(event)
	case *events.Checkpoint:
		return body.At.Sequence, body.Format == events.SupportedVersion()
	}
	return 0, false
}

func (v *verifier) run(ctx context.Context, request VerifyRequest) error {
	head, err := v.Store.Log.Head(ctx)
	if err != nil {
		return err
	}
	wanted, err := v.wantedStates(ctx, request, head)
	if err != nil {
		return err
	}
	first, err := v.Store.Log.Origin(ctx)
	if err != nil {
		return err
	}
	state, origin, err := live.Restore(ctx, v.Store, first)
	if err != nil {
		return err
	}
	kept := map[uint64]*projections.State{state.Sequence: state}
	checks, checking := errgroup.WithContext(ctx)
	checks.SetLimit(runtime.GOMAXPROCS(0))
	_, err = v.Store.Log.Replay(checking, origin, head, func(event events.Event) error {
		v.result.Events++
		if position, needed := stateFor(event, request); needed {
			past := kept[position]
			if wanted[position]--; wanted[position] == 0 {
				delete(kept, position)
			}
			checks.Go(func() error { return v.check(checking, event, past) })
		}
		if state = state.Apply(event); wanted[event.Sequence] > 0 {
			kept[event.Sequence] = state
		}
		return nil
	})
	return cmp.Or(checks.Wait(), err)
}

// check holds one event against the state that it was made from, which is nil if retention dropped it.
func (v *verifier) check(ctx context.Context, event events.Event, past *projections.State) (err error) {
	var mismatch *Mismatch
	published, isCatalog := event.Body.(*events.CatalogPublished)
	if past != nil && isCatalog {
		mismatch, err = v.checkCatalog(ctx, event, published, past)
	} else if past != nil {
		err = v.checkCheckpoint(ctx, event.Body.(*events.Checkpoint), past)
	}
	if err != nil {
		return fmt.Errorf("event %d: %w", event.Sequence, err)
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	switch {
	case !isCatalog:
		v.total--
	case past == nil:
		v.result.Trimmed++
	case mismatch != nil:
		v.result.Mismatches = append(v.result.Mismatches, *mismatch)
	default:
		v.result.Matched++
	}
	v.progress(v.result.Matched+v.result.Trimmed+len(v.result.Mismatches), v.total)
	return nil
}

func (v *verifier) checkCheckpoint(ctx context.Context, checkpoint *events.Checkpoint, rebuilt *projections.State) error {
	want, err := digestOf(rebuilt)
	if err != nil {
		return err
	}
	text, err := v.Store.Blobs.Reader(ctx, checkpoint.State)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, text); err != nil || events.Hash(sum.Sum(nil)) == want {
		return err
	}
	// Another release may spell the same state differently. Only then is it worth a third copy of the fleet.
	stored, _, err := live.Restore(ctx, v.Store, checkpoint)
	if err != nil {
		return err
	}
	if got, err := digestOf(stored); err != nil || got == want {
		return err
	}
	return errors.New("this checkpoint holds another state than the events before it give")
}

func digestOf(state *projections.State) (events.Hash, error) {
	sum := sha256.New()
	_, err := events.EncodeTo(sum, state)
	return events.Hash(sum.Sum(nil)), err
}

// checkCatalog returns an error for damage, and a mismatch for a compile that differs.
func (v *verifier) checkCatalog(ctx context.Context, event events.Event, published *events.CatalogPublished, past *projections.State) (*Mismatch, error) {
	if err := v.Store.Catalogs.Check(ctx, published.Catalog); err != nil {
		return nil, err
	}
	_, result, err := v.recompile(ctx, past, event.Node, published, false)
	if err == nil {
		exports := past.Apply(event).Exports.Of("", event.Node)
		if !past.Nodes.Get(event.Node).Accepts(published.Basis.Position) || exports.Holds(result.Exports) {
			return nil, nil
		}
		err = errors.New("compiling it again gives other exports")
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	mismatch := &Mismatch{Sequence: event.Sequence, Node: event.Node, Problem: err.Error()}
	if published.Basis.Compiler != worker.Version() {
		mismatch.Compiler = published.Basis.Compiler
	}
	if !errors.Is(err, errOtherCatalog) {
		return mismatch, nil
	}
	stored, secrets, err := v.load(ctx, Entry{published: published})
	if err != nil {
		return nil, err
	}
	if hash, err := catalogs.Hash(stored); err != nil || hash != published.Catalog.Hash {
		return nil, cmp.Or(err, errors.New("the stored catalog does not have the hash that its event names"))
	}
	changes := diff.Catalogs(stored, result.Catalog, secrets.With(result.Mask()))
	mismatch.Changes = changes[:min(len(changes), shownChanges)]
	return mismatch, nil
}

// Passed reports whether the store is whole and every catalog matched.
func (v Verification) Passed() bool { return v.Damage == "" && len(v.Mismatches) == 0 }
