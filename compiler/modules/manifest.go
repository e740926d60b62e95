package modules

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/inputs"
	"bunraku/compiler/syntax"
)

// Manifest is a manifest or EPP template at a path. An environment returns the
// same pointer each time.
type Manifest struct {
	Path string
	// Module is the name of the module that holds it, or empty.
	Module   string
	Program  *syntax.Program
	Warnings diagnostic.List

	parsed *Parsed // keeps the cache's entry alive
}

type role uint8

const (
	loadedByName role = iota
	mainManifest
	template
)

type manifestKey struct {
	path string
	role role
}

type manifestLoad struct {
	once     sync.Once
	manifest *Manifest
	err      error
}

// Manifest parses and checks the manifest at a path.
func (e *Environment) Manifest(r *inputs.Reader, path string) (*Manifest, error) {
	return e.load(r, path, loadedByName)
}

// Template parses and checks the EPP template at a path.
func (e *Environment) Template(r *inputs.Reader, path string) (*Manifest, error) {
	return e.load(r, path, template)
}

func (e *Environment) load(r *inputs.Reader, path string, role role) (*Manifest, error) {
	file := r.File(path)
	load := remembered[manifestLoad](&e.manifests, manifestKey{file.Path, role})
	load.once.Do(func() { load.manifest, load.err = e.parse(file, role) })
	return load.manifest, load.err
}

func (e *Environment) parse(file *inputs.File, role role) (*Manifest, error) {
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	digest, _ := file.Digest()
	format, parse := "pp", syntax.Parse
	if role == template {
		format, parse = "epp", syntax.ParseTemplate
	}
	parsed := e.Cache.Get(format, digest, func(p *Parsed) { p.Program, p.Problems = parse(text) })

	m := &Manifest{Path: file.Path, Program: parsed.Program, parsed: parsed}
	problems := slices.Concat(parsed.Problems, e.Settings.CheckKeys(m.Program))
	if relative := e.inModulePath(file.Path); relative != "" && role != mainManifest {
		m.Module, _, _ = strings.Cut(relative, "/")
		if namespace := Namespace(relative); role == loadedByName && namespace != "" && !Within(file.Path, e.MainManifest) {
			problems = append(problems, m.Program.CheckNamespace(namespace)...)
		}
	}
	m.Warnings = problems.InFile(file.Path)
	if err := m.Warnings.Err(); err != nil {
		return nil, err
	}
	return m, nil
}

// CheckKeys reports a program's repeated hash keys as the strict setting says.
func (s *Settings) CheckKeys(program *syntax.Program) diagnostic.List {
	if severity, checked := s.Severity(); checked {
		return program.CheckKeys(severity)
	}
	return nil
}

// inModulePath returns a path relative to the modulepath's folder that holds it, or "".
func (e *Environment) inModulePath(name string) string {
	for _, folder := range e.ModulePath {
		if relative, ok := strings.CutPrefix(name, folder+"/"); ok {
			return relative
		}
	}
	return ""
}

// Namespace returns the name that a path such as apache/manifests/mod/ssl.pp
// stands for, or "" if code is not loaded by name from there.
func Namespace(relative string) string {
	relative, manifest := strings.CutSuffix(strings.ToLower(relative), ".pp")
	parts := strings.Split(relative, "/")
	if !manifest || len(parts) < 3 || !slices.Contains([]string{"manifests", "functions", "types"}, parts[1]) {
		return ""
	}
	if len(parts) == 3 && parts[2] == "init" {
		return parts[0]
	}
	return strings.Join(slices.Delete(parts, 1, 2), "::")
}

// Main returns the environment's main manifest, which may be many files or none.
func (e *Environment) Main(r *inputs.Reader) ([]*Manifest, error) {
	e.Touch(r)
	if !r.File(e.MainManifest).Exists() {
		return nil, nil
	}
	return e.ManifestsAt(r, e.MainManifest)
}

