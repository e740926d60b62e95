package puppetapi

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/fileserver"
	"bunraku/cmd/internal/web"
	"bunraku/compiler/modules"
	"bunraku/compiler/worker"
	"bunraku/events/value"
	"bunraku/projections"
)

// environmentKey names a deployment by the event that made it.
type environmentKey struct {
	deployed uint64
	name     string
}

// environment is one deployment, ready to be served.
type environment struct {
	deployment *projections.Deployment
	layout     *modules.Environment
	modules    []*modules.Module
	files      *fileserver.Environment
	// classes returns the JSON of environment_classes, which is made once.
	classes func() ([]byte, error)
}

func sizeOfEnvironment(_ environmentKey, opened *environment) int {
	return opened.layout.Code.MemorySize() + fileserver.CacheBytes
}

func (a *API) open(ctx context.Context, deployment *projections.Deployment) (*environment, error) {
	key := environmentKey{deployment.Stamp.Sequence, deployment.Environment}
	if opened, kept := a.environments.Get(key); kept {
		return opened, nil
	}
	// Compiles have added to the code of the others since they were measured.
	for _, other := range a.environments.Keys() {
		a.environments.Remeasure(other)
	}
	compiled, err := a.Core.Engine.Environment(ctx, deployment)
	if err != nil {
		return nil, err
	}
	opened := &environment{deployment: deployment, layout: compiled.Modules()}
	if opened.modules, err = opened.layout.Modules(modules.NewReader(opened.layout.Code)); err != nil {
		return nil, err
	}
	served := make([]fileserver.Module, len(opened.modules))
	for i, module := range opened.modules {
		served[i] = fileserver.Module{Name: module.Name, Dir: module.Dir}
	}
	tree, err := a.Core.Store.Snapshots.Open(ctx, deployment.Snapshot)
	if err != nil {
		return nil, err
	}
	dateOf, err := a.Core.FileTimes(ctx, deployment)
	if err != nil {
		return nil, err
	}
	if opened.files, err = fileserver.NewEnvironment(tree, opened.layout.Dir, served, dateOf, a.Log); err != nil {
		return nil, err
	}
	opened.classes = sync.OnceValues(opened.describeClasses)
	a.environments.Thin(worker.WarmDeployments, func(other environmentKey) bool { return other.name == key.name })
	a.environments.Add(key, opened)
	return opened, nil
}

// each opens the environments in force: the named one, or all.
func (a *API) each(ctx context.Context, name string) (opened []*environment, err error) {
	state, err := a.Core.View.Current(ctx)
	if err != nil {
		return nil, err
	}
	for _, deployment := range state.Code.Current.Environments.All() {
		if name == "" || name == deployment.Environment {
			code, err := a.open(ctx, deployment)
			if err != nil {
				return nil, err
			}
			opened = append(opened, code)
		}
	}
	if name != "" && opened == nil {
		return nil, fmt.Errorf("%w: %.300q", core.ErrNoEnvironment, name)
	}
	return opened, nil
}

func (a *API) listEnvironments(w http.ResponseWriter, r request) error {
	type settings struct {
		ModulePath    []string `json:"modulepath"`
		Manifest      string   `json:"manifest"`
		Timeout       string   `json:"environment_timeout"`
		ConfigVersion string   `json:"config_version"`
	}
	var listing struct {
		SearchPaths  []string                       `json:"search_paths"`
		Environments map[string]map[string]settings `json:"environments"`
	}
	listing.Environments = map[string]map[string]settings{}
	all, err := a.each(r.Context(), "")
	if err != nil {
		return err
	}
	for _, code := range all {
		layout := code.layout
		listing.Environments[layout.Name] = map[string]settings{"settings": {layout.ModulePath, layout.MainManifest, "unlimited", layout.ConfigVersion}}
	}
	if len(all) > 0 {
		for _, path := range all[0].layout.Settings.EnvironmentPath {
			listing.SearchPaths = append(listing.SearchPaths, "file://"+path)
		}
	}
	return web.ReplyJSON(w, r.Request, listing)
}

func (a *API) listModules(w http.ResponseWriter, r request) error {
	type module struct {
		Name    string     `json:"name"`
		Version value.Data `json:"version"`
	}
	type listing struct {
		Name    string   `json:"name"`
		Modules []module `json:"modules"`
	}
	name := r.parameters.Get("environment")
	all, err := a.each(r.Context(), name)
	if err != nil {
		return err
	}
	listings := make([]listing, len(all))
	for i, code := range all {
		listings[i].Name = code.layout.Name
		for _, found := range code.modules {
			listings[i].Modules = append(listings[i].Modules, module{found.Name, value.Data{Value: value.Dig(found.Metadata, "version")}})
		}
	}
	if name != "" {
		return web.ReplyJSON(w, r.Request, listings[0])
	}
	return web.ReplyJSON(w, r.Request, listings)
}

// flushCache deploys, since that is what r10k's hooks mean by it.
func (a *API) flushCache(w http.ResponseWriter, r *web.Request) error {
	names := r.URL.Query()["environment"]
	for _, name := range names {
		if err := checkEnvironment(name); err != nil {
			return err
		}
	}
	if _, err := a.Core.Deploy(r.Context(), core.Change{Actor: r.Caller.Certname}, names); err != nil {
		return &web.Error{Status: http.StatusInternalServerError, Cause: err}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// Libraries returns the lib folders of an environment's modules, on disk, for Ruby.
func Libraries(ctx context.Context, service *core.Service, deployment *projections.Deployment) ([]string, error) {
	compiled, err := service.Engine.Environment(ctx, deployment)
	if err != nil {
		return nil, err
	}
	layout := compiled.Modules()
	found, err := layout.Modules(modules.NewReader(layout.Code))
	if err != nil {
		return nil, err
	}
	root, err := layout.Code.Tree().DiskRoot()
	libraries := make([]string, len(found))
	for i, module := range found {
		libraries[i] = root + module.Dir + "/lib"
	}
	return libraries, err
}
