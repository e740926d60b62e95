// Package upkeep is the operator's API to the store itself: backups, checks and
// the state of the cluster.
package upkeep

import (
	"context"
	"fmt"
	"io"
	"time"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/events/store"
	"bunraku/events/stream"
)

// Check reads the whole store. If it finds damage, the server stops.
var Check = operator.Endpoint[struct{}, store.Summary]{Name: "fsck"}

var backup = operator.Stream[struct{}, piece]{Name: "backup"}

// piece is a stretch of a backup file or, last of all, its summary.
type piece struct {
	Data    []byte        `json:"data,omitempty"`
	Summary store.Summary `json:"summary,omitzero"`
}

// pieceWriter sends each write as a piece.
type pieceWriter func(piece) error

func (send pieceWriter) Write(data []byte) (int, error) { return len(data), send(piece{Data: data}) }

// Mount adds the endpoints to a server.
func Mount(mux *web.Mux, stored *store.Store) {
	Check.Serve(mux, func(ctx context.Context, _ web.Caller, _ struct{}) (store.Summary, error) { return stored.Check(ctx) })
	backup.Serve(mux, func(ctx context.Context, _ web.Caller, _ struct{}, send func(piece) error) error {
		summary, err := stored.Backup(ctx, pieceWriter(send))
		if err != nil {
			return err
		}
		return send(piece{Summary: summary})
	})
}

// Backup writes a running server's backup.
func Backup(ctx context.Context, client *operator.Client, out io.Writer) (summary store.Summary, _ error) {
	for next, err := range backup.Call(ctx, client, struct{}{}) {
		if err == nil {
			_, err = out.Write(next.Data)
		}
		if err != nil {
			return summary, err
		}
		summary = next.Summary
	}
	return summary, nil
}

// Status is the store's part of the server's status.
type Status struct {
	Log     stream.Extent       `json:"log"`
	Blobs   stream.Extent       `json:"blobs"`
	Members []store.Peer        `json:"members,omitempty"`
	Version store.VersionStatus `json:"cluster_version"`
}

// Section reports how much the store holds, and how each member is doing.
func Section(stored *store.Store) control.Section {
	return control.NewSection("store", func(ctx context.Context) (status Status, lines []string, err error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if status.Log, err = stored.Log.Extent(ctx); err != nil {
			return status, nil, err
		}
		if status.Blobs, err = stored.Blobs.Extent(ctx); err != nil {
			return status, nil, err
		}
		status.Members, err = stored.Peers(ctx)
		status.Version = stored.VersionStatus(ctx)
		return status, status.lines(), err
	})
}

func (s Status) lines() []string {
	const megabyte = 1e6
	lines := []string{fmt.Sprintf("%d events in %.1f MB, %d blobs in %.1f MB",
		s.Log.Count, float64(s.Log.Bytes)/megabyte, s.Blobs.Count, float64(s.Blobs.Bytes)/megabyte)}
	for _, member := range s.Members {
		state := fmt.Sprintf("is out of touch or behind, by %d writes", member.Behind)
		if member.Leader {
			state = "leads the log"
		} else if member.Current {
			state = "is up to date"
		}
		lines = append(lines, "member "+member.Address+" "+state)
	}
	if len(s.Members) > 0 || s.Version.Current < s.Version.Supported {
		lines = append(lines, fmt.Sprintf("cluster version %d; this release supports %d", s.Version.Current, s.Version.Supported))
	}
	for _, blocker := range s.Version.Blockers {
		lines = append(lines, "the cluster version cannot rise: "+blocker)
	}
	return lines
}