// ManifestsAt parses a file, or all manifests below a folder in sorted order, as a main manifest.
func (e *Environment) ManifestsAt(r *inputs.Reader, fileOrFolder string) ([]*Manifest, error) {
	paths := []string{fileOrFolder}
	if r.File(fileOrFolder).IsDir() {
		paths = ManifestsBelow(r, fileOrFolder)
	}
	var manifests []*Manifest
	for _, path := range paths {
		m, err := e.load(r, path, mainManifest)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, m)
	}
	return manifests, nil
}

// ManifestsBelow lists the .pp files below a folder, sorted.
func ManifestsBelow(r *inputs.Reader, folder string) []string {
	g := glob{reader: r}
	g.walk(folder, []string{"**", "*.pp"}, 0)
	slices.Sort(g.matches)
	return g.matches
}

// ClassFiles returns the manifests in which Puppet looks for a class or define
// with a lower-case name, in the order loaded. The module's init.pp comes first
// and, unlike the others, does not end the search if it has the definition.
func (e *Environment) ClassFiles(r *inputs.Reader, name string) []string {
	parts := strings.Split(name, "::")
	module := e.Module(r, parts[0])
	if module == nil || !arePlainNames(parts) {
		return nil
	}
	var found []string
	add := func(relative string) {
		file := r.File(module.Dir + "/manifests/" + relative + ".pp")
		if file.Exists() && !file.IsDir() && !slices.Contains(found, file.Path) {
			found = append(found, file.Path)
		}
	}
	add("init")
	for end := len(parts); end > 1; end-- {
		add(path.Join(parts[1:end]...))
	}
	return found
}

func arePlainNames(parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return part == "" || strings.ContainsAny(part, "/.\x00") })
}

// FindFunction returns the manifest of a function written in the Puppet
// language, or nil. The function is its Definitions[0].
func (e *Environment) FindFunction(r *inputs.Reader, name string) (*Manifest, error) {
	m, err := e.findDefinition(r, "functions", strings.Split(name, "::"))
	if m == nil {
		return nil, err
	}
	return sole[*syntax.FunctionDefinition](m, "function", name)
}

// FindTypeAlias returns the manifest of a type alias, or nil. The alias is its
// Definitions[0]. A module's own name stands for its types/init_typeset.pp.
func (e *Environment) FindTypeAlias(r *inputs.Reader, name string) (*Manifest, error) {
	parts := strings.Split(strings.ToLower(name), "::")
	m, err := e.findDefinition(r, "types", parts)
	if m == nil && err == nil && len(parts) == 1 {
		m, err = e.findDefinition(r, "types", append(parts, "init_typeset"))
	}
	if m == nil {
		return nil, err
	}
	return sole[*syntax.TypeAlias](m, "type", name)
}

// findDefinition looks in the environment's own folder for a plain name or one
// that starts with environment::, and else in the module that the name starts with.
func (e *Environment) findDefinition(r *inputs.Reader, folder string, parts []string) (*Manifest, error) {
	dir := e.Dir
	if !arePlainNames(parts) {
		return nil, nil
	}
	if len(parts) > 1 && parts[0] != "environment" {
		module := e.Module(r, parts[0])
		if module == nil {
			return nil, nil
		}
		dir, parts = module.Dir, parts[1:]
	}
	e.Touch(r)
	file := r.File(path.Join(dir, folder, path.Join(parts...)) + ".pp")
	if !file.Exists() {
		return nil, nil
	}
	return e.Manifest(r, file.Path)
}

func sole[Definition syntax.Node](m *Manifest, what, name string) (*Manifest, error) {
	if statements := m.Program.Body.Statements; len(statements) == 1 {
		if _, ok := statements[0].(Definition); ok && strings.EqualFold(syntax.DefinedName(statements[0]), name) {
			return m, nil
		}
	}
	return nil, fmt.Errorf("%s must define the %s %s and nothing else", m.Path, what, name)
}
