package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"log"
	"net/http"
	"sync"
)

// agentKey is of a stock agent's kind. All nodes share it, as making one takes seconds.
var agentKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 4096)) })

type application struct{ certname, request string }

func apply(certname string, extensions ...pkix.Extension) application {
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: certname}, ExtraExtensions: extensions}
	der := must(x509.CreateCertificateRequest(rand.Reader, template, agentKey()))
	return application{certname, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))}
}

// enroll has a request signed, over a connection of its own, and returns a client with the certificate.
func (s *server) enroll(a application) client {
	stranger := s.puppet.asAgent()
	defer stranger.http.CloseIdleConnections()
	stranger.send(http.MethodPut, "/puppet-ca/v1/certificate_request/"+a.certname, a.request)
	block, _ := pem.Decode(stranger.get("/puppet-ca/v1/certificate/" + a.certname))
	if block == nil {
		log.Fatalf("%s gave %s no certificate", s.puppet.address, a.certname)
	}
	return s.puppet.asAgent(tls.Certificate{Certificate: [][]byte{block.Bytes}, PrivateKey: agentKey()})
}

func (r *race) enrollAtEach(certname string, extensions ...pkix.Extension) map[*server]client {
	agents := map[*server]client{}
	for _, s := range r.servers {
		agents[s] = s.enroll(apply(certname, extensions...))
	}
	return agents
}

func (r *race) enrollment() {
	count := 0
	next := func() application { count++; return apply(fmt.Sprintf("new%d.example.com", count)) }
	r.row("enrollment: from a request to its certificate", duration, func(s *server) float64 {
		return r.typical(func() float64 {
			a := next()
			return seconds(func() { s.enroll(a) })
		})
	})
	crowd := make([]application, 4*r.timed)
	for i := range crowd {
		crowd[i] = next()
	}
	r.row(fmt.Sprintf("enrollment of %d nodes", len(crowd)), perSecond, func(s *server) float64 {
		return rate(crowd, func(a application) { s.enroll(a) })
	})
}
