package query

import (
	"cmp"
	"context"
	"slices"

	"bunraku/events/value"
)

// sortedRows returns the page of rows that was asked for.
func (p *Plan) sortedRows(ctx context.Context, source Source) ([][]value.Value, error) {
	if p.grouped() {
		rows, err := p.groupRows(ctx, source)
		slices.SortStableFunc(rows, func(a, b []value.Value) int { return p.compareKeys(a[len(p.outputs):], b[len(p.outputs):]) })
		return page(p, rows), err
	}
	// Only the keys are read before the cut, since outputs may have to be loaded.
	type candidate struct {
		keys     []value.Value
		row      *row
		position int
	}
	var candidates []candidate
	var last *run
	sort := func() {
		slices.SortFunc(candidates, func(a, b candidate) int {
			return cmp.Or(p.compareKeys(a.keys, b.keys), cmp.Compare(a.position, b.position))
		})
	}
	err := p.scan(ctx, source, func(r *run) error {
		keys := make([]value.Value, len(p.order))
		for i, key := range p.order {
			keys[i] = decode(key.get(r))
		}
		last, candidates = r, append(candidates, candidate{keys, new(r.row), r.visited})
		if kept := p.offset + p.limit; p.limit > 0 && kept > 0 && len(candidates)/4 > max(kept, 1024) {
			sort()
			candidates = candidates[:kept]
		}
		return checkHeld(len(candidates))
	})
	sort()
	var rows [][]value.Value
	for _, chosen := range page(p, candidates) {
		if err != nil {
			break
		}
		cells := make([]value.Value, len(p.outputs))
		last.row = *chosen.row
		last.read(p.outputs, cells)
		rows, err = append(rows, cells), cmp.Or(last.err, context.Cause(ctx))
	}
	return rows, err
}

func page[T any](p *Plan, rows []T) []T {
	rows = rows[min(p.offset, len(rows)):]
	if p.limit > 0 {
		return rows[:min(p.limit, len(rows))]
	}
	return rows
}

// compareKeys orders two rows by their sort keys. Null is greatest, as in SQL.
func (p *Plan) compareKeys(a, b []value.Value) int {
	for i, key := range p.order {
		order := compare(a[i], b[i])
		if a[i] == value.Undef || b[i] == value.Undef {
			order = -order
		}
		if key.descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// groupRows returns one row a group, with its sort keys after its outputs.
func (p *Plan) groupRows(ctx context.Context, source Source) ([][]value.Value, error) {
	cells := p.cells()
	var groups [][]tally
	positions := map[string]int{}
	if p.groups == nil {
		// Functions over no rows still give one row.
		groups, positions[""] = append(groups, make([]tally, len(cells))), 0
	}
	var key []byte
	err := p.scan(ctx, source, func(r *run) error {
		key = key[:0]
		for _, group := range p.groups {
			key = appendKey(key, group.get(r))
		}
		position, known := positions[string(key)]
		if !known {
			position, positions[string(key)] = len(groups), len(groups)
			groups = append(groups, make([]tally, len(cells)))
		}
		for i, cell := range cells {
			if cell.aggregate != "" || !known {
				groups[position][i].add(cell.aggregate, cell.get(r))
			}
		}
		return checkHeld(len(groups))
	})
	rows := make([][]value.Value, len(groups))
	for i, tallies := range groups {
		for j, cell := range cells {
			rows[i] = append(rows[i], decode(tallies[j].result(cell.aggregate)))
		}
	}
	return rows, err
}
