package hiera

import (
	"cmp"
	"slices"

	"bunraku/events/value"
)

const noOldBackends = "%s is a Hiera 3 backend, which Puppet 8 no longer ships; use a data_hash, lookup_key or data_dig function"

// oldLevel starts a level for a backend as versions 3 and 4 name it.
func oldLevel(backend setting, allowed ...string) levelSpec {
	name := backend.text()
	if !slices.Contains(allowed, name) {
		backend.fail(noOldBackends, name)
	}
	level := levelSpec{name: name, place: backend.place(), kind: dataHash, function: name + "_data", form: "paths", extension: "." + name}
	switch name {
	case "hocon":
		level.extension = ".conf"
	case "eyaml":
		level.kind, level.function = lookupKey, eyamlFunction
	}
	return level
}

func (c *config) readVersion4(root setting) {
	root.allow("version", "datadir", "hierarchy")
	datadir := cmp.Or(root.get("datadir").text(), "data")
	hierarchy := root.get("hierarchy")
	if !hierarchy.given() {
		c.levels = []levelSpec{commonLevel}
		c.levels[0].datadir = datadir
		return
	}
	c.levels = readLevels(hierarchy, func(s setting) levelSpec {
		s.allow("name", "backend", "datadir", "path", "paths")
		level := oldLevel(s.get("backend"), "yaml", "json", "hocon")
		level.datadir = cmp.Or(s.get("datadir").text(), datadir)
		if level.patterns = s.get("paths").texts(); !s.get("paths").present() {
			level.patterns = []string{cmp.Or(s.get("path").text(), s.get("name").text())}
		}
		return level
	})
}

// oneOrMore reads a list, or a string that stands for a list of one.
func (s setting) oneOrMore(fallback ...string) []setting {
	if !s.given() {
		s.value = value.Strings(fallback)
	} else if s.value.Kind() == value.KindString {
		s.value = value.Array{s.value}
	}
	return s.items()
}

func (c *config) readVersion3(root setting, codedir string) {
	var patterns []string
	for _, entry := range root.get("hierarchy").oneOrMore("nodes/%{::trusted.certname}", "common") {
		patterns = append(patterns, entry.text())
	}
	known := []string{"version", "backends", "hierarchy", "logger", "merge_behavior", "deep_merge_options"}
	for _, backend := range root.get("backends").oneOrMore("yaml") {
		level := oldLevel(backend, "yaml", "json", "hocon", "eyaml")
		if slices.Contains(known, level.name) {
			backend.fail("the backend %s is listed twice", level.name)
		}
		known = append(known, level.name)
		own := root.get(level.name)
		level.patterns = patterns
		level.datadir = cmp.Or(own.get("datadir").text(), codedir+"/environments/%{::environment}/hieradata")
		if extension := own.get("extension").text(); extension != "" {
			level.extension = "." + extension
		}
		if options := own.hash(); level.function == eyamlFunction {
			level.options = options
		}
		c.levels = append(c.levels, level)
	}
	root.allow(known...)

	if behavior := root.get("merge_behavior"); behavior.given() {
		c.readBehavior(behavior, root.get("deep_merge_options"))
	}
}

func (c *config) readBehavior(behavior, options setting) {
	name := behavior.text()
	strategy, known := map[string]string{"native": "", "deeper": mergeUnconstrained, "deep": mergeReversed}[name]
	if !known {
		behavior.fail("merge_behavior is native, deep or deeper, not %s", name)
	}
	if strategy == "" {
		return
	}
	merge := value.HashOf(value.String("strategy"), value.String(strategy))
	if options.given() {
		merge = options.hash().Merge(merge)
	}
	var err error
	if c.hashStrategy, err = parseStrategy(merge); err != nil {
		options.fail("%w", err)
	}
}
