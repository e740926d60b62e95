package query

import (
	"context"

	"bunraku/events/value"
)

// Rows returns the whole answer as an array of hashes.
func (p *Plan) Rows(ctx context.Context, source Source) (value.Array, error) {
	rows, names := value.Array{}, value.Strings(p.Columns())
	err := p.Run(ctx, source, func(cells []value.Value) error {
		record := value.NewHashBuilder(len(cells))
		for i, cell := range cells {
			record.Set(names[i], decode(cell))
		}
		rows = append(rows, record.Hash())
		return checkHeld(len(rows))
	})
	return rows, err
}

// EachJSON calls emit with each row as a JSON object, which lasts until it returns.
func (p *Plan) EachJSON(ctx context.Context, source Source, emit func(object []byte) error) error {
	names := p.Columns()
	for i, name := range names {
		names[i] = show(value.String(name)) + ":"
	}
	var object []byte
	return p.Run(ctx, source, func(cells []value.Value) (err error) {
		object = append(object[:0], '{')
		for i, cell := range cells {
			if i > 0 {
				object = append(object, ',')
			}
			if object, err = appendCell(append(object, names[i]...), cell); err != nil {
				return err
			}
		}
		object = append(object, '}')
		return emit(object)
	})
}
