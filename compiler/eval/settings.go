package eval

import (
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"bunraku/compiler/puppetconf"
	"bunraku/events/value"
)

const settingsName = "settings"

//go:embed settings.txt
var defaultSettings string

// settingsClass is the class whose variables are Puppet's settings.
type settingsClass struct {
	definition *definition
	values     []value.Value
}

var parsedDefaults = sync.OnceValue(func() map[string]value.Value {
	defaults := map[string]value.Value{}
	for line := range strings.Lines(defaultSettings) {
		if name, text, _ := strings.Cut(line, " "); name != "#" {
			defaults[name], _ = value.ParseJSON([]byte(text)) // a test holds that every line parses
		}
	}
	return defaults
})

func newSettingsClass(options Options) settingsClass {
	settings := settingValues(options)
	text := func(name string) (string, bool) {
		text, ok := settings[name].(value.String)
		return string(text), ok
	}
	translated := &code{layout: newLayout(nil), body: always(value.Undef)}
	var values []value.Value
	var all value.HashBuilder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		v := settings[name]
		if raw, ok := text(name); ok {
			if expanded, err := puppetconf.Expand(raw, text); err == nil {
				v = value.String(expanded)
			}
		}
		translated.layout.declare(name)
		values = append(values, v)
		all.Put(name, v)
	}
	translated.layout.declare("all_local")
	d := &definition{name: settingsName, title: "Settings", module: value.String(""), translated: func() *code { return translated }}
	return settingsClass{d, append(values, all.Hash())}
}

// all returns every setting by name.
func (s settingsClass) all() *value.Hash { return s.values[len(s.values)-1].(*value.Hash) }

// settingValues lays puppet.conf, and then the settings in force, over the defaults.
func settingValues(options Options) map[string]value.Value {
	settings := maps.Clone(parsedDefaults())
	for name, text := range options.Settings.ByName() {
		settings[name] = settingLike(settings[name], text)
	}
	delete(settings, "run_mode")
	if found := options.Modules; found != nil {
		settings["modulepath"] = value.String(strings.Join(found.ModulePath, ":"))
		settings["manifest"], settings["config_version"] = value.String(found.MainManifest), value.String(found.ConfigVersion)
	}
	return settings
}

// settingLike reads a setting's text as the kind of value that its default is.
func settingLike(usual value.Value, text string) value.Value {
	switch usual.(type) {
	case value.Array:
		return value.Strings(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' }))
	case value.Int:
		if seconds, ok := parseSeconds(text); ok {
			return seconds
		}
	}
	if text == "true" || text == "false" {
		return value.Bool(text == "true")
	}
	return value.String(text)
}

// parseSeconds reads a number, which may be a duration such as 30m.
func parseSeconds(text string) (value.Int, bool) {
	digits := strings.TrimRight(text, "smhdy")
	unit, known := map[string]int64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}[text[len(digits):]]
	number, err := strconv.ParseInt(digits, 10, 64)
	return value.Int(number * unit), known && err == nil
}
