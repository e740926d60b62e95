package core

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"bunraku/events"
	"bunraku/projections"
)

// ChangedFiles lists, as MODULE/PATH, the files that agents would be served
// differently. A catalog that points at one changes its node without changing itself.
type ChangedFiles []string

// ChangedFiles compares two snapshots.
func (s *Service) ChangedFiles(ctx context.Context, before, after events.SnapshotRef) (ChangedFiles, error) {
	key := [2]events.Hash{before.ID, after.ID}
	if changed, known := s.changedFiles.Get(key); known || before.ID == after.ID {
		return changed, nil
	}
	difference, err := s.Engine.Difference(ctx, before, after)
	if err != nil {
		return nil, err
	}
	var changed ChangedFiles
	for _, file := range difference.Paths() {
		segments := strings.Split(file, "/")
		for i := 1; i < len(segments)-1; i++ {
			if segments[i] == "files" {
				changed = append(changed, path.Join(segments[i-1], path.Join(segments[i+1:]...)))
			}
		}
	}
	s.changedFiles.Add(key, changed)
	return changed, nil
}

// Covers reports whether a source's URL names a changed file, or a folder with one in it.
func (c ChangedFiles) Covers(source string) bool {
	_, served, inModule := strings.Cut(strings.TrimSuffix(source, "/")+"/", "/modules/")
	return inModule && strings.HasPrefix(source, "puppet:") && slices.ContainsFunc(c, func(changed string) bool {
		// What changed may also be a link that the source lies beyond.
		return strings.HasPrefix(changed+"/", served) || strings.HasPrefix(served, changed+"/")
	})
}

// pointsAtChange reports whether a node's catalog has a source that differs between two snapshots.
func (s *Service) pointsAtChange(ctx context.Context, node *projections.Node, before, after events.SnapshotRef) (bool, error) {
	changed, err := s.ChangedFiles(ctx, before, after)
	if err != nil || len(changed) == 0 {
		return false, err
	}
	text, err := s.Store.Catalogs.AppendJSON(ctx, nil, node.Catalog.Ref)
	for source := range bytes.SplitSeq(text, []byte(`"puppet:`)) {
		if rest, _, _ := bytes.Cut(source, []byte(`"`)); changed.Covers("puppet:" + string(rest)) {
			return true, nil
		}
	}
	return false, err
}

// Alters reports whether going from one state to another may change what a node applies.
func (s *Service) Alters(ctx context.Context, before, after *projections.State, certname string) (bool, error) {
	node := after.Nodes.Get(certname)
	verdict, err := s.Engine.Check(ctx, after, node)
	if err != nil || verdict.Reason != "" || verdict.NeedsSync || node.Failure != nil {
		return true, err
	}
	was := before.ReleaseOf(before.Nodes.Get(certname)).Environments.Get(node.Catalog.Basis.Environment)
	is := after.ReleaseOf(node).Environments.Get(node.Catalog.Basis.Environment)
	if was == nil || is == nil {
		return true, nil
	}
	return s.pointsAtChange(ctx, node, was.Snapshot, is.Snapshot)
}
