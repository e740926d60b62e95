package migrate

import (
	"strings"

	"bunraku/cmd/internal/web"
)

// audience is a set of classes of caller.
type audience uint8

const (
	// namedNode is the node whose certname is in the request's path.
	namedNode audience = 1 << iota
	cliAuthCertificates
	otherCertificates
	unauthenticated

	anyCertificate = namedNode | cliAuthCertificates | otherCertificates
	anyone         = anyCertificate | unauthenticated
)

func (a audience) String() string {
	switch {
	case a&unauthenticated != 0:
		return "callers without a certificate"
	case a&otherCertificates != 0:
		return "any certificate"
	case a == namedNode:
		return "the node itself"
	case a == cliAuthCertificates:
		return "any certificate with pp_cli_auth"
	}
	return "the node itself and any certificate with pp_cli_auth"
}

// endpoint is one method and path of Puppet Server's API, with its authorization in Bunraku.
type endpoint struct {
	method string
	// path may end in namePlaceholder or pathPlaceholder.
	path string
	// audience may call it without a grant.
	audience audience
	// right opens it to a certname.
	right web.Grant
	// isOptional marks an endpoint for which some releases of Puppet Server ship no rule, and whose audience has equivalent access anyway.
	isOptional bool
	// defaultAudiences are those of Puppet's and OpenVox's default rules, where they differ from audience by design.
	defaultAudiences []audience
	// difference describes that design.
	difference string
}

func (e endpoint) String() string { return e.method + " " + e.path }

// listEndpoints returns the endpoints of docs/api.md, and those that Bunraku replaces.
func listEndpoints() (endpoints []endpoint) {
	add := func(template endpoint, routes ...string) {
		for _, route := range routes {
			methods, path, _ := strings.Cut(route, " ")
			for method := range strings.SplitSeq(methods, ",") {
				template.method, template.path = method, path
				endpoints = append(endpoints, template)
			}
		}
	}
	const v3, ca = " /puppet/v3/", " /puppet-ca/v1/"
	add(endpoint{audience: namedNode, right: web.Catalogs}, "GET,POST"+v3+"catalog/NAME", "GET"+v3+"node/NAME", "PUT"+v3+"facts/NAME")
	add(endpoint{right: web.Catalogs}, "POST /puppet/v4/catalog")
	add(endpoint{audience: namedNode}, "PUT"+v3+"report/NAME")
	add(endpoint{audience: namedNode, right: web.Read, isOptional: true}, "GET"+v3+"facts/NAME")
	add(endpoint{audience: anyCertificate}, "GET,POST"+v3+"file_content/PATH", "GET,POST"+v3+"file_metadata/PATH", "GET,POST"+v3+"file_metadatas/PATH",
		"GET"+v3+"static_file_content/PATH", "HEAD,PUT"+v3+"file_bucket_file/PATH", "GET"+v3+"environments")
	add(endpoint{audience: anyCertificate, defaultAudiences: []audience{anyCertificate, cliAuthCertificates}, difference: "a node reads only the files that it stored, and an operator reads all"},
		"GET"+v3+"file_bucket_file/PATH")
	add(endpoint{right: web.Read}, "GET"+v3+"environment_classes", "GET"+v3+"environment_modules", "GET,POST /metrics/PATH")
	add(endpoint{right: web.FlushCache}, "DELETE /puppet-admin-api/v1/environment-cache")
	add(endpoint{audience: anyone}, "GET /status/v1/simple", "GET /status/v1/simple/NAME", "GET /status/v1/services", "GET /status/v1/services/NAME",
		"GET"+ca+"certificate/NAME", "GET"+ca+"certificate_revocation_list/ca", "PUT"+ca+"certificate_request/NAME")
	add(endpoint{audience: anyCertificate, isOptional: true}, "POST"+ca+"certificate_renewal", "GET"+ca+"expirations")
	add(endpoint{audience: cliAuthCertificates, right: web.ManageCA}, "GET,PUT,DELETE"+ca+"certificate_status/NAME", "GET"+ca+"certificate_statuses/NAME")
	add(endpoint{audience: cliAuthCertificates, right: web.ManageCA, isOptional: true},
		"POST"+ca+"sign", "POST"+ca+"sign/all", "PUT"+ca+"clean", "PUT"+ca+"certificate_revocation_list")
	// DELETE certificate_status does the same, so the right does not depend on this endpoint.
	add(endpoint{audience: cliAuthCertificates, isOptional: true}, "DELETE"+ca+"certificate_request/NAME")
	add(endpoint{audience: cliAuthCertificates, right: web.ManageCA, defaultAudiences: []audience{anyone}, difference: "reading a pending request needs the right `ca`"},
		"GET"+ca+"certificate_request/NAME")
	add(endpoint{defaultAudiences: []audience{anyCertificate}, difference: "tasks are not listed"}, "GET"+v3+"tasks")
	return endpoints
}

// exactRights are the rights that open nothing but their endpoints in listEndpoints. `read` also opens queries.
var exactRights = []web.Grant{web.Catalogs, web.ManageCA, web.FlushCache}
