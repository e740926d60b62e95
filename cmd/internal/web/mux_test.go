package web

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rs/zerolog"
)

// call sends a request as a certname, or without a certificate.
func call(mux *Mux, certname string, request *http.Request) *httptest.ResponseRecorder {
	if certname != "" {
		request.TLS = &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{Subject: pkix.Name{CommonName: certname}}}}}
	}
	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, request)
	return reply
}

func get(path string) *http.Request { return httptest.NewRequest(http.MethodGet, path, nil) }

func echo(w http.ResponseWriter, r *Request) error {
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	return Reply(w, r, "text/plain", body)
}

func newMux(t *testing.T, routes ...Route) *Mux {
	t.Helper()
	grants := Grants{}
	if err := errors.Join(grants.Set("board=read"), grants.Set("boss = operator")); err != nil {
		t.Fatal(err)
	}
	mux := NewMux(zerolog.Nop(), grants)
	mux.Handle(routes...)
	return mux
}

func TestWhoMayCall(t *testing.T) {
	mux := newMux(t,
		Route{Pattern: "/closed", Handle: echo},
		Route{Pattern: "/open", Allow: Anyone, Handle: echo},
		Route{Pattern: "/signed", Allow: AnyCertificate, Handle: echo},
		Route{Pattern: "/own/{name}", Allow: NamedNode, Handle: echo},
		Route{Pattern: "/read", Allow: Granted(Read), Handle: echo},
		Route{Pattern: "/no-grant", Allow: Granted(0), Handle: echo},
	)
	for path, want := range map[string]string{
		"/closed": "boss", "/no-grant": "boss", "/open": ",web1,board,boss", "/signed": "web1,board,boss",
		"/own/web1": "web1,boss", "//own/./web1": "web1,boss", "/own/web2": "boss", "/read": "board,boss",
		"/own/web1/../../closed": "", "/own/web1/%2e%2e/web2": "", "/own/web1%2f..%2fweb2": "", "/missing": "",
	} {
		var allowed []string
		for _, certname := range []string{"", "web1", "board", "boss"} {
			if call(mux, certname, get("https://server"+path)).Code == http.StatusOK {
				allowed = append(allowed, certname)
			}
		}
		if got := strings.Join(allowed, ","); got != want {
			t.Errorf("%s is open to %q, want %q", path, got, want)
		}
	}
}

func TestOnlyOperatorsSeeUnforeseenErrors(t *testing.T) {
	mux := newMux(t,
		Route{Pattern: "/fail", Allow: Anyone, Handle: func(http.ResponseWriter, *Request) error { return errors.New("hunter2") }},
		Route{Pattern: "/crash", Allow: Anyone, Handle: func(http.ResponseWriter, *Request) error { panic("hunter2") }},
	)
	for _, path := range []string{"/fail", "/crash"} {
		if reply := call(mux, "web1", get(path)); reply.Code != http.StatusInternalServerError || strings.Contains(reply.Body.String(), "hunter2") {
			t.Errorf("%s: a node got %d %s", path, reply.Code, reply.Body)
		}
	}
	if reply := call(mux, "boss", get("/fail")); !strings.Contains(reply.Body.String(), "hunter2") {
		t.Errorf("an operator got %s", reply.Body)
	}
}

func TestAPageElsewhereCannotPostAsAnOperator(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	request.Header.Set("Sec-Fetch-Site", "cross-site")
	if reply := call(newMux(t, Route{Pattern: "/", Handle: echo}), "boss", request); reply.Code != http.StatusForbidden {
		t.Errorf("got %d", reply.Code)
	}
}

func TestABodyPastTheLimitIsRefused(t *testing.T) {
	mux := newMux(t, Route{Pattern: "/", Allow: Anyone, MaxBody: 4, Handle: echo})
	for name, body := range map[string]io.Reader{"declared": strings.NewReader("12345"), "chunked": io.MultiReader(strings.NewReader("12345"))} {
		if reply := call(mux, "", httptest.NewRequest(http.MethodPut, "/", body)); reply.Code != http.StatusRequestEntityTooLarge {
			t.Errorf("%s: got %d", name, reply.Code)
		}
	}
}

func TestRepliesAreCompressedWhenAsked(t *testing.T) {
	mux, text := newMux(t, Route{Pattern: "/", Allow: Anyone, Handle: echo}), strings.Repeat("catalog ", 1000)
	for accepted, compressed := range map[string]bool{"": false, "gzip;q=0": false, "gzip": true, "gzip;q=1.0,deflate;q=0.6,identity;q=0.3": true} {
		request := httptest.NewRequest(http.MethodPut, "/", strings.NewReader(text))
		request.Header.Set("Accept-Encoding", accepted)
		body := io.Reader(call(mux, "", request).Body)
		if compressed {
			var err error
			if body, err = gzip.NewReader(body); err != nil {
				t.Fatalf("%q: %v", accepted, err)
			}
		}
		if got, _ := io.ReadAll(body); string(got) != text {
			t.Errorf("%q: the body differs", accepted)
		}
	}
}

func TestAFullQueueAnswersRetryLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		slow := func(http.ResponseWriter, *Request) error { <-release; return nil }
		queue := NewQueue(2, 2)
		mux := newMux(t,
			Route{Pattern: "/slow", Allow: Anyone, Queue: queue, Handle: slow},
			Route{Pattern: "/quick", Allow: Anyone, Queue: queue, Handle: echo},
			Route{Pattern: "/other", Allow: Anyone, Queue: NewQueue(1, 0), Handle: echo},
		)
		codes := make(chan int, 4)
		start := func(certname string) {
			go func() { codes <- call(mux, certname, get("/slow")).Code }()
			synctest.Wait()
		}
		expect := func(certname, path string, want int) {
			t.Helper()
			reply := call(mux, certname, get(path))
			if reply.Code != want || (want == http.StatusServiceUnavailable) != (reply.Header().Get("Retry-After") != "") {
				t.Errorf("%s %s: got %d %v", certname, path, reply.Code, reply.Header())
			}
		}
		start("greedy")
		start("greedy")
		expect("greedy", "/quick", http.StatusServiceUnavailable)
		expect("web1", "/quick", http.StatusOK)
		start("web1")
		start("web2")
		expect("web3", "/quick", http.StatusServiceUnavailable)
		expect("web3", "/other", http.StatusOK)
		close(release)
		for range 4 {
			if code := <-codes; code != http.StatusOK {
				t.Errorf("a queued request got %d", code)
			}
		}
		expect("greedy", "/quick", http.StatusOK)
	})
}
