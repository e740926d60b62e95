package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

// answerSRV answers one DNS query on a stream with records of the given
// priorities and ports, if it is for the name given.
func answerSRV(connection net.Conn, label string, records [][2]uint16) {
	defer connection.Close()
	query := make([]byte, 512)
	size, _ := connection.Read(query)
	const headerSize = 12
	query = query[2:size]
	question := query[headerSize : headerSize+slices.Index(query[headerSize:], 0)+5]
	if !strings.Contains(string(question), label+"\x04_tcp") {
		records = nil
	}
	reply := slices.Concat(query[:2], []byte{0x81, 0x80, 0, 1, 0, byte(len(records)), 0, 0, 0, 0}, question)
	for _, record := range records {
		const target = "\x06puppet\x07example\x00"
		for _, field := range []uint16{0xc000 | headerSize, 33, 1, 0, 60, uint16(6 + len(target)), record[0], 0, record[1]} {
			reply = binary.BigEndian.AppendUint16(reply, field)
		}
		reply = append(reply, target...)
	}
	_, _ = connection.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
}

func TestSRVRecordsComeFirstByPriority(t *testing.T) {
	servers := Servers{SRVDomain: "example.com.", List: []string{"fallback:8140"}, Resolver: &net.Resolver{
		PreferGo: true,
		Dial: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go answerSRV(theirs, "_x-puppet", [][2]uint16{{20, 2}, {10, 1}})
			return ours, nil
		},
	}}
	// The CA has no records of its own here.
	for _, service := range []string{catalogService, caService} {
		if got, want := servers.candidates(t.Context(), service), []string{"puppet.example:1", "puppet.example:2", "fallback:8140"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", service, got, want)
		}
	}
}

func sessionWith(t *testing.T, handler http.HandlerFunc) *Session {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	config := Config{Certname: "web1", Servers: Servers{List: []string{server.Listener.Addr().String()}}}
	return open(t.Context(), config, &tls.Config{RootCAs: roots}, catalogService)
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	var bodies []string
	session := sessionWith(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bodies = append(bodies, string(body)); len(bodies) < 3 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, `{"name": "web1"}`)
	})
	if _, err := session.Catalog(t.Context(), CatalogRequest{}); err != nil || len(bodies) != 3 || bodies[2] != bodies[0] {
		t.Errorf("%v after %q", err, bodies)
	}
}

func TestAnotherNodesCatalogIsRefused(t *testing.T) {
	session := sessionWith(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"name": "db1"}`) })
	if _, err := session.Latest(t.Context(), Edition{}); err == nil || !strings.Contains(err.Error(), "db1") {
		t.Errorf("got %v", err)
	}
}

func TestARevokedServerIsRefused(t *testing.T) {
	chain := []*x509.Certificate{{SerialNumber: big.NewInt(7), RawIssuer: []byte("ours")}}
	for issuer, refused := range map[string]bool{"ours": true, "another": false} {
		list := &x509.RevocationList{RawIssuer: []byte(issuer), RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: big.NewInt(7)}}}
		if err := checkRevocations(chain, []*x509.RevocationList{list}); (err != nil) != refused {
			t.Errorf("a list of %s: %v", issuer, err)
		}
	}
}

func TestBackoffGrowsWithJitterUpToItsLimit(t *testing.T) {
	var backoff Backoff
	var pauses []time.Duration
	for range 50 {
		pauses = append(pauses, backoff.Next())
	}
	if late := pauses[10:]; pauses[0] > firstBackoff || slices.Max(late) > lastBackoff || slices.Min(late) < lastBackoff/4 || slices.Min(late) == slices.Max(late) {
		t.Errorf("got %v", pauses)
	}
}

func TestACatalogOfANewerFormatIsRefused(t *testing.T) {
	if _, err := ParseCatalog([]byte(`{"catalog_format": 3, "resources": {}}`)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
