package puppetapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"path"
	"strings"

	"bunraku/cmd/internal/web"
	"bunraku/compiler/modules"
	"bunraku/compiler/syntax"
	"bunraku/events"
	"bunraku/events/value"
)

type classFile struct {
	Path    string  `json:"path"`
	Classes []class `json:"classes,omitzero"`
	Error   string  `json:"error,omitzero"`
}

type class struct {
	Name       string           `json:"name"`
	Parameters []classParameter `json:"params"`
}

type classParameter struct {
	Name    string     `json:"name"`
	Type    string     `json:"type,omitzero"`
	Source  string     `json:"default_source,omitzero"`
	Literal value.Data `json:"default_literal,omitzero"`
}

// listClasses is how Foreman and other classifiers learn an environment's classes.
func (a *API) listClasses(w http.ResponseWriter, r request) error {
	name := r.parameters.Get("environment")
	if err := checkEnvironment(name); err != nil {
		return err
	}
	code, err := a.each(r.Context(), name)
	if err != nil {
		return err
	}
	text, err := code[0].classes()
	if err != nil {
		return err
	}
	tag := events.Sum(text).String()
	w.Header().Set("ETag", `"`+tag+`"`)
	if strings.Contains(r.Header.Get("If-None-Match"), tag) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return web.Reply(w, r.Request, plainJSON, text)
}

func (e *environment) describeClasses() ([]byte, error) {
	reader := modules.NewReader(e.layout.Code)
	var paths []string
	if main := reader.File(e.layout.MainManifest); main.IsDir() {
		paths = modules.ManifestsBelow(reader, main.Path)
	} else if main.Exists() {
		paths = []string{main.Path}
	}
	for _, module := range e.modules {
		paths = append(paths, modules.ManifestsBelow(reader, path.Join(module.Dir, "manifests"))...)
	}
	files := make([]classFile, len(paths))
	for i, name := range paths {
		// Parsed here rather than by the environment, which would keep every tree in memory.
		text, err := e.layout.Code.Tree().ReadFile(name)
		if err == nil {
			files[i].Classes, err = classesIn(name, string(text))
		}
		if files[i].Path = name; err != nil {
			files[i].Error = err.Error()
		}
	}
	return json.Marshal(struct {
		Name  string      `json:"name"`
		Files []classFile `json:"files"`
	}{e.layout.Name, files}, jsontext.AllowInvalidUTF8(true))
}

func classesIn(path, text string) ([]class, error) {
	program, problems := syntax.Parse(text)
	if err := problems.InFile(path).Err(); err != nil {
		return nil, err
	}
	classes := []class{}
	for _, definition := range program.Definitions {
		defined, ok := definition.(*syntax.ClassDefinition)
		if !ok {
			continue
		}
		described := class{Name: defined.Name}
		for _, parameter := range defined.Parameters {
			entry := classParameter{Name: parameter.Name, Type: parameter.TypeSource, Source: parameter.DefaultSource}
			if constant, ok := literal(parameter.Default); ok && constant != value.Undef {
				entry.Literal.Value = constant
			}
			described.Parameters = append(described.Parameters, entry)
		}
		classes = append(classes, described)
	}
	return classes, nil
}

// literal returns the value of an expression that is plain data and needs no compile.
func literal(node syntax.Node) (value.Value, bool) {
	switch node := node.(type) {
	case *syntax.Literal:
		return node.Value, node.Value != value.Default
	case *syntax.Word:
		return value.String(node.Name), true
	case *syntax.Array:
		items := make(value.Array, len(node.Items))
		for i, item := range node.Items {
			var ok bool
			if items[i], ok = literal(item); !ok {
				return nil, false
			}
		}
		return items, true
	case *syntax.Hash:
		var members value.HashBuilder
		for _, entry := range node.Entries {
			key, _ := literal(entry.Key)
			member, ok := literal(entry.Value)
			if _, named := key.(value.String); !named || !ok {
				return nil, false
			}
			members.Set(key, member)
		}
		return members.Hash(), true
	}
	return nil, false
}
