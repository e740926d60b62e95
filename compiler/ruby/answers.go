package ruby

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// changesCompile reports whether answering a question can do more than read.
func changesCompile(word string) bool {
	switch word {
	case "call", "yield", "set_variable", "set_defaults", "set_parameter", "tag", "changed", "store", "enter", "leave":
		return true
	}
	return false
}

// answer asks the host. An error is one for Ruby to raise.
func (c *call) answer(question *message) (answer, error) {
	if c.probe != nil {
		return c.probe.answer(c, question)
	}
	f, err := c.fieldsOf(question)
	if err != nil {
		return answer{}, err
	}
	if question.word == "slot" {
		return c.slotAnswer(f), nil
	}
	var output value.Value
	if field, found := outputField(question.word); found && field < len(f) {
		f = slices.Clone(f) // the memo shares the question's own
		f[field] = c.labelOutput(f[field])
		output = f[field]
	}
	v, err := c.consult(question.word, f)
	if err != nil {
		return answer{output: output}, err
	}
	encoded := c.encodeAnswer(v)
	encoded.output, encoded.rewrapped, c.rewrapped = output, c.rewrapped, false
	return encoded, nil
}

func (c *call) encodeAnswer(v value.Value) answer {
	start := len(c.buffer)
	c.buffer = append(c.append(append(c.buffer, `["answer",`...), v), ']')
	encoded := answerOf(slices.Clip(c.buffer[start:]))
	encoded.value = v
	return encoded
}

// failureAnswer numbers an error, so that it can be found again if Ruby lets it pass.
func failureAnswer(err error, number int) answer {
	kind := ""
	if errors.Is(err, functions.ErrBreak) {
		kind = "break"
	} else if _, ok := errors.AsType[*functions.Return](err); ok {
		kind = "return"
	} else if errors.Is(err, functions.ErrNoValue) {
		kind = "lookup"
	}
	frame := appendString([]byte(`["failure",`), strings.ToValidUTF8(err.Error(), "?"))
	return answerOf(fmt.Appendf(frame, `,%d,%q]`, number, kind))
}

func (c *call) consult(word string, f fields) (value.Value, error) {
	switch word {
	case "entry", "keys", "entries", "accepts":
		return c.readView(word, f)
	case "variable", "variables", "bound", "set_variable", "set_defaults", "enter", "scope", "source", "scope_resource", "call":
		if f.number(0) >= len(c.scopes) {
			return nil, errGarbled
		}
		return c.consultScope(c.scopes[f.number(0)], word, f[1:])
	case "resource", "parameter", "parameters", "set_parameter", "resource_tags", "tag", "resource_details", "resource_scope":
		return c.consultResource(word, f)
	case "lookup_module", "interpolate", "explain":
		return c.consultLookup(word, f)
	case "store", "slot_filled", "slot_keys":
		return c.consultStore(word, f), nil
	case "template_variable":
		return c.templateVariable(f.text(0))
	case "yield":
		return c.block.Call(f.list(0))
	case "changed":
		return value.Undef, c.changed(f.at(0), f.text(1), f[2:])
	case "leave":
		c.leaves[len(c.leaves)-1]()
		c.leaves = c.leaves[:len(c.leaves)-1]
		return value.Undef, nil
	case "file":
		return c.readFile(f.text(0), f.number(1)), nil
	}
	return c.consultCompile(word, f)
}

func (c *call) readView(word string, f fields) (value.Value, error) {
	view, err := c.view(f.number(0))
	switch {
	case err != nil:
		return nil, err
	case word == "entry":
		return found(view.Get(f.at(1))), nil
	case word == "keys":
		return view.Keys(), nil
	case word == "accepts":
		t, err := c.session.runtime.builtInType(f.text(1))
		return value.Bool(err == nil && t.Accepts(view)), err
	}
	entries := view.Builder(0)
	return entries.Hash(), nil
}

// found is how Ruby is told a value that may be missing.
func found(v value.Value, ok bool) value.Array {
	if ok {
		return value.Array{v}
	}
	return value.Array{}
}

