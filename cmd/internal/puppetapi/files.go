package puppetapi

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/fileserver"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/projections"
)

// largestCompressed is the largest download that is held whole to be compressed. Larger ones stream as they are.
const largestCompressed = 256 << 10

// codeOf returns the code that a request for files means: the snapshot that it
// names, or else the one that the caller is assigned.
func (a *API) codeOf(r request, name string) (*environment, error) {
	state, err := a.Core.View.Current(r.Context())
	if err != nil {
		return nil, err
	}
	var deployment *projections.Deployment
	if r.parameters.Has("code_id") {
		var id events.Hash
		if err := id.UnmarshalText([]byte(r.parameters.Get("code_id"))); err != nil {
			return nil, web.Errorf(http.StatusBadRequest, "code_id is not one of this server's: %w", err)
		}
		if deployment = state.Code.Deployment(name, id); deployment == nil {
			return nil, fmt.Errorf("%w: %s with code_id %s is no longer kept", core.ErrNoEnvironment, name, id)
		}
	} else if deployment = state.ReleaseOf(state.Nodes.Get(r.Caller.Certname)).Environments.Get(name); deployment == nil {
		return nil, fmt.Errorf("%w: %s", core.ErrNoEnvironment, name)
	}
	return a.open(r.Context(), deployment)
}

func (a *API) locate(r request, format string) (*environment, fileserver.Location, error) {
	name, err := r.begin(format)
	if err != nil {
		return nil, fileserver.Location{}, err
	}
	code, err := a.codeOf(r, name)
	if err != nil {
		return nil, fileserver.Location{}, err
	}
	location, err := code.files.Locate(r.PathValue("path"), a.Mounts, fileserver.Node{
		Certname: r.Caller.Certname, Extensions: identity.Extensions(r.Caller.Certificate, a.OIDNames), Operator: r.Caller.Has(web.Operate),
	})
	return code, location, orNotFound(err, r)
}

func (r request) fileOptions() (fileserver.Options, error) {
	options := fileserver.Options{
		FollowLinks: r.parameters.Get("links") == "follow",
		Checksum:    cmp.Or(r.parameters.Get("checksum_type"), fileserver.DefaultChecksum),
		Permissions: strings.HasPrefix(r.parameters.Get("source_permissions"), "use"),
		Ignore:      r.parameters["ignore"],
	}
	if !fileserver.KnownChecksum(options.Checksum) {
		return options, web.Errorf(http.StatusBadRequest, "%.50q is not a checksum type", options.Checksum)
	}
	var err error
	if recurse := r.parameters.Get("recurse"); recurse != "" && recurse != "false" {
		if options.Depth, err = r.number("recurselimit", -1); err != nil {
			return options, err
		}
	}
	options.MaxFiles, err = r.number("max_files", 0)
	return options, err
}

func (r request) number(name string, unset int) (int, error) {
	text := r.parameters.Get(name)
	if text == "" || text == "infinite" {
		return unset, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil {
		return 0, web.Errorf(http.StatusBadRequest, "%s must be a number", name)
	}
	return number, nil
}

func (a *API) fileMetadata(w http.ResponseWriter, r request) error {
	_, location, err := a.locate(r, plainJSON)
	if err != nil {
		return err
	}
	options, err := r.fileOptions()
	if err != nil {
		return err
	}
	metadata, err := location.Describe(r.Context(), options)
	if err != nil {
		return orNotFound(err, r)
	}
	return web.ReplyJSON(w, r.Request, metadata)
}

func (a *API) fileListing(w http.ResponseWriter, r request) error {
	code, location, err := a.locate(r, plainJSON)
	if err != nil {
		return err
	}
	options, err := r.fileOptions()
	if err != nil {
		return err
	}
	listing, err := location.ListJSON(r.Context(), options)
	if err != nil {
		return orNotFound(err, r)
	}
	if strings.Trim(r.PathValue("path"), "/") == "plugins" && options.Depth != 0 {
		a.syncs.Add(r.Caller.Certname, pluginSync{code.deployment.Environment, code.deployment.Plugins, time.Now()})
	}
	w.Header().Set(pluginsHeader, code.deployment.Plugins.String())
	return web.Reply(w, r.Request, plainJSON, listing)
}

func (a *API) fileContent(w http.ResponseWriter, r request) error {
	_, location, err := a.locate(r, octets)
	if err != nil {
		return err
	}
	return sendFile(w, r, location)
}

func (a *API) staticContent(w http.ResponseWriter, r request) error {
	name := r.parameters.Get("environment")
	if err := checkEnvironment(name); err != nil {
		return err
	}
	if !r.parameters.Has("code_id") {
		return web.Errorf(http.StatusBadRequest, "the request has no code_id")
	}
	code, err := a.codeOf(r, name)
	if err != nil {
		return err
	}
	location, err := code.files.LocateStatic(r.PathValue("path"))
	if err != nil {
		return orNotFound(err, r)
	}
	return sendFile(w, r, location)
}

func sendFile(w http.ResponseWriter, r request, location fileserver.Location) error {
	content, size, err := location.Open()
	if err != nil {
		return orNotFound(err, r)
	}
	defer content.Close()
	if size <= largestCompressed {
		whole := make([]byte, size)
		if _, err := io.ReadFull(content, whole); err != nil {
			return err
		}
		return web.Reply(w, r.Request, octets, whole)
	}
	w.Header().Set("Content-Type", octets)
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	_, err = io.CopyN(w, content, size)
	return err
}
