package operator

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/web"
)

// clientOf serves a mux as if each request came from a certificate with the right to read.
func clientOf(t *testing.T, mount func(*web.Mux)) *Client {
	mux := web.NewMux(zerolog.Nop(), web.Grants{"board": web.Read})
	mount(mux)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.TLS = &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{Subject: pkix.Name{CommonName: "board"}}}}}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return Plain(strings.TrimPrefix(server.URL, "http://"))
}

func TestAnEndpointIsClosedUnlessItNamesAGrant(t *testing.T) {
	open, closed := Endpoint[int, string]{Name: "open", Grant: web.Read}, Endpoint[int, string]{Name: "closed"}
	answer := func(_ context.Context, caller web.Caller, n int) (string, error) { return fmt.Sprint(caller, n), nil }
	client := clientOf(t, func(mux *web.Mux) { open.Serve(mux, answer); closed.Serve(mux, answer) })
	if got, err := open.Call(t.Context(), client, 7); got != "board 7" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := closed.Call(t.Context(), client, 7)
	if refusal, ok := errors.AsType[*web.Error](err); !ok || refusal.Status != http.StatusForbidden {
		t.Errorf("got %v", err)
	}
}

func TestAStreamSaysHowItEnded(t *testing.T) {
	stream := Stream[string, int]{Name: "count", Grant: web.Read}
	client := clientOf(t, func(mux *web.Mux) {
		stream.Serve(mux, func(_ context.Context, _ web.Caller, ending string, send func(int) error) error {
			if err := errors.Join(send(0), send(1)); err != nil || ending == "well" {
				return err
			}
			if ending == "crash" {
				panic(ending)
			}
			return errors.New(ending)
		})
	})
	for ending, want := range map[string]string{"well": "0 1 ", "badly": "0 1 badly", "crash": "0 1 the server's reply broke off"} {
		var got string
		for item, err := range stream.Call(t.Context(), client, ending) {
			if err != nil {
				got += err.Error()
			} else {
				got += fmt.Sprint(item, " ")
			}
		}
		if !strings.HasPrefix(got, want) || ending == "well" && got != want {
			t.Errorf("%s: got %q", ending, got)
		}
	}
}
