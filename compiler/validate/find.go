package validate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bunraku/compiler/hiera"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/rubyjson"
	"bunraku/events/value"
)

type kind uint8

const (
	unchecked kind = iota
	manifest
	eppTemplate
	erbTemplate
	hieraConfig
	hieraData
)

// file is something to check. path is as the user would write it.
type file struct {
	path string
	kind kind
	// module is zero outside any module, and inModule is the path below its folder.
	module   module
	inModule string
}

type module struct{ name, dir string }

// finder lists the files to check, each once.
type finder struct {
	settings *modules.Settings
	files    []file
	// listed holds the absolute paths of files, and data those that some hiera.yaml names.
	listed, data map[string]bool
}

func kindOf(name string) kind {
	switch {
	case strings.HasSuffix(name, ".pp"):
		return manifest
	case strings.HasSuffix(name, ".epp"):
		return eppTemplate
	case strings.HasSuffix(name, ".erb"):
		return erbTemplate
	case filepath.Base(name) == "hiera.yaml":
		return hieraConfig
	case hiera.FormatOf(name) != "":
		return hieraData
	}
	return unchecked
}

func (f *finder) add(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return f.walk(path, absolute, moduleAround(filepath.Dir(absolute)), nil)
	}
	if kindOf(path) == unchecked {
		return fmt.Errorf("%s is not a manifest, a template or a Hiera file, going by its extension", path)
	}
	f.list(path, absolute, moduleAround(filepath.Dir(absolute)))
	return nil
}

func (f *finder) list(path, absolute string, in module) {
	if !f.listed[absolute] {
		f.listed[absolute] = true
		f.files = append(f.files, file{path, kindOf(path), in, strings.TrimPrefix(absolute, in.dir+"/")})
	}
}

// walk follows links, except into a folder that it is already within.
func (f *finder) walk(dir, absolute string, in module, within []os.FileInfo) error {
	info, err := os.Stat(dir)
	if err != nil || slices.ContainsFunc(within, func(outer os.FileInfo) bool { return os.SameFile(outer, info) }) {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if in.name == "" {
		in = moduleAt(absolute)
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == "hiera.yaml" }) {
		f.noteData(absolute + "/hiera.yaml")
	}
	for _, entry := range entries {
		path, full := filepath.Join(dir, entry.Name()), filepath.Join(absolute, entry.Name())
		switch kind := kindOf(path); {
		case strings.HasPrefix(entry.Name(), ".") || absolute == in.dir && slices.Contains(notCompiled, entry.Name()):
		case entry.IsDir() || entry.Type()&os.ModeSymlink != 0 && isDir(path):
			if err := f.walk(path, full, in, append(within, info)); err != nil {
				return err
			}
		case kind == hieraData && !f.data[full] && !isInHieradata(full):
		case kind != unchecked:
			f.list(path, full, in)
		}
	}
	return nil
}

// notCompiled are the folders of a module that hold nothing for a server's compiles.
var notCompiled = []string{"files", "lib", "plans", "spec", "tasks", "vendor"}

// noteData marks the files that a hiera.yaml can name, so that other YAML and JSON is left alone.
func (f *finder) noteData(config string) {
	text, _ := os.ReadFile(config) // checking the file reports any failure
	_, patterns := hiera.CheckConfig(config, string(text), true, f.settings)
	disk := modules.NewReader(inputs.NewCode(inputs.Disk{}))
	for _, pattern := range patterns {
		for _, match := range modules.Glob(disk, pattern) {
			f.data[match] = true
		}
	}
}

// isInHieradata recognises YAML in the usual place for a hiera.yaml that is elsewhere.
func isInHieradata(path string) bool {
	return hiera.FormatOf(path) == "yaml_data" && strings.Contains(path, "/hieradata/")
}

func isDir(path string) bool {
	isDir, _ := inputs.Disk{}.IsDir(path)
	return isDir
}

func moduleAround(dir string) module {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if found := moduleAt(dir); found.name != "" {
			return found
		}
	}
	return module{}
}

// moduleAt recognises a module by the folder that it is in, or by its metadata in a checkout of its own.
func moduleAt(dir string) module {
	if _, err := os.Stat(dir + "/environment.conf"); err == nil {
		return module{}
	}
	parent := filepath.Base(filepath.Dir(dir))
	if slices.Contains([]string{"modules", "site", "site-modules"}, parent) && (isDir(dir+"/manifests") || isDir(dir+"/functions") || isDir(dir+"/types")) {
		if name := filepath.Base(dir); modules.IsModuleName(name) && !isDir(dir+"/modules") {
			return module{name, dir}
		}
	}
	text, err := os.ReadFile(dir + "/metadata.json")
	if err != nil {
		return module{}
	}
	metadata, _ := rubyjson.Parse("", string(text))
	name, _ := value.Dig(metadata, "name").(value.String)
	return module{string(name[strings.LastIndexAny(string(name), "-/")+1:]), dir}
}
