package harness

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/events/catalog"
)

// Server is a `bunraku server` named localhost, with folders and ports of its own.
type Server struct {
	*Process
	t testing.TB

	Data, Environments string
	// Port is HTTPS. BusPort and those after it are the bus's.
	Port, BusPort int
	// Binary, if set, is run at the next start instead of this tree's.
	Binary string
	// Args are added to the command line at each start.
	Args []string
	// BindMounts maps mount points to the directories that the server alone sees there.
	BindMounts map[string]string
}

// NewServer lays out a server without starting it. The files are relative to
// the environmentpath, as in production/manifests/site.pp.
func NewServer(t testing.TB, files Files, args ...string) *Server {
	t.Helper()
	folder, port := t.TempDir(), ReservePorts(t)
	server := &Server{
		t: t, Args: args, Port: port, BusPort: port + 1,
		Data: filepath.Join(folder, "data"), Environments: filepath.Join(folder, "environments"),
	}
	if err := os.MkdirAll(filepath.Join(server.Environments, "production"), 0o755); err != nil {
		t.Fatal(err)
	}
	files.Write(t, server.Environments)
	return server
}

// StartServer is NewServer, then Start.
func StartServer(t testing.TB, files Files, args ...string) *Server {
	t.Helper()
	server := NewServer(t, files, args...)
	server.Start()
	return server
}

// Launch starts the process and does not wait for it.
func (s *Server) Launch() {
	s.t.Helper()
	args := []string{
		"server", "--data", s.Data, "--environmentpath", s.Environments, "--certname", "localhost",
		"--listen", Loopback(s.Port), "--bus-listen", Loopback(s.BusPort),
	}
	s.Process = Start(s.t, withBindMounts(commandFor(s.t, s.Binary, append(args, s.Args...)...), s.BindMounts))
}

// Start starts the server, or starts it again, and waits until it is ready.
func (s *Server) Start() {
	s.t.Helper()
	s.Launch()
	s.AwaitReady()
}

// AwaitReady waits until the server answers that it is running.
func (s *Server) AwaitReady() {
	s.t.Helper()
	s.Await("the server is ready", s.IsRunning)
}

// IsRunning reports whether the server answers that it is running.
func (s *Server) IsRunning() bool {
	client, err := s.operatorClient()
	if err != nil {
		return false
	}
	defer client.CloseIdleConnections()
	reply, err := send(client, http.MethodGet, s.URL("/status/v1/simple"), "", nil)
	return err == nil && reply.Body == "running"
}

// URL returns the address of a path on the server.
func (s *Server) URL(path string) string { return fmt.Sprintf("https://localhost:%d%s", s.Port, path) }

// Credential returns the path of the operator's cert.pem, key.pem or ca.pem.
func (s *Server) Credential(name string) string { return filepath.Join(s.Data, "admin", name) }

// Run runs an operator command against the server and requires success.
func (s *Server) Run(args ...string) string {
	s.t.Helper()
	return Run(s.t, append(args, "--data", s.Data)...)
}

// Try runs an operator command against the server, whatever its exit code.
func (s *Server) Try(args ...string) Result {
	s.t.Helper()
	return Try(s.t, append(args, "--data", s.Data)...)
}

// Deploy writes files into the environmentpath and deploys it.
func (s *Server) Deploy(files Files) {
	s.t.Helper()
	files.Write(s.t, s.Environments)
	s.Run("deploy")
}

// Node is one line of `facts submit`.
type Node struct {
	Certname   string            `json:"certname"`
	Facts      map[string]any    `json:"facts"`
	Extensions map[string]string `json:"extensions,omitempty"`
}

// FactsFile writes the nodes as `facts submit` reads them.
func FactsFile(t testing.TB, nodes ...Node) string {
	t.Helper()
	var lines strings.Builder
	for _, node := range nodes {
		if err := json.MarshalWrite(&lines, node, json.Deterministic(true)); err != nil {
			t.Fatal(err)
		}
		lines.WriteByte('\n')
	}
	return TempFile(t, "facts.jsonl", lines.String())
}

// Submit submits the nodes' facts and waits for their catalogs to settle.
func (s *Server) Submit(nodes ...Node) {
	s.t.Helper()
	s.Run("facts", "submit", "--wait", FactsFile(s.t, nodes...))
}

// Catalog returns a node's current catalog.
func (s *Server) Catalog(certname string) *catalog.Catalog {
	s.t.Helper()
	parsed, err := catalog.Parse([]byte(s.Run("catalog", certname)))
	if err != nil {
		s.t.Fatal(err)
	}
	return parsed
}

// Reply is an HTTP response, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Request sends a request with the operator's certificate. Headers come as names and values in turn.
func (s *Server) Request(method, path, body string, headers ...string) Reply {
	s.t.Helper()
	client := s.OperatorClient()
	defer client.CloseIdleConnections()
	return s.RequestWith(client, method, path, body, headers...)
}

// OperatorClient returns a client with the operator's certificate.
func (s *Server) OperatorClient() *http.Client {
	s.t.Helper()
	client, err := s.operatorClient()
	if err != nil {
		s.t.Fatal(err)
	}
	return client
}

// RequestWith is Request through another client.
func (s *Server) RequestWith(client *http.Client, method, path, body string, headers ...string) Reply {
	s.t.Helper()
	reply, err := send(client, method, s.URL(path), body, headers)
	if err != nil {
		s.t.Fatal(err)
	}
	return reply
}

// Client returns a client that trusts the server and shows the certificates, if any.
func (s *Server) Client(certificates ...tls.Certificate) *http.Client {
	s.t.Helper()
	client, err := s.client(certificates...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(client.CloseIdleConnections)
	return client
}

func (s *Server) operatorClient() (*http.Client, error) {
	certificate, err := tls.LoadX509KeyPair(s.Credential("cert.pem"), s.Credential("key.pem"))
	if err != nil {
		return nil, err
	}
	return s.client(certificate)
}

func (s *Server) client(certificates ...tls.Certificate) (*http.Client, error) {
	authority, err := os.ReadFile(s.Credential("ca.pem"))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	config := &tls.Config{RootCAs: roots, Certificates: certificates}
	return &http.Client{Timeout: Patience, Transport: &http.Transport{TLSClientConfig: config}}, nil
}

func send(client *http.Client, method, url, body string, headers []string) (Reply, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, string(text)}, err
}
