package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"bunraku/compiler/functions"
	"bunraku/compiler/modules"
	"bunraku/compiler/syntax"
	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// template is a translated EPP template.
type template struct {
	*closure
	manifest *manifest
}

// String names the template in messages.
func (t *template) String() string { return t.label }

func newTemplate(m *manifest) *template {
	t := translator{manifest: m}
	return &template{t.closure("the template "+m.Path, nil, m.Program.Parameters, nil, m.Program.Body), m}
}

// rendering is the output of the templates in progress. Each one's is at the
// end, after that of the template that called it.
type rendering struct {
	text []byte
	// inserts are the values in text. Their offsets count from start, where the innermost template's text begins.
	inserts []taint.Insert
	start   int
	// sensitive is set once the innermost has rendered a Sensitive value.
	sensitive bool
}

func renderText(text string) expr {
	return func(s *scope) (value.Value, error) {
		out := &s.compile.rendered
		if out.text = append(out.text, text...); len(out.text) > types.MaxText {
			return nil, types.ErrTextTooLong
		}
		return value.Undef, nil
	}
}

func (t *translator) render(node *syntax.Render) expr {
	inner, at := t.expr(node.Value), t.site(node)
	return func(s *scope) (value.Value, error) {
		v, err := inner(s)
		if err != nil {
			return nil, err
		}
		out := &s.compile.rendered
		if sensitive, ok := v.(*value.Sensitive); ok {
			v, out.sensitive = sensitive.Secret, true
		}
		start := len(out.text) - out.start
		out.text, err = appendText(out.text, v)
		out.inserts = append(out.inserts, taint.Insert{Value: v, Start: start, End: len(out.text) - out.start})
		return value.Undef, at.locate(err)
	}
}

// render runs the template in s, in a new frame on top of parent.
func (t *template) render(s *scope, parent *frame, args *value.Hash) (value.Value, error) {
	c := s.compile
	if err := c.descend(); err != nil {
		return nil, err
	}
	c.warnAbout(t.manifest)
	out, visit := &c.rendered, s.enter(t.layout, parent)
	outer := *out
	defer func() {
		*out = rendering{out.text[:len(outer.text)], out.inserts[:len(outer.inserts)], outer.start, outer.sensitive}
		visit.leave()
		c.ascend()
	}()
	out.start, out.sensitive = len(out.text), false
	if err := t.bindByName(s, args); err != nil {
		return nil, err
	}
	v, err := t.body(s)
	if next, ok := asNext(err); ok {
		return next, nil
	} else if jump, ok := errors.AsType[*functions.Return](err); ok {
		return jump.Value, nil
	} else if err != nil {
		return v, entered(err, t.label, c.at)
	}
	text := c.secrets.Concatenate(value.String(out.text[out.start:]), out.inserts[len(outer.inserts):])
	if out.sensitive {
		return &value.Sensitive{Secret: text}, nil
	}
	return text, nil
}

// bindByName sets a template's variables. One without a list of parameters takes any.
func (t *template) bindByName(s *scope, args *value.Hash) error {
	for key, v := range args.All() {
		name, _ := key.(value.String)
		if !isWord(string(name)) {
			return fmt.Errorf("the arguments of a template must have names that are words, and '%s' is not", types.Text(key))
		}
		if t.manifest.Program.HasParameters && !slices.ContainsFunc(t.formals, func(f formal) bool { return f.name == string(name) }) {
			if v == value.Undef {
				continue
			}
			return errorNear(string(name), t.layout.names[:len(t.formals)], "%s has no parameter named '%s'", t, name)
		}
		if err := assignable(string(name)); err != nil {
			return err
		}
		s.local.put(string(name), v)
	}
	slots := s.local.slots
	for _, f := range t.formals {
		if f.fallback != nil && (slots[f.slot] == nil || slots[f.slot] == value.Undef) {
			v, err := f.fallback(s)
			if err != nil {
				return err
			}
			slots[f.slot] = v
		}
	}
	return s.checkArguments(t, t.formals, func(f *formal) value.Value { return slots[f.slot] })
}

func isWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

func templateArguments(function string, args []value.Value) (string, *value.Hash, error) {
	if err := checkCount(function, args, 1, 2); err != nil {
		return "", nil, err
	}
	first, err := argument[value.String](function, args, 0)
	if err != nil || len(args) == 1 {
		return string(first), nil, err
	}
	named, err := argument[*value.Hash](function, args, 1)
	return string(first), named, err
}

// epp renders a template's file, which sees the variables of the node and the top scope.
func epp(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	name, named, err := templateArguments("epp", args)
	if err != nil {
		return nil, err
	}
	t, err := s.compile.template(name)
	if err != nil {
		return nil, err
	}
	global := s.global()
	match := global.match
	global.match = nil
	defer func() { global.match = match }()
	return t.render(global, &global.base, named)
}

// inlineEpp renders text, which sees its caller's variables.
func inlineEpp(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	text, named, err := templateArguments("inline_epp", args)
	if err != nil {
		return nil, err
	}
	t, err := s.compile.program.inline.get(text, s.compile.settings)
	if err != nil {
		return nil, fmt.Errorf("inline_epp(): %s", err.Error())
	}
	return t.render(s, s.local, named)
}

// inlineLabel is what Puppet gives as the file of a resource that inline_epp declares.
const inlineLabel = "inlined-epp-text"

// inlineTemplates remembers templates by their text, up to a limit: the text
// may well differ from node to node.
type inlineTemplates struct {
	mutex  sync.Mutex
	byText map[string]*template
	bytes  int
}

func (i *inlineTemplates) get(text string, settings *modules.Settings) (*template, error) {
	const maxBytes = 4 << 20
	i.mutex.Lock()
	t := i.byText[text]
	i.mutex.Unlock()
	if t != nil {
		return t, nil
	}
	m, err := parseText(inlineLabel, text, syntax.ParseTemplate, settings)
	if err != nil {
		return nil, err
	}
	t = newTemplate(m)
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.bytes += len(text); i.byText == nil || i.bytes > maxBytes {
		i.byText, i.bytes = map[string]*template{}, len(text)
	}
	i.byText[text] = t
	return t, nil
}
