package hiera

import (
	"fmt"
	"path"
	"slices"

	"go.yaml.in/yaml/v4"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/modules"
	"bunraku/compiler/psych"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// CheckConfig reports every mistake in a hiera.yaml, which belongs to a module
// or else to the site. It also returns patterns, as for modules.Glob, for the
// files of data that it can name.
func CheckConfig(file, text string, inModule bool, settings *modules.Settings) (problems diagnostic.List, dataFiles []string) {
	kind := environmentLayer
	if inModule {
		kind = moduleLayer
	}
	parsed, problems := parseConfig(file, text, kind, settings.Codedir)
	for _, level := range slices.Concat(parsed.levels, parsed.fallback) {
		settings := value.Array{value.String(level.datadir), value.Strings(level.patterns), level.options}
		if err := checkInterpolations(settings, true); err != nil {
			problems = append(problems, diagnostic.From(err, level.place))
		}
		if parserOf(level.function) != nil || level.function == eyamlFunction {
			dataFiles = append(dataFiles, level.filePatterns(parsed.dir, "*")...)
		}
	}
	return problems, dataFiles
}

// FormatOf returns the built-in backend that reads files with this one's extension, or "".
func FormatOf(file string) string {
	switch path.Ext(file) {
	case ".yaml", ".yml", ".eyaml":
		return "yaml_data"
	case ".json":
		return "json_data"
	case ".conf":
		return "hocon_data"
	}
	return ""
}

// CheckData reports every mistake in a file of data that FormatOf knows. module is empty for the site's own.
func CheckData(file, text, module string, settings *modules.Settings) diagnostic.List {
	function := FormatOf(file)
	content, err := parserOf(function)(file, text)
	if err != nil {
		return diagnostic.List{diagnostic.From(err, diagnostic.Place{})}
	}
	data, problems := asData(content, function, module, settings)
	places := map[string]diagnostic.Place{}
	if function == "yaml_data" {
		outline, _ := psych.Outline(file, text) // it has just been parsed
		problems = append(problems, placeKeys(outline, places)...)
	}
	for key, v := range data.All() {
		name := types.Text(key)
		errs := []error{checkValue(v), checkInterpolations(v, false)}
		if name == optionsKey.text {
			errs = append(errs, checkAllOptions(v, module)...)
		}
		for _, err := range errs {
			if err != nil {
				problems = append(problems, diagnostic.Errorf(places[name], "%s: %v", name, err))
			}
		}
	}
	return problems.InFile(file)
}

// placeKeys finds the lines of a file's keys, and warns of any that is set twice.
func placeKeys(root *yaml.Node, places map[string]diagnostic.Place) (warnings diagnostic.List) {
	if root == nil || root.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(root.Content, 2) {
		name, place := pair[0].Value, diagnostic.Place{Line: pair[0].Line, Column: pair[0].Column}
		if first, repeated := places[name]; repeated && name != "<<" {
			warnings = append(warnings, diagnostic.Warningf(place, "%s is set twice, and only this value counts", name).WithNote(first, "it is first set"))
		}
		places[name] = place
	}
	return warnings
}

func checkInterpolations(v value.Value, inConfig bool) error {
	check := func(text string) (value.Value, error) {
		for before, expression, rest, found := cutExpression(text); found; before, expression, rest, found = cutExpression(rest) {
			function, argument := parseExpression(expression)
			if err := checkFunction(function, inConfig); err != nil {
				return nil, err
			}
			if function == "alias" && (before != "" || len(text) != len(expression)+len("%{}")) {
				return nil, partialAlias(expression)
			}
			if _, err := parseKey(argument); err != nil && function != "literal" && !isEmptyName(argument) {
				return nil, err
			}
		}
		return value.Undef, nil
	}
	_, err := mapStrings(v, check, check)
	return err
}

func checkAllOptions(v value.Value, module string) (errs []error) {
	all, err := checkOptions(v, module)
	if err == nil {
		_, err = compileOptions(all)
	}
	for key, options := range all.All() {
		if merge := value.Dig(options, "merge"); !holdsText(merge, "%{") {
			if _, err := parseStrategy(merge); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", types.Text(key), err))
			}
		}
	}
	return append(errs, err)
}
