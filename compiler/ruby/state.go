package ruby

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
)

// unit is the source of one function or template.
type unit struct {
	path, text string
	// variables are those that a template's text names.
	variables []string
	digest    string

	// verdict is twice the epoch in which the unit was last judged, plus one if it keeps state.
	verdict atomic.Uint64
	// habit holds the questions that Ruby asked when it last ran the unit.
	habit atomic.Pointer[[]*message]
}

// key tells units apart. An inline template has no path.
func (u *unit) key() string { return cmp.Or(u.path, u.digest) }

// keptState is what Ruby has been seen to keep between calls.
type keptState struct {
	// paths are the functions and templates that kept something.
	paths []string
	// names are the constants and global variables that hold something.
	names []string
	// patchers are the units that changed Ruby itself while they ran.
	patchers []string
}

// helperMarks show that a source uses the site's helper files.
var helperMarks = []string{"PuppetX", "puppet_x", "require_relative"}

// noteKept takes note of state. If any is new, remembered calls may have read it, and are forgotten.
func (r *Runtime) noteKept(paths, names []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	newPaths, newNames := addNew(&r.state.paths, paths), addNew(&r.state.names, names)
	if newPaths || newNames {
		r.forget()
	}
}

// notePatcher forgets the calls that were remembered before a unit first changed Ruby itself.
func (r *Runtime) notePatcher(path string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if addNew(&r.state.patchers, []string{path}) {
		r.forget()
	}
}

func addNew(list *[]string, items []string) bool {
	before := len(*list)
	for _, item := range items {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
	return len(*list) > before
}

// keepsState reports whether a unit's result may depend on earlier calls. Reads
// of state cannot be seen, so a unit that could reach some counts.
func (r *Runtime) keepsState(u *unit) bool {
	epoch := r.epoch.Load()
	if verdict := u.verdict.Load(); verdict>>1 == epoch {
		return verdict&1 == 1
	}
	keeps := r.reachesState(u)
	verdict := epoch << 1
	if keeps {
		verdict++
	}
	u.verdict.Store(verdict)
	return keeps
}

func (r *Runtime) reachesState(u *unit) bool {
	r.mutex.Lock()
	state, entries := r.state, r.library.entries
	r.mutex.Unlock()
	if slices.Contains(state.paths, u.key()) || mentions(u.text, state.names) {
		return true
	}
	if len(state.names) == 0 || !mentions(u.text, helperMarks) {
		return false
	}
	return slices.ContainsFunc(entries, func(entry libraryEntry) bool {
		text, _ := r.site.Code.File(entry[1]).Text() // Ruby has just loaded it
		return entry[0] == "helper" && mentions(text, state.names)
	})
}

func mentions(text string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(text, name) })
}
