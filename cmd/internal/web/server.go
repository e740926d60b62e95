package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

const (
	headerTimeout = 30 * time.Second
	bodyTimeout   = 5 * time.Minute
	// idleTimeout is well above the 4 seconds for which agents keep a connection.
	idleTimeout = 2 * time.Minute
	// stallTimeout ends a reply of any length whose reader has stopped reading.
	stallTimeout   = 2 * time.Minute
	shutdownGrace  = 3 * time.Second
	maxHeaderBytes = 256 << 10
)

// Certificates is what the port needs of the CA.
type Certificates interface {
	ServerTLS(clients tls.ClientAuthType) *tls.Config
	Revoked(certificate *x509.Certificate) bool
	// OnRevoke registers a function to call after each revocation.
	OnRevoke(notify func())
}

// Server is an open HTTPS port.
type Server struct {
	listener     net.Listener
	certificates Certificates
	mux          *Mux
	connections  sync.Map // *connection → struct{}
}

// Listen opens the port. Requests wait until Serve is called.
func Listen(address string, certificates Certificates, mux *Mux) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server := &Server{listener: listener, certificates: certificates, mux: mux}
	certificates.OnRevoke(server.dropRevoked)
	return server, nil
}

// Addr returns the address that the port is bound to.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close gives up a port that is not going to be served.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers requests until the context ends, then gives those in flight a
// moment to finish.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           http.HandlerFunc(s.serveHTTP),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(connectionLog{s.mux.log}, "", 0),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connectionKey{}, conn.(*tls.Conn).NetConn())
		},
	}
	finished := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(finished)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	})
	defer stop()
	err := server.Serve(tls.NewListener(acceptor{s.listener, s}, s.certificates.ServerTLS(tls.VerifyClientCertIfGiven)))
	if errors.Is(err, http.ErrServerClosed) {
		<-finished
		return nil
	}
	return err
}

// serveHTTP checks the certificate anew for each request, since a connection
// can outlive it.
func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if len(r.TLS.PeerCertificates) > 0 {
		certificate := r.TLS.PeerCertificates[0]
		r.Context().Value(connectionKey{}).(*connection).peer.Store(certificate)
		if s.certificates.Revoked(certificate) || time.Now().After(certificate.NotAfter) {
			w.Header().Set("Connection", "close")
			http.Error(w, "Forbidden: the certificate is revoked or has expired", http.StatusForbidden)
			return
		}
	}
	s.mux.ServeHTTP(w, r)
}

// dropRevoked cuts downloads and streams that began before a revocation.
func (s *Server) dropRevoked() {
	for key := range s.connections.Range {
		conn := key.(*connection)
		if peer := conn.peer.Load(); peer != nil && s.certificates.Revoked(peer) {
			conn.Close()
		}
	}
}

type acceptor struct {
	net.Listener
	server *Server
}

func (a acceptor) Accept() (net.Conn, error) {
	raw, err := a.Listener.Accept()
	if err != nil {
		return nil, err
	}
	conn := &connection{Conn: raw, server: a.server}
	a.server.connections.Store(conn, struct{}{})
	return conn, nil
}

type connectionKey struct{}

// connection is a client's socket, beneath TLS.
type connection struct {
	net.Conn
	server *Server
	peer   atomic.Pointer[x509.Certificate]
}

func (c *connection) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

func (c *connection) Close() error {
	c.server.connections.Delete(c)
	return c.Conn.Close()
}

// connectionLog takes what net/http says of failed handshakes and accepts.
type connectionLog struct{ log zerolog.Logger }

func (c connectionLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	level := zerolog.WarnLevel
	if strings.HasSuffix(text, "EOF") { // a load balancer's probe of the port
		level = zerolog.DebugLevel
	}
	c.log.WithLevel(level).Msg(text)
	return len(line), nil
}
