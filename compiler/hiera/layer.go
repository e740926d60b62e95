package hiera

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

type layerKind string

const (
	globalLayer      layerKind = "Global"
	environmentLayer layerKind = "Environment"
	moduleLayer      layerKind = "Module"
)

type layerID struct {
	kind   layerKind
	module string
}

// layer is one of the three layers, as one compile sees it.
type layer struct {
	layerID
	opened    bool
	config    *config // nil if the layer has no data
	hierarchy *hierarchy

	options, defaultOptions *lookupOptions
}

func (s *Session) moduleLayer(name string) *layer {
	if name == "" {
		return nil
	}
	l := s.modules[name]
	if l == nil {
		l = &layer{layerID: layerID{moduleLayer, name}}
		s.modules[name] = l
	}
	return l
}

type configLoad struct {
	config   *config
	warnings diagnostic.List
	err      error
	files    *inputs.FileSet
}

func (q *search) configOf(l *layer) (*config, error) {
	if !l.opened {
		load := q.data.load(q.reader, l.layerID)
		if load.err != nil {
			return nil, load.err
		}
		for _, warning := range load.warnings {
			q.scope.Warn(warning)
		}
		l.opened, l.config = true, load.config
	}
	return l.config, nil
}

func (d *Data) load(r *inputs.Reader, id layerID) *configLoad {
	load := remember(&d.configs, id, func() *configLoad {
		load := &configLoad{}
		load.files = r.Capture(func() { load.err = load.find(r, d.env, id) })
		return load
	})
	r.TouchSet(load.files)
	return load
}

// find reads a layer's hiera.yaml, or the older settings that stand in for one.
func (load *configLoad) find(r *inputs.Reader, env *modules.Environment, id layerID) (err error) {
	file, provider, owner := env.Settings.HieraConfig, "hiera", "environment"
	switch id.kind {
	case environmentLayer:
		env.Touch(r)
		file, provider = env.Dir+"/hiera.yaml", env.DataProvider
	case moduleLayer:
		module := env.Module(r, id.module)
		if module == nil {
			return nil
		}
		named, _ := value.Dig(module.Metadata, "data_provider").(value.String)
		file, provider, owner = module.Dir+"/hiera.yaml", string(named), module.Name
	}
	if file == "" {
		return nil
	}
	if r.File(file).Exists() {
		if load.config, err = load.read(r.File(file), id.kind, &env.Settings); err != nil {
			return err
		}
	}
	if load.config != nil && load.config.version == 5 {
		return nil
	}
	switch provider {
	case "none":
		load.config = nil
	case "function":
		load.config = &config{version: 5, levels: []levelSpec{{name: owner + "::data", kind: oldFunction, function: owner + "::data"}}}
	case "hiera":
		if load.config == nil {
			load.config = &config{version: 5, dir: path.Dir(file), levels: []levelSpec{commonLevel}}
		}
	case "":
	default:
		return fmt.Errorf("the data provider of %s is hiera, function or none, not %s", owner, provider)
	}
	return nil
}

func (load *configLoad) read(file *inputs.File, kind layerKind, settings *modules.Settings) (*config, error) {
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	parsed, problems := parseConfig(file.Path, text, kind, settings.Codedir)
	if err := problems.Err(); errors.Is(err, errShape) {
		// Puppet reports these at the lookup, so the line of hiera.yaml becomes a note.
		problem := diagnostic.From(err, diagnostic.Place{})
		problem.WithNote(problem.Place, "the mistake is").Place = diagnostic.Place{}
		return nil, problem
	} else if err != nil {
		return nil, err
	}
	place := diagnostic.Place{File: file.Path}
	switch {
	case parsed.version == 3 && kind != globalLayer:
		problem := diagnostic.Errorf(place, "a hiera.yaml without \"version: 5\" is version 3, which only the global layer can use")
		if settings.Strict == modules.StrictError {
			return nil, problem
		}
		problem.Severity = diagnostic.Warning
		load.warnings = append(load.warnings, problem)
		return nil, nil
	case parsed.version < 5 && settings.Strict != modules.StrictOff:
		load.warnings = append(load.warnings, diagnostic.Warningf(place, "version %d of hiera.yaml is deprecated; convert it to version 5", parsed.version))
	}
	return parsed, nil
}

func (q *search) inLayer(l *layer, k *key, strategy *strategy) (value.Value, error) {
	if l == nil || l.kind == globalLayer && !q.legacy && q.data.env.Settings.DataBindingTerminus == "none" {
		return nil, nil
	}
	config, err := q.configOf(l)
	if config == nil {
		if l.kind == moduleLayer {
			q.explainer.line("Module %q has no data", l.module)
		}
		return nil, err
	}
	q.explainer.layer(l)
	defer q.explainer.close()
	if config.version == 3 {
		return q.inVersion3(l, k, strategy)
	}
	return q.inLevels(l, false, k, strategy)
}

func (q *search) inVersion3(l *layer, k *key, strategy *strategy) (value.Value, error) {
	old := *q
	old.oldScope = true
	if err := old.limitToGlobal(); err != nil {
		return nil, err
	}
	if q.legacy && strategy.name == mergeHash && l.config.hashStrategy != nil {
		strategy = l.config.hashStrategy
	}
	v, err := old.inLevels(l, false, k, strategy)
	q.files = old.files
	switch {
	case v == nil || !q.legacy || strategy.name == mergeFirst:
	case strategy.name != mergeUnique && v.Kind() != value.KindHash:
		return nil, fmt.Errorf("%s must be a hash to be merged as one, not %s", k.text, types.Label(v))
	case len(k.segments) > 0 && slices.Contains([]string{mergeHash, mergeUnique}, strategy.name):
		return nil, fmt.Errorf("version 3 cannot merge the dotted key %s", k.text)
	}
	return v, err
}

// inLevels searches a layer's hierarchy, or else its default_hierarchy.
func (q *search) inLevels(l *layer, fallback bool, k *key, strategy *strategy) (value.Value, error) {
	if err := q.enter(k.text); err != nil {
		return nil, err
	}
	defer q.leave()
	h, err := q.hierarchyOf(l)
	if err != nil {
		return nil, err
	}
	levels := h.levels
	if fallback {
		levels = h.fallback
	}
	return q.merge(k, strategy, len(levels), func(i int) (value.Value, error) { return q.inLevel(&levels[i], k, strategy) })
}

func (q *search) inLevel(l *level, k *key, strategy *strategy) (value.Value, error) {
	locations := l.locations
	if q.oldScope && len(q.extraLevels) > 0 {
		extra, err := l.paths(interpolator{search: q, hierarchy: &hierarchy{}}, q.extraLevels)
		if err != nil {
			return nil, err
		}
		locations = append(extra, locations...)
	}
	q.explainer.level(l)
	defer q.explainer.close()
	return q.merge(k, strategy, len(locations), func(i int) (value.Value, error) {
		if q.explainer == nil {
			return q.inLocation(l, &locations[i], k)
		}
		return q.explainer.location(&locations[i], k, func() (value.Value, error) { return q.inLocation(l, &locations[i], k) })
	})
}
