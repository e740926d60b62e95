package queue

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"bunraku/events"
	"bunraku/events/wait"
)

const (
	// backlogPrefix and a time-ordered UUID make the subject on which a server takes commands.
	backlogPrefix = "queue.backlog."
	// announcePrefix, a priority and a node make the subject that announces a waiting
	// request. Announcements and heartbeats have the sender's backlog as their reply subject.
	announcePrefix   = "queued."
	heartbeatSubject = "queue.heartbeat"

	heartbeatInterval = time.Second
	// peerTimeout is how long a server may send no heartbeat before its requests count as lost.
	peerTimeout = 4 * time.Second
	// commandTimeout is how long a server may take to respond before the same applies.
	commandTimeout = time.Second
)

// peer is what is known of another server's backlog.
type peer struct {
	lastSeen   time.Time
	hasWaiting [priorities]bool
}

func (q *Queue) subscribe() error {
	handlers := map[string]nats.MsgHandler{announcePrefix + ">": q.handleAnnouncement, heartbeatSubject: q.handleHeartbeat}
	if q.local != nil {
		handlers[q.subject] = q.handleCommand
	}
	for subject, handler := range handlers {
		if _, err := q.broker.Conn.Subscribe(subject, handler); err != nil {
			return err
		}
	}
	return nil
}

// announce wakes this process's workers and all others.
func (q *Queue) announce(request Request) {
	q.wake()
	// If this is lost, the next heartbeat says the same.
	_ = q.broker.Conn.PublishRequest(announcePrefix+request.Priority.String()+"."+events.NodeToken(request.Node), q.subject, nil)
}

func (q *Queue) handleAnnouncement(message *nats.Msg) {
	var hasWaiting [priorities]bool
	for priority := range priorities {
		hasWaiting[priority] = strings.HasPrefix(message.Subject, announcePrefix+priority.String()+".")
	}
	q.observePeer(message.Reply, hasWaiting)
}

func (q *Queue) handleHeartbeat(message *nats.Msg) {
	var hasWaiting [priorities]bool
	if json.Unmarshal(message.Data, &hasWaiting) == nil {
		q.observePeer(message.Reply, hasWaiting)
	}
}

func (q *Queue) handleCommand(message *nats.Msg) {
	var received command
	if json.Unmarshal(message.Data, &received) != nil || received.Request.Priority < 0 || received.Request.Priority >= priorities {
		return
	}
	if response, err := json.Marshal(q.local.execute(received)); err == nil && message.Reply != "" {
		_ = message.Respond(response) // The sender's timeout covers a lost response.
	}
}

// observePeer records that a server is up. Only takeFromPeers clears hasWaiting.
func (q *Queue) observePeer(subject string, hasWaiting [priorities]bool) {
	if subject == q.subject || !strings.HasPrefix(subject, backlogPrefix) {
		return
	}
	q.mutex.Lock()
	known := q.peers[subject]
	known.lastSeen = time.Now()
	for priority, waiting := range hasWaiting {
		known.hasWaiting[priority] = known.hasWaiting[priority] || waiting
	}
	q.peers[subject] = known
	q.mutex.Unlock()
	if slices.Contains(hasWaiting[:], true) {
		q.wake()
	}
}

// dropPeers forgets the servers that match, and signals the loss of their requests.
func (q *Queue) dropPeers(matches func(subject string, known peer) bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	peerCount := len(q.peers)
	maps.DeleteFunc(q.peers, matches)
	if len(q.peers) < peerCount {
		select {
		case q.lost <- struct{}{}:
		default:
		}
	}
}

// listPeers returns the subjects of the other servers' backlogs, oldest server first.
func (q *Queue) listPeers() []string {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return slices.Sorted(maps.Keys(q.peers))
}

// clearWaiting resets a peer's flag for one priority, and returns its previous value.
func (q *Queue) clearWaiting(subject string, priority Priority) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	known := q.peers[subject]
	if !known.hasWaiting[priority] {
		return false
	}
	known.hasWaiting[priority] = false
	q.peers[subject] = known
	return true
}

// callPeer runs a command on another server. One that does not respond is dropped until its next heartbeat.
func (q *Queue) callPeer(ctx context.Context, subject string, c command) (response result, ok bool) {
	attempt, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	message, err := q.broker.Conn.RequestWithContext(attempt, subject, encode(c))
	if err == nil && json.Unmarshal(message.Data, &response) == nil {
		return response, true
	}
	if ctx.Err() == nil {
		q.dropPeers(func(other string, _ peer) bool { return other == subject })
	}
	return result{}, false
}

func (q *Queue) takeFromPeers(ctx context.Context, priority Priority) *Job {
	for _, subject := range q.listPeers() {
		// A server that cannot store a catalog leaves the others' requests alone.
		if !q.clearWaiting(subject, priority) || q.broker.Writable() != nil {
			continue
		}
		leased, _ := q.callPeer(ctx, subject, command{Operation: opTake, Request: Request{Priority: priority}})
		if leased.LeaseID == 0 {
			continue
		}
		var hasWaiting [priorities]bool
		hasWaiting[priority] = leased.Depth > 1
		q.observePeer(subject, hasWaiting)
		return newJob(leased.Request, func(op operation) {
			_ = q.broker.Conn.Publish(subject, encode(command{Operation: op, LeaseID: leased.LeaseID})) // See Job.send.
		})
	}
	return nil
}

// RunHeartbeats sends this server's heartbeats and expires silent peers until ctx ends.
func (q *Queue) RunHeartbeats(ctx context.Context) {
	for ok := true; ok; ok = wait.For(ctx, heartbeatInterval) == nil {
		if q.local != nil {
			_ = q.broker.Conn.PublishRequest(heartbeatSubject, q.subject, encode(q.local.waitingPriorities())) // The next one replaces it.
		}
		q.dropPeers(func(_ string, known peer) bool { return time.Since(known.lastSeen) > peerTimeout })
	}
}

func encode[T command | [priorities]bool](message T) []byte {
	text, _ := json.Marshal(message, jsontext.AllowInvalidUTF8(true)) // These types always encode.
	return text
}
