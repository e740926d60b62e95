package query

import (
	"maps"
	"slices"

	"bunraku/events/value"
)

// walk visits the scalars inside a fact, but none on a path that the plan rules out.
func (p *Plan) walk(f fact, visit func(path value.Array, leaf encoded)) {
	var room [8]value.Value
	p.walkFrom(append(room[:0], value.String(f.name.Value())), f.value(), visit)
}

func (p *Plan) walkFrom(path value.Array, content encoded, visit func(path value.Array, leaf encoded)) {
	if last := len(path) - 1; p.pathSteps != nil && (last >= len(p.pathSteps) || !p.pathSteps[last](path[last])) {
		return
	}
	if !content.isContainer() {
		visit(slices.Clone(path), content)
	}
	index := 0
	for name, member := range content.members() {
		if content[0] == '[' {
			p.walkFrom(append(path, value.Int(index)), member, visit)
		} else {
			p.walkFrom(append(path, value.String(name)), member, visit)
		}
		index++
	}
}

func factPath() *column {
	return ofItem.column("path", pathKind, func(r *run) value.Value { return r.path })
}

func factLeaf(name string, kind kind) *column {
	return ofItem.column(name, kind, func(r *run) value.Value { return r.leaf })
}

func factContentsEntity() *entity {
	return &entity{"fact_contents", perNode(factsEnvironment(), factName(), factPath(), factLeaf("value", jsonKind)), func(r *run) {
		for f := range r.eachFact((*run).facts) {
			r.plan.walk(f, func(path value.Array, leaf encoded) {
				r.path, r.leaf = path, leaf
				r.offer()
			})
		}
	}}
}

func factPathsEntity() *entity {
	depth := ofItem.column("depth", numberKind, func(r *run) value.Value { return value.Int(len(r.path) - 1) })
	return &entity{"fact_paths", []*column{factName(), factPath(), factLeaf("type", textKind), depth.hide()}, func(r *run) {
		paths := r.distinctPaths()
		for _, key := range slices.Sorted(maps.Keys(paths)) {
			if r.row = *paths[key]; !r.offer() {
				return
			}
		}
	}}
}

// distinctPaths returns the rows that pass, by path and type. It walks each shape once.
func (r *run) distinctPaths() map[string]*row {
	walked, paths := map[fact]bool{}, map[string]*row{}
	for shape := range r.eachFact((*run).factShapes) {
		if walked[shape] {
			continue
		}
		walked[shape] = true
		r.plan.walk(shape, func(path value.Array, leaf encoded) {
			if r.path, r.leaf = path, leaf; r.passes(r.plan.filters[ofItem]) {
				if key := show(path) + string(leaf); paths[key] == nil {
					paths[key] = new(r.row)
				}
			}
		})
		r.fail(checkHeld(len(paths)))
	}
	return paths
}
