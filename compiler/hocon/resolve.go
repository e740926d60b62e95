package hocon

import (
	"regexp"
	"slices"
	"strings"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// maxWork bounds what substitutions can add, in values and 16-byte runs of text.
const maxWork = 1_000_000

// environmentVariableName matches the substitutions that Puppet would be expected to find in its process's environment.
var environmentVariableName = regexp.MustCompile(`\A[A-Z][A-Z0-9_]*\z`)

// resolver works out values. A key may be set several times: the last setting
// wins, but objects merge, and a setting that refers to its own key sees the one before.
type resolver struct {
	*parser
	root *node
	// busy holds the settings that are being worked out, which no substitution can see.
	busy  map[*node]bool
	index map[*node]map[string][]*node
	room  int
}

func resolve(p *parser, root *node) value.Value {
	r := resolver{p, root, map[*node]bool{}, map[*node]map[string][]*node{}, maxWork + 2*len(p.text)}
	return r.value(root)
}

// value returns nil for an optional substitution that is missing.
func (r *resolver) value(n *node) value.Value {
	r.at = n.at
	r.descend(1)
	defer func() { r.depth-- }()
	r.spend(n, len(n.text))
	switch {
	case n.isObject:
		return r.settings([]*node{n})
	case n.isArray:
		items := value.Array{}
		for _, item := range n.items {
			if v := r.value(item); v != nil {
				items = append(items, v)
			}
		}
		return items
	case n.pieces != nil:
		return r.concatenation(n)
	case n.reference != nil:
		v := r.find([]*node{r.root}, n.reference)
		if v == nil && !n.isAppend && len(n.reference) == 1 && environmentVariableName.MatchString(n.reference[0]) {
			r.fail(n.at, "${%s} is not set in this file, and the server's environment variables are not read", n.reference[0])
		}
		if v == nil && !n.optional {
			r.fail(n.at, "${%s} is not set in this file, or depends on itself", strings.Join(n.reference, "."))
		}
		return v
	}
	return n.scalar
}

func (r *resolver) spend(n *node, bytes int) {
	if r.room -= 1 + bytes/16; r.room < 0 {
		r.fail(n.at, "substitutions make it grow by more than the limit of %d values", maxWork)
	}
}

// settings combines the settings of one key, from the last to the first.
func (r *resolver) settings(all []*node) value.Value {
	var merged value.Value
	for end := len(all); end > 0; {
		var v value.Value
		start := objectsStart(all[:end])
		if start < end {
			v = r.objects(all[start:end])
		} else if start--; !r.busy[all[start]] {
			r.busy[all[start]] = true
			v = r.value(all[start])
			defer delete(r.busy, all[start])
		}
		if merged, end = under(merged, v), start; v != nil && v.Kind() != value.KindHash {
			break
		}
	}
	return merged
}

// objectsStart finds the run of plain objects that ends the list.
func objectsStart(all []*node) int {
	start := len(all)
	for start > 0 && all[start-1].isObject {
		start--
	}
	return start
}

// objects merges objects. The keys of a later one come first, as in Ruby's reader.
func (r *resolver) objects(all []*node) value.Value {
	r.descend(1)
	defer func() { r.depth-- }()
	var hash value.HashBuilder
	seen := map[string]bool{}
	for _, object := range slices.Backward(all) {
		for _, f := range object.fields {
			if r.spend(object, len(f.key)); !seen[f.key] {
				seen[f.key] = true
				own := r.settingsOf(all, f.key)
				if slices.ContainsFunc(own, func(n *node) bool { return r.busy[n] }) {
					r.fail(f.value.at, "the object that holds %s depends on itself", f.key)
				}
				if v := r.settings(own); v != nil {
					hash.Put(f.key, v)
				}
			}
		}
	}
	return hash.Hash()
}

func (r *resolver) settingsOf(objects []*node, key string) (found []*node) {
	for _, object := range objects {
		if r.index[object] == nil {
			r.index[object] = map[string][]*node{}
			for _, f := range object.fields {
				r.index[object][f.key] = append(r.index[object][f.key], f.value)
			}
		}
		found = append(found, r.index[object][key]...)
	}
	return found
}

// find follows a path through the settings of one key, working out no more than it must.
func (r *resolver) find(all []*node, path []string) value.Value {
	if len(path) == 0 {
		return r.settings(all)
	}
	start := objectsStart(all)
	var v value.Value
	if start < len(all) {
		v = r.find(r.settingsOf(all[start:], path[0]), path[1:])
	}
	if start == 0 || v != nil && v.Kind() != value.KindHash {
		return v
	}
	earlier := r.settings(all[:start])
	for _, key := range path {
		hash, _ := earlier.(*value.Hash)
		var found bool
		if earlier, found = hash.Lookup(key); !found {
			return v
		}
	}
	return under(v, earlier)
}

// under puts an earlier value under a later one. Either may be nil.
func under(later, earlier value.Value) value.Value {
	if later == nil {
		return earlier
	}
	top, isHash := later.(*value.Hash)
	bottom, bothHashes := earlier.(*value.Hash)
	if !isHash || !bothHashes {
		return later
	}
	merged := top.Builder(bottom.Len())
	for key, item := range bottom.All() {
		if own, found := top.Get(key); found {
			item = under(own, item)
		}
		merged.Set(key, item)
	}
	return merged.Hash()
}

func (r *resolver) concatenation(n *node) value.Value {
	var joined value.Value
	var text strings.Builder
	scalars := 0
	for _, piece := range n.pieces {
		switch v := r.value(piece); {
		case piece.space:
			text.WriteString(piece.text)
		case v == nil:
		case v.Kind() != value.KindHash && v.Kind() != value.KindArray:
			text.WriteString(spell(piece, v))
			if scalars++; joined == nil {
				joined = v
			}
		case joined == nil || joined.Kind() == value.KindHash && v.Kind() == value.KindHash:
			joined = under(v, joined)
		case joined.Kind() == value.KindArray && v.Kind() == value.KindArray:
			joined = append(joined.(value.Array), v.(value.Array)...)
		default:
			r.fail(n.at, "text, arrays and objects cannot be joined with each other")
		}
	}
	switch {
	case scalars == 0:
		return joined
	case joined.Kind() == value.KindHash || joined.Kind() == value.KindArray:
		r.fail(n.at, "text, arrays and objects cannot be joined with each other")
	case scalars == 1 && !slices.ContainsFunc(n.pieces, func(piece *node) bool { return piece.space }):
		return joined
	}
	return value.String(text.String())
}

func spell(piece *node, v value.Value) string {
	switch {
	case piece.scalar != nil:
		return piece.text
	case v == value.Undef:
		return "null"
	}
	return types.Text(v)
}
