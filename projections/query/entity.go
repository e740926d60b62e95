package query

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"bunraku/events/value"
)

// entity is one kind of row, such as nodes or facts.
type entity struct {
	name    string
	columns []*column
	// scan sets up each row in turn and offers it.
	scan func(*run)
}

// kind decides which operators and literals a column takes.
type kind uint8

const (
	textKind kind = iota
	numberKind
	flagKind
	timeKind
	listKind
	tagsKind
	pathKind
	jsonKind
	// detailKind can be extracted, but not compared.
	detailKind
)

type column struct {
	name string
	kind kind
	part part
	get  func(*run) value.Value
	// member reads one member of a column that takes dotted paths.
	member func(r *run, name string) (encoded, bool)
	// hidden columns are left out unless a query names them.
	hidden bool
}

var entities = sync.OnceValue(func() []*entity {
	return []*entity{
		nodesEntity(), inventoryEntity(), factsetsEntity(), factsEntity(), factContentsEntity(), factPathsEntity(), factNamesEntity(),
		catalogsEntity(), resourcesEntity(), edgesEntity(), reportsEntity(), eventsEntity(), environmentsEntity(), producersEntity(),
	}
})

func findEntity(name value.Value) (*entity, error) {
	var names []string
	for _, candidate := range entities() {
		if candidate.name == strings.ReplaceAll(text(name), "-", "_") {
			return candidate, nil
		}
		names = append(names, candidate.name)
	}
	return nil, mistakef("%s is not an entity: there are %s", show(name), strings.Join(names, ", "))
}

func (e *entity) column(name string) *column {
	if at := slices.IndexFunc(e.columns, func(c *column) bool { return c.name == name }); at >= 0 {
		return e.columns[at]
	}
	return nil
}

func (e *entity) columnNames() []string {
	names := make([]string, len(e.columns))
	for i, column := range e.columns {
		names[i] = column.name
	}
	slices.Sort(names)
	return names
}

func (p part) column(name string, kind kind, get func(*run) value.Value) *column {
	return &column{name: name, kind: kind, part: p, get: get}
}

func (c *column) hide() *column {
	c.hidden = true
	return c
}

// view makes columns from one struct of the row. They are null where it is nil.
type view[T any] struct {
	part part
	of   func(*run) *T
}

func (v view[T]) column(name string, kind kind, get func(*T) value.Value) *column {
	return v.part.column(name, kind, func(r *run) value.Value {
		if subject := v.of(r); subject != nil {
			return get(subject)
		}
		return value.Undef
	})
}

func (v view[T]) text(name string, get func(*T) string) *column {
	return v.column(name, textKind, func(subject *T) value.Value { return nullable(get(subject)) })
}

func (v view[T]) time(name string, get func(*T) time.Time) *column {
	return v.column(name, timeKind, func(subject *T) value.Value { return Timestamp(get(subject)) })
}

func (v view[T]) flag(name string, get func(*T) bool) *column {
	return v.column(name, flagKind, func(subject *T) value.Value { return value.Bool(get(subject)) })
}

// recorded makes a column from a key of the row's record.
func recorded(name string, kind kind) *column {
	return ofItem.column(name, kind, func(r *run) value.Value { return value.Dig(r.record, name) })
}

// nodes yields the nodes that pass the filters on the node alone.
func (r *run) nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		nodes := r.candidates
		if certname, pinned := r.plan.pin("certname"); pinned {
			at, _ := slices.BinarySearchFunc(nodes, certname, func(n *Node, name string) int { return strings.Compare(n.Certname, name) })
			nodes = nodes[at:min(at+1, len(nodes))]
		}
		filters := r.plan.filters[ofNode]
		for _, r.node = range nodes {
			if r.err != nil || r.passes(filters) && !yield(r.node) {
				return
			}
		}
	}
}

// eachNode makes a scan with one row for each node that has what the entity lists.
func eachNode(has func(*Node) bool) func(*run) {
	return func(r *run) {
		for node := range r.nodes() {
			if has(node) {
				r.offer()
			}
		}
	}
}

// offerRecords offers rows that are worked out ahead.
func (r *run) offerRecords(records []*value.Hash) {
	for _, r.record = range records {
		if !r.offer() {
			return
		}
	}
}

// loaded passes on what the source gave, and notes its failure.
func loaded[T any](r *run, load func(*Node) (T, error)) T {
	result, err := load(r.node)
	r.fail(err)
	return result
}

// detail is PuppetDB's form for the parts of a row that have an address of their own.
func detail(href string, data value.Value) value.Value {
	return value.HashOf(value.String("data"), data, value.String("href"), value.String("/pdb/query/v4/"+href))
}

// recordOf reads the current row into a hash.
func (r *run) recordOf(columns []*column) *value.Hash {
	record := value.NewHashBuilder(len(columns))
	for _, column := range columns {
		if !column.hidden {
			record.Put(column.name, decode(column.get(r)))
		}
	}
	return record.Hash()
}