func (c *call) consultScope(scope Host, word string, f fields) (value.Value, error) {
	switch word {
	case "variable":
		v, ok, err := scope.Variable(f.text(0))
		return found(v, ok), err
	case "variables":
		return allVariables(scope, !f.flag(0))
	case "bound":
		return value.Bool(slices.Contains(scope.VariableNames(true), f.text(0))), nil
	case "set_variable":
		return value.Undef, scope.SetVariable(f.text(0), f.at(1))
	case "set_defaults":
		defaults, _ := f.at(0).(*value.Hash)
		return value.Undef, scope.SetDefaults(defaults)
	case "enter":
		variables, _ := f.at(0).(*value.Hash)
		c.leaves = append(c.leaves, scope.Enter(variables))
		return value.Undef, nil
	case "scope":
		return c.scopeNumber(scope.Scope(Relation(f.text(0)), f.text(1))), nil
	case "source":
		return scope.Source().wire(), nil
	case "scope_resource":
		return place(scope.Resource()), nil
	}
	return c.callFunction(scope, f)
}

func allVariables(scope Host, own bool) (value.Value, error) {
	var variables value.HashBuilder
	for _, name := range scope.VariableNames(own) {
		v, _, err := scope.Variable(name)
		if err != nil {
			return nil, err
		}
		variables.Put(name, v)
	}
	return variables.Hash(), nil
}

func (c *call) scopeNumber(scope Host) value.Value {
	if scope == nil {
		return value.Undef
	}
	if !slices.Contains(c.scopes, scope) {
		c.scopes = append(c.scopes, scope)
	}
	return value.Int(slices.Index(c.scopes, scope))
}

func (d Definition) wire() value.Value {
	if d.Kind == "" {
		return value.Undef
	}
	return value.Array{
		value.String(d.Kind), value.String(d.Name), textOrUndef(d.Module), textOrUndef(d.File), value.Int(d.Line),
		value.Strings(d.Parameters), value.Strings(d.Optional),
	}
}

func textOrUndef(text string) value.Value {
	if text == "" {
		return value.Undef
	}
	return value.String(text)
}

// callFunction takes the name, the arguments, the arity of a block, and whether the call is by the legacy API, or by a scope.
func (c *call) callFunction(scope Host, f fields) (value.Value, error) {
	if f.flag(3) {
		if function := scope.LegacyFunction(f.text(0)); function != nil {
			return c.session.callLegacy(scope, function, f.list(1), value.Undef)
		}
	}
	callFunction := scope.CallFunction
	if f.flag(4) {
		callFunction = scope.CallGlobalFunction
	}
	if arity, given := f.at(2).(value.Int); given {
		c.once = true
		return callFunction(f.text(0), f.list(1), &rubyBlock{c, int(arity)})
	}
	return callFunction(f.text(0), f.list(1), nil)
}

func (c *call) consultResource(word string, f fields) (value.Value, error) {
	resource, err := c.host.FindResource(f.text(0), f.text(1))
	if word == "resource" || err != nil {
		return place(resource), err
	}
	// No reference finds the main class, yet a scope hands it out.
	if top := c.host.Scope(TopScope, "").Resource(); resource == nil && value.Equal(place(top), value.Array(f[:2])) {
		resource = top
	}
	if resource == nil {
		return nil, fmt.Errorf("%s[%s] is not in the catalog", f.text(0), f.text(1))
	}
	switch word {
	case "parameter":
		return resource.Parameter(f.text(2)), nil
	case "parameters":
		return resource.Parameters(f.flag(2))
	case "set_parameter":
		return value.Undef, resource.SetParameter(f.text(2), f.at(3))
	case "resource_tags":
		return value.Strings(resource.Tags()), nil
	case "tag":
		return value.Undef, resource.Tag(f.at(2))
	case "resource_scope":
		return c.scopeNumber(resource.Scope()), nil
	}
	return resource.Details().wire(), nil
}

// place is how Ruby names a resource.
func place(resource Resource) value.Value {
	if resource == nil {
		return value.Undef
	}
	typeName, title := resource.Reference()
	return value.Array{value.String(typeName), value.String(title)}
}

func (d ResourceDetails) wire() value.Value {
	var details value.HashBuilder
	details.Put("kind", value.String(d.Kind))
	details.Put("file", textOrUndef(d.File))
	details.Put("line", value.Int(d.Line))
	details.Put("virtual", value.Bool(d.Virtual))
	details.Put("exported", value.Bool(d.Exported))
	details.Put("evaluated", value.Bool(d.Evaluated))
	return details.Hash()
}

