package operator

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/events/wait"
)

const (
	// DefaultPort is Puppet's.
	DefaultPort = "8140"

	connectTimeout = 10 * time.Second
	// mostAttempts bounds how often a busy server is asked.
	mostAttempts    = 10
	longestError    = 1 << 20
	idleConnections = 16
)

// ErrNoServer says that no server is running at the place that was named.
var ErrNoServer = errors.New("no server is running")

// Credentials names the PEM files of a certificate, its key, and the CA to trust.
type Credentials struct{ Cert, Key, CA string }

// AdminCredentials returns the files that a server writes for its operator.
func AdminCredentials(dataDir string) Credentials {
	dir := filepath.Join(dataDir, "admin")
	return Credentials{Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem"), CA: filepath.Join(dir, "ca.pem")}
}

func addressFile(dataDir string) string { return filepath.Join(dataDir, "admin", "server") }

// Publish records where a server listens, for commands that are given its data folder.
func Publish(dataDir string, address net.Addr) error {
	bound, err := net.ResolveTCPAddr("tcp", address.String())
	if err != nil {
		return err
	}
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	return os.WriteFile(addressFile(dataDir), []byte(bound.String()+"\n"), 0o600)
}

// Client calls one server.
type Client struct {
	scheme, address string
	http            *http.Client
}

// Local returns a client for the server that runs on a data folder.
func Local(dataDir string) (*Client, error) {
	address, err := os.ReadFile(addressFile(dataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w on %s: start one, or name another with --data or --server", ErrNoServer, dataDir)
	} else if err != nil {
		return nil, err
	}
	// Every server's certificate names localhost, whichever address it is bound to.
	return newClient(strings.TrimSpace(string(address)), "localhost", AdminCredentials(dataDir))
}

// Remote returns a client for a server given as HOST, HOST:PORT or an https URL.
func Remote(server string, credentials Credentials) (*Client, error) {
	address := strings.TrimSuffix(strings.TrimPrefix(server, "https://"), "/")
	if strings.Contains(address, "/") {
		return nil, fmt.Errorf("expected HOST, HOST:PORT or https://HOST:PORT, got %q", server)
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), DefaultPort)
	}
	return newClient(address, "", credentials)
}

// Plain returns a client without TLS, as PuppetDB offers on its own host.
func Plain(address string) *Client {
	return &Client{scheme: "http://", address: address, http: &http.Client{Transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
	}}}
}

func newClient(address, serverName string, credentials Credentials) (*Client, error) {
	certificate, err := tls.LoadX509KeyPair(credentials.Cert, credentials.Key)
	if err != nil {
		return nil, fmt.Errorf("loading the certificate %s and its key: %w", credentials.Cert, err)
	}
	bundle, err := os.ReadFile(credentials.CA)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	if !trusted.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no certificate", credentials.CA)
	}
	return &Client{scheme: "https://", address: address, http: &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: trusted, ServerName: serverName},
		TLSHandshakeTimeout: time.Minute,
		MaxIdleConnsPerHost: idleConnections,
		DisableCompression:  serverName != "", // nothing to gain on one host
	}}}, nil
}

// Address returns the server's HOST:PORT.
func (c *Client) Address() string { return c.address }

// Do sends a request with an optional JSON body, waiting out a busy server, and
// returns the reply's body. A refusal comes back as a *web.Error.
func (c *Client) Do(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	for attempt := 1; ; attempt++ {
		reply, err := c.send(ctx, method, path, body)
		if err != nil {
			return nil, err
		}
		if reply.StatusCode < http.StatusMultipleChoices {
			return reply.Body, nil
		}
		text, _ := io.ReadAll(io.LimitReader(reply.Body, longestError)) // the status alone still says much
		reply.Body.Close()
		seconds, err := strconv.Atoi(reply.Header.Get("Retry-After"))
		if err != nil || attempt == mostAttempts {
			if text = bytes.TrimSpace(text); len(text) == 0 {
				text = []byte(reply.Status)
			}
			return nil, web.Errorf(reply.StatusCode, "%s", text)
		}
		if err := wait.For(ctx, time.Duration(seconds)*time.Second); err != nil {
			return nil, err
		}
	}
}

func (c *Client) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.scheme+c.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	reply, err := c.http.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w at %s", ErrNoServer, c.address)
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("calling %s: %w", c.address, failure.Err)
	}
	return reply, err
}
