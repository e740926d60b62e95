package eval

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/sandbox"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// The kinds of volatile call that reach a file outside the snapshot. The argument is its path.
const (
	existsCall = "file exists"
	readCall   = "file"
)

// Repeat makes a recorded call of this package again. It reports false for a call of another kind.
func Repeat(call inputs.Call, confinement *sandbox.Sandbox) (inputs.Outcome, bool) {
	path, _ := call.Arguments.Value.(value.String)
	switch call.Kind {
	case existsCall:
		_, err := os.Stat(string(path))
		return inputs.Outcome{Result: value.Data{Value: value.Bool(err == nil)}}, true
	case readCall:
		content, err := readBounded(string(path), confinement)
		if err != nil {
			return inputs.Outcome{Failure: err.Error()}, true
		}
		// An outcome is stored as JSON, and a file need not be text.
		return inputs.Outcome{Result: value.Data{Value: value.String(base64.StdEncoding.EncodeToString(content))}}, true
	}
	return inputs.Outcome{}, false
}

func readBounded(path string, confinement *sandbox.Sandbox) ([]byte, error) {
	file, err := confinement.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, types.MaxText+1))
	if len(content) > types.MaxText {
		return nil, fmt.Errorf("%s: %w", path, types.ErrTextTooLong)
	}
	return content, err
}

func (c *compile) isOutside(path string) bool { return !c.reader.Code.Tree().Covers(path) }

func (c *compile) reachOutside(kind, path string) (value.Value, error) {
	call := inputs.Call{Kind: kind, Arguments: value.Data{Value: value.String(path)}}
	call.File, call.Line = c.at.fileAndLine()
	return c.reader.Volatile(call, func() inputs.Outcome {
		outcome, _ := Repeat(call, c.reader.Sandbox)
		return outcome
	})
}

// maxPathLength is the kernel's limit, past which no path exists.
const maxPathLength = 4096

// exists reports whether anything is at an absolute path, in the snapshot or outside it.
func (c *compile) exists(path string) (bool, error) {
	if len(path) > maxPathLength {
		return false, nil
	}
	cleaned := filepath.Clean(path)
	if c.isOutside(cleaned) {
		v, err := c.reachOutside(existsCall, path)
		return v == value.Bool(true), err
	}
	// As for the kernel, what precedes "..", "." or a final slash must be a directory.
	for end := 1; cleaned != path && end < len(path); end++ {
		if rest := path[end:]; rest == "/" || strings.HasPrefix(rest+"/", "/./") || strings.HasPrefix(rest+"/", "/../") {
			if parent := filepath.Clean(path[:end]); !c.isOutside(parent) && !c.reader.File(parent).IsDir() {
				return false, nil
			}
		}
	}
	return c.reader.File(cleaned).Exists(), nil
}

// readFile reads the file at an absolute path, in the snapshot or outside it.
func (c *compile) readFile(path string) (string, error) {
	if !c.isOutside(path) {
		return c.reader.File(path).Text()
	}
	v, err := c.reachOutside(readCall, path)
	if err != nil {
		return "", err
	}
	content, err := base64.StdEncoding.DecodeString(types.Text(v))
	return string(content), err
}

// finder gives the path of module/name or of an absolute name, or "".
type finder func(r *inputs.Reader, name string) string

// firstExisting returns the path of the first of some names that is there, or "".
func (c *compile) firstExisting(function string, names []value.Value, find finder) (string, error) {
	for i := range names {
		name, err := argument[value.String](function, names, i)
		if err != nil {
			return "", err
		}
		if path := find(c.reader, string(name)); path != "" {
			if found, err := c.exists(path); found || err != nil {
				return path, err
			}
		}
	}
	return "", nil
}

// readFirst reads the first of some names that is there.
func (c *compile) readFirst(function string, names []value.Value, most int) (string, error) {
	if err := checkCount(function, names, 1, most); err != nil {
		return "", err
	}
	path, err := c.firstExisting(function, names, c.environment.modules.FindFile)
	if err != nil {
		return "", err
	} else if path == "" {
		return "", fmt.Errorf("%s(): there is no file at any of %s", function, types.Text(value.Array(names)))
	}
	return c.readFile(path)
}

func file(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	names := slices.Clone(args)
	for i, name := range names {
		if name == value.Undef {
			names[i] = value.String("") // as for any function of Puppet's older API
		}
	}
	content, err := s.compile.readFirst("file", names, -1)
	return value.String(content), err
}

func binaryFile(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	content, err := s.compile.readFirst("binary_file", args, 1)
	return value.Binary(content), err
}

// listed gives the arguments of a function that takes them one by one or as one array.
func listed(args []value.Value) []value.Value {
	if len(args) == 1 {
		return asArray(args[0])
	}
	return args
}

func pathOrUndef(path string, err error) (value.Value, error) {
	if path == "" {
		return value.Undef, err
	}
	return value.String(path), err
}

// findVerbatim returns a finder for a directory of each module that, like Puppet,
// keeps ".", ".." and repeated slashes in the path that it returns.
func (c *compile) findVerbatim(directory string) finder {
	return func(r *inputs.Reader, name string) string {
		if strings.HasPrefix(name, "/") {
			return name
		}
		moduleName, rest, ok := strings.Cut(name, "/")
		module := c.environment.modules.Module(r, moduleName)
		if !ok || module == nil {
			return ""
		}
		return module.Dir + "/" + directory + "/" + strings.TrimLeft(rest, "/")
	}
}

func findFile(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	return pathOrUndef(s.compile.firstExisting("find_file", listed(args), s.compile.findVerbatim("files")))
}

func findTemplate(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	return pathOrUndef(s.compile.firstExisting("find_template", listed(args), s.compile.findVerbatim("templates")))
}

func moduleDirectory(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	return pathOrUndef(s.compile.firstExisting("module_directory", listed(args), func(r *inputs.Reader, name string) string {
		if module := s.compile.environment.modules.Module(r, name); module != nil {
			return module.Dir
		}
		return ""
	}))
}

// template finds an EPP template by a name that may lack its .epp.
func (c *compile) template(name string) (*template, error) {
	if t, known := c.program.templates.lookup(c, name); known {
		return t, nil
	}
	found, names := c.environment.modules, []value.Value{value.String(name)}
	if !strings.HasSuffix(name, ".epp") {
		if names = append(names, value.String(name+".epp")); !strings.HasPrefix(name, "/") {
			names = names[1:]
		}
	}
	calls := c.reader.CallCount()
	r, err := resolve(c, func() (*template, error) {
		path, err := c.firstExisting("epp", names, found.FindTemplate)
		switch {
		case path == "" || err != nil:
			return nil, cmp.Or(err, fmt.Errorf("there is no template %s", names[len(names)-1]))
		case c.isOutside(path):
			return c.outsideTemplate(path)
		}
		m, err := found.Template(c.reader, path)
		if err != nil {
			return nil, err
		}
		return newTemplate(m), nil
	})
	if err == nil && c.reader.CallCount() == calls {
		c.program.templates.known.Store(name, r)
	}
	return r.value, err
}

func (c *compile) outsideTemplate(path string) (*template, error) {
	text, err := c.readFile(path)
	if err != nil {
		return nil, err
	}
	m, err := parseText(path, text, syntax.ParseTemplate, c.settings)
	if err != nil {
		return nil, err
	}
	return newTemplate(m), nil
}
