package hiera

import (
	"fmt"
	"path/filepath"
	"strings"

	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
)

// Sources is what an environment's lookups can read, whatever the node.
type Sources struct {
	// Paths are the files and folders of configuration and data, present or not.
	Paths []string
	// PrivateKeys gives the fingerprint of each eyaml key, or "" for one that cannot be read.
	PrivateKeys map[string]string
}

// Sources goes through the hiera.yaml of every layer. One with a mistake in it
// adds nothing: the compiles that need it report that.
func (d *Data) Sources(r *inputs.Reader) (Sources, error) {
	all, err := d.env.Modules(r)
	if err != nil {
		return Sources{}, err
	}
	return d.findSources(r, all)
}

// SiteSources is Sources for the global and environment layers alone.
func (d *Data) SiteSources(r *inputs.Reader) (Sources, error) { return d.findSources(r, nil) }

func (d *Data) findSources(r *inputs.Reader, moduleLayers []*modules.Module) (Sources, error) {
	sources := Sources{PrivateKeys: map[string]string{}}
	if global := d.env.Settings.HieraConfig; global != "" {
		sources.Paths = append(sources.Paths, global)
	}
	layers := []layerID{{kind: globalLayer}, {kind: environmentLayer}}
	for _, module := range moduleLayers {
		layers = append(layers, layerID{moduleLayer, module.Name})
	}
	for _, id := range layers {
		config := d.load(r, id).config
		if config == nil {
			continue
		}
		for _, levels := range [][]levelSpec{config.levels, config.fallback} {
			for i := range levels {
				if err := sources.add(d.env.Name, config, &levels[i]); err != nil {
					return sources, err
				}
			}
		}
	}
	return sources, nil
}

func (s *Sources) add(environment string, config *config, level *levelSpec) error {
	if level.function == eyamlFunction || level.options.Len() > 0 && keySource(level.options) != keySource(nil) {
		s.addKeys(asGlob(keySource(level.options), environment))
	}
	dir := modules.FixedDir(modules.Resolve(config.dir, asGlob(level.datadir, environment)), globCharacters)
	for _, pattern := range level.filePatterns(config.dir, environment) {
		root := modules.FixedDir(pattern, globCharacters)
		if modules.Within(root, dir) {
			root = dir
		}
		if root == "/" {
			return fmt.Errorf("%s: the level %q could read from anywhere; start its path with a folder", level.place, level.name)
		}
		s.Paths = append(s.Paths, root)
	}
	return nil
}

const globCharacters = "*?[{"

// filePatterns returns a glob for each of a level's paths.
func (l *levelSpec) filePatterns(configDir, environment string) (globs []string) {
	patterns := l.patterns
	switch l.form {
	case "uris":
		return nil
	case "mapped_paths":
		patterns = patterns[min(2, len(patterns)):]
	}
	dir := modules.Resolve(configDir, asGlob(l.datadir, environment))
	for _, pattern := range patterns {
		globs = append(globs, modules.Resolve(dir, strings.TrimSuffix(asGlob(pattern, environment), l.extension)+l.extension))
	}
	return globs
}

func (s *Sources) addKeys(pattern string) {
	sources := []string{pattern}
	if strings.Contains(pattern, "*") {
		sources, _ = filepath.Glob(pattern) // a malformed pattern names no key
	}
	for _, source := range sources {
		s.PrivateKeys[source] = ""
		if key, err := readKey(source); err == nil {
			s.PrivateKeys[source] = key.fingerprint
		}
	}
}

// asGlob puts the environment's name in a path, and * for every other variable.
func asGlob(text, environment string) string {
	before, expression, after, found := cutExpression(text)
	if !found {
		return text
	}
	if name := strings.TrimPrefix(strings.TrimSpace(expression), "::"); name == "environment" || name == "server_facts.environment" {
		return before + environment + asGlob(after, environment)
	}
	return before + "*" + asGlob(after, environment)
}
