package hiera

import (
	"path"
	"slices"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/psych"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// The kinds of backend function, by their keys in hiera.yaml.
const (
	dataHash    = "data_hash"
	lookupKey   = "lookup_key"
	dataDig     = "data_dig"
	oldFunction = "v4_data_hash"
)

// config is a hiera.yaml of any version.
type config struct {
	version   int
	path, dir string
	// fallback is a module's default_hierarchy, or nil.
	levels, fallback []levelSpec
	// hashStrategy is version 3's merge_behavior, or nil.
	hashStrategy *strategy
}

// levelSpec is one level, before interpolation.
type levelSpec struct {
	name                string
	place, datadirPlace diagnostic.Place
	kind, function      string
	datadir             string
	options             *value.Hash
	// form is paths, globs, uris, mapped_paths or empty.
	form      string
	patterns  []string
	extension string
}

var commonLevel = levelSpec{
	name: "Common", kind: dataHash, function: "yaml_data", datadir: "data", form: "paths", patterns: []string{"common.yaml"},
}

// parseConfig reads a hiera.yaml. The config is of no use if there is an error among the problems.
func parseConfig(file, text string, kind layerKind, codedir string) (*config, diagnostic.List) {
	c := &config{version: 3, path: file, dir: path.Dir(file)}
	document, err := psych.ParseData(file, text)
	if err != nil {
		return c, diagnostic.List{diagnostic.From(err, diagnostic.Place{})}
	}
	if document.Kind() != value.KindHash {
		document = value.HashOf()
	}
	outline, _ := psych.Outline(file, text) // it has just been parsed
	root := setting{&configReader{path: file, source: diagnostic.NewSource(text)}, "hiera.yaml", document, outline, nil}
	version := root.get("version")
	if version.given() {
		number, _ := version.value.(value.Int)
		c.version = int(number)
	}
	switch {
	case c.version == 5:
		c.readVersion5(root, kind)
	case c.version == 4 && kind != globalLayer:
		c.readVersion4(root)
	case c.version == 3:
		c.readVersion3(root, codedir)
	default:
		version.fail("the %s layer cannot use version %s; the current one is the number 5", strings.ToLower(string(kind)), types.Inspect(version.value))
	}
	return c, root.problems
}

func (c *config) readVersion5(root setting, kind layerKind) {
	root.allow("version", "defaults", "hierarchy", "default_hierarchy", "plan_hierarchy")
	base := levelSpec{kind: dataHash, function: "yaml_data", datadir: "data"}
	if defaults := root.get("defaults"); defaults.given() {
		defaults.allow(dataHash, lookupKey, dataDig, "datadir", "options")
		base.kind = ""
		base.readShared(defaults)
	}
	if hierarchy := root.get("hierarchy"); hierarchy.given() {
		c.levels = readLevels(hierarchy, base.readVersion5)
	} else {
		base.name, base.form, base.patterns = commonLevel.name, commonLevel.form, commonLevel.patterns
		if c.levels = []levelSpec{base}; base.kind == "" {
			root.get("defaults").fail("defaults must name a data_hash, lookup_key or data_dig function")
		}
	}
	readLevels(root.get("plan_hierarchy"), base.readVersion5)
	if fallback := root.get("default_hierarchy"); fallback.present() {
		if c.fallback = readLevels(fallback, base.readVersion5); kind != moduleLayer {
			fallback.fail("only a module can have a default_hierarchy")
		}
	}
}

func readLevels(list setting, read func(setting) levelSpec) []levelSpec {
	levels := []levelSpec{}
	for _, entry := range list.items() {
		level, name := read(entry), entry.get("name")
		level.name, level.place = name.text(), entry.place()
		first := slices.IndexFunc(levels, func(l levelSpec) bool { return l.name == level.name })
		if !name.present() {
			entry.misshapen("this level has no name")
		} else if first >= 0 {
			name.report(diagnostic.Errorf(name.place(), "there is already a level named %q", level.name).WithNote(levels[first].place, "the first is"))
		}
		levels = append(levels, level)
	}
	return levels
}

// readShared reads what a level can also take from the defaults.
func (l *levelSpec) readShared(s setting) {
	if function := s.oneOf(dataHash, lookupKey, dataDig, oldFunction); function.present() {
		l.kind, l.function = function.name, function.text()
	}
	if datadir := s.get("datadir"); datadir.present() {
		l.datadir, l.datadirPlace = datadir.text(), datadir.place()
	}
	options := s.get("options")
	if !options.present() {
		return
	}
	l.options = options.hash()
	for key, v := range l.options.All() {
		if name := types.Text(key); name == "path" || name == "uri" {
			options.get(name).fail("the option %s is set by Hiera, from the level's own %s", name, name)
		} else if key.Kind() != value.KindString || !types.Data.Accepts(v) {
			options.get(name).misshapen("the option %s must be plain data under a name", name)
		}
	}
}

// readVersion5 returns a level that starts from l, the defaults.
func (l levelSpec) readVersion5(s setting) levelSpec {
	forms := []string{"path", "paths", "glob", "globs", "uri", "uris", "mapped_paths"}
	s.allow(append(forms, "name", "datadir", "options", dataHash, lookupKey, dataDig, oldFunction, "hiera3_backend")...)
	l.readShared(s)
	if old := s.get("hiera3_backend"); old.present() {
		old.fail(noOldBackends, old.text())
	} else if l.kind == "" {
		s.fail("this level needs a data_hash, lookup_key or data_dig function, here or in defaults")
	}
	switch where := s.oneOf(forms...); {
	case !where.present():
	case !strings.HasSuffix(where.name, "s"):
		l.form, l.patterns = where.name+"s", []string{where.text()}
	default:
		l.form, l.patterns = where.name, where.texts()
		if l.form == "mapped_paths" && len(l.patterns) != 3 {
			where.misshapen("mapped_paths takes a variable, a name for each of its items, and a path")
		} else if where.value.Kind() == value.KindArray && len(l.patterns) == 0 {
			where.misshapen("%s cannot be empty", where.name)
		}
	}
	return l
}
