package bus

import (
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"

	"bunraku/events"
)

// NodeGate says which certificates may connect as nodes.
type NodeGate struct {
	// TLS holds the server's certificate and the authority for clients' certificates.
	TLS *tls.Config
	// Check refuses a certificate that the authority signed, such as a revoked one.
	Check func(*x509.Certificate) error
}

// connectionsPerNode allows for connections whose end the server has yet to notice.
const connectionsPerNode = 8

// gate authenticates every connection.
type gate struct {
	// token is known only within this process.
	token string
	peers *tls.Config
	// joined is set once a worker has been admitted.
	joined atomic.Bool
	// beforeJoin, if set, must succeed before a worker is admitted.
	beforeJoin func() error

	mutex sync.Mutex
	nodes *NodeGate
	// admitted holds each node's latest connections. Some may have ended.
	admitted map[string][]admission
	server   *server.Server
}

type admission struct {
	id          uint64
	certificate *x509.Certificate
}

func newGate(peers *tls.Config) *gate {
	return &gate{token: rand.Text(), peers: peers, admitted: map[string][]admission{}}
}

// AdmitNodes lets nodes connect. Each may subscribe to its own catalog subject,
// and do nothing else: a node that could publish could name any reply subject.
func (b *Bus) AdmitNodes(nodes NodeGate) {
	b.gate.mutex.Lock()
	defer b.gate.mutex.Unlock()
	b.gate.nodes, b.gate.server = &nodes, b.server
}

// Recheck ends the connections whose certificates the gate would now refuse.
func (b *Bus) Recheck() {
	b.gate.mutex.Lock()
	defer b.gate.mutex.Unlock()
	for _, admissions := range b.gate.admitted {
		for _, admitted := range admissions {
			if b.gate.nodes.Check(admitted.certificate) != nil {
				b.gate.disconnect(admitted)
			}
		}
	}
}

func (g *gate) disconnect(admitted admission) {
	_ = g.server.DisconnectClientByID(admitted.id) // It fails only if the connection has ended.
}

func (g *gate) configFor(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	if hello.ServerName == peerName {
		return g.peers, nil
	}
	g.mutex.Lock()
	nodes := g.nodes
	g.mutex.Unlock()
	if nodes == nil {
		return nil, errors.New("the bus does not admit nodes yet")
	}
	if nodes.TLS.GetConfigForClient != nil {
		return nodes.TLS.GetConfigForClient(hello)
	}
	return nodes.TLS, nil
}

// Check implements server.Authentication.
func (g *gate) Check(client server.ClientAuthentication) bool {
	state := client.GetTLSConnectionState()
	switch {
	case client.Kind() != server.CLIENT:
		return false
	case state == nil:
		remote := client.RemoteAddress()
		return remote != nil && remote.Network() == "pipe" &&
			subtle.ConstantTimeCompare([]byte(client.GetOpts().Token), []byte(g.token)) == 1
	case len(state.VerifiedChains) == 0:
		return false
	case state.VerifiedChains[0][0].Equal(g.peers.Certificates[0].Leaf):
		g.joined.Store(true)
		return g.beforeJoin == nil || g.beforeJoin() == nil
	}
	return g.admitNode(client, state.VerifiedChains[0][0])
}

func (g *gate) admitNode(client server.ClientAuthentication, certificate *x509.Certificate) bool {
	certname := certificate.Subject.CommonName
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if certname == "" || g.nodes == nil || g.nodes.Check(certificate) != nil {
		return false
	}
	admissions := append(g.admitted[certname], admission{id: client.GetID(), certificate: certificate})
	if len(admissions) > connectionsPerNode {
		g.disconnect(admissions[0])
		admissions = admissions[1:]
	}
	g.admitted[certname] = admissions
	client.RegisterUser(&server.User{
		Username:           certname,
		ConnectionDeadline: certificate.NotAfter,
		Permissions: &server.Permissions{
			// An empty list of what is allowed would allow everything.
			Publish:   &server.SubjectPermission{Deny: []string{">"}},
			Subscribe: &server.SubjectPermission{Allow: []string{events.CatalogSubject(certname)}},
		},
	})
	return true
}
