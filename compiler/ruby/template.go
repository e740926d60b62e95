package ruby

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// Render renders an ERB template that is part of the code.
func (s *Session) Render(host Host, file *inputs.File) (value.Value, error) {
	u, err := s.runtime.template(file)
	if err != nil {
		return nil, err
	}
	return s.render(host, u, value.Undef)
}

// RenderText renders ERB from elsewhere. The path is empty for an inline template.
func (s *Session) RenderText(host Host, path, text string) (value.Value, error) {
	return s.render(host, newTemplate(path, text), value.String(text))
}

// render sends along the values of the variables that the template names, which spares Ruby the questions.
func (s *Session) render(host Host, u *unit, text value.Value) (value.Value, error) {
	c := s.newCall(host, u, "template").add(textOrUndef(u.path)).addText(u.digest).add(text)
	variables := make(value.Array, len(u.variables))
	for i, name := range u.variables {
		var err error
		if variables[i], err = c.templateVariable(name); err != nil {
			return nil, err
		}
	}
	// The digest identifies the code, so a probe cannot vary a secret within it.
	c.unrepeatable = s.secrets.IsSecret(text)
	return c.add(variables).result()
}

// templateVariable returns what @name holds.
func (c *call) templateVariable(name string) (value.Value, error) {
	v, found, err := c.host.Variable(name)
	if !found && err == nil && strings.Contains(name, "_") {
		v, found = c.host.OddVariable(name)
	}
	if !found {
		return value.Undef, err
	}
	return v, nil
}

func (r *Runtime) template(file *inputs.File) (*unit, error) {
	if u, ok := r.templates.Load(file); ok {
		return u.(*unit), nil
	}
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	u, _ := r.templates.LoadOrStore(file, newTemplate(file.Path, text))
	return u.(*unit), nil
}

// recordedUnit finds the source of a recorded request.
func (r *Runtime) recordedUnit(path, request string) (*unit, error) {
	parsed, err := parseMessage([]byte(request))
	if err != nil {
		return nil, err
	}
	f := fields(parsed.fields)
	if parsed.word != "template" {
		return &unit{path: path}, nil
	} else if f.at(2) != value.Undef {
		text, err := (&codec{}).fieldsOf(&message{fields: parsed.fields[2:3], tagged: true})
		return newTemplate(path, text.text(0)), err
	}
	u, err := r.template(r.site.Code.File(path))
	if err == nil && u.digest != f.text(1) {
		return nil, errors.New(path + " has changed")
	}
	return u, err
}

func newTemplate(path, text string) *unit {
	digest := sha256.Sum256([]byte(text))
	return &unit{path: path, text: text, variables: namedVariables(text), digest: hex.EncodeToString(digest[:16])}
}

// namedVariables finds each @name within the tags of a template. Finding too many does no harm.
func namedVariables(text string) []string {
	var names []string
	for {
		_, rest, opened := strings.Cut(text, "<%")
		if !opened {
			slices.Sort(names)
			return slices.Compact(names)
		}
		if text = rest; !strings.HasPrefix(rest, "%") {
			var code string
			code, text = cutCode(rest)
			names = appendNamed(names, code)
		}
	}
}

// cutCode splits text at the end of the tag that it is in. A doubled percent sign ends none.
func cutCode(text string) (code, rest string) {
	for from := 0; ; {
		end := strings.Index(text[from:], "%>")
		if end < 0 {
			return text, ""
		}
		if end += from; end == 0 || text[end-1] != '%' {
			return text[:end], text[end+2:]
		}
		from = end + 2
	}
}

func appendNamed(names []string, code string) []string {
	isWord := func(r rune) bool { return r == '_' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' }
	for _, after := range strings.Split(code, "@")[1:] {
		name := after[:len(after)-len(strings.TrimLeftFunc(after, isWord))]
		if name != "" && name[0] > '9' {
			names = append(names, name)
		}
	}
	return names
}
