package queue

import (
	"sync"
	"time"
)

// backlog is the requests that one server holds: those waiting, and those leased to a worker.
type backlog struct {
	// announce is called, without the mutex, when a request starts to wait.
	announce func(Request)

	mutex     sync.Mutex
	waiting   [priorities][]Request
	isWaiting map[Request]bool
	// leases holds, by lease ID, the timer that returns a leased request to waiting.
	leases      map[uint64]*time.Timer
	lastLeaseID uint64
}

func newBacklog(announce func(Request)) *backlog {
	return &backlog{announce: announce, isWaiting: map[Request]bool{}, leases: map[uint64]*time.Timer{}}
}

// operation names what a command does to a backlog.
type operation string

const (
	opPush  operation = "push"
	opTake  operation = "take"
	opRenew operation = "renew"
	opRetry operation = "retry"
	opDone  operation = "done"
	opDepth operation = "depth"
)

// command is one call on a backlog. opTake reads only the priority of its Request.
type command struct {
	Operation operation `json:"operation"`
	Request   Request   `json:"request,omitzero"`
	LeaseID   uint64    `json:"lease,omitzero"`
}

// result is the response to a command. LeaseID is zero unless opTake found a request.
type result struct {
	Request Request `json:"request,omitzero"`
	LeaseID uint64  `json:"lease,omitzero"`
	Depth   int     `json:"depth"`
}

func (b *backlog) execute(c command) (r result) {
	if c.Operation == opPush {
		defer b.announce(c.Request)
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch timer := b.leases[c.LeaseID]; {
	case c.Operation == opPush:
		b.add(c.Request)
	case c.Operation == opTake:
		r = b.take(c.Request.Priority)
	case timer == nil:
	case c.Operation == opRenew:
		timer.Reset(leaseDuration)
	case c.Operation == opRetry:
		timer.Reset(retryDelay)
	case c.Operation == opDone:
		timer.Stop()
		delete(b.leases, c.LeaseID)
	}
	r.Depth = len(b.isWaiting) + len(b.leases)
	return r
}

func (b *backlog) add(request Request) {
	if !b.isWaiting[request] {
		b.isWaiting[request] = true
		b.waiting[request.Priority] = append(b.waiting[request.Priority], request)
	}
}

func (b *backlog) take(priority Priority) result {
	if len(b.waiting[priority]) == 0 {
		return result{}
	}
	b.lastLeaseID++
	leased := result{Request: b.waiting[priority][0], LeaseID: b.lastLeaseID}
	b.waiting[priority] = b.waiting[priority][1:]
	delete(b.isWaiting, leased.Request)
	b.leases[leased.LeaseID] = time.AfterFunc(leaseDuration, func() { b.expire(leased) })
	return leased
}

func (b *backlog) expire(leased result) {
	b.mutex.Lock()
	if b.leases[leased.LeaseID] != nil {
		delete(b.leases, leased.LeaseID)
		b.add(leased.Request)
	}
	b.mutex.Unlock()
	b.announce(leased.Request)
}

// waitingPriorities reports, for each priority, whether a request is waiting.
func (b *backlog) waitingPriorities() (hasWaiting [priorities]bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for priority, requests := range b.waiting {
		hasWaiting[priority] = len(requests) > 0
	}
	return hasWaiting
}
