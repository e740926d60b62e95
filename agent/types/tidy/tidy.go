// Package tidy is the tidy type: it removes files by age, size or name.
package tidy

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bunraku/agent/report"
	"bunraku/agent/resource"
	"bunraku/agent/source"
	"bunraku/agent/system"
	"bunraku/agent/types/file"
)

type clock string

const (
	accessed clock = "atime"
	modified clock = "mtime"
	changed  clock = "ctime"
)

// unset stands for an age or a size that is not tested.
const unset = -1

type tidy struct {
	resource.Inert
	host          *file.Host
	path          string
	query         source.Query
	matches       []string
	seconds, size int64
	clock         clock
	directories   bool
}

// Type returns the builder.
func Type(host *file.Host) resource.Builder {
	return func(p *resource.Parameters) resource.Resource {
		t := &tidy{
			host: host, path: p.Namevar("path"), matches: p.List("matches"), directories: p.Bool("rmdirs", false),
			query:   source.Query{Depth: readDepth(p), MaxFiles: p.Int("max_files", 0, 0)},
			seconds: readAmount(p, "age", "smhdw", []int64{1, 60, 3600, 86400, 604800}, 'd'),
			size:    readAmount(p, "size", "bkmgt", []int64{1, 1 << 10, 1 << 20, 1 << 30, 1 << 40}, 'k'),
			clock:   resource.Choice(p, "type", accessed, accessed, modified, changed),
		}
		p.Inert("backup") // Puppet never backs tidied files up.
		if !filepath.IsAbs(t.path) {
			p.Fail("path", "%q is not an absolute path", t.path)
		}
		if t.matches != nil && t.query.Depth == 0 {
			p.Fail("matches", "it needs recurse, since it applies to what is inside the path")
		}
		return t
	}
}

func readDepth(p *resource.Parameters) int {
	text := p.Text("recurse", "false")
	switch text {
	case "true", "inf":
		return -1
	case "false":
		return 0
	}
	depth, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		p.Fail("recurse", "%q is not allowed; use one of: true, false, inf, or a depth", text)
	}
	return int(depth)
}

// readAmount reads a number followed by a word, whose first letter is the unit.
func readAmount(p *resource.Parameters, name, units string, factors []int64, usual byte) int64 {
	text := p.Optional(name)
	if text == nil {
		return unset
	}
	word := strings.TrimLeft(*text, "0123456789")
	number, err := strconv.ParseInt(strings.TrimSuffix(*text, word), 10, 64)
	unit := strings.IndexByte(units, (strings.ToLower(word) + string(usual))[0])
	if err != nil || unit < 0 || number > (1<<62)/factors[unit] {
		p.Fail(name, "%q is not allowed; use a whole number and one of the units: %s", *text, strings.Join(strings.Split(units, ""), ", "))
		return unset
	}
	return number * factors[unit]
}

// ChildrenFirst implements resource.Generator.
func (*tidy) ChildrenFirst() bool { return true }

// Generate returns a removal for each file to tidy, with folders after their content.
func (t *tidy) Generate(ctx context.Context, scope *resource.Scope) ([]resource.Child, error) {
	entries, err := source.Local{}.Walk(ctx, t.path, t.query)
	if err != nil {
		return nil, err
	}
	var removals []resource.Child
	content := map[string][]string{}
	for _, entry := range slices.Backward(entries) {
		path := entry.Location
		if info, err := os.Lstat(path); err == nil && t.selects(info) && !scope.Catalog.Has("file", path) {
			removals = append(removals, resource.Child{Type: "file", Title: path, Resource: file.Removal(t.host, path), After: content[path]})
			content[filepath.Dir(path)] = append(content[filepath.Dir(path)], path)
		}
	}
	if len(removals) > 0 {
		scope.Logf(report.Notice, "Tidying %d files", len(removals))
	}
	return removals, nil
}

func (t *tidy) selects(info fs.FileInfo) bool {
	named := func(pattern string) bool { return source.Matches(pattern, info.Name()) }
	if info.IsDir() && !t.directories || t.matches != nil && !slices.ContainsFunc(t.matches, named) {
		return false
	}
	old := t.seconds != unset && time.Now().Unix()-t.timeOf(info).Unix() >= t.seconds
	large := t.size != unset && info.Size() >= t.size
	return old || large || t.seconds == unset && t.size == unset
}

func (t *tidy) timeOf(info fs.FileInfo) time.Time {
	switch read, inodeChanged := system.Times(info); t.clock {
	case accessed:
		return read
	case changed:
		return inodeChanged
	default:
		return info.ModTime()
	}
}
