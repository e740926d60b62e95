package transaction

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"bunraku/agent/graph"
	"bunraku/agent/report"
	"bunraku/agent/resource"
	"bunraku/events/catalog"
	"bunraku/events/mask"
)

// node is one resource of the run: a container, or applied by Go or by Ruby.
type node struct {
	ref, typeName, title string
	file                 string
	line                 int
	tags                 []string
	containers           []*node
	container            bool
	metaparameters

	// declared is nil for a generated resource.
	declared *catalog.Resource
	// deferred is set when parameters have to be worked out at its turn.
	deferred bool
	native   resource.Resource
	// secrets hides its sensitive parameters wherever a message repeats them.
	secrets mask.Mask
	// unsupported is the reason why Go has not built it.
	unsupported error
	foreign     *Description

	// A container is entered and left at two stops; for all others they are one.
	entry, exit *vertex
	status      *report.Status
	path        []string
	// blamed is set once the log has said that its failure holds others up.
	blamed bool
}

type metaparameters struct {
	noop      bool
	schedule  string
	level     report.Level
	relations []Relation
}

// stop is a vertex's item: a resource, or an anchor that only passes failures
// and refreshes on, at either end of a container or after generated resources.
type stop struct {
	node   *node
	anchor bool
	// signals counts the changes that ask for a refresh; real is false if all were noop.
	signals int
	real    bool
	// cause is the failed resource that holds up whatever follows this stop.
	cause *node
}

type vertex = graph.Vertex[*stop]

func newNode(typeName, title string) *node {
	n := &node{typeName: strings.ToLower(typeName), title: title, level: report.Notice}
	if n.typeName == "class" {
		n.title = capitalize(title)
	} else if !utf8.ValidString(title) {
		// Recursion finds files of any name, and titles go into JSON.
		n.title = strings.Trim(strconv.Quote(title), `"`)
	}
	n.ref = capitalize(typeName) + "[" + n.title + "]"
	return n
}

func capitalize(name string) string {
	segments := strings.Split(strings.TrimPrefix(name, "::"), "::")
	for i, segment := range segments {
		if segment != "" {
			segments[i] = strings.ToUpper(segment[:1]) + strings.ToLower(segment[1:])
		}
	}
	return strings.Join(segments, "::")
}

// containmentPath lists the containers from the stage down, then the resource.
func (n *node) containmentPath() []string {
	if n.path == nil {
		own := n.ref
		if n.typeName == "class" {
			own = n.title
		}
		// Set first, so that classes which contain each other end the recursion.
		n.path = []string{own}
		if len(n.containers) > 0 {
			n.path = append(slices.Clone(n.containers[0].containmentPath()), own)
		}
	}
	return n.path
}

func (n *node) tagged(tags []string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(n.tags, strings.ToLower(tag)) })
}

// shown makes text about the resource fit for a report: without its secrets,
// and without the stray bytes that commands print and JSON cannot hold.
func (n *node) shown(text string) string { return strings.ToValidUTF8(n.secrets.Text(text), "\uFFFD") }

// errorf makes an error that names the resource and its place in the code.
func (n *node) errorf(format string, arguments ...any) error {
	return fmt.Errorf("%s: %w", n.located(), fmt.Errorf(format, arguments...))
}

func (n *node) located() string {
	if n.file == "" {
		return n.ref
	}
	return fmt.Sprintf("%s (%s:%d)", n.ref, n.file, n.line)
}

// index finds nodes by type and by any of their names. It is the resource.Catalog of a run.
type index map[resource.Name]*node

func key(typeName, name string) resource.Name {
	typeName = strings.ToLower(strings.TrimPrefix(typeName, "::"))
	if typeName == "class" {
		name = strings.ToLower(strings.TrimPrefix(name, "::"))
	}
	return resource.Name{Type: typeName, Name: name}
}

func (x index) put(n *node, name string) { x[key(n.typeName, name)] = n }

// claim gives a node a name that no other may have.
func (x index) claim(n *node, name string) error {
	if other := x[key(n.typeName, name)]; other != nil && other != n {
		return n.errorf("%q is already managed by %s", name, other.located())
	}
	x.put(n, name)
	return nil
}

func (x index) find(typeName, name string) *node {
	wanted := key(typeName, name)
	if n := x[wanted]; n != nil || wanted.Type != "file" {
		return n
	}
	return x[key(typeName, path.Clean(name))]
}

// titled finds a node by its title alone.
func (x index) titled(typeName, title string) *node {
	if n := x[key(typeName, title)]; n != nil && key(n.typeName, n.title) == key(typeName, title) {
		return n
	}
	return nil
}

func (x index) ref(ref string) *node {
	typeName, title, ok := catalog.SplitRef(ref)
	if !ok {
		return nil
	}
	return x.find(typeName, title)
}

func (x index) Has(typeName, name string) bool { return x.find(typeName, name) != nil }

func (x index) Find(typeName, name string) resource.Resource {
	if n := x.find(typeName, name); n != nil {
		return n.native
	}
	return nil
}

func (t *transaction) status(n *node) *report.Status {
	if n.status == nil {
		n.status = &report.Status{
			Title: n.title, File: n.file, Line: n.line, Resource: n.ref, Type: capitalize(n.typeName),
			ContainmentPath: n.containmentPath(), Tags: n.tags, Time: time.Now(),
		}
		t.report.Resources[n.ref] = n.status
	}
	return n.status
}

// log writes under a resource's path, and under one of its properties if one is named.
func (t *transaction) log(n *node, property string, level report.Level, message string) {
	source := "/" + strings.Join(n.containmentPath(), "/")
	if property != "" {
		source += "/" + property
	}
	t.report.Log(report.Entry{Level: level, Message: n.shown(message), Source: source, Tags: n.tags, File: n.file, Line: n.line})
}

func (t *transaction) scope(n *node) *resource.Scope {
	return &resource.Scope{
		Noop: n.noop, Catalog: t.index, Level: n.level,
		Log:      func(level report.Level, message string) { t.log(n, "", level, message) },
		Announce: func(level report.Level, message string) { t.report.Logf(level, "%s", message) },
	}
}
