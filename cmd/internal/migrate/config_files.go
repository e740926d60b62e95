package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/hocon"
	"bunraku/compiler/psych"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// configSetting is one value of a configuration file that is not itself an object.
type configSetting struct {
	// file names the file in findings.
	file string
	// key is the dotted path of the value.
	key   string
	value value.Value
}

func (s configSetting) subject() string { return s.file + ": " + s.key }

func (s configSetting) text() string { return types.Text(s.value) }

type configSettings []configSetting

// lookup returns the text of key, or "" if it is not set.
func (settings configSettings) lookup(key string) string {
	for _, setting := range settings {
		if setting.key == key {
			return setting.text()
		}
	}
	return ""
}

// readConfigFile parses a file. format is the extension that Puppet Server uses for its syntax, or empty for that of path.
func readConfigFile(path, format string) (value.Value, error) {
	parse, isSupported := map[string]func(path, text string) (value.Value, error){
		".conf": hocon.Parse, ".json": hocon.Parse, ".ini": parseINI, ".yaml": psych.Parse, ".yml": psych.Parse,
	}[cmp.Or(format, filepath.Ext(path))]
	if !isSupported {
		return nil, fmt.Errorf("%s: the format is not supported", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) {
		return nil, fmt.Errorf("%s: a line ends in CR alone; save the file with LF or CRLF", path)
	}
	return parse(path, string(text))
}

// parseINI returns a hash of sections. An error quotes no line, since a line can hold a password.
func parseINI(path, text string) (value.Value, error) {
	text, err := diagnostic.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file, err := ini.LoadSources(ini.LoadOptions{IgnoreInlineComment: true, PreserveSurroundedQuote: true}, []byte(text))
	if malformed, ok := errors.AsType[ini.ErrDelimiterNotFound](err); ok {
		index := slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == strings.TrimSpace(malformed.Line) })
		return nil, fmt.Errorf("%s:%d: expected name = value, [section] or a comment", path, index+1)
	} else if err != nil {
		return nil, fmt.Errorf("%s: a section header or a setting is malformed", path)
	}
	var sections value.HashBuilder
	for _, section := range file.Sections() {
		var settings value.HashBuilder
		for _, key := range section.Keys() {
			settings.Put(key.Name(), value.String(key.Value()))
		}
		sections.Put(strings.TrimSpace(section.Name()), settings.Hash())
	}
	return sections.Hash(), nil
}

// flattenSettings lists the leaves of document. prefix is empty or ends in a dot.
func flattenSettings(file, prefix string, document value.Value) (settings configSettings) {
	hash, ok := document.(*value.Hash)
	if !ok {
		if document == value.Undef {
			return nil
		}
		return configSettings{{file, strings.TrimSuffix(prefix, "."), document}}
	}
	for key, child := range hash.All() {
		settings = append(settings, flattenSettings(file, prefix+types.Text(key)+".", child)...)
	}
	return settings
}

// readConfigDir returns the settings of the files that Puppet Server or PuppetDB would load from dir, named with label.
// It calls reportError for dir or for each file that it cannot read.
func readConfigDir(dir, label string, reportError func(subject, note string)) (settings configSettings) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		reportError(label+"conf.d", "it was not checked: "+err.Error())
	}
	for _, entry := range entries {
		if !oneOf(".conf .json .ini .yaml .yml .edn .properties", filepath.Ext(entry.Name())) {
			continue
		}
		document, err := readConfigFile(filepath.Join(dir, entry.Name()), "")
		if err != nil {
			reportError(label+entry.Name(), "it was not checked: "+err.Error())
			continue
		}
		settings = append(settings, flattenSettings(label+entry.Name(), "", document)...)
	}
	return settings
}

// knownSetting is the finding for the settings that need no computation.
type knownSetting struct {
	// keys are separated by spaces. A key that ends in * is a prefix.
	keys string
	// values, if set, limits the entry to these values, separated by spaces.
	values  string
	verdict Verdict
	note    string
}

// classifySetting reports setting as the first matching entry of known says. An unknown setting needs action.
// Its value is not shown, since it may be a password.
func (c *checker) classifySetting(setting configSetting, known []knownSetting) {
	for _, entry := range known {
		if entry.values != "" && !oneOf(entry.values, setting.text()) {
			continue
		}
		for key := range strings.FieldsSeq(entry.keys) {
			if prefix, isPrefix := strings.CutSuffix(key, "*"); key == setting.key || isPrefix && strings.HasPrefix(setting.key, prefix) {
				c.find(entry.verdict, setting.subject(), entry.note)
				return
			}
		}
	}
	c.find(NeedsAction, setting.subject(), "Bunraku has no equivalent: check whether the site depends on its effect")
}

// textOf returns a setting within a document, or nothing.
func textOf(document value.Value, path ...string) string {
	return types.Text(value.Dig(document, path...))
}

// listOf takes one item for a list of one.
func listOf(v value.Value) value.Array {
	if list, ok := v.(value.Array); ok || v == value.Undef {
		return list
	}
	return value.Array{v}
}
