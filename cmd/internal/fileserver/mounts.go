package fileserver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bunraku/events/identity"
	"bunraku/events/value"
)

// Node is who asks for a file.
type Node struct {
	Certname   string
	Extensions *value.Hash
	// Operator passes every mount's rule.
	Operator bool
}

// Mounts are the custom mounts, by name.
type Mounts map[string]*Mount

// Mount is a folder that is served live, to the nodes that its rule allows.
type Mount struct {
	// Path may hold %H, %h and %d: the caller's certname, host name and domain.
	Path        string
	allow, deny []rule
}

type rule func(Node) bool

// HasRule reports whether the mount says who may read it.
func (m *Mount) HasRule() bool { return len(m.allow) > 0 }

// ReadMounts reads a fileserver.conf. Its allow and deny lines count, as they
// once did in Puppet, and may also name an extension, as in pp_role=web.
func ReadMounts(path string) (Mounts, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseMounts(path, string(text))
}

func parseMounts(path, text string) (_ Mounts, err error) {
	heading, comment := regexp.MustCompile(`^\[([-\w]+)\]$`), regexp.MustCompile(`(^|\s)#.*`)
	mounts := Mounts{}
	var current *Mount
	for number, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		switch name := heading.FindStringSubmatch(line); {
		case line == "":
		case name != nil && mounts[name[1]] != nil:
			err = fmt.Errorf("the mount %s is there twice", name[1])
		case name != nil:
			current = &Mount{}
			if _, builtIn := moduleFolders[name[1]]; !builtIn {
				mounts[name[1]] = current
			}
		case current == nil:
			err = errors.New("expected a mount's name in brackets")
		default:
			err = current.set(line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number+1, err)
		}
	}
	for name, mount := range mounts {
		if !filepath.IsAbs(mount.Path) {
			return nil, fmt.Errorf("%s: the mount %s needs an absolute path", path, name)
		}
	}
	return mounts, nil
}

func (m *Mount) set(line string) error {
	keyword := strings.Fields(line)[0]
	argument := strings.TrimSpace(line[len(keyword):])
	if keyword == "path" {
		m.Path = argument
		return nil
	}
	if keyword != "allow" && keyword != "deny" {
		return fmt.Errorf("expected path, allow or deny, got %q", keyword)
	}
	items := []string{argument}
	if !strings.HasPrefix(argument, "/") {
		items = strings.Split(argument, ",")
	}
	for _, item := range items {
		parsed, err := parseRule(strings.TrimSpace(item))
		if err != nil {
			return err
		}
		if keyword == "allow" {
			m.allow = append(m.allow, parsed)
		} else {
			m.deny = append(m.deny, parsed)
		}
	}
	return nil
}

func parseRule(text string) (rule, error) {
	if name, wanted, ok := strings.Cut(text, "="); ok && !strings.HasPrefix(text, "/") {
		name, wanted = strings.TrimSpace(name), strings.TrimSpace(wanted)
		return func(node Node) bool { return value.Dig(node.Extensions, name) == value.String(wanted) }, nil
	}
	matches, err := identity.ParsePattern(text)
	return func(node Node) bool { return matches(node.Certname) }, err
}

// locate returns the folder that the mount has for a node.
func (m *Mount) locate(name, relative string, node Node) (Location, error) {
	applies := func(r rule) bool { return r(node) }
	if !node.Operator && (!slices.ContainsFunc(m.allow, applies) || slices.ContainsFunc(m.deny, applies)) {
		return Location{}, fmt.Errorf("the mount %s %w", name, ErrDenied)
	}
	host, domain, dotted := strings.Cut(node.Certname, ".")
	if !dotted {
		domain = host
	}
	// No name may climb out of its folder, or name the one above it.
	if strings.Contains(m.Path, "%") && (identity.CheckName(node.Certname) != nil || identity.CheckName(domain) != nil) {
		return Location{}, fs.ErrNotExist
	}
	root, err := filepath.EvalSymlinks(strings.NewReplacer("%%", "%", "%H", node.Certname, "%h", host, "%d", domain).Replace(m.Path))
	if err != nil {
		return Location{}, err
	}
	return Location{area: area{disk{root}, map[string]bool{root: true}}, folders: []folder{{real: root, shown: root}}, relative: relative}, nil
}
