package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"bunraku/agent/client"
	"bunraku/agent/system"
	"bunraku/events"
	"bunraku/events/wait"
)

// subscribeLimit is how long the first run waits for the subscription. The
// server treats a subscriber's check-in differently during a rollout.
const subscribeLimit = 5 * time.Second

// inbox merges the notices that arrive during a run into one.
type inbox struct {
	mutex  sync.Mutex
	latest events.Notice
	signal chan struct{}
}

func (i *inbox) put(notice events.Notice) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	notice.Resync = notice.Resync || i.latest.Resync
	i.latest = notice
	select {
	case i.signal <- struct{}{}:
	default:
	}
}

func (i *inbox) take() events.Notice {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	notice := i.latest
	i.latest = events.Notice{}
	return notice
}

// Serve stays subscribed until ctx ends. It applies each catalog that is
// pushed, and makes a full run at every interval to correct drift.
func (a *Agent) Serve(ctx context.Context) {
	a.subscriber = true
	notices := &inbox{signal: make(chan struct{}, 1)}
	var subscription sync.WaitGroup
	defer subscription.Wait()
	subscription.Go(func() { client.Subscribe(ctx, a.Client, notices.put) })

	if wait.For(ctx, rand.N(a.Splay+1)) != nil {
		return
	}
	interval := time.NewTimer(subscribeLimit)
	var retry <-chan time.Time
	var backoff client.Backoff
	// full stays set until a full run has been made.
	full := true
	for {
		select {
		case <-ctx.Done():
			return
		case <-interval.C:
			full = true
		case <-retry:
		case <-notices.signal:
			notice := notices.take()
			full = full || notice.Resync
			if !full && retry == nil && a.last != nil && notice.Hash.String() == a.last.edition.Hash {
				continue
			}
		}
		var err error
		if !full {
			_, err = a.catchUp(ctx)
			full = errors.Is(err, client.ErrOutOfStep)
		}
		if full {
			if _, err = a.Run(ctx); err == nil {
				full = false
				interval.Reset(a.Interval)
			}
		}
		if retry = nil; err == nil {
			backoff = client.Backoff{}
		} else if ctx.Err() == nil {
			a.Log.Warn().Err(err).Msg("no run was made")
			if worthRetrying(err) || full {
				retry = time.After(backoff.Next())
			}
		}
		// An agent is idle nearly all the time, on a host that has better uses for memory.
		system.Shrink()
	}
}

// worthRetrying is false for a failure that the next notice supersedes, such as that of a compile.
func worthRetrying(err error) bool {
	return errors.Is(err, ErrLocked) || errors.Is(err, ErrDisabled) || client.Unreachable(err)
}
