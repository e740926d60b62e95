package fileserver

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"bunraku/events/catalog"
	"bunraku/events/value"
)

// Static is the part of a static catalog that pins its files to one snapshot, by resource title.
type Static struct {
	Metadata  map[string]*Metadata              `json:"metadata,omitempty"`
	Recursive map[string]map[string][]*Metadata `json:"recursive_metadata,omitempty"`
}

// Inline describes the files that a catalog takes from modules. A resource that
// it cannot describe is left to ask for itself, and so fails alone, as it would
// without static catalogs.
func (e *Environment) Inline(ctx context.Context, resources []*catalog.Resource, checksum string) Static {
	static := Static{map[string]*Metadata{}, map[string]map[string][]*Metadata{}}
	for _, resource := range resources {
		if resource.Type != "File" {
			continue
		}
		file, ok := readFileResource(resource, checksum)
		if !ok {
			continue
		}
		if file.options.Depth == 0 {
			if described := e.inlineFile(ctx, file); described != nil {
				static.Metadata[resource.Title] = described
			}
		} else if listings := e.inlineTree(ctx, file); len(listings) > 0 {
			static.Recursive[resource.Title] = listings
		}
	}
	return static
}

type fileResource struct {
	sources    []string
	options    Options
	allSources bool
}

// readFileResource fails unless all that decides the metadata is plain to see.
func readFileResource(resource *catalog.Resource, checksum string) (file fileResource, ok bool) {
	if _, set := resource.Parameters.Lookup("source"); !set || slices.Contains(resource.Sensitive, "source") {
		return file, false
	}
	ok = true
	texts := func(name string) []string {
		parameter, _ := resource.Parameters.Lookup(name)
		found, plain := appendTexts(nil, parameter)
		ok = ok && plain
		return found
	}
	text := func(name string) string { return strings.Join(texts(name), ",") }
	number := func(name string, unset int) int {
		parsed, err := strconv.Atoi(cmp.Or(text(name), strconv.Itoa(unset)))
		ok = ok && err == nil
		return parsed
	}
	file = fileResource{sources: texts("source"), allSources: text("sourceselect") == "all", options: Options{
		FollowLinks: text("links") == "follow",
		Checksum:    cmp.Or(text("checksum"), checksum),
		Permissions: strings.HasPrefix(text("source_permissions"), "use"),
	}}
	if recurse := text("recurse"); recurse == "true" || recurse == "remote" {
		file.options.Depth, file.options.MaxFiles, file.options.Ignore = number("recurselimit", -1), number("max_files", 0), texts("ignore")
	}
	for i, source := range file.sources {
		file.sources[i] = strings.TrimRight(source, "/")
	}
	return file, text("ensure") != "absent" && KnownChecksum(file.options.Checksum) && ok
}

// appendTexts flattens a parameter. It fails on one that only the agent can work out, such as a Deferred.
func appendTexts(texts []string, parameter value.Value) (_ []string, plain bool) {
	switch parameter := parameter.(type) {
	case value.String:
		return append(texts, string(parameter)), true
	case value.Bool:
		return append(texts, strconv.FormatBool(bool(parameter))), true
	case value.Int:
		return append(texts, strconv.FormatInt(int64(parameter), 10)), true
	case value.Array:
		for _, item := range parameter {
			if texts, plain = appendTexts(texts, item); !plain {
				return nil, false
			}
		}
		return texts, true
	}
	return texts, parameter == value.Undef
}

// locateSource accepts only this server's modules: other mounts and servers are not in the snapshot.
func (e *Environment) locateSource(source string) (Location, error) {
	rest, ours := strings.CutPrefix(source, "puppet:///modules/")
	if !ours || strings.ContainsAny(rest, "?#%") || strings.Contains(rest, "..") {
		return Location{}, ErrUnservable
	}
	return e.Locate(path.Join("modules", rest), nil, Node{})
}

func (l Location) contentURI(relative string) string {
	return "puppet:///" + path.Join(l.folders[0].static, l.relative, relative)
}

func (e *Environment) inlineFile(ctx context.Context, file fileResource) *Metadata {
	for _, source := range file.sources {
		location, err := e.locateSource(source)
		var described *Metadata
		if err == nil {
			described, err = location.Describe(ctx, file.options)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil
		}
		described.Source, described.ContentURI = source, location.contentURI(".")
		return described
	}
	return nil
}

func (e *Environment) inlineTree(ctx context.Context, file fileResource) map[string][]*Metadata {
	listings := map[string][]*Metadata{}
	for _, source := range file.sources {
		location, err := e.locateSource(source)
		var listing []*Metadata
		if err == nil {
			listing, err = location.List(ctx, file.options)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil
		}
		for _, described := range listing {
			described.ContentURI = location.contentURI(*described.RelativePath)
		}
		if listings[source] = listing; !file.allSources {
			break
		}
	}
	return listings
}
