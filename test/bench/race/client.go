package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

// client speaks HTTP/1.1 to one port, and keeps its connections.
type client struct {
	address string
	roots   *x509.CertPool
	http    *http.Client
}

// operatorClient asks for no compression, as lab/race does.
func operatorClient(address, ca, cert, key string) client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(ca)))
	config := &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}}
	return client{address, roots, &http.Client{Transport: &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: clients, DisableCompression: true}}}
}

// asAgent returns a client of the same port that shows other certificates, and takes gzip, as an agent does.
func (c client) asAgent(certificates ...tls.Certificate) client {
	c.http = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.roots, Certificates: certificates}}}
	return c
}

func (c client) try(method, path, body string) (status int, reply []byte, err error) {
	request := must(http.NewRequest(method, "https://"+c.address+path, strings.NewReader(body)))
	format := "application/json"
	if strings.HasPrefix(path, "/puppet-ca/") || path == "/status/v1/simple" {
		format = "text/plain"
	} else if strings.HasPrefix(path, "/puppet/v3/file_content/") {
		format = "application/octet-stream"
	}
	// The empty key lets the transport send a request again if the server had closed an idle connection.
	request.Header = http.Header{"Accept": {format}, "Content-Type": {format}, "Idempotency-Key": nil}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	whole := bytes.NewBuffer(make([]byte, 0, max(response.ContentLength, 0)+bytes.MinRead))
	_, err = io.Copy(whole, response.Body)
	return response.StatusCode, whole.Bytes(), err
}

// send requires success.
func (c client) send(method, path, body string) []byte {
	status, reply, err := c.try(method, path, body)
	if err != nil || status >= http.StatusMultipleChoices {
		log.Fatalf("%s %s%s: status %d, %v: %.500s", method, c.address, path, status, err, reply)
	}
	return reply
}

func (c client) get(path string) []byte { return c.send(http.MethodGet, path, "") }

func await(done func() bool) {
	for !done() {
		time.Sleep(20 * time.Millisecond)
	}
}
