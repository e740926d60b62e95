package catalogs

import (
	"bytes"
	"context"

	"bunraku/events"
)

// Run is a stretch of a catalog's JSON.
type Run struct {
	// Address is zero unless catalogs share the run.
	Address events.Blob
	// text is nil until a shared run is read. It must not be changed.
	text []byte
}

// Runs lists a catalog's runs from its first resource on. It reads no shared
// one, so a reader of many catalogs can pass over those that it has met.
func (s *Store) Runs(ctx context.Context, ref events.CatalogRef) ([]Run, error) {
	runs, err := s.listRuns(ctx, ref)
	if err != nil {
		return nil, err
	}
	return runs[1:], nil
}

// Resources returns a run's resources, with commas between them. The runs after the last hold edges.
func (s *Store) Resources(ctx context.Context, run Run) (list []byte, last bool, err error) {
	if list = run.text; list == nil {
		list, err = s.run(ctx, run.Address)
	}
	list, last = bytes.CutSuffix(bytes.TrimPrefix(list, []byte(",")), []byte(`],"edges":[`))
	return list, last, err
}
