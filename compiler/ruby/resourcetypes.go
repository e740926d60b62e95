package ruby

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/regex"
	"bunraku/compiler/resourcetype"
	"bunraku/compiler/ruby/libraries"
	"bunraku/events/value"
)

// description is what Ruby says of a resource type, and what that rests on.
type description struct {
	Parameters []string       `json:"parameters"`
	Namevars   []string       `json:"namevars"`
	Isomorphic bool           `json:"isomorphic"`
	Titles     []titlePattern `json:"titles"`
	// TitlesNeedRuby is set when a pattern converts its captures with a block.
	TitlesNeedRuby bool   `json:"titles_need_ruby"`
	TitlesFailure  string `json:"titles_failure"`

	// LibraryNames come from Ruby, and LibraryDigest is theirs at that time.
	LibraryNames  []string `json:"library_names"`
	LibraryDigest string   `json:"library_digest"`
	// Sources are the files that loading the type read.
	Sources []source `json:"sources"`
}

type titlePattern struct {
	Pattern string   `json:"pattern"`
	Fields  []string `json:"fields"`
}

// source is a file within a module, so that a description holds wherever the module is.
type source struct {
	Module string `json:"module"`
	Path   string `json:"path"`
	Digest string `json:"digest"`
}

// wholeTitle is the pattern of a type that defines none.
const wholeTitle = "(?m-ix:(.*))"

// ResourceType describes the type that a file defines. Ruby loads it, in a
// process of its own, only if no description of the same files is cached.
func (s *Session) ResourceType(host Host, name string, file *inputs.File) (*resourcetype.Type, error) {
	key, err := s.typeKey(name, file)
	if err != nil {
		return nil, err
	}
	pool := s.runtime.pool
	index, err := pool.libraries.Current()
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", file.Path, err)
	}
	d := &description{}
	if json.Unmarshal(pool.cachedType(key), d) != nil || !s.stillHolds(d, index) {
		if d, err = s.describe(host, name, file); err != nil {
			return nil, err
		}
		d.LibraryDigest = index.Track(d.LibraryNames).Digest
		encoded, err := json.Marshal(d)
		if err != nil {
			return nil, err
		}
		pool.cacheType(key, encoded)
	}
	s.runtime.addLibraries(index, d.LibraryNames)
	t := &resourcetype.Type{Name: name, Parameters: d.Parameters, Namevars: d.Namevars, Isomorphic: d.Isomorphic}
	t.ParseTitle, err = s.runtime.titleParser(d, name, file)
	return t, err
}

func (p *Pool) cachedType(key digest) []byte {
	if encoded, ok := p.types.Load(key); ok {
		return encoded.([]byte)
	}
	return p.cache().get(key)
}

func (p *Pool) cacheType(key digest, encoded []byte) {
	p.types.Store(key, encoded)
	p.cache().put(key, encoded)
}

// typeKey sums the type's file and the names of its providers, as having any gives it a parameter.
func (s *Session) typeKey(name string, file *inputs.File) (digest, error) {
	content, err := file.Digest()
	key := slices.Concat(bridgeDigest(), content[:], []byte(s.runtime.pool.options.Interpreter+"\x00"+name))
	for _, library := range s.runtime.libraries() {
		if providers, _ := s.reader.File(library + "/puppet/provider").Names(); slices.Contains(providers, name) {
			files, _ := s.reader.File(library + "/puppet/provider/" + name).Names()
			key = append(key, "\x00"+strings.Join(files, "\x00")...)
		}
	}
	return sha256.Sum256(key), err
}

func (s *Session) stillHolds(d *description, index *libraries.Index) bool {
	owners := s.runtime.site.owners()
	sameLibraries := index.Matches(libraries.Dependencies{Names: d.LibraryNames, Digest: d.LibraryDigest})
	return sameLibraries && !slices.ContainsFunc(d.Sources, func(from source) bool {
		i := slices.IndexFunc(owners, func(m *modules.Module) bool { return m.Name == from.Module })
		return i < 0 || fileDigest(s.reader.File(owners[i].Dir+from.Path)) != from.Digest
	})
}

func fileDigest(file *inputs.File) string {
	digest, _ := file.Digest() // a missing file counts as empty
	return hex.EncodeToString(digest[:])
}

