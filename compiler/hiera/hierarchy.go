package hiera

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/modules"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// hierarchy is a hiera.yaml with a compile's variables filled in.
type hierarchy struct {
	levels, fallback []level
	// watched are the variables that it used and that could differ in another
	// scope or later on. If one does, the hierarchy is made again.
	watched []watched
}

type watched struct {
	name  string
	value value.Value
}

type level struct {
	*levelSpec
	module    string
	dir       string
	options   *value.Hash
	locations []location
}

// location is one path or URI of a level, or the level itself if it names none.
type location struct {
	// option is path, uri or empty.
	option         string
	written, found string
	missing        bool

	data    *value.Hash            // from a data_hash function
	answers map[string]value.Value // from the other kinds, by key
	// arguments and cache are what a backend function gets each time.
	arguments *value.Hash
	cache     *Cache
}

func (h *hierarchy) watch(name string, v value.Value) {
	if !slices.ContainsFunc(h.watched, func(w watched) bool { return w.name == name }) {
		h.watched = append(h.watched, watched{name, v})
	}
}

func (h *hierarchy) holds(q *search) bool {
	for _, w := range h.watched {
		now, _ := q.scopeVariable(w.name)
		// One hash is compared by identity, so that facts are not read for it.
		if hash, ok := now.(*value.Hash); ok && w.value == value.Value(hash) {
			continue
		}
		if !value.Equal(now, w.value) {
			return false
		}
	}
	return true
}

func (q *search) hierarchyOf(l *layer) (_ *hierarchy, err error) {
	if l.hierarchy != nil && l.hierarchy.holds(q) {
		return l.hierarchy, nil
	}
	quiet := q.explainer
	q.explainer = nil
	defer func() { q.explainer = quiet }()

	h := &hierarchy{}
	in := interpolator{search: q, hierarchy: h}
	if h.levels, err = l.resolve(in, l.config.levels); err != nil {
		return nil, err
	}
	if h.fallback, err = l.resolve(in, l.config.fallback); err != nil {
		return nil, err
	}
	l.hierarchy = h
	return h, nil
}

func (l *layer) resolve(in interpolator, specs []levelSpec) ([]level, error) {
	levels := make([]level, len(specs))
	for i := range specs {
		levels[i] = level{levelSpec: &specs[i], module: l.module}
		if err := levels[i].resolve(in, l.config); err != nil {
			return nil, diagnostic.From(err, specs[i].place)
		}
	}
	return levels, nil
}

func (l *level) resolve(in interpolator, config *config) error {
	dir, err := in.text(l.datadir)
	if err != nil {
		return diagnostic.From(err, l.datadirPlace)
	}
	if l.dir = config.dir + "/" + dir; strings.HasPrefix(l.datadir, "/") {
		l.dir = dir
	}
	options, err := in.value(l.levelSpec.options)
	if err != nil {
		return err
	}
	l.options = options.(*value.Hash)

	in.lenient = config.version == 5
	switch l.form {
	case "":
		l.locations = []location{{}}
	case "paths":
		l.locations, err = l.paths(in, l.patterns)
	case "globs":
		l.locations, err = l.globs(in)
	case "uris":
		l.locations, err = l.uris(in)
	case "mapped_paths":
		l.locations, err = l.mapped(in)
	}
	return err
}

func (l *level) paths(in interpolator, patterns []string) ([]location, error) {
	locations := make([]location, len(patterns))
	for i, pattern := range patterns {
		name, err := in.text(pattern)
		if err != nil {
			return nil, err
		}
		if !strings.HasSuffix(name, l.extension) {
			name += l.extension
		}
		name = modules.Resolve(l.dir, name)
		file := in.reader.File(name)
		if !file.Covered() {
			if err := l.checkUncovered(in, pattern, name); err != nil {
				return nil, err
			}
		}
		missing := !file.Covered() || !file.Exists()
		locations[i] = location{option: "path", written: pattern, found: name, missing: missing}
	}
	return locations, nil
}

func (l *level) globs(in interpolator) ([]location, error) {
	var locations []location
	for _, pattern := range l.patterns {
		glob, err := in.text(pattern)
		if err != nil {
			return nil, err
		}
		glob = modules.Resolve(l.dir, glob)
		if !in.reader.Code.File(modules.FixedDir(glob, globCharacters)).Covered() {
			if err := l.checkUncovered(in, pattern, glob); err != nil {
				return nil, err
			}
		}
		for _, name := range modules.Glob(in.reader, glob) {
			if !in.reader.File(name).IsDir() {
				locations = append(locations, location{option: "path", written: pattern, found: name})
			}
		}
	}
	return locations, nil
}

func (l *level) uris(in interpolator) ([]location, error) {
	locations := make([]location, len(l.patterns))
	for i, pattern := range l.patterns {
		uri, err := in.text(pattern)
		if err != nil {
			return nil, err
		}
		if strings.ContainsAny(uri, " \t\n") {
			return nil, fmt.Errorf("%s does not give a valid URI", pattern)
		}
		locations[i] = location{option: "uri", written: pattern, found: uri}
	}
	return locations, nil
}

func (l *level) mapped(in interpolator) ([]location, error) {
	collection, err := in.variable(l.patterns[0])
	if err != nil {
		return nil, err
	}
	var items value.Array
	switch collection := collection.(type) {
	case value.Array:
		items = collection
	case *value.Hash:
		for key, item := range collection.All() {
			items = append(items, value.Array{key, item})
		}
	case value.String:
		if collection != "" {
			items = value.Array{collection}
		}
	default:
		if collection != value.Undef {
			return nil, fmt.Errorf("mapped_paths needs an array, a hash or a string in $%s, not %s", l.patterns[0], types.Label(collection))
		}
	}
	var locations []location
	for _, item := range items {
		in.localName, in.localValue = l.patterns[1], item
		found, err := l.paths(in, l.patterns[2:])
		if err != nil {
			return nil, err
		}
		locations = append(locations, found...)
	}
	return locations, nil
}
