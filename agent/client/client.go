// Package client is a node's side of Puppet's HTTPS API, and of the
// subscription that a Bunraku server adds to it.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"bunraku/agent/report"
	"bunraku/events/wait"
)

const (
	// maxReply bounds a reply that is held in memory, such as a catalog.
	maxReply = 1 << 30
	// maxRetries and maxPause bound the wait for a server that says it is busy.
	maxRetries = 20
	maxPause   = 5 * time.Minute
	// transferLimit bounds one request, a large download included.
	transferLimit = time.Hour
)

// Config says who the node is and where its servers are.
type Config struct {
	Certname                    string
	Servers                     Servers
	SSL                         SSL
	Proxy                       Proxy
	ConnectTimeout, ReadTimeout time.Duration
	Log                         zerolog.Logger
}

// Session is a conversation with one server, under one set of credentials.
type Session struct {
	config Config
	// Address is the server's host and port.
	Address string
	tls     *tls.Config
	http    *http.Client
}

func (c Config) httpClient(secure *tls.Config) *http.Client {
	transport := &http.Transport{
		Proxy: c.Proxy.For, TLSClientConfig: secure, MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute,
		DialContext:         (&net.Dialer{Timeout: c.ConnectTimeout}).DialContext,
		TLSHandshakeTimeout: c.ConnectTimeout, ResponseHeaderTimeout: c.ReadTimeout,
	}
	return &http.Client{Transport: transport, Timeout: transferLimit}
}

// WebClient returns a client for other servers than Puppet's. It trusts the
// system's authorities and the site's own, as far as the host has them.
func (c Config) WebClient() *http.Client {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	own, _ := os.ReadFile(c.SSL.Authority)
	roots.AppendCertsFromPEM(own)
	return c.httpClient(&tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12})
}

func open(ctx context.Context, config Config, secure *tls.Config, service string) *Session {
	session := &Session{config: config, tls: secure, http: config.httpClient(secure)}
	session.choose(ctx, service)
	return session
}

// Close drops the session's connections.
func (s *Session) Close() { s.http.CloseIdleConnections() }

// StatusError is a reply that was not a success.
type StatusError struct {
	Code    int
	Message string
	// Kind is Puppet's issue_kind, if the reply has one.
	Kind string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d: %s", e.Code, cmp.Or(e.Message, http.StatusText(e.Code)))
}

// Unreachable reports whether an error means that no server is there to answer.
func Unreachable(err error) bool {
	if failure, answered := errors.AsType[*StatusError](err); answered {
		return failure.Code > http.StatusNotImplemented
	}
	_, inTransit := errors.AsType[*url.Error](err)
	return inTransit
}

func hasStatus(err error, code int) bool {
	failure, ok := errors.AsType[*StatusError](err)
	return ok && failure.Code == code
}

type request struct {
	method, path string
	// address is empty for the session's server.
	address             string
	query               url.Values
	accept, contentType string
	body                io.ReadSeeker
	modifiedSince       time.Time
}

// send returns a successful reply, whose body the caller closes. It waits for a busy server.
func (s *Session) send(ctx context.Context, r request) (*http.Response, error) {
	for try := 0; ; try++ {
		reply, err := s.sendOnce(ctx, r)
		if err != nil {
			return nil, err
		} else if reply.StatusCode/100 == 2 {
			return reply, nil
		}
		failure := readFailure(reply)
		seconds, err := strconv.Atoi(reply.Header.Get("Retry-After"))
		if busy := failure.Code == http.StatusServiceUnavailable || failure.Code == http.StatusTooManyRequests; !busy || err != nil || try == maxRetries {
			return nil, failure
		}
		s.config.Log.Debug().Int("seconds", seconds).Msg("the server is busy")
		if err := wait.For(ctx, min(time.Duration(seconds)*time.Second, maxPause)); err != nil {
			return nil, err
		}
	}
}

func (s *Session) sendOnce(ctx context.Context, r request) (*http.Response, error) {
	target := url.URL{Scheme: "https", Host: cmp.Or(r.address, s.Address), Path: r.path, RawQuery: r.query.Encode()}
	outgoing, err := http.NewRequestWithContext(ctx, cmp.Or(r.method, http.MethodGet), target.String(), nil)
	if err != nil {
		return nil, err
	}
	if r.body != nil {
		outgoing.GetBody = func() (io.ReadCloser, error) {
			_, err := r.body.Seek(0, io.SeekStart)
			return io.NopCloser(r.body), err
		}
		if outgoing.ContentLength, err = r.body.Seek(0, io.SeekEnd); err == nil && outgoing.ContentLength > 0 {
			outgoing.Body, err = outgoing.GetBody()
		}
		if err != nil {
			return nil, err
		}
		outgoing.Header.Set("Content-Type", r.contentType)
	}
	outgoing.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	outgoing.Header.Set("X-Puppet-Version", report.PuppetVersion)
	outgoing.Header.Set("User-Agent", "Puppet/"+report.PuppetVersion+" Bunraku")
	if !r.modifiedSince.IsZero() {
		outgoing.Header.Set("If-Modified-Since", r.modifiedSince.UTC().Format(http.TimeFormat))
	}
	return s.http.Do(outgoing)
}

func readFailure(reply *http.Response) *StatusError {
	defer reply.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10))
	var explained struct {
		Message string `json:"message"`
		Kind    string `json:"issue_kind"`
	}
	if json.Unmarshal(text, &explained) != nil {
		explained.Message = strings.TrimSpace(string(text))
	}
	return &StatusError{Code: reply.StatusCode, Message: explained.Message, Kind: explained.Kind}
}

// fetch returns the body of a successful reply, and its headers.
func (s *Session) fetch(ctx context.Context, r request) ([]byte, http.Header, error) {
	reply, err := s.send(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, reply.Body, maxReply))
	return body, reply.Header, err
}

func fetchJSON[T any](ctx context.Context, s *Session, r request) (decoded T, err error) {
	body, _, err := s.fetch(ctx, r)
	if err == nil {
		err = json.Unmarshal(body, &decoded)
	}
	return decoded, err
}
