// Package modules finds an environment's code: its settings, its modules, and
// the manifest, template or file that a name stands for.
//
// An Environment is shared by compiles and remembers what it found. Its methods
// take the compile's Reader, and record on it every path that the answer
// depends on, present or missing, remembered or not.
package modules

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/inputs"
	"bunraku/compiler/puppetconf"
)

// ErrNoEnvironment is returned for a name that no folder in the environmentpath has.
var ErrNoEnvironment = errors.New("no such environment")

// Environment is one environment's folder, as its environment.conf lays it out. It is read-only.
type Environment struct {
	Name, Dir string
	Settings  Settings
	Code      *inputs.Code
	Cache     *Cache

	// ModulePath has its globs expanded. Its folders need not exist.
	ModulePath []string
	// MainManifest is a file or a folder.
	MainManifest string
	// ConfigVersion is the command that prints a catalog's version, or empty.
	ConfigVersion  string
	StaticCatalogs bool
	// DataProvider is the old environment_data_provider setting, or empty.
	DataProvider string

	globs  []string // of the modulepath
	layout *inputs.FileSet

	modules   sync.Map // name → *moduleSearch
	manifests sync.Map // manifestKey → *manifestLoad
}

// Open finds an environment and reads its environment.conf.
func Open(code *inputs.Code, settings Settings, cache *Cache, name string) (_ *Environment, err error) {
	e := &Environment{Name: name, Settings: settings, Code: code, Cache: cache}
	r := NewReader(code)
	e.layout = r.Capture(func() {
		for _, folder := range settings.EnvironmentPath {
			if dir := path.Join(folder, name); isEnvironmentName(name) && r.File(dir).IsDir() {
				e.Dir = dir
				err = e.configure(r)
				return
			}
		}
		err = fmt.Errorf("%w: %q is not a folder in %s", ErrNoEnvironment, name, strings.Join(settings.EnvironmentPath, ":"))
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// NewReader returns a Reader for looking at code outside any compile.
func NewReader(code *inputs.Code) *inputs.Reader {
	return inputs.NewReader(inputs.Node{}, code, inputs.Alone{})
}

// Environments lists the environments' names, sorted.
func Environments(code *inputs.Code, settings Settings) ([]string, error) {
	var names []string
	for _, folder := range settings.EnvironmentPath {
		found, err := subfolders(NewReader(code), folder, isEnvironmentName)
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func subfolders(r *inputs.Reader, dir string, wanted func(name string) bool) ([]string, error) {
	folder := r.File(dir)
	if !folder.IsDir() {
		return nil, nil
	}
	names, err := folder.Names()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !wanted(name) || !r.File(path.Join(dir, name)).IsDir()
	}), err
}

const lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789_"

func isEnvironmentName(name string) bool {
	return name != "" && strings.Trim(name, lowerAndDigits+"ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func (e *Environment) configure(r *inputs.Reader) error {
	file := r.File(path.Join(e.Dir, "environment.conf"))
	conf := map[string]string{}
	if file.Exists() {
		text, err := file.Text()
		if err != nil {
			return err
		}
		parsed, err := puppetconf.ParseEnvironment(file.Path, text)
		if err != nil {
			return err
		}
		conf = parsed.Values(puppetconf.Main)
	}
	if err := e.apply(r, conf); err != nil {
		return diagnostic.From(err, diagnostic.Place{File: file.Path})
	}
	return nil
}

func (e *Environment) apply(r *inputs.Reader, conf map[string]string) (failure error) {
	settings := e.Settings.ByName()
	setting := func(name, fallback string) string {
		text, set := conf[name]
		if !set {
			text = fallback
		}
		text, err := puppetconf.Expand(text, func(name string) (string, bool) { text, set := settings[name]; return text, set })
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s: %w", name, err))
		}
		return text
	}

	for _, entry := range splitPaths(setting("modulepath", "modules:$basemodulepath")) {
		if entry = e.absolute(entry); strings.ContainsAny(entry[len(commonDir(entry, e.Dir)):], "*?[{") {
			e.globs = append(e.globs, entry)
			e.ModulePath = append(e.ModulePath, Glob(r, entry)...)
		} else {
			e.ModulePath = append(e.ModulePath, entry)
		}
	}
	e.MainManifest = e.absolute(setting("manifest", "$default_manifest"))
	if e.Settings.DisablePerEnvironmentManifest && e.MainManifest != e.absolute(settings["default_manifest"]) {
		return errors.New("this environment sets its own manifest, which disable_per_environment_manifest forbids")
	}
	e.StaticCatalogs = strings.EqualFold(setting("static_catalogs", "$static_catalogs"), "true")
	e.DataProvider = setting("environment_data_provider", settings["environment_data_provider"])

	// Only this setting may name the environment. Its arguments are not part of the path.
	settings["environment"] = e.Name
	if e.ConfigVersion = setting("config_version", ""); e.ConfigVersion != "" && !path.IsAbs(e.ConfigVersion) {
		e.ConfigVersion = e.Dir + "/" + strings.TrimPrefix(e.ConfigVersion, "./")
	}
	return failure
}

// commonDir returns dir if name is inside it, else "".
func commonDir(name, dir string) string {
	if Within(name, dir) {
		return dir
	}
	return ""
}

// Within reports whether a clean path is dir or lies below it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

func (e *Environment) absolute(name string) string { return Resolve(e.Dir, name) }

// Resolve returns the clean absolute form of a path that may be relative to dir.
func Resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// Touch records that a compile depends on the environment's layout.
func (e *Environment) Touch(r *inputs.Reader) { r.TouchSet(e.layout) }

// Roots lists the files and folders that hold the environment's code, present
// or not. Some may lie inside others.
func (e *Environment) Roots() []string {
	roots := append([]string{e.Dir, e.MainManifest}, e.ModulePath...)
	roots = append(roots, e.VendorDirs()...)
	for _, pattern := range e.globs {
		// A snapshot must give the same matches, so it needs the folder that was searched.
		roots = append(roots, FixedDir(pattern, "*?[{"))
	}
	return roots
}

// FixedDir returns the folder in which the first of some special characters has effect.
func FixedDir(pattern, special string) string {
	if index := strings.IndexAny(pattern, special); index >= 0 {
		return path.Dir(pattern[:index] + "x")
	}
	return pattern
}
