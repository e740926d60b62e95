package web

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"bunraku/events/recent"
	"bunraku/events/stream"
)

// RateClass selects a route's rate limit. An account has a separate budget in each class.
type RateClass uint8

// The rate classes. Requests of all but ReadRate may store data, and are subject to the storage quota.
const (
	ReadRate RateClass = iota
	CheckInRate
	BackupRate
	EnrollmentRate
)

// rateLimit is a pair of token buckets: for requests, and for the bytes of their bodies.
type rateLimit struct {
	name                            string
	requestsPerSecond, requestBurst int
	bytesPerSecond, byteBurst       int
}

var rateLimits = [...]rateLimit{
	// The burst covers the metadata and the content of every file in the largest listing.
	ReadRate:       {"reads", 1000, 500_000, 1 << 20, 256 << 20},
	CheckInRate:    {"check-ins, facts and reports", 2, 600, 1 << 20, 256 << 20},
	BackupRate:     {"filebucket uploads", 100, 20_000, 16 << 20, 2 << 30},
	EnrollmentRate: {"certificate requests", 100, 20_000, 1 << 20, 256 << 20},
}

const (
	limiterCacheBytes = 64 << 20
	limiterBytes      = 400
	// maxConcurrentBodyBytes is the largest body that is served beside others of its account and class.
	maxConcurrentBodyBytes = 256 << 10
	// quotaRetryDelay is long, because an excess of storage drains slowly.
	quotaRetryDelay = 10 * time.Minute
)

// StorageQuota returns how many bytes an account may have stored in excess of its daily allowance, and how many it has.
type StorageQuota func(account string) (limitBytes, excessBytes int64, err error)

type limiterKey struct {
	account string
	class   RateClass
}

// limiter is the budget of one account in one class.
type limiter struct {
	requests, bytes *rate.Limiter
	// serial is held by a request that must not run beside others of its kind.
	serial chan struct{}
}

func newLimiterCache() *recent.Cache[limiterKey, *limiter] {
	return recent.NewCache(limiterCacheBytes, func(key limiterKey, _ *limiter) int { return len(key.account) + limiterBytes })
}

// account is whose limits a request counts against.
func (r *Request) account() string {
	if r.Caller.Certname != "" {
		return r.Caller.Certname
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return "address " + host
}

// isExempt reports whether a caller acts for many nodes in a class of requests.
func (c Caller) isExempt(class RateClass) bool {
	return c.Has(Catalogs) || class == ReadRate && c.Grants != 0 || class == EnrollmentRate && c.Has(ManageCA)
}

func (m *Mux) findLimiter(key limiterKey) *limiter {
	if found, ok := m.limiters.Get(key); ok {
		return found
	}
	limit := rateLimits[key.class]
	found, _ := m.limiters.AddIfAbsent(key, &limiter{
		requests: rate.NewLimiter(rate.Limit(limit.requestsPerSecond), limit.requestBurst),
		bytes:    rate.NewLimiter(rate.Limit(limit.bytesPerSecond), limit.byteBurst),
		serial:   make(chan struct{}, 1),
	})
	return found
}

// applyLimits admits a request within its account's rate limit and storage quota.
// The caller calls release once the request is served.
func (m *Mux) applyLimits(route *Route, r *Request) (release func(), err error) {
	release = func() {}
	if r.Caller.isExempt(route.Rate) {
		return release, nil
	}
	account := r.account()
	budget := m.findLimiter(limiterKey{account, route.Rate})
	if delay := budget.take(int(max(r.ContentLength, 0))); delay > 0 {
		limit := rateLimits[route.Rate]
		return nil, refuseRequest(r, delay, "%s is over its rate limit for %s: %d requests and %d MiB a second",
			account, limit.name, limit.requestsPerSecond, limit.bytesPerSecond>>20)
	}
	if r.ContentLength < 0 {
		r.Body = meteredBody{r.Body, budget.bytes}
	}
	if route.Rate == ReadRate {
		return release, nil
	}
	// One at a time, these bound the account's memory, and each sees what the one before it stored.
	if route.Rate == BackupRate || r.ContentLength < 0 || r.ContentLength > maxConcurrentBodyBytes {
		if err := take(r, budget.serial); err != nil {
			return nil, err
		}
		release = func() { <-budget.serial }
	}
	if err := m.checkQuota(route, r, account); err != nil {
		release()
		return nil, err
	}
	r.Request = r.WithContext(stream.WithAccount(r.Context(), account))
	return release, nil
}

// take spends one request and its bytes, or spends nothing and returns the delay until it could.
func (l *limiter) take(bodyBytes int) time.Duration {
	now := time.Now()
	request, body := l.requests.ReserveN(now, 1), l.bytes.ReserveN(now, bodyBytes)
	delay := max(request.DelayFrom(now), body.DelayFrom(now))
	if delay > 0 {
		request.CancelAt(now)
		body.CancelAt(now)
	}
	return delay
}

func (m *Mux) checkQuota(route *Route, r *Request, account string) error {
	if m.Quota == nil {
		return nil
	}
	limitBytes, excessBytes, err := m.Quota(account)
	if err != nil {
		return err
	}
	if route.Rate == BackupRate {
		limitBytes -= limitBytes / 4 // A node whose backups are refused still gets catalogs.
	}
	remainingBytes := limitBytes - excessBytes
	// With no limit left at all the disk is full, which the store reports.
	if limitBytes > 0 && max(r.ContentLength, 1) > remainingBytes {
		return refuseRequest(r, quotaRetryDelay, "%s is over its storage quota: it has stored an excess of %d MiB, this request has %d MiB, and the limit is %d MiB",
			account, excessBytes>>20, max(r.ContentLength, 0)>>20, limitBytes>>20)
	}
	if r.ContentLength < 0 && limitBytes > 0 {
		r.Body = http.MaxBytesReader(nil, r.Body, min(remainingBytes, cmp.Or(route.MaxBody, DefaultMaxBody)))
	}
	return nil
}

// refuseRequest returns a 429. It discards the body first, since a client that
// is still sending would see a reset connection in place of the reply.
func refuseRequest(r *Request, delay time.Duration, format string, arguments ...any) error {
	_, _ = io.Copy(io.Discard, r.Body) // The refusal stands however the body ends.
	return &Error{Status: http.StatusTooManyRequests, Cause: fmt.Errorf(format, arguments...), RetryAfter: delay + time.Second + rand.N(time.Second)}
}

// meteredBody spends the bytes of a body without a Content-Length as they are read.
type meteredBody struct {
	io.ReadCloser
	bytes *rate.Limiter
}

func (b meteredBody) Read(into []byte) (int, error) {
	count, err := b.ReadCloser.Read(into)
	b.bytes.ReserveN(time.Now(), count)
	return count, err
}
