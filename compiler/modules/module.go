package modules

import (
	"path"
	"slices"
	"strings"
	"sync"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/inputs"
	"bunraku/compiler/rubyjson"
	"bunraku/events/value"
)

// Module is a folder in the modulepath.
type Module struct {
	Name, Dir string
	// Metadata is metadata.json, or empty.
	Metadata *value.Hash
}

// Dependencies returns the short names of the modules that the metadata asks for.
func (m *Module) Dependencies() []string {
	list, _ := value.Dig(m.Metadata, "dependencies").(value.Array)
	var names []string
	for _, dependency := range list {
		if name, ok := value.Dig(dependency, "name").(value.String); ok {
			names = append(names, string(name[strings.IndexAny(string(name), "/-")+1:]))
		}
	}
	return names
}

type moduleSearch struct {
	once    sync.Once
	files   *inputs.FileSet
	module  *Module
	problem error
}

// Module returns the first module of that name in the modulepath, or nil.
func (e *Environment) Module(r *inputs.Reader, name string) *Module {
	module, _ := e.findModule(r, name)
	return module
}

// ModuleProblem says why a module that is there does not count. As in Puppet,
// faulty metadata hides a module. It returns nil for any other name.
func (e *Environment) ModuleProblem(r *inputs.Reader, name string) error {
	_, problem := e.findModule(r, name)
	return problem
}

func (e *Environment) findModule(r *inputs.Reader, name string) (*Module, error) {
	if !IsModuleName(name) {
		return nil, nil
	}
	known, found := e.modules.Load(name)
	if !found {
		// The name may be a substring of a large fact.
		name = strings.Clone(name)
		known = remembered[moduleSearch](&e.modules, name)
	}
	search := known.(*moduleSearch)
	search.once.Do(func() {
		search.files = r.Capture(func() {
			e.Touch(r)
			for _, folder := range e.ModulePath {
				if dir := path.Join(folder, name); r.File(dir).IsDir() {
					search.module, search.problem = e.readModule(r, name, dir)
					return
				}
			}
		})
	})
	r.TouchSet(search.files)
	return search.module, search.problem
}

func remembered[T any, K comparable](table *sync.Map, key K) *T {
	entry, ok := table.Load(key)
	if !ok {
		entry, _ = table.LoadOrStore(key, new(T))
	}
	return entry.(*T)
}

// IsModuleName reports whether a folder of that name can be a module.
func IsModuleName(name string) bool {
	return name != "" && name[0] >= 'a' && name[0] <= 'z' && strings.Trim(name, lowerAndDigits) == ""
}

func (e *Environment) readModule(r *inputs.Reader, name, dir string) (*Module, error) {
	module := &Module{Name: name, Dir: dir, Metadata: value.HashOf()}
	file := r.File(dir + "/metadata.json")
	if !file.Exists() {
		return module, nil
	}
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	parsed, err := rubyjson.Parse(file.Path, text)
	if err != nil && text != "" && e.Settings.Strict == StrictError {
		return nil, err
	}
	if hash, _ := parsed.(*value.Hash); hash.Len() > 0 {
		module.Metadata = hash
		for _, key := range []string{"source", "author", "version", "license", "dependencies"} {
			if found, _ := hash.Lookup(key); found == value.Undef || key == "dependencies" && found.Kind() != value.KindArray {
				return nil, diagnostic.Errorf(diagnostic.Place{File: file.Path}, "the module %s is ignored, as its metadata lacks a valid %q", name, key)
			}
		}
	}
	return module, nil
}

// Modules returns every module, in the order of the modulepath and then by name.
func (e *Environment) Modules(r *inputs.Reader) ([]*Module, error) {
	e.Touch(r)
	var all []*Module
	for _, folder := range e.ModulePath {
		names, err := subfolders(r, folder, IsModuleName)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if module := e.Module(r, name); module != nil && !slices.Contains(all, module) {
				all = append(all, module)
			}
		}
	}
	return all, nil
}

// FindFile returns the path that file() reads for a name: an absolute one as it
// is, or module/name in that module's files. It returns "" if the latter is missing.
func (e *Environment) FindFile(r *inputs.Reader, name string) string {
	return e.findIn(r, "files", name)
}

// FindTemplate is FindFile for a module's templates.
func (e *Environment) FindTemplate(r *inputs.Reader, name string) string {
	return e.findIn(r, "templates", name)
}

func (e *Environment) findIn(r *inputs.Reader, folder, name string) string {
	if path.IsAbs(name) {
		return name
	}
	moduleName, rest, ok := strings.Cut(name, "/")
	if module := e.Module(r, moduleName); ok && module != nil {
		found := path.Join(module.Dir, folder, rest)
		// A name can climb out of the tree. Whoever reads it finds out if it is there.
		if !e.Code.File(found).Covered() || r.File(found).Exists() {
			return found
		}
	}
	return ""
}
