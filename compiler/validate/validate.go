// Package validate checks manifests, templates and Hiera files without compiling anything.
package validate

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/hiera"
	"bunraku/compiler/modules"
	"bunraku/compiler/regex"
	"bunraku/compiler/syntax"
)

// Options steer a run.
type Options struct {
	// Settings decide, by strict, what doubtful code gives.
	Settings modules.Settings
	// Ruby is the interpreter that checks ERB. Empty means that of the installed Puppet.
	Ruby string
}

// Report is what a run found.
type Report struct {
	Files int `json:"files"`
	// Problems are sorted by file and line.
	Problems diagnostic.List `json:"problems"`
}

// Paths checks files, and all that can be checked below folders. An error
// means that the run itself failed; mistakes in the files are in the report.
func Paths(paths []string, options Options) (*Report, error) {
	found := finder{settings: &options.Settings, listed: map[string]bool{}, data: map[string]bool{}}
	for _, path := range paths {
		if err := found.add(path); err != nil {
			return nil, err
		}
	}
	var templates []string
	for _, f := range found.files {
		if f.kind == erbTemplate {
			templates = append(templates, f.path)
		}
	}

	problems := make([]diagnostic.List, len(found.files)+1)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	group.Go(func() (err error) {
		problems[len(found.files)], err = checkERB(options.Ruby, templates)
		return err
	})
	for i, f := range found.files {
		group.Go(func() error {
			problems[i] = f.check(&options.Settings)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	report := &Report{Files: len(found.files), Problems: slices.Concat(problems...)}
	slices.SortStableFunc(report.Problems, func(a, b *diagnostic.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return report, nil
}

func (f file) check(settings *modules.Settings) diagnostic.List {
	if f.kind == erbTemplate {
		return nil
	}
	content, err := os.ReadFile(f.path)
	if err != nil {
		return diagnostic.List{diagnostic.From(err, diagnostic.Place{File: f.path})}
	}
	text := string(content)
	switch f.kind {
	case hieraConfig:
		problems, _ := hiera.CheckConfig(f.path, text, f.module.name != "", settings)
		return problems
	case hieraData:
		return hiera.CheckData(f.path, text, f.module.name, settings)
	}
	parse := syntax.Parse
	if f.kind == eppTemplate {
		parse = syntax.ParseTemplate
	}
	program, problems := parse(text)
	if namespace := f.namespace(); namespace != "" && problems.Err() == nil {
		problems = append(problems, program.CheckNamespace(namespace)...)
	}
	return slices.Concat(problems, settings.CheckKeys(program), checkRegexps(program)).InFile(f.path)
}

// namespace returns the name that a module's manifest stands for, or "".
func (f file) namespace() string {
	if f.module.name == "" {
		return ""
	}
	return modules.Namespace(f.module.name + "/" + filepath.ToSlash(f.inModule))
}

func checkRegexps(program *syntax.Program) (problems diagnostic.List) {
	if program.Slots.Regexps == 0 {
		return nil
	}
	visit := func(node syntax.Node) bool {
		if literal, ok := node.(*syntax.Regexp); ok {
			if _, err := regex.Compile(literal.Source); err != nil {
				problems = append(problems, diagnostic.From(err, program.Place("", node)))
			}
		}
		return true
	}
	for _, parameter := range program.Parameters {
		syntax.Walk(parameter, visit)
	}
	syntax.Walk(program.Body, visit)
	return problems
}
