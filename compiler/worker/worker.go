package worker

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/queue"
	"bunraku/events/recent"
	"bunraku/events/wait"
	"bunraku/projections"
	"bunraku/projections/live"
)

// retryPause keeps a worker from spinning while the store is out of reach.
const retryPause = time.Second

// Worker compiles the nodes that the queue names. A request is only a hint: the
// worker checks the node against the current state, and compiles if it must.
type Worker struct {
	Engine *Engine
	View   *live.View
	// Name is the actor of the worker's events.
	Name string
	// Slots is how many compiles run at once, besides one kept for waiting
	// agents. Zero means one for each core.
	Slots  int
	Logger zerolog.Logger
	// Compiled, if set, is told of each compile.
	Compiled func(reason events.Reason, took time.Duration, err error)

	// busy holds, for each node being compiled, a channel that closes when it is done.
	busy   sync.Map
	logged *recent.Cache[events.Hash, struct{}]
}

// Run works until the context ends.
func (w *Worker) Run(ctx context.Context) {
	w.logged = recent.NewCache(messageCacheBytes, recent.FixedSize[events.Hash, struct{}])
	slots := w.Slots
	if slots == 0 {
		slots = runtime.GOMAXPROCS(0)
	}
	var running sync.WaitGroup
	running.Go(func() { w.serve(ctx, queue.Urgent) })
	for range slots {
		running.Go(func() { w.serve(ctx, queue.Background) })
	}
	running.Wait()
}

func (w *Worker) serve(ctx context.Context, lowest queue.Priority) {
	for {
		err := w.takeOne(ctx, lowest)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			w.Logger.Error().Err(err).Msg("a compile request will be tried again")
			if wait.For(ctx, retryPause) != nil {
				return
			}
		}
	}
}

func (w *Worker) takeOne(ctx context.Context, lowest queue.Priority) error {
	job, err := w.Engine.store.Queue.Next(ctx, lowest)
	if err != nil {
		return err
	}
	defer w.claim(job.Node)()
	for {
		err := w.refresh(ctx, job.Request)
		if journal.IsConflict(err) {
			// Another worker published first. Its result may or may not be current.
			continue
		}
		if err != nil {
			job.Retry()
		} else {
			job.Done()
		}
		return err
	}
}

// claim waits until no other slot has the node, and returns what gives it up.
func (w *Worker) claim(node string) (release func()) {
	mine := make(chan struct{})
	for {
		theirs, taken := w.busy.LoadOrStore(node, mine)
		if !taken {
			return func() {
				w.busy.Delete(node)
				close(mine)
			}
		}
		<-theirs.(chan struct{})
	}
}

func (w *Worker) refresh(ctx context.Context, request queue.Request) error {
	state, err := w.View.Current(ctx)
	if err != nil {
		return err
	}
	node := state.Nodes.Get(request.Node)
	if !node.Active() {
		return nil
	}
	verdict, err := w.Engine.Check(ctx, state, node)
	if err != nil || verdict.Reason == "" || verdict.Unsettled() && request.Priority != queue.Urgent {
		return err
	}
	attempt := &attempt{Worker: w, state: state, node: node, verdict: verdict, cause: causeOf(state, node, verdict.Reason)}
	return attempt.run(w.Engine.withStorageAccount(ctx, state, node, verdict.Reason))
}

// causeOf finds the latest event of the kind that a reason names.
func causeOf(state *projections.State, node *projections.Node, reason events.Reason) projections.Stamp {
	latest := node.Submission.Stamp
	consider := func(stamp projections.Stamp) {
		if stamp.Sequence > latest.Sequence {
			latest = stamp
		}
	}
	switch {
	case node.Refusal != nil:
		consider(node.Refusal.Stamp)
	case reason == events.CodeChanged:
		return state.ReleaseOf(node).Stamp
	case reason == events.ExportsChanged:
		return lastExportChange(state, node)
	case reason == events.SetupChanged || reason == events.Retried:
		consider(state.ReleaseOf(node).Stamp)
	}
	return latest
}
