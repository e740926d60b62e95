package ca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/compiler/subprocess"
	"bunraku/events/identity"
)

const (
	// DefaultRenewedLifetime is Puppet Server's. Agents renew when half of it is left.
	DefaultRenewedLifetime = 60 * day
	policyTimeout          = 30 * time.Second
)

// Policy says what the CA signs, and for how long.
type Policy struct {
	// Autosign is true, false, or the path of a list of names or of a program.
	Autosign string
	Lifetime time.Duration
	// Renewal lets nodes renew. Those that offer to get RenewedLifetime from the start.
	Renewal         bool
	RenewedLifetime time.Duration
	// AllowAltNames applies to all signing, AllowAuthorization never to autosigning.
	AllowAltNames      bool
	AllowAuthorization bool
	// Grants names the certificates that carry more than a node's rights.
	Grants web.Grants
}

// complete fills in the defaults, and checks the rest.
func (p *Policy) complete() error {
	p.Autosign = cmp.Or(p.Autosign, "false")
	p.Lifetime, p.RenewedLifetime = cmp.Or(p.Lifetime, DefaultLifetime), cmp.Or(p.RenewedLifetime, DefaultRenewedLifetime)
	if p.Autosign == "true" || p.Autosign == "false" {
		return nil
	}
	if _, err := os.Stat(p.Autosign); err != nil {
		return fmt.Errorf("autosign must be true, false or a file: %w", err)
	}
	return nil
}

func (p *Policy) lifetime(request *request, terms Terms) time.Duration {
	switch {
	case terms.Seconds > 0:
		return time.Duration(terms.Seconds) * time.Second
	case p.Renewal && request.offersRenewal():
		return p.RenewedLifetime
	}
	return p.Lifetime
}

func (p *Policy) isProgram() bool {
	if p.Autosign == "true" || p.Autosign == "false" {
		return false
	}
	info, err := os.Stat(p.Autosign)
	return err == nil && info.Mode()&0o111 != 0
}

// approves reads the list, or runs the program, anew for each request.
func (p *Policy) approves(ctx context.Context, request *request) (bool, error) {
	certname := request.Subject.CommonName
	switch {
	case p.Autosign == "true" || p.Autosign == "false":
		return p.Autosign == "true", nil
	case !p.isProgram():
		return listed(p.Autosign, certname)
	}
	program, err := filepath.Abs(p.Autosign)
	if err != nil {
		return false, err
	}
	_, err = subprocess.Run(ctx, subprocess.Command{
		Args: []string{program, certname}, Stdin: identity.EncodePEM(identity.RequestBlock, request.Raw), Timeout: policyTimeout,
	})
	if _, declined := errors.AsType[*exec.ExitError](err); declined {
		return false, nil
	}
	return err == nil, err
}

// listed looks for a name among lines of names, *.domains and /patterns/.
func listed(path, certname string) (bool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	for number, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		matches, err := identity.ParsePattern(strings.TrimSpace(line))
		if err != nil {
			return false, fmt.Errorf("%s:%d: %w", path, number+1, err)
		}
		if !strings.HasPrefix(strings.TrimSpace(line), "#") && matches(certname) {
			return true, nil
		}
	}
	return false, nil
}

// tooValuable keeps from autosigning the names that are worth more than a node:
// the server's, with which anyone could pose as it, and those that hold a grant,
// unless a program has vouched for the request itself.
func (p *Policy) tooValuable(request *request, server leaf) error {
	certname := request.Subject.CommonName
	if p.Grants[certname] != 0 && !p.isProgram() {
		return fmt.Errorf("%s holds a grant", certname)
	}
	for _, name := range append(request.extraNames(), certname) {
		name = strings.TrimSuffix(strings.ToLower(name), ".")
		address := net.ParseIP(name)
		if name == "localhost" || address.IsLoopback() {
			continue // every host answers to these
		}
		if slices.Contains(server.dnsNames, name) || slices.ContainsFunc(server.addresses, address.Equal) {
			return fmt.Errorf("%s is a name of the server", name)
		}
	}
	return nil
}
