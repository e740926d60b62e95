package web

import (
	"errors"
	"sync"
	"time"
)

// longestWait is how long a request may queue before it is told to come back.
const longestWait = 30 * time.Second

var errFull = errors.New("the server is busy; try again shortly")

// Queue bounds the requests of the routes that share it, so that a flood of one
// kind holds up no other kind.
type Queue struct {
	running chan struct{}
	room    int

	mutex   sync.Mutex
	present int
	shares  map[string]*share
}

// share holds one caller to half of the running places, however slowly it sends.
type share struct {
	running chan struct{}
	present int
}

// NewQueue returns a queue that serves running requests at once and lets
// waiting more wait. The rest get 503.
func NewQueue(running, waiting int) *Queue {
	return &Queue{running: make(chan struct{}, running), room: running + waiting, shares: map[string]*share{}}
}

// enter waits for a place, and returns the function that gives it up.
func (q *Queue) enter(r *Request) (leave func(), err error) {
	who := r.account()
	own := q.join(who)
	if own == nil {
		return nil, Busy(errFull)
	}
	if err := take(r, own.running); err != nil {
		q.part(who, own)
		return nil, err
	}
	if err := take(r, q.running); err != nil {
		<-own.running
		q.part(who, own)
		return nil, err
	}
	return func() {
		<-q.running
		<-own.running
		q.part(who, own)
	}, nil
}

func take(r *Request, places chan struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	default:
	}
	select {
	case places <- struct{}{}:
		return nil
	case <-time.After(longestWait):
		return Busy(errFull)
	case <-r.Context().Done():
		return r.Context().Err()
	}
}

// join counts a request in. It returns nil if there is no room.
func (q *Queue) join(who string) *share {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	own := q.shares[who]
	if q.present >= q.room || own != nil && own.present >= half(q.room) {
		return nil
	}
	if own == nil {
		own = &share{running: make(chan struct{}, half(cap(q.running)))}
		q.shares[who] = own
	}
	q.present++
	own.present++
	return own
}

func (q *Queue) part(who string, own *share) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.present--
	if own.present--; own.present == 0 {
		delete(q.shares, who)
	}
}

func half(count int) int { return (count + 1) / 2 }
