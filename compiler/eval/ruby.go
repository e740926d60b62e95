package eval

import (
	"errors"
	"fmt"
	"sync"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/resourcetype"
	"bunraku/compiler/ruby"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// rubyShared is what an environment's compiles share of Ruby.
type rubyShared struct {
	runtime func() (*ruby.Runtime, error)

	legacy    table[*ruby.Function]
	templates table[*inputs.File]
	dataTypes sync.Map // name in lower case → *rubyDataType
}

// rubyState is one compile's use of Ruby.
type rubyState struct {
	session *ruby.Session
	// oddNames maps with_dash to with-dash, for the node's variables. It is nil until needed.
	oddNames map[string]string
	// callerModule is the module of the innermost Ruby code in progress, if that is a function of the current API.
	callerModule string
}

// rubyDataType is an object type whose members are Ruby methods.
type rubyDataType struct {
	file   *inputs.File
	source *ruby.Function
}

func (e *Environment) startRuby(pool *ruby.Pool) {
	e.ruby.runtime = sync.OnceValues(func() (*ruby.Runtime, error) {
		found := e.modules
		reader := modules.NewReader(found.Code)
		all, err := found.Modules(reader)
		if err != nil {
			return nil, err
		}
		return pool.Runtime(ruby.Site{Environment: found, Modules: all, Vendored: found.Vendored(reader), Variables: e.settingsClass.all()}), nil
	})
}

// Ruby returns the environment's Ruby, which starts no process until it must.
func (e *Environment) Ruby() (*ruby.Runtime, error) { return e.ruby.runtime() }

func (c *compile) rubySession() (*ruby.Session, error) {
	if c.ruby.session == nil {
		runtime, err := c.environment.Ruby()
		if err != nil {
			return nil, err
		}
		c.ruby.session = runtime.Session(c.ctx, c.reader, &c.secrets)
	}
	return c.ruby.session, nil
}

func (c *compile) closeRuby() {
	if c.ruby.session != nil {
		c.ruby.session.Close()
	}
}

// withRuby does some work in Ruby. An exception gets the place in Ruby's source as a note.
func withRuby[T any](c *compile, work func(*ruby.Session) (T, error)) (result T, err error) {
	session, err := c.rubySession()
	if err != nil {
		return result, err
	}
	outerModule := c.ruby.callerModule
	c.ruby.callerModule = ""
	result, err = work(session)
	c.ruby.callerModule = outerModule
	if err == nil {
		return result, nil
	}
	_, located := errors.AsType[*diagnostic.Diagnostic](err)
	if exception, ok := errors.AsType[*ruby.Error](err); ok && !located && exception.File != "" {
		place := diagnostic.Place{File: exception.File, Line: exception.Line}
		if !c.isOutside(place.File) {
			text, _ := c.reader.Code.File(place.File).Text() // an inline template has no file to quote
			place.Text = sourceLine(text, place.Line)
		}
		err = diagnostic.From(err, diagnostic.Place{}).WithNote(place, "raised")
	}
	return result, err
}

func (*compile) rubyFunction(module, name string, file *inputs.File, legacy bool) (*function, error) {
	f, err := ruby.NewFunction(name, file, legacy)
	if err != nil {
		return nil, err
	}
	if legacy {
		module = "" // Puppet resolves its calls as those of the main manifest
	}
	return inRuby(f, module), nil
}

// orIncidental stands a function that Ruby defined in passing in for one that
// could not be found. That depends on the compile so far, so no cache has it.
func (c *compile) orIncidental(name string, f *function, err error) (*function, error) {
	if f == nil && c.ruby.session != nil {
		if other := c.ruby.session.Incidental(className(name)); other != nil {
			return inRuby(other, ""), nil
		}
	}
	return f, err
}

func inRuby(f *ruby.Function, module string) *function {
	return &function{ruby: f, rubyModule: module, call: func(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
		return withRuby(s.compile, func(session *ruby.Session) (value.Value, error) {
			s.compile.ruby.callerModule = module
			return session.Call(rubyHost{s}, f, args, block)
		})
	}}
}

func (c *compile) rubyResourceType(name string, file *inputs.File) (*resourcetype.Type, error) {
	return withRuby(c, func(session *ruby.Session) (*resourcetype.Type, error) {
		return session.ResourceType(rubyHost{c.top}, name, file)
	})
}

// rubyDataType makes an object type of the interface that a Ruby file declares.
func (c *compile) rubyDataType(name string, file *inputs.File) (types.Type, error) {
	source, err := ruby.NewFunction(name, file, false)
	if err != nil {
		return nil, err
	}
	declared, err := withRuby(c, func(session *ruby.Session) (ruby.Interface, error) {
		return session.Interface(rubyHost{c.top}, name, file)
	})
	if err != nil {
		return nil, err
	}
	m, err := parseText(file.Path, fmt.Sprintf("type %s = Object[{%s}]", declared.Name, declared.Text), syntax.Parse, c.settings)
	if err != nil {
		return nil, err
	}
	c.environment.ruby.dataTypes.Store(name, &rubyDataType{file, source})
	return c.defineType(name, placed[*syntax.TypeAlias]{m, m.Program.Body.Statements[0].(*syntax.TypeAlias)})
}

func (c *compile) writtenInRuby(t types.Type) *rubyDataType {
	if known, ok := c.environment.ruby.dataTypes.Load(className(t.Name())); ok {
		return known.(*rubyDataType)
	}
	return nil
}

// member is types.Member, with the members of Ruby's data types run as Ruby.
func (s *scope) member(receiver value.Value, name string, args []value.Value) (_ value.Value, found bool, _ error) {
	v, found, err := types.Member(receiver, name, args)
	if instance, ok := receiver.(*types.Instance); ok && found {
		if t := s.compile.writtenInRuby(instance.Type()); t != nil {
			v, err = withRuby(s.compile, func(session *ruby.Session) (value.Value, error) {
				return session.Member(rubyHost{s}, t.source, receiver, name, args)
			})
		}
	}
	return v, found, err
}
