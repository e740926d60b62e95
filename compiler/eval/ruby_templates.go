package eval

import (
	"cmp"
	"fmt"
	"strings"

	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/ruby"
	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// erb is the function template().
func erb(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	return s.renderEach("template", args, func(session *ruby.Session, name string) (value.Value, error) {
		c := s.compile
		if strings.HasPrefix(name, "/") && c.isOutside(name) {
			text, err := c.readFile(name)
			if err != nil {
				return nil, err
			}
			return session.RenderText(rubyHost{s}, name, text)
		}
		file, err := c.environment.ruby.templates.get(c, name, func() (*inputs.File, error) {
			path, err := c.firstExisting("template", []value.Value{value.String(name)}, c.environment.modules.FindTemplate)
			if path == "" || err != nil {
				return nil, cmp.Or(err, fmt.Errorf("there is no template %s", name))
			}
			return c.reader.File(path), nil
		})
		if err != nil {
			return nil, err
		}
		return session.Render(rubyHost{s}, file)
	})
}

// inlineErb is the function inline_template().
func inlineErb(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	return s.renderEach("inline_template", args, func(session *ruby.Session, text string) (value.Value, error) {
		return session.RenderText(rubyHost{s}, "", text)
	})
}

// renderEach joins what render gives for each argument.
func (s *scope) renderEach(function string, args []value.Value, render func(*ruby.Session, string) (value.Value, error)) (value.Value, error) {
	if err := checkCount(function, args, 1, -1); err != nil {
		return nil, err
	}
	return withRuby(s.compile, func(session *ruby.Session) (value.Value, error) {
		texts, inserts, length := make([]string, len(args)), make([]taint.Insert, len(args)), 0
		for i := range args {
			var source value.String
			if args[i] != value.Undef {
				var err error
				if source, err = argument[value.String](function, args, i); err != nil {
					return nil, err
				}
			}
			text, err := render(session, string(source))
			if err != nil {
				return nil, err
			}
			if len(args) == 1 && text.Kind() == value.KindString {
				return text, nil
			}
			texts[i] = types.Text(text)
			inserts[i] = taint.Insert{Value: text, Start: length, End: length + len(texts[i])}
			length += len(texts[i])
		}
		return s.compile.secrets.Concatenate(value.String(strings.Join(texts, "")), inserts), nil
	})
}

// sourceLine returns a line of a text, counting from 1, or "".
func sourceLine(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}
