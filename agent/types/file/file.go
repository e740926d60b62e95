// Package file is the file type: files, folders and links.
//
// It looks at the host by path, but changes it only through a system.Place, so
// that a swapped link cannot redirect a change.
package file

import (
	"path/filepath"
	"strconv"
	"strings"

	"bunraku/agent/resource"
	"bunraku/agent/source"
	"bunraku/agent/system"
)

// Host is what file resources need of a run.
type Host struct {
	Accounts *system.Accounts
	// Server has the files that puppet: URLs name.
	Server   source.Store
	Web      source.Store
	ShowDiff bool
	// SELinux is set where files carry labels, which only Ruby manages.
	SELinux bool
}

// state is what is, or should be, at a path.
type state string

const (
	unmanaged state = ""
	absent    state = "absent"
	present   state = "present"
	regular   state = "file"
	directory state = "directory"
	link      state = "link"
	fifo      state = "fifo"
	socket    state = "socket"
	device    state = "device"
)

type recursion string

const (
	flat       recursion = "false"
	everything recursion = "true"
	remoteOnly recursion = "remote"
)

type sourcePermissions string

const (
	ignorePermissions sourcePermissions = "ignore"
	usePermissions    sourcePermissions = "use"
	useWhenCreating   sourcePermissions = "use_when_creating"
)

type file struct {
	host   *Host
	path   string
	ensure state
	// At most one of content, sources and target is set.
	content *string
	sources []string
	target  string
	// found is the source's metadata, once it is known.
	found *source.Metadata
	query source.Query
	// pinned is the checksum_value, which spares asking the source.
	pinned string

	owner, group string
	mode         *mode
	permissions  sourcePermissions

	recurse           recursion
	purge, allSources bool
	replace, force    bool
	// onlyIfEmpty removes a folder, but never what is in it.
	onlyIfEmpty bool

	backup                string
	validate, placeholder string
	showDiff, secret      bool
}

// Type returns the builder.
func Type(host *Host) resource.Builder {
	return func(p *resource.Parameters) resource.Resource {
		f := &file{
			host: host, path: p.Namevar("path"),
			owner: p.Text("owner", ""), group: p.Text("group", ""), mode: readMode(p),
			replace: p.Bool("replace", true), force: p.Bool("force", false), backup: p.Text("backup", "false"),
			validate: p.Text("validate_cmd", ""), placeholder: p.Text("validate_replacement", "%"),
			showDiff: p.Bool("show_diff", true), secret: p.Sensitive("content", "source"),
		}
		if !filepath.IsAbs(f.path) {
			p.Fail("path", "%q is not an absolute path", f.path)
		}
		f.path = filepath.Clean(f.path)
		p.Provider("posix", "posix")
		if p.Sensitive("owner", "group", "mode", "target", "ensure") {
			p.Unsupported("a sensitive property other than the content")
		}
		f.readRecursion(p)
		f.readContent(p)
		f.readEnsure(p)
		if !p.Bool("selinux_ignore_defaults", false) && host.SELinux {
			p.Unsupported("labelling for SELinux")
		} else if !host.SELinux {
			p.Inert("seluser", "selrole", "seltype", "selrange")
		}
		return f
	}
}

// Removal returns a resource that removes a file, or a folder if it is empty.
func Removal(host *Host, path string) resource.Resource {
	return &file{host: host, path: path, ensure: absent, replace: true, onlyIfEmpty: true, backup: "false", recurse: flat}
}

func (f *file) readRecursion(p *resource.Parameters) {
	f.recurse = resource.Choice(p, "recurse", flat, everything, flat, remoteOnly)
	f.purge = p.Bool("purge", false)
	f.allSources = resource.Choice(p, "sourceselect", "first", "first", "all") == "all"
	f.permissions = resource.Choice(p, "source_permissions", ignorePermissions, usePermissions, useWhenCreating, ignorePermissions)
	f.query = source.Query{
		Title:       p.Title,
		FollowLinks: resource.Choice(p, "links", "manage", "follow", "manage") == "follow",
		Permissions: f.permissions != ignorePermissions,
		Depth:       p.Int("recurselimit", -1, 0),
		MaxFiles:    p.Int("max_files", 0, -1),
		Ignore:      p.List("ignore"),
	}
}

