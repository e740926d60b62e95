package web

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func discardBody(_ http.ResponseWriter, r *Request) error {
	_, err := io.Copy(io.Discard, r.Body)
	return err
}

func TestRequestThatObeysRetryAfterIsAccepted(t *testing.T) {
	body := make([]byte, 16<<20)
	for name, test := range map[string]struct {
		bodyBytes, wantAccepted int
		isChunked               bool
	}{
		"requests":      {0, 600, false},
		"bytes":         {len(body), 16, false},
		"chunked bytes": {len(body), 17, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				mux := newMux(t, Route{Pattern: "PUT /facts", Allow: Anyone, Rate: CheckInRate, MaxBody: 32 << 20, Handle: discardBody})
				put := func(certname string) *httptest.ResponseRecorder {
					request := httptest.NewRequest(http.MethodPut, "/facts", bytes.NewReader(body[:test.bodyBytes]))
					if test.isChunked {
						request.ContentLength = -1
					}
					return call(mux, certname, request)
				}
				expect := func(certname string, want int) *httptest.ResponseRecorder {
					t.Helper()
					reply := put(certname)
					if reply.Code != want {
						t.Fatalf("%q got status %d, want %d", certname, reply.Code, want)
					}
					return reply
				}
				for range test.wantAccepted {
					for _, certname := range []string{"web1", "", "boss"} {
						expect(certname, http.StatusOK)
					}
				}
				expect("", http.StatusTooManyRequests)
				expect("boss", http.StatusOK)
				expect("web2", http.StatusOK)
				seconds, err := strconv.Atoi(expect("web1", http.StatusTooManyRequests).Header().Get("Retry-After"))
				if err != nil || seconds > 20 {
					t.Fatalf("Retry-After is %d, %v", seconds, err)
				}
				time.Sleep(time.Duration(seconds) * time.Second)
				expect("web1", http.StatusOK)
			})
		})
	}
}

func TestLargeBodiesOfOneNodeAreServedOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started, finish := make(chan string, 3), make(chan struct{})
		mux := newMux(t, Route{Pattern: "PUT /facts", Allow: Anyone, Rate: CheckInRate, Handle: func(_ http.ResponseWriter, r *Request) error {
			started <- r.Caller.Certname
			<-finish
			return nil
		}})
		for _, certname := range []string{"web1", "web1", "web2"} {
			go call(mux, certname, httptest.NewRequest(http.MethodPut, "/facts", bytes.NewReader(make([]byte, maxConcurrentBodyBytes+1))))
		}
		synctest.Wait()
		if len(started) != 2 {
			t.Errorf("%d requests are running, want one of each node", len(started))
		}
		close(finish)
		synctest.Wait()
		if len(started) != 3 {
			t.Errorf("%d requests ran, want 3", len(started))
		}
	})
}
