package client

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"bunraku/agent/source"
)

const octets = "application/octet-stream"

// ErrNoEnvironment says that the server lacks the environment that was asked for.
var ErrNoEnvironment = errors.New("the server has no such environment")

// Files is the source.Store of what a server has for one environment.
type Files struct {
	session     *Session
	environment string
	// catalog, if not nil, names the snapshot that the files come from.
	catalog *Catalog
	// Plugins is a Bunraku server's name for the first plug-ins that were listed.
	Plugins string
}

// Files returns the server's files as they are now assigned to the node.
func (s *Session) Files(environment string) *Files {
	return &Files{session: s, environment: environment}
}

// FilesOf returns the files that belong to a catalog.
func (s *Session) FilesOf(compiled *Catalog) *Files {
	return &Files{session: s, environment: compiled.Environment, catalog: compiled}
}

type wireMetadata struct {
	Relative string      `json:"relative_path"`
	Kind     source.Kind `json:"type"`
	Owner    int         `json:"owner"`
	Group    int         `json:"group"`
	Mode     uint32      `json:"mode"`
	Checksum struct {
		Value string `json:"value"`
	} `json:"checksum"`
	Destination string `json:"destination"`
	// Source is the one of a resource's sources that a static catalog found.
	Source string `json:"source"`
}

func (w wireMetadata) below(location string) source.Metadata {
	found := source.Metadata{Location: location, Relative: ".", Kind: w.Kind, Owner: w.Owner, Group: w.Group, Mode: w.Mode & 0o7777}
	if w.Relative != "" && w.Relative != "." {
		found.Location, found.Relative = location+"/"+w.Relative, w.Relative
	}
	switch w.Kind {
	case source.File:
		found.Checksum = source.ParseChecksum(w.Checksum.Value)
	case source.Link:
		found.Destination = w.Destination
	}
	return found
}

func (f *Files) request(endpoint, location string) request {
	address, path, _ := strings.Cut(strings.TrimPrefix(location, source.Scheme), "/")
	r := request{address: f.session.addressOf(address), path: puppetAPI + endpoint + "/" + path, query: url.Values{"environment": {f.environment}}}
	if f.catalog != nil && f.catalog.CodeID != "" && address == "" {
		r.query.Set("code_id", f.catalog.CodeID)
	}
	return r
}

// addressOf completes another server's address from the session's. Either of its parts may be empty.
func (s *Session) addressOf(partial string) string {
	host, port, _ := net.SplitHostPort(s.Address)
	if partial == "" || partial[0] == ':' {
		partial = strings.TrimSuffix(net.JoinHostPort(host, ""), ":") + partial
	}
	return WithPort(partial, port)
}

func (f *Files) metadataRequest(endpoint, location string, query source.Query) request {
	r := f.request(endpoint, location)
	r.query.Set("checksum_type", string(query.Algorithm))
	r.query.Set("links", map[bool]string{true: "follow", false: "manage"}[query.FollowLinks])
	r.query.Set("source_permissions", map[bool]string{true: "use", false: "ignore"}[query.Permissions])
	return r
}

// unlessMissing drops the error that says that there is no such file.
func unlessMissing(err error) error {
	failure, ok := errors.AsType[*StatusError](err)
	switch {
	case !ok || failure.Code != http.StatusNotFound:
		return err
	case failure.Kind == "RESOURCE_NOT_FOUND":
		return nil
	case failure.Kind == "RUNTIME_ERROR":
		return errors.Join(ErrNoEnvironment, err)
	}
	return err
}

// Stat implements source.Store.
func (f *Files) Stat(ctx context.Context, location string, query source.Query) (*source.Metadata, error) {
	if f.catalog != nil {
		if inlined, ok := f.catalog.files[query.Title]; ok && strings.TrimRight(inlined.Source, "/") == location {
			inlined.Relative = ""
			return new(inlined.below(location)), nil
		}
	}
	found, err := fetchJSON[wireMetadata](ctx, f.session, f.metadataRequest("file_metadata", location, query))
	if err != nil {
		return nil, unlessMissing(err)
	}
	found.Relative = ""
	return new(found.below(location)), nil
}

// Walk implements source.Store.
func (f *Files) Walk(ctx context.Context, location string, query source.Query) ([]source.Metadata, error) {
	var listing []wireMetadata
	if f.catalog != nil {
		listing = f.catalog.trees[query.Title][location]
	}
	if listing == nil {
		r := f.metadataRequest("file_metadatas", location, query)
		r.query.Set("recurse", "true")
		r.query.Set("max_files", strconv.Itoa(query.MaxFiles))
		if r.query["ignore"] = query.Ignore; query.Depth >= 0 {
			r.query.Set("recurselimit", strconv.Itoa(query.Depth))
		}
		body, header, err := f.session.fetch(ctx, r)
		if err != nil {
			return nil, unlessMissing(err)
		}
		if err := json.Unmarshal(body, &listing); err != nil {
			return nil, err
		}
		f.Plugins = cmp.Or(f.Plugins, header.Get(pluginsHeader))
	}
	entries := make([]source.Metadata, len(listing))
	for i, entry := range listing {
		entries[i] = entry.below(location)
	}
	return entries, nil
}

// Open implements source.Store.
func (f *Files) Open(ctx context.Context, location string) (io.ReadCloser, error) {
	r := f.request("file_content", location)
	r.accept = octets
	reply, err := f.session.send(ctx, r)
	if err != nil {
		return nil, err
	}
	return reply.Body, nil
}

// Upload stores a file in a server's filebucket, unless it is there already.
func (f *Files) Upload(ctx context.Context, address string, sum source.Checksum, path string, content io.ReadSeeker) error {
	r := request{
		method: http.MethodHead, address: f.session.addressOf(address), accept: octets, query: url.Values{"environment": {f.environment}},
		path: puppetAPI + "file_bucket_file/" + string(sum.Algorithm) + "/" + sum.Hex + "/" + path,
	}
	_, _, err := f.session.fetch(ctx, r)
	if hasStatus(err, http.StatusNotFound) {
		r.method, r.contentType, r.body = http.MethodPut, octets, content
		_, _, err = f.session.fetch(ctx, r)
	}
	return err
}