func (f *file) readContent(p *resource.Parameters) {
	f.content, f.target, f.pinned = p.Optional("content"), p.Text("target", ""), p.Text("checksum_value", "")
	f.query.Algorithm = resource.Choice(p, "checksum", source.SHA256,
		source.SHA256, "sha256lite", "md5", "md5lite", "sha1", "sha1lite", "sha512", "sha384", "sha224", "mtime", "ctime", "none")
	for _, written := range p.List("source") {
		location, ok := source.Locate(written)
		if !ok {
			p.Fail("source", "%q is not allowed; use an absolute path, or a URL with one of: puppet, file, http, https", written)
		} else if source.OnWeb(location) && f.recurse != flat {
			p.Unsupported("recursion with a source on the web")
		}
		f.sources = append(f.sources, location)
	}
	digest := f.query.Algorithm.New()
	switch {
	case f.content == nil && f.sources == nil:
		if f.recurse == remoteOnly {
			p.Fail("recurse", "remote needs a source")
		}
	case digest == nil:
		p.Unsupported("the checksum type %s", f.query.Algorithm)
	case f.content != nil && (f.pinned != "" || looksLikeChecksum(*f.content)):
		p.Unsupported("content that is named by its checksum")
	case f.pinned != "" && f.recurse != flat:
		p.Unsupported("checksum_value with recursion")
	case f.pinned != "" && (len(f.pinned) != 2*digest.Size() || strings.Trim(f.pinned, "0123456789abcdef") != ""):
		p.Fail("checksum_value", "%q is not a checksum of type %s", f.pinned, f.query.Algorithm)
	}
}

// looksLikeChecksum recognises the content that Puppet fetches from a filebucket.
func looksLikeChecksum(content string) bool {
	if !strings.HasPrefix(content, "{") {
		return false
	}
	sum := source.ParseChecksum(content)
	return sum.Algorithm.New() != nil && sum.Hex != ""
}

func (f *file) readEnsure(p *resource.Parameters) {
	switch f.ensure = state(p.Text("ensure", "")); f.ensure {
	case "false":
		f.ensure = absent
	case unmanaged:
		if f.target != "" {
			f.ensure = link
		} else if f.content != nil {
			f.ensure = regular
		}
	case absent, present, regular, directory, link:
	default:
		// Puppet takes any other word for the target of a link, typing errors
		// too. Whatever has no slash can say `ensure => link` instead.
		if !strings.ContainsAny(string(f.ensure), "/.") {
			p.Fail("ensure", "%q is not allowed; use one of: absent, present, file, directory, link, or the path of a link's target", f.ensure)
		}
		f.ensure, f.target = link, string(f.ensure)
	}
	switch {
	case f.content != nil && f.sources != nil, f.target != "" && (f.content != nil || f.sources != nil):
		p.Fail("ensure", "only one of content, source and target can be set")
	case f.target == "notlink", f.target != "" && f.ensure != link && f.ensure != absent:
		p.Unsupported("a target for what is not a link")
	case f.target != "" && (f.recurse != flat || f.query.FollowLinks):
		p.Unsupported("following or recursing into a link's target")
	}
}

// Names implements resource.Named.
func (f *file) Names() []string { return []string{f.path} }

// Provider implements resource.Provided.
func (f *file) Provider() string { return "posix" }

// Autorequires names the nearest managed folder, the link's target, the owner and the group.
func (f *file) Autorequires(catalog resource.Catalog) []resource.Name {
	var names []resource.Name
	for folder := f.path; folder != "/" && folder != "." && names == nil; {
		if folder = filepath.Dir(folder); catalog.Has("file", folder) {
			names = append(names, resource.Name{Type: "file", Name: folder})
		}
	}
	for _, name := range []resource.Name{{Type: "file", Name: f.target}, {Type: "user", Name: f.owner}, {Type: "group", Name: f.group}} {
		if _, err := strconv.Atoi(name.Name); name.Name != "" && err != nil {
			names = append(names, name)
		}
	}
	return names
}
