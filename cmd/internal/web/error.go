package web

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// Error is a failure that the caller is told of in full.
type Error struct {
	Status int
	Cause  error
	// RetryAfter, if set, is sent in whole seconds.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// Errorf makes an Error.
func Errorf(status int, format string, arguments ...any) error {
	return &Error{Status: status, Cause: fmt.Errorf(format, arguments...)}
}

// BadRequest blames an error on what the caller sent.
func BadRequest(cause error) error { return &Error{Status: http.StatusBadRequest, Cause: cause} }

// Busy asks the caller to try again shortly.
func Busy(cause error) error { return &Error{Status: http.StatusServiceUnavailable, Cause: cause} }

// explain decides what a caller is told. An unforeseen error may hold anything,
// so only operators see its text.
func explain(err error, caller Caller) *Error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &Error{Status: http.StatusRequestEntityTooLarge, Cause: fmt.Errorf("the request is larger than the limit of %d bytes", tooLarge.Limit)}
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		return &Error{Status: failure.Status, Cause: err, RetryAfter: failure.RetryAfter}
	}
	if caller.Has(Operate) {
		return &Error{Status: http.StatusInternalServerError, Cause: err}
	}
	return &Error{Status: http.StatusInternalServerError, Cause: errors.New("the request failed; the server's log has the cause")}
}

// The range of Retry-After, in seconds. It is random so that a herd disperses.
const (
	shortestRetry = 2
	longestRetry  = 20
)

func (e *Error) write(w http.ResponseWriter, format func(http.ResponseWriter, *Error)) {
	if e.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(e.RetryAfter.Seconds())))
	} else if e.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", strconv.Itoa(shortestRetry+rand.IntN(longestRetry-shortestRetry+1)))
	}
	if format == nil || e.Status == http.StatusForbidden {
		http.Error(w, e.Error(), e.Status)
		return
	}
	format(w, e)
}