func (s *Session) describe(host Host, name string, file *inputs.File) (*description, error) {
	var files []*inputs.File
	result, err := s.runtime.ask(s.ctx, host, file, func(read *inputs.File) { files = append(files, read) }, "resource_type", file.Path, name)
	s.reader.Touch(files...)
	if err != nil {
		return nil, err
	}
	encoded, err := value.AppendJSON(nil, result)
	if err != nil {
		return nil, err
	}
	d := &description{}
	if err := json.Unmarshal(encoded, d); err != nil {
		return nil, err
	}
	for _, read := range files {
		for _, module := range slices.Backward(s.runtime.site.owners()) {
			if strings.HasPrefix(read.Path, module.Dir+"/") {
				d.Sources = append(d.Sources, source{module.Name, read.Path[len(module.Dir):], fileDigest(read)})
				break
			}
		}
	}
	return d, nil
}

// ask makes a request that needs no compile. With depend, it gets a new
// process, so that depend sees every file that the request needs.
func (r *Runtime) ask(ctx context.Context, host Host, file *inputs.File, depend func(*inputs.File), request ...string) (value.Value, error) {
	c := &call{host: host, line: &line{ctx: ctx, runtime: r}, unit: &unit{path: file.Path}, depend: depend, volatile: true}
	c.request = c.append(nil, value.Strings(request))
	defer c.line.close()
	if depend != nil {
		if err := c.line.connect(r.pool.spawn); err != nil {
			return nil, c.blame(err)
		}
		c.line.open++ // so that it is not used again
	}
	if err := c.begin(); err != nil {
		return nil, c.blame(err)
	}
	end, err := c.hear()
	if err != nil {
		return nil, c.blame(err)
	} else if !end.ends() {
		return nil, fmt.Errorf("%s uses the compiler, which a resource type cannot", file.Path)
	}
	c.finished()
	return c.conclude(end)
}

// titleParser returns nil for a type whose whole title is its namevar.
func (r *Runtime) titleParser(d *description, name string, file *inputs.File) (func(string) ([]resourcetype.Capture, error), error) {
	switch {
	case d.TitlesFailure != "":
		return func(string) ([]resourcetype.Capture, error) {
			return nil, fmt.Errorf("the resource type %s has several namevars, and no title patterns", name)
		}, nil
	case d.TitlesNeedRuby:
		return r.rubyTitleParser(name, file), nil
	case len(d.Titles) == 1 && d.Titles[0].Pattern == wholeTitle && slices.Equal(d.Titles[0].Fields, d.Namevars):
		return nil, nil
	}
	patterns := make([]*regex.Regexp, len(d.Titles))
	for i, title := range d.Titles {
		var err error
		if patterns[i], err = regex.Compile(title.Pattern); err != nil {
			return nil, fmt.Errorf("a title pattern in %s: %w", file.Path, err)
		}
	}
	return func(title string) ([]resourcetype.Capture, error) {
		for i, pattern := range patterns {
			if match, err := pattern.Find(title); err != nil {
				return nil, err
			} else if match != nil {
				return captures(d.Titles[i].Fields, match), nil
			}
		}
		return nil, unmatchedTitle(name, title)
	}, nil
}

func captures(parameters []string, match *regex.Match) []resourcetype.Capture {
	list := make([]resourcetype.Capture, len(parameters))
	for i, parameter := range parameters {
		text, matched := "", false
		if i+1 < match.Len() {
			text, matched = match.Group(i + 1)
		}
		list[i] = resourcetype.Capture{Parameter: parameter, Text: text, Missing: !matched}
	}
	return list
}

// rubyTitleParser asks Ruby once for each title.
func (r *Runtime) rubyTitleParser(name string, file *inputs.File) func(string) ([]resourcetype.Capture, error) {
	return func(title string) ([]resourcetype.Capture, error) {
		key := sha256.Sum256(fmt.Appendf(nil, "%d %s %s", r.epoch.Load(), file.Path, title))
		node := r.pool.memo.first(key)
		if node == nil {
			parsed, err := r.ask(context.Background(), nil, file, nil, "title", file.Path, name, title)
			if err != nil {
				return nil, err
			}
			node = &memoNode{message: &message{text: title, word: resultWord, fields: value.Array{parsed}}}
			r.pool.memo.remember(key, nil, node.message)
		}
		pairs, matched := node.message.fields[0].(value.Array)
		if !matched {
			return nil, unmatchedTitle(name, title)
		}
		list := make([]resourcetype.Capture, len(pairs))
		for i := range pairs {
			pair := fields(fields(pairs).list(i))
			list[i] = resourcetype.Capture{Parameter: pair.text(0), Text: pair.text(1), Missing: pair.at(1) == value.Undef}
		}
		return list, nil
	}
}

func unmatchedTitle(name, title string) error {
	return errors.New("no title pattern of the resource type " + name + " matches '" + title + "'")
}
