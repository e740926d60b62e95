package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// protection is ordered: a greater value forbids all that a lesser one does.
type protection int

const (
	unprotected protection = iota
	readOnly
	denied
)

// pathNode is one element in the tree of protected paths, with links resolved.
type pathNode struct {
	// own applies to the path and all below it. below is the greatest protection of any descendant.
	own, below protection
	children   map[string]*pathNode
	// prefixes protect the entries whose names start with the key.
	prefixes map[string]protection
}

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// insert protects a path that contains no link before its last element.
func (n *pathNode) insert(path string, level protection) {
	names := splitPath(path)
	for i, name := range names {
		n.below = max(n.below, level)
		if n.children == nil {
			n.children, n.prefixes = map[string]*pathNode{}, map[string]protection{}
		}
		if i == len(names)-1 {
			if prefix, isPattern := strings.CutSuffix(name, "*"); isPattern {
				n.prefixes[prefix] = max(n.prefixes[prefix], level)
				return
			}
			// A rule follows its inode, so none may be put on the temporary file of an atomic write.
			n.prefixes["."+name+"."] = max(n.prefixes["."+name+"."], level)
		}
		if n.children[name] == nil {
			n.children[name] = &pathNode{}
		}
		n = n.children[name]
	}
	n.own = max(n.own, level)
}

// child returns the node of a directory entry, which inherits n's protection.
func (n pathNode) child(name string) pathNode {
	var child pathNode
	if known := n.children[name]; known != nil {
		child = *known
	}
	child.own = max(child.own, n.own)
	for prefix, level := range n.prefixes {
		if strings.HasPrefix(name, prefix) {
			child.own = max(child.own, level)
		}
	}
	return child
}

// find returns the node of a path that contains no link.
func (n pathNode) find(path string) pathNode {
	for _, name := range splitPath(path) {
		n = n.child(name)
	}
	return n
}

// resolveLinks returns the real path of an absolute path that need not exist,
// and the real path of each link that leads there.
func resolveLinks(path string) (target string, links []string) {
	const maxLinks = 40
	target = "/"
	for names := splitPath(path); len(names) > 0; {
		next := filepath.Join(target, names[0])
		names = names[1:]
		content, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			target = next
			continue
		}
		links, names = append(links, next), append(splitPath(content), names...)
		if filepath.IsAbs(content) {
			target = "/"
		}
	}
	return target, links
}

// cutDirectory returns path relative to directory, and reports whether it is that directory or below it.
func cutDirectory(path, directory string) (string, bool) {
	return strings.CutPrefix(path+"/", strings.TrimSuffix(directory, "/")+"/")
}

// buildPathTree resolves a policy. findAliases returns the other paths at which mounts expose a path.
func buildPathTree(policy Policy, findAliases func(string) []string) (*pathNode, error) {
	root := &pathNode{}
	protect := func(path string, level protection) {
		// /proc/self differs for each process, so /proc must be granted whole.
		if _, inProc := cutDirectory(path, "/proc"); inProc {
			return
		}
		root.insert(path, level)
		for _, alias := range findAliases(path) {
			root.insert(alias, level)
		}
	}
	for level, paths := range map[protection][]string{denied: policy.Denied, readOnly: policy.ReadOnly} {
		for _, path := range paths {
			absolute, err := filepath.Abs(path)
			if err != nil {
				return nil, err
			}
			target, links := resolveLinks(absolute)
			// An empty path is an unset option, and /dev/null is the usual empty file.
			if info, err := os.Stat(target); path == "" || err == nil && info.Mode()&fs.ModeCharDevice != 0 {
				continue
			}
			protect(target, level)
			for _, link := range links {
				protect(link, readOnly)
			}
		}
	}
	return root, nil
}

func isPrivateDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
