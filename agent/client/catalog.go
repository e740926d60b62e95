package client

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"bunraku/agent/report"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

const (
	puppetAPI = "/puppet/v3/"
	richJSON  = "application/vnd.puppet.rich+json"
	// A Bunraku server names what it sends in these headers.
	catalogHeader = "X-Bunraku-Catalog"
	pluginsHeader = "X-Bunraku-Plugins"
)

// Catalog is a catalog as the server sent it.
type Catalog struct {
	*catalog.Catalog
	JSON []byte
	// Hash is empty unless a Bunraku server has just sent it.
	Hash string

	// A static catalog holds the metadata of its sources, by title, and for recursion also by source.
	files map[string]wireMetadata
	trees map[string]map[string][]wireMetadata
}

// Edition tells catalogs apart. Two with one hash can still take different files from their snapshots.
type Edition struct{ Hash, CodeID string }

// Edition returns the catalog's edition.
func (c *Catalog) Edition() Edition { return Edition{c.Hash, c.CodeID} }

// ParseCatalog reads the body of a catalog reply.
func ParseCatalog(text []byte) (*Catalog, error) {
	type fields catalog.Catalog // Without its methods, which would keep it from being embedded.
	var wire struct {
		fields
		Format int                                  `json:"catalog_format"`
		Files  map[string]wireMetadata              `json:"metadata"`
		Trees  map[string]map[string][]wireMetadata `json:"recursive_metadata"`
	}
	if err := json.Unmarshal(text, &wire); wire.Format > catalog.Format {
		return nil, fmt.Errorf("the catalog has format %d, and this release reads up to %d: upgrade this binary", wire.Format, catalog.Format)
	} else if err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	return &Catalog{Catalog: (*catalog.Catalog)(&wire.fields), JSON: text, files: wire.Files, trees: wire.Trees}, nil
}

// Environment returns the environment that the server assigns to a node that asks for one.
func (s *Session) Environment(ctx context.Context, requested string) (string, error) {
	node, err := fetchJSON[struct {
		Environment string `json:"environment"`
	}](ctx, s, request{path: puppetAPI + "node/" + s.config.Certname, query: url.Values{"environment": {requested}, "configured_environment": {requested}}})
	return node.Environment, err
}

// CatalogRequest is what a node says when it checks in.
type CatalogRequest struct {
	// Environment is the one whose plug-ins gave the facts; Configured is that of puppet.conf, if any.
	Environment, Configured string
	Facts                   *value.Hash
	TransactionUUID         string
	// Plugins is Files.Plugins of the sync before the facts.
	Plugins string
	// Subscriber tells the server that the node takes changes when they are pushed.
	Subscriber bool
}

// Catalog submits facts and returns the node's catalog. If the server has
// another environment in mind, the catalog names it and is empty. The error
// may be ErrOutOfStep.
func (s *Session) Catalog(ctx context.Context, r CatalogRequest) (*Catalog, error) {
	now := time.Now()
	facts, err := json.Marshal(struct {
		Name       string      `json:"name"`
		Values     *value.Hash `json:"values"`
		Timestamp  time.Time   `json:"timestamp"`
		Expiration time.Time   `json:"expiration"`
	}{s.config.Certname, r.Facts, now, now.Add(30 * time.Minute)})
	if err != nil {
		return nil, fmt.Errorf("encoding the facts: %w", err)
	}
	form := url.Values{
		// The protocol encodes the facts once more than the rest of the form.
		"facts": {strings.ReplaceAll(url.QueryEscape(string(facts)), "+", "%20")}, "facts_format": {"application/json"},
		"environment": {r.Environment}, "configured_environment": {r.Configured}, "check_environment": {"true"},
		"transaction_uuid": {r.TransactionUUID}, "static_catalog": {"true"}, "checksum_type": {"sha256.sha384.sha512.sha224.md5"},
	}
	if r.Plugins != "" {
		form.Set("plugins", r.Plugins)
	}
	if r.Subscriber {
		form.Set("subscriber", "true")
	}
	return s.fetchCatalog(ctx, request{
		method: http.MethodPost, path: puppetAPI + "catalog/" + s.config.Certname, query: url.Values{"environment": {r.Environment}},
		contentType: "application/x-www-form-urlencoded", body: strings.NewReader(form.Encode()),
	})
}

// ErrOutOfStep says that the node has to sync its plug-ins and submit facts before it gets a catalog.
var ErrOutOfStep = errors.New("the server wants new facts")

// Latest returns the node's published catalog without submitting facts, or nil
// if that is the one given. The error may be ErrOutOfStep.
func (s *Session) Latest(ctx context.Context, have Edition) (*Catalog, error) {
	latest, err := s.fetchCatalog(ctx, request{path: "/bunraku/v1/catalog/" + s.config.Certname, query: url.Values{"have": {have.Hash}, "code_id": {have.CodeID}}})
	if hasStatus(err, http.StatusNotModified) {
		return nil, nil
	}
	return latest, err
}

func (s *Session) fetchCatalog(ctx context.Context, r request) (*Catalog, error) {
	r.accept = richJSON + ", application/json"
	body, header, err := s.fetch(ctx, r)
	if hasStatus(err, http.StatusConflict) {
		return nil, ErrOutOfStep
	} else if err != nil {
		return nil, err
	}
	parsed, err := ParseCatalog(body)
	if err != nil {
		return nil, err
	}
	if parsed.Name != s.config.Certname {
		return nil, fmt.Errorf("the server sent the catalog of %q", parsed.Name)
	}
	parsed.Hash = header.Get(catalogHeader)
	return parsed, nil
}

// Report submits the report of a run.
func (s *Session) Report(ctx context.Context, finished *report.Report) error {
	body, err := json.Marshal(finished)
	if err == nil {
		_, _, err = s.fetch(ctx, request{
			method: http.MethodPut, address: s.config.Servers.Reports, path: puppetAPI + "report/" + s.config.Certname,
			query: url.Values{"environment": {finished.Environment}}, contentType: "application/json", body: bytes.NewReader(body),
		})
	}
	return err
}
