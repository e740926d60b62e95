package ruby

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// Site is the environment that a Runtime serves.
type Site struct {
	*modules.Environment
	Modules, Vendored []*modules.Module
	// Variables are those of the class settings.
	Variables *value.Hash
}

// owners returns whatever can have a lib folder, in the order that Ruby searches. The environment has no name there.
func (s Site) owners() []*modules.Module {
	return slices.Concat([]*modules.Module{{Dir: s.Dir}}, s.Modules, s.Vendored)
}

// Runtime is one environment's Ruby. Its processes serve no other, so that two
// environments never share a constant. It is safe for concurrent use.
type Runtime struct {
	pool *Pool
	site Site
	// folders hold the site's code, and libraries its Ruby.
	folders       []string
	libraries     func() []string
	libraryDigest func() string
	setup         func() (*setup, error)

	templates  sync.Map // *inputs.File → *unit
	signatures sync.Map // text → types.Type
	dataTypes  sync.Map // name → DataType, for the types that Ruby's signatures name

	// epoch is part of the key of every remembered call. A new one forgets them.
	epoch atomic.Uint64

	mutex   sync.Mutex
	library library
	state   keptState
	// installed is what Ruby has used outside the snapshot.
	installed installedLibraries
	parked    map[digest][]*parkedCall
}

// library is the code that the runtime's processes have loaded. Both lists only grow.
type library struct {
	entries []libraryEntry
	// files are those that loading read or looked for. Every compile that uses Ruby depends on them.
	files  []*inputs.File
	listed map[*inputs.File]bool
}

// libraryEntry is the kind, path and name of something loaded.
type libraryEntry [3]string

// setup is the first message to a worker.
type setup struct {
	frame []byte
	// root is the prefix under which Ruby finds the code, or nil.
	root []byte
}

// Runtime returns a new runtime, which needs no closing.
func (p *Pool) Runtime(site Site) *Runtime {
	r := &Runtime{pool: p, site: site, folders: slices.Concat([]string{site.Dir}, site.ModulePath, site.VendorDirs())}
	r.libraries = sync.OnceValue(r.findLibraries)
	r.libraryDigest = sync.OnceValue(r.digestLibraries)
	r.setup = retryUntilDone(r.makeSetup)
	r.forget()
	return r
}

// retryUntilDone is sync.OnceValues, except that a failure is not kept.
func retryUntilDone[T any](build func() (*T, error)) func() (*T, error) {
	var done atomic.Pointer[T]
	return func() (*T, error) {
		if built := done.Load(); built != nil {
			return built, nil
		}
		built, err := build()
		if err == nil {
			done.Store(built)
		}
		return built, err
	}
}

func (r *Runtime) forget() { r.epoch.Store(r.pool.memo.newEpoch()) }

func (r *Runtime) findLibraries() []string {
	var libraries []string
	for _, module := range r.site.owners() {
		if folder := r.site.Code.File(module.Dir + "/lib"); folder.IsDir() {
			libraries = append(libraries, folder.Path)
		}
	}
	return libraries
}

func (r *Runtime) makeSetup() (*setup, error) {
	root, err := r.site.Code.Tree().DiskRoot()
	if err != nil {
		return nil, err
	}
	names := make([][2]string, len(r.site.Modules))
	for i, module := range r.site.Modules {
		names[i] = [2]string{module.Name, module.Dir}
	}
	frame, err := json.Marshal(struct {
		Root        string      `json:"root"`
		Environment string      `json:"environment"`
		Folders     []string    `json:"folders"`
		Libraries   []string    `json:"libraries"`
		ModulePath  []string    `json:"modulepath"`
		Modules     [][2]string `json:"modules"`
		Settings    value.Data  `json:"settings"`
		MemoryLimit int64       `json:"memory_limit"`
	}{root, r.site.Name, r.folders, r.libraries(), r.site.ModulePath, names, value.Data{Value: r.site.Variables}, memoryLimit})
	return &setup{frame: frame, root: []byte(root)}, err
}

// covers reports whether a path is part of the code, which does not change under the runtime.
func (r *Runtime) covers(name string) bool {
	tree := r.site.Code.Tree()
	if _, live := tree.(inputs.Disk); !live {
		return tree.Covers(name)
	}
	return slices.ContainsFunc(r.folders, func(folder string) bool { return modules.Within(name, folder) })
}

// walk visits a path, and what is below it to a depth, or to any if that is negative.
func (r *Runtime) walk(name string, depth int, visit func(*inputs.File)) {
	const maxDepth = 40 // links can make a circle
	if depth < 0 {
		depth = maxDepth
	}
	file := r.site.Code.File(name)
	visit(file)
	if depth > 0 && file.IsDir() {
		names, _ := file.Names() // Ruby meets the same failure, and reports it
		for _, child := range names {
			r.walk(path.Join(name, child), depth-1, visit)
		}
	}
}

// digestLibraries sums the Ruby that a compile could run.
func (r *Runtime) digestLibraries() string {
	sum := sha256.New()
	for _, folder := range r.libraries() {
		r.walk(folder, -1, func(file *inputs.File) {
			name := strings.TrimPrefix(file.Path, folder)
			forAgents := strings.HasPrefix(name, "/facter/") || strings.HasPrefix(name, "/puppet/provider/")
			if strings.HasSuffix(name, ".rb") && !forAgents {
				digest, _ := file.Digest() // an unreadable file counts as empty
				sum.Write(append([]byte(name), digest[:]...))
			}
		})
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// builtInType parses a type from a function's signature.
func (r *Runtime) builtInType(text string) (types.Type, error) {
	if t, ok := r.signatures.Load(text); ok {
		return t.(types.Type), nil
	}
	t, err := types.Parse(text, nil)
	if err == nil {
		r.signatures.Store(text, t)
	}
	return t, err
}

func (r *Runtime) depend(file *inputs.File) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.library.listed == nil {
		r.library.listed = map[*inputs.File]bool{}
	}
	if !r.library.listed[file] {
		r.library.listed[file] = true
		r.library.files = append(r.library.files, file)
	}
}

// noteLoaded adds to the library, and returns the entry's place there.
func (r *Runtime) noteLoaded(entry libraryEntry) (position int, isNew bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if position := slices.Index(r.library.entries, entry); position >= 0 {
		return position, false
	}
	r.library.entries = append(r.library.entries, entry)
	return len(r.library.entries) - 1, true
}

func (r *Runtime) loadedSoFar() ([]libraryEntry, []*inputs.File) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.library.entries, r.library.files
}
