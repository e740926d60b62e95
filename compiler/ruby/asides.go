package ruby

import (
	"errors"

	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

var nilAnswer = []byte(`["answer",null]`)

// takeAside handles the messages that are no part of a transcript, because
// they depend on what the process did before and not on the compile.
func (c *call) takeAside(m *message) (bool, error) {
	runtime, f := c.line.runtime, fields(m.fields)
	switch m.word {
	case "used":
		return true, c.confirm(f.number(0))
	case "loaded":
		if c.depend == nil {
			c.noteLoaded(libraryEntry{f.text(0), f.text(1), f.text(2)})
		}
	case "keeps":
		if c.depend == nil {
			runtime.noteKept(f.texts(0), f.texts(1))
		}
	case "stateful":
		if c.depend == nil {
			runtime.noteKept([]string{c.unit.key()}, f.texts(0))
		}
	case "libraries":
		runtime.addLibraries(c.line.worker.index, f.texts(0))
	case "patched":
		c.patched = true
	case "once":
		c.once = true
		if c.patched {
			runtime.notePatcher(c.unit.key())
		}
	case "text":
		return true, c.answerAside(value.String(c.unit.text), nil)
	case "names":
		return true, c.answerAside(value.Strings(c.unit.variables), nil)
	case "depend":
		return true, c.answerAside(value.Bool(c.dependOn(f.text(0), f.number(1))), nil)
	case "type":
		return true, c.answerAside(c.namedType(f.text(0)))
	case volatileWord:
		if !c.volatile {
			return false, nil
		}
		return true, c.line.send(nilAnswer)
	default:
		return false, nil
	}
	return true, nil
}

func (c *call) noteLoaded(entry libraryEntry) {
	position, isNew := c.line.runtime.noteLoaded(entry)
	if w := c.line.worker; w.loaded == position {
		w.loaded++
	}
	if isNew && c.patched {
		c.line.runtime.forget()
	}
}

func (c *call) answerAside(v value.Value, err error) error {
	if err != nil {
		return c.line.send(failureAnswer(err, 0).frame)
	}
	return c.line.send(c.append(nil, value.Array{value.String("answer"), v}))
}

// dependOn notes a path that loading code reads, and reports whether it is part of the code.
func (c *call) dependOn(path string, depth int) bool {
	runtime := c.line.runtime
	if !runtime.covers(path) {
		return false
	}
	runtime.walk(path, depth, c.dependOnFile)
	return true
}

func (c *call) dependOnFile(file *inputs.File) {
	if c.depend != nil {
		c.depend(file)
	} else {
		c.line.runtime.depend(file)
	}
}

// namedType finds a type that Ruby code names.
func (c *call) namedType(name string) (value.Value, error) {
	runtime := c.line.runtime
	known, ok := runtime.dataTypes.Load(name)
	if !ok {
		if c.host == nil {
			return nil, errors.New("the type " + name + " is not loaded")
		}
		t, err := c.host.DataType(name)
		if err != nil {
			return nil, err
		}
		known, _ = runtime.dataTypes.LoadOrStore(name, t)
	}
	t := known.(DataType)
	t.Files.Each(c.dependOnFile)
	if t.Kind == "" {
		return value.Undef, nil
	}
	return t.wire(), nil
}
