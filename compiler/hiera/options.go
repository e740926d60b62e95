package hiera

import (
	"fmt"
	"strings"

	"bunraku/compiler/regex"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// lookupOptions is lookup_options, merged across some layers.
type lookupOptions struct {
	byKey    *value.Hash
	patterns []optionPattern
}

type optionPattern struct {
	pattern *regex.Regexp
	options value.Value
}

// optionsState holds the options of the global and environment layers, which apply to every key.
type optionsState struct {
	all     *lookupOptions
	unowned *lookupOptions // for keys outside any module
}

func compileOptions(all *value.Hash) (*lookupOptions, error) {
	compiled := &lookupOptions{byKey: all}
	for key, options := range all.All() {
		if text, _ := key.(value.String); strings.HasPrefix(string(text), "^") {
			pattern, err := regex.Compile(string(text))
			if err != nil {
				return nil, fmt.Errorf("lookup_options: %w", err)
			}
			compiled.patterns = append(compiled.patterns, optionPattern{pattern, options})
		}
	}
	return compiled, nil
}

// of returns a key's options: its own, else those of the first pattern that matches.
func (o *lookupOptions) of(k *key) (value.Value, error) {
	options, _ := o.byKey.Lookup(k.root)
	for i := 0; options == value.Undef && i < len(o.patterns); i++ {
		if matches, err := o.patterns[i].pattern.Matches(k.root); err != nil {
			return nil, err
		} else if matches {
			options = o.patterns[i].options
			break
		}
	}
	if options.Kind() == value.KindArray {
		return nil, fmt.Errorf("the lookup_options of %s must be a hash, not an array", k.root)
	}
	return options, nil
}

func (q *search) optionsFor(k *key, module *layer) (_ value.Value, err error) {
	known := &q.siteOptions.unowned
	if module != nil {
		known = &module.options
	}
	if *known == nil {
		if *known, err = q.forOptions().mergedOptions(module); err != nil {
			return nil, err
		}
	}
	return (*known).of(k)
}

func (q *search) forOptions() *search {
	return &search{Session: q.Session, scope: q.scope, legacy: q.legacy, globalOnly: q.globalOnly, extraLevels: q.extraLevels}
}

func (q *search) mergedOptions(module *layer) (_ *lookupOptions, err error) {
	// The search for options is the same for every key, and would only be noise.
	explainer := q.explainer
	q.explainer = nil
	defer func() { q.explainer = explainer }()

	none := &lookupOptions{}
	if q.globalOnly {
		return q.addOptions(none, q.global)
	}
	if q.siteOptions.all == nil {
		global, err := q.addOptions(none, q.global)
		if err != nil {
			return nil, err
		}
		if q.siteOptions.all, err = q.addOptions(global, q.environment); err != nil {
			return nil, err
		}
	}
	return q.addOptions(q.siteOptions.all, module)
}

// addOptions puts a layer's options under those that are known.
func (q *search) addOptions(higher *lookupOptions, l *layer) (*lookupOptions, error) {
	v, err := q.inLayer(l, &optionsKey, hashMerge)
	if v == nil || err != nil {
		return higher, err
	}
	own, err := checkOptions(v, l.module)
	switch {
	case err != nil:
		return nil, err
	case own == nil && l.kind == moduleLayer:
		// As in Puppet, a module's empty lookup_options hide the site's.
		return &lookupOptions{}, nil
	case higher.byKey == nil:
		return compileOptions(own)
	}
	return compileOptions(own.Merge(higher.byKey))
}

func checkOptions(v value.Value, module string) (*value.Hash, error) {
	options, ok := v.(*value.Hash)
	if !ok && v != value.Undef {
		return nil, fmt.Errorf("lookup_options must be a hash, not %s", types.Label(v))
	}
	for key := range options.All() {
		name, isText := key.(value.String)
		if !isText {
			return nil, fmt.Errorf("the keys of lookup_options must be strings, not %s", types.Label(key))
		}
		if module != "" && !strings.HasPrefix(strings.TrimPrefix(string(name), "^"), module+"::") {
			return nil, fmt.Errorf("the module %s has lookup_options for %s, which is not a key of its own", module, name)
		}
	}
	return options, nil
}

func (q *search) defaultOptionsFor(k *key, module *layer) (value.Value, error) {
	if module.defaultOptions == nil {
		v, err := q.forOptions().inLevels(module, true, &optionsKey, hashMerge)
		var own *value.Hash
		if v != nil {
			own, err = checkOptions(v, module.module)
		}
		if err == nil {
			module.defaultOptions, err = compileOptions(own)
		}
		if err != nil {
			return nil, err
		}
	}
	return module.defaultOptions.of(k)
}

// explainOptions searches for the lookup_options that apply to the first key, if there is one.
func (q *search) explainOptions(keys []string) (err error) {
	var k key
	if len(keys) > 0 {
		if k, err = parseKey(keys[0]); err != nil {
			return err
		}
	}
	q.explainer.open("Searching for %q", optionsKey.text)
	defer q.explainer.close()
	_, err = q.inLayers(&optionsKey, q.moduleLayer(k.module()), hashMerge)
	return err
}
