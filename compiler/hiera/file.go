package hiera

import (
	"errors"
	"fmt"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/hocon"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/psych"
	"bunraku/compiler/rubyjson"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// parserOf returns the parser behind a built-in data_hash function, or nil.
func parserOf(function string) func(path, text string) (value.Value, error) {
	switch function {
	case "yaml_data":
		return psych.ParseData
	case "json_data":
		return rubyjson.Parse
	case "hocon_data":
		return hocon.Parse
	}
	return nil
}

type fileID struct {
	file             *inputs.File
	function, module string
}

// dataFile is a parsed file of data.
type dataFile struct {
	data     *value.Hash
	problems diagnostic.List
	parsed   *modules.Parsed // keeps the cache's entry alive
}

func (q *search) readData(function, path, module string) (*value.Hash, error) {
	id := fileID{q.reader.File(path), function, module}
	if !id.file.Covered() {
		return nil, fmt.Errorf("%s is outside the deployed code; name its folder as a datadir in hiera.yaml", path)
	}
	file := remember(&q.data.files, id, func() *dataFile { return q.data.parse(id) })
	if err := file.problems.Err(); err != nil {
		return nil, err
	}
	for _, warning := range file.problems {
		q.scope.Warn(warning)
	}
	return file.data, nil
}

func (d *Data) parse(id fileID) *dataFile {
	text, err := id.file.Text()
	if err != nil {
		return &dataFile{problems: diagnostic.List{diagnostic.From(err, diagnostic.Place{})}}
	}
	digest, _ := id.file.Digest()
	parsed := d.env.Cache.Get(id.function, digest, func(p *modules.Parsed) {
		if id.function == "yaml_data" {
			p.Data, p.Binaries, err = psych.ParseWithBinaries("", text)
		} else {
			p.Data, err = parserOf(id.function)("", text)
		}
		if err != nil {
			p.Problems = diagnostic.List{diagnostic.From(err, diagnostic.Place{})}
		}
	})
	for _, text := range parsed.Binaries {
		if at, ok := value.AddressOf(text); ok {
			d.binaries.Store(at, true)
			d.anyBinary.Store(true)
		}
	}
	file := &dataFile{parsed: parsed, problems: parsed.Problems}
	if file.problems == nil {
		file.data, file.problems = asData(parsed.Data, id.function, id.module, &d.env.Settings)
	}
	file.problems = file.problems.InFile(id.file.Path)
	return file
}

// HasBinaries reports whether IsBinary can be true of anything.
func (d *Data) HasBinaries() bool { return d.anyBinary.Load() }

// IsBinary reports whether this very string is one that a YAML file tagged !!binary.
func (d *Data) IsBinary(text value.String) bool {
	at, _ := value.AddressOf(text)
	_, tagged := d.binaries.Load(at)
	return tagged
}

// asData checks a file's whole content, and never returns a nil hash.
func asData(content value.Value, function, module string, settings *modules.Settings) (*value.Hash, diagnostic.List) {
	data, ok := content.(*value.Hash)
	switch {
	case ok:
		return data, foreignKeys(data, module)
	case function == "yaml_data" && !types.Truthy(content):
		return value.HashOf(), diagnostic.List{diagnostic.Warningf(diagnostic.Place{}, "this file of data is empty")}
	}
	problem := diagnostic.Errorf(diagnostic.Place{}, "a file of data must hold a hash, not %s", types.Label(content))
	if function == "yaml_data" && settings.Strict != modules.StrictError {
		problem.Severity = diagnostic.Warning
	}
	return value.HashOf(), diagnostic.List{problem}
}

func foreignKeys(data *value.Hash, module string) (warnings diagnostic.List) {
	if module == "" {
		return nil
	}
	for _, key := range data.Keys() {
		if name := types.Text(key); name != optionsKey.text && !strings.HasPrefix(name, module+"::") {
			warnings = append(warnings, diagnostic.Warningf(diagnostic.Place{}, "the key %s is never used: a module's keys start with %s::", name, module))
		}
	}
	return warnings
}

// checkValue refuses what YAML can hold and Puppet cannot.
func checkValue(v value.Value) error {
	switch v := v.(type) {
	case psych.Symbol:
		return errors.New("YAML reads text that starts with a colon as a Ruby symbol; put it in quotes")
	case value.Array:
		for _, item := range v {
			if err := checkValue(item); err != nil {
				return err
			}
		}
	case *value.Hash:
		for key, item := range v.All() {
			if kind := key.Kind(); kind != value.KindString && kind != value.KindInt && kind != value.KindFloat && kind != value.KindBigInt {
				return fmt.Errorf("a hash's key must be a string or a number, not %s; put keys such as on, no and true in quotes", types.Label(key))
			}
			if err := checkValue(item); err != nil {
				return err
			}
		}
	}
	return nil
}
