package queue

import (
	"sync"
	"time"
)

const (
	// leaseDuration is how long a request stays with a worker that has stopped renewing it.
	leaseDuration = 4 * time.Second
	// retryDelay keeps a request that cannot be served from spinning.
	retryDelay = 500 * time.Millisecond
)

// Job is a request that one worker holds until it calls Done or Retry. If the
// worker dies, another gets the request.
type Job struct {
	Request
	// send applies an operation to the lease. If it is lost, the lease expires
	// and the request is handed out again, which is harmless.
	send func(operation)

	mutex   sync.Mutex
	renewal *time.Timer
	ended   bool
}

func newJob(request Request, send func(operation)) *Job {
	job := &Job{Request: request, send: send}
	job.mutex.Lock()
	defer job.mutex.Unlock()
	job.renewal = time.AfterFunc(leaseDuration/4, job.renew)
	return job
}

func (j *Job) renew() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if !j.ended {
		j.send(opRenew)
		j.renewal.Reset(leaseDuration / 4)
	}
}

// Done takes the request off the queue. A newer one for the node stays.
func (j *Job) Done() { j.end(opDone) }

// Retry gives the request back, to be handed out again shortly.
func (j *Job) Retry() { j.end(opRetry) }

func (j *Job) end(outcome operation) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.ended = true
	j.renewal.Stop()
	j.send(outcome)
}
