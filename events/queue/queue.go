// Package queue is the nodes that await a compile.
//
// A request is only a flag that a node is out of date, and the log can always
// say again who is. So each server keeps a backlog in its own memory, from which
// any member or worker takes requests over the bus. It is no JetStream stream:
// one in memory elects no leader after two of three members restart, and one on
// disk would add several syncs to every compile.
package queue

import (
	"context"
	"errors"
	"sync"

	"github.com/google/uuid"

	"bunraku/events/stream"
)

// Priority orders requests.
type Priority int

// The priorities, highest first.
const (
	// Urgent is for an agent that is waiting.
	Urgent Priority = iota
	Background
	priorities
)

func (p Priority) String() string { return [...]string{"urgent", "background"}[p] }

// Request asks for one node's catalog to be brought up to date.
type Request struct {
	Node     string   `json:"node"`
	Priority Priority `json:"priority"`
}

// Queue is one process's access to the backlogs of all servers of a datacenter.
type Queue struct {
	broker stream.Broker
	// local is this server's backlog, which takes commands on subject. It is nil in a worker.
	local   *backlog
	subject string
	lost    chan struct{}

	mutex sync.Mutex
	// peers holds the other servers, by the subject of their backlog.
	peers map[string]peer
	// pushed is closed, and replaced, at each new request.
	pushed chan struct{}
}

// Open joins the queue, with a backlog if isServer is set. The caller runs RunHeartbeats.
func Open(broker stream.Broker, isServer bool) (*Queue, error) {
	q := &Queue{broker: broker, lost: make(chan struct{}, 1), peers: map[string]peer{}, pushed: make(chan struct{})}
	if isServer {
		q.local, q.subject = newBacklog(q.announce), backlogPrefix+uuid.Must(uuid.NewV7()).String()
	}
	return q, q.subscribe()
}

func (q *Queue) wake() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	close(q.pushed)
	q.pushed = make(chan struct{})
}

func (q *Queue) nextPush() <-chan struct{} {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.pushed
}

// Push adds a request, unless the node has one waiting at that priority. One
// that arrives during a compile is handed out at once, so a node may be compiled
// twice at the same time.
//
// An urgent request stays with the server at which the agent waits. Background requests
// go to the oldest server that responds, so that all members' requests for a node coalesce.
func (q *Queue) Push(ctx context.Context, request Request) error {
	push := command{Operation: opPush, Request: request}
	for _, subject := range q.listPeers() {
		if q.local != nil && (request.Priority == Urgent || q.subject < subject) {
			break
		}
		if _, ok := q.callPeer(ctx, subject, push); ok {
			return nil
		}
	}
	if q.local == nil {
		return errors.New("no server accepted the compile request")
	}
	q.local.execute(push)
	return nil
}

// Next waits for a request of the given priority or a higher one.
func (q *Queue) Next(ctx context.Context, lowest Priority) (*Job, error) {
	for ctx.Err() == nil {
		pushed := q.nextPush()
		for priority := range lowest + 1 {
			if job := q.take(ctx, priority); job != nil {
				return job, nil
			}
		}
		select {
		case <-pushed:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (q *Queue) take(ctx context.Context, priority Priority) *Job {
	if q.local != nil {
		if leased := q.local.execute(command{Operation: opTake, Request: Request{Priority: priority}}); leased.LeaseID != 0 {
			return newJob(leased.Request, func(op operation) { q.local.execute(command{Operation: op, LeaseID: leased.LeaseID}) })
		}
	}
	return q.takeFromPeers(ctx, priority)
}

// Depth returns how many requests are waiting or being worked on, at all servers that respond.
func (q *Queue) Depth(ctx context.Context) (depth int, _ error) {
	if q.local != nil {
		depth = q.local.execute(command{Operation: opDepth}).Depth
	}
	for _, subject := range q.listPeers() {
		response, _ := q.callPeer(ctx, subject, command{Operation: opDepth})
		depth += response.Depth
	}
	return depth, ctx.Err()
}

// Lost receives a value after another server has stopped responding, with whatever requests it held.
func (q *Queue) Lost() <-chan struct{} { return q.lost }
