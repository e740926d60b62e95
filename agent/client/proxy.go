package client

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Proxy is the way to other hosts, by Puppet's rules and not Go's: one proxy
// serves both http and https. The zero value connects directly.
type Proxy struct {
	URL *url.URL
	// Except holds endings of host names, which may have wildcards and a port.
	Except []string
}

// For returns the proxy of a request, or nil.
func (p Proxy) For(request *http.Request) (*url.URL, error) {
	host, port := request.URL.Hostname(), cmp.Or(request.URL.Port(), map[string]string{"http": "80", "https": "443"}[request.URL.Scheme])
	excepted := func(entry string) bool {
		ending, only, _ := strings.Cut(entry, ":")
		matches, _ := path.Match("*"+ending, host)
		return matches && (only == "" || only == port)
	}
	// To a proxy, this host's loopback address would mean the proxy's own.
	if host == "localhost" || net.ParseIP(host).IsLoopback() || slices.ContainsFunc(p.Except, excepted) {
		return nil, nil
	}
	return p.URL, nil
}
