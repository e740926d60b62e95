package queue_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"bunraku/events/queue"
	"bunraku/events/store"
	"bunraku/events/storetest"
	"bunraku/events/stream"
)

type tester struct {
	*testing.T
	queue *queue.Queue
}

func (t tester) push(node string, priority queue.Priority) {
	t.Helper()
	if err := t.queue.Push(t.Context(), queue.Request{Node: node, Priority: priority}); err != nil {
		t.Error(err)
	}
}

func (t tester) expect(lowest queue.Priority, node string) *queue.Job {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	job, err := t.queue.Next(ctx, lowest)
	if err != nil || job.Node != node {
		t.Fatalf("want %s, got %+v, %v", node, job, err)
	}
	return job
}

func TestRequestsCoalesceAndUrgentOnesGoFirst(t *testing.T) {
	q := tester{t, storetest.New(t).Queue}
	q.push("a.example", queue.Background)
	q.push("a.example", queue.Background)
	q.push("b.example", queue.Urgent)
	if depth, err := q.queue.Depth(t.Context()); depth != 2 {
		t.Errorf("the depth is %d: %v", depth, err)
	}
	q.expect(queue.Urgent, "b.example").Done()
	var pushing sync.WaitGroup
	defer pushing.Wait()
	pushing.Go(func() { q.push("c.example", queue.Urgent) })
	q.expect(queue.Urgent, "c.example").Done()
	q.expect(queue.Background, "a.example").Done()
}

func TestRequestDuringACompileSurvivesIt(t *testing.T) {
	q := tester{t, storetest.New(t).Queue}
	q.push("a", queue.Background)
	running := q.expect(queue.Background, "a")
	q.push("a", queue.Background)
	running.Done()
	q.expect(queue.Background, "a").Retry()
	q.expect(queue.Background, "a").Done()
}

// openServer adds another server's queue on the same bus, and returns what disconnects it.
func openServer(t *testing.T, first *store.Store) (_ tester, kill func()) {
	conn, err := first.Bus.Conn().Opts.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	opened, err := queue.Open(stream.Broker{Conn: conn, Writable: func() error { return nil }}, true)
	if err != nil {
		t.Fatal(err)
	}
	go opened.RunHeartbeats(t.Context())
	return tester{t, opened}, conn.Close
}

func TestRaceServersShareOneQueue(t *testing.T) {
	t.Parallel()
	stored := storetest.New(t)
	oldest := tester{t, stored.Queue}
	other, kill := openServer(t, stored)
	oldest.push("a", queue.Urgent)
	other.expect(queue.Urgent, "a").Done()

	t.Log("background requests from both servers coalesce")
	oldest.push("b", queue.Background)
	other.push("b", queue.Background)
	if depth, err := other.queue.Depth(t.Context()); depth != 1 {
		t.Errorf("the depth is %d, want 1: %v", depth, err)
	}

	t.Log("a request whose worker dies is handed out again, and the loss of a server is signalled")
	other.expect(queue.Background, "b")
	other.push("c", queue.Urgent)
	oldest.expect(queue.Urgent, "c").Done()
	kill()
	oldest.expect(queue.Background, "b").Done()
	select {
	case <-oldest.queue.Lost():
	case <-time.After(time.Minute):
		t.Error("the loss of the other server was not signalled")
	}
}