func (c *call) consultLookup(word string, f fields) (value.Value, error) {
	switch word {
	case "interpolate":
		return c.lookup.Interpolate(f.at(0))
	case "explain":
		c.lookup.Explain(f.text(0))
		return value.Undef, nil
	}
	return textOrUndef(c.lookup.ModuleName()), nil
}

func (c *call) consultCompile(word string, f fields) (value.Value, error) {
	switch word {
	case "function":
		exists, err := c.host.HasFunction(f.text(0))
		return value.Bool(exists), err
	case "definition":
		definition, err := c.host.Definition(f.text(1), f.text(0) == "hostclass")
		return definition.wire(), err
	case "resources":
		places := value.Array{}
		for _, resource := range c.host.Resources() {
			places = append(places, place(resource))
		}
		return places, nil
	case "classes":
		return value.Strings(c.host.Classes()), nil
	case "tags":
		return value.Strings(c.host.CatalogTags()), nil
	case "certname":
		return value.String(c.session.reader.Node.Certname), nil
	case "node_classes":
		names := value.Array{}
		for _, class := range c.session.reader.Node.Classes {
			names = append(names, value.String(class.Name))
		}
		return names, nil
	case "stack":
		file, line := c.host.Position()
		return value.Array{value.Array{value.String(file), value.Int(line)}}, nil
	case "log":
		c.session.log(c.host, f.text(0), f.text(1), f.text(2))
		return value.Undef, nil
	}
	return nil, errGarbled
}

// log passes on a message. Of those with one key, only the first counts.
func (s *Session) log(host Host, level, text, key string) {
	if key != "" && s.warned[key] {
		return
	}
	if s.warned == nil {
		s.warned = map[string]bool{}
	}
	s.warned[key] = true
	if level == "notice" {
		host.Log(functions.Notice, text)
	} else {
		host.Log(functions.Warning, text)
	}
}

// changed passes on that Ruby changed a value in place. The origin says where it had it from.
func (c *call) changed(after value.Value, origin string, f fields) error {
	switch origin {
	case "argument":
		c.host.Changed("", f.number(0), fields(c.arguments).at(f.number(0)), after)
	case "variable":
		scope := c.scopes[f.number(0)]
		before, _, err := scope.Variable(f.text(1))
		if err != nil {
			return err
		}
		scope.Changed(f.text(1), 0, before, after)
	case "parameter":
		_, err := c.consultResource("set_parameter", append(slices.Clip(f), after))
		return err
	}
	return nil
}

// readFile notes that Ruby reads a path, and tells it whether that is part of
// the code. The digest lets a record of the call show what was there.
func (c *call) readFile(path string, depth int) value.Value {
	runtime := c.session.runtime
	if !runtime.covers(path) {
		return value.Array{value.Bool(false)}
	}
	sum := sha256.New()
	runtime.walk(path, depth, func(file *inputs.File) {
		c.session.reader.Touch(file)
		if file.Exists() {
			sum.Write([]byte(file.Path + "\x00"))
		}
		if depth == 0 && file.Exists() && !file.IsDir() {
			digest, _ := file.Digest() // Ruby meets the same failure, and reports it
			sum.Write(digest[:])
		}
	})
	return value.Array{value.Bool(true), value.String(hex.EncodeToString(sum.Sum(nil)))}
}

// rubyBlock is a block that Ruby gave to a function. It runs within the call that gave it.
type rubyBlock struct {
	call  *call
	arity int
}

func (b *rubyBlock) Arity() (least, most int) {
	if b.arity < 0 {
		return -b.arity - 1, -1
	}
	return b.arity, b.arity
}

func (b *rubyBlock) Call(args []value.Value) (_ value.Value, err error) {
	c := b.call
	if !c.running {
		return nil, errors.New("a block that Ruby gave to a function cannot be replayed")
	}
	defer types.Recover(&err)
	if err := c.line.send(c.append(nil, value.Array{value.String("callback"), value.Array(args)})); err != nil {
		return nil, c.session.fail(err)
	}
	end, err := c.answerAll()
	if err == nil && end.word == volatileWord {
		end, err = c.finishVolatileBlock()
	}
	if err != nil {
		return nil, c.session.fail(err)
	}
	v, err := c.conclude(end)
	if err != nil || c.probe != nil {
		return v, err
	}
	return c.labelBlockResult(args, v), nil
}
