package query

import (
	"context"
	"errors"

	"bunraku/events/value"
)

// MaxHeldRows bounds what a query may hold in memory to sort, group or join.
// Other rows are streamed, and have no limit.
const MaxHeldRows = 1_000_000

func checkHeld(rows int) error {
	if rows > MaxHeldRows {
		return mistakef("the query would sort, group or join more than %d rows: narrow it", MaxHeldRows)
	}
	return nil
}

// part names a part of the row. A scan fills them in this order.
type part uint8

const (
	ofNode part = 1 << iota
	ofReport
	ofItem
)

func (p part) last() part {
	switch {
	case p >= ofItem:
		return ofItem
	case p >= ofReport:
		return ofReport
	}
	return ofNode
}

// row is where a scan stands. Which fields are set depends on the entity.
type row struct {
	node     *Node
	report   *Report
	fact     fact
	path     value.Array
	leaf     value.Value
	resource resourceRow
	edge     Edge
	record   *value.Hash
}

// run is the state of one execution of a plan.
type run struct {
	row
	ctx    context.Context
	plan   *Plan
	source Source
	// candidates are the nodes to scan, in order. Subqueries scan all of the source.
	candidates []*Node
	// err is the first failure. Once it is set, scans stop.
	err          error
	visited      int
	subqueryRows map[*Plan]map[string]bool
	// deliver takes each row that passed.
	deliver func() error
}

var errEnough = errors.New("the limit is reached")

func (r *run) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// passes tests the filters that need no more of the row than this part.
func (r *run) passes(filters []condition) bool {
	if r.visited++; r.visited%256 == 1 {
		r.fail(context.Cause(r.ctx))
	}
	for _, filter := range filters {
		if filter.test(r) != yes {
			return false
		}
	}
	return r.err == nil
}

// offer takes a finished row from a scan and reports whether to go on.
func (r *run) offer() bool {
	if r.passes(r.plan.filters[ofItem]) {
		r.fail(r.deliver())
	}
	return r.err == nil
}

// scan calls visit at each row that passes the filters.
func (p *Plan) scan(ctx context.Context, source Source, visit func(*run) error) error {
	r := &run{ctx: ctx, plan: p, source: source, candidates: source.Nodes(), subqueryRows: map[*Plan]map[string]bool{}}
	r.deliver = func() error { return visit(r) }
	p.entity.scan(r)
	if errors.Is(r.err, errEnough) {
		return nil
	}
	return r.err
}

// Run calls emit with the cells of each row, which last until it returns. Rows
// without an order, and ties, come by certname and then by the entity's own key.
func (p *Plan) Run(ctx context.Context, source Source, emit func(cells []value.Value) error) error {
	if p.grouped() || p.order != nil {
		rows, err := p.sortedRows(ctx, source)
		for i := 0; err == nil && i < len(rows); i++ {
			err = emit(rows[i][:len(p.outputs)])
		}
		return err
	}
	cells, seen := make([]value.Value, len(p.outputs)), 0
	return p.scan(ctx, source, func(r *run) error {
		if seen++; seen <= p.offset {
			return nil
		}
		if r.read(p.outputs, cells); r.err != nil {
			return r.err
		}
		if err := emit(cells); err != nil || seen-p.offset != p.limit {
			return err
		}
		return errEnough
	})
}

func (r *run) read(outputs []output, cells []value.Value) {
	for i, output := range outputs {
		cells[i] = output.get(r)
	}
}

// Total counts the rows that the query has without its limit and offset.
func (p *Plan) Total(ctx context.Context, source Source) (total int, err error) {
	if p.grouped() {
		rows, err := p.groupRows(ctx, source)
		return len(rows), err
	}
	err = p.scan(ctx, source, func(*run) error { total++; return nil })
	return total, err
}
