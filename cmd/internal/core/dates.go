package core

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"bunraku/events"
	"bunraku/projections"
)

// isDated picks the files whose times are kept, for `checksum => mtime`.
func isDated(real string) bool { return strings.Contains(real, "/files/") && utf8.ValidString(real) }

// FileTimes returns what gives the modification time of each of a deployment's files, by its real path.
func (s *Service) FileTimes(ctx context.Context, deployment *projections.Deployment) (func(real string) time.Time, error) {
	dates, err := s.fileDates(ctx, deployment)
	return func(real string) time.Time {
		if changed, known := dates.Changed[real]; known {
			return changed
		} else if isDated(real) {
			return dates.Since
		}
		return deployment.Stamp.Time
	}, err
}

func (s *Service) fileDates(ctx context.Context, deployment *projections.Deployment) (dates events.FileDates, err error) {
	dates = events.FileDates{Changed: map[string]time.Time{}, Since: deployment.Stamp.Time}
	if !deployment.Dates.IsZero() {
		err = s.Store.Blobs.GetJSON(ctx, deployment.Dates, &dates)
	}
	return dates, err
}

// dateFiles gives a deployment the dates of the one that it replaces, if any,
// and the present time for each file that differs.
func (s *Service) dateFiles(ctx context.Context, before *projections.Deployment, after *events.Deployment) (err error) {
	now := time.Now().UTC()
	if before == nil {
		after.Dates, err = s.Store.Blobs.PutJSON(ctx, events.FileDates{Since: now})
		return err
	}
	dates, err := s.fileDates(ctx, before)
	if err != nil {
		return err
	}
	difference, err := s.Engine.Difference(ctx, before.Snapshot, after.Snapshot)
	if err != nil {
		return err
	}
	tree, err := s.Store.Snapshots.Open(ctx, after.Snapshot)
	if err != nil {
		return err
	}
	for _, real := range difference.Paths() {
		if _, err := tree.Lstat(real); err != nil {
			delete(dates.Changed, real)
		} else if isDated(real) {
			dates.Changed[real] = now
		}
	}
	after.Dates, err = s.Store.Blobs.PutJSON(ctx, dates)
	return err
}
