package client

import (
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"
)

// Servers says where to look for a server. Addresses have a host and a port.
type Servers struct {
	// SRVDomain, if set, has the records that are tried first.
	SRVDomain string
	// List is server_list, or else the one server.
	List []string
	// CA and Reports are set where those have servers of their own.
	CA, Reports string
	// Resolver is nil for the system's.
	Resolver *net.Resolver
}

// The services of Puppet's SRV records.
const (
	catalogService = "x-puppet"
	caService      = "x-puppet-ca"
)

// WithPort completes an address that lacks a port.
func WithPort(address, port string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), port)
}

// candidates lists a service's servers in the order to try them.
func (s Servers) candidates(ctx context.Context, service string) []string {
	if service == caService && s.CA != "" {
		return []string{s.CA}
	}
	var addresses []string
	for _, name := range []string{service, catalogService} {
		if s.SRVDomain == "" || addresses != nil {
			break
		}
		// The records come by priority, shuffled by weight. Without any, the list remains.
		_, records, _ := s.Resolver.LookupSRV(ctx, name, "tcp", s.SRVDomain)
		for _, record := range records {
			addresses = append(addresses, net.JoinHostPort(strings.TrimSuffix(record.Target, "."), strconv.Itoa(int(record.Port))))
		}
	}
	return append(addresses, s.List...)
}

// choose points the session at the first of a service's servers that is
// running. If none is, it takes the first, whose failure then shows.
func (s *Session) choose(ctx context.Context, service string) {
	candidates := s.config.Servers.candidates(ctx, service)
	if s.Address = candidates[0]; len(candidates) == 1 {
		return
	}
	for _, address := range candidates {
		reply, err := s.sendOnce(ctx, request{address: address, path: "/status/v1/simple/server", accept: "text/plain"})
		if err == nil {
			answer := readFailure(reply)
			if err = answer; answer.Code == http.StatusOK {
				s.Address = address
				return
			}
		}
		s.config.Log.Warn().Err(err).Str("server", address).Msg("passing over a server")
	}
}

// Connect opens a session with the node's certificate, which Enroll has obtained.
func Connect(ctx context.Context, config Config) (*Session, error) {
	return connect(ctx, config, catalogService)
}

func connect(ctx context.Context, config Config, service string) (*Session, error) {
	secure, err := config.SSL.withCertificate()
	if err != nil {
		return nil, err
	}
	return open(ctx, config, secure, service), nil
}
