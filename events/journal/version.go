package journal

import (
	"context"
	"errors"
	"fmt"

	"bunraku/events"
)

// ErrClusterVersion is returned for an event that some member or worker may be unable to read.
var ErrClusterVersion = errors.New("the cluster version is too low")

// ClusterVersion returns the highest cluster version that this process has read from the log.
func (l *Log) ClusterVersion() int { return int(l.version.Load()) }

// CanAppend reports whether the cluster version allows body. It does no I/O.
func (l *Log) CanAppend(body events.Body) bool {
	return events.RequiredVersion(body) <= l.ClusterVersion()
}

// RaiseVersion sets the cluster version, unless it is already at least version.
// The caller has checked that every member and worker supports it.
func (l *Log) RaiseVersion(ctx context.Context, version int) error {
	for {
		sequence, err := l.loadVersion(ctx)
		if err != nil || l.ClusterVersion() >= version {
			return err
		}
		_, err = l.AppendAfter(ctx, events.Draft{Actor: actor, Body: &events.ClusterUpgraded{Version: version}}, sequence)
		if err != nil && !IsConflict(err) {
			return err
		}
	}
}

// loadVersion reads the cluster version, and returns the sequence of the last
// ClusterUpgraded event. After retention drops that, checkpoints carry the version.
func (l *Log) loadVersion(ctx context.Context) (sequence uint64, err error) {
	upgraded, sequence, err := latest[*events.ClusterUpgraded](ctx, l)
	if err != nil {
		return 0, err
	}
	if upgraded != nil {
		return sequence, l.observeVersion(upgraded)
	}
	checkpoint, err := l.LastCheckpoint(ctx)
	if checkpoint == nil {
		return 0, err
	}
	return 0, l.observeVersion(checkpoint)
}

// observeVersion records the cluster version that body states, if any. It fails if this build does not support it.
func (l *Log) observeVersion(body events.Body) error {
	var version int
	switch body := body.(type) {
	case *events.ClusterUpgraded:
		version = body.Version
	case *events.Checkpoint:
		version = body.Format
	}
	if err := events.CheckVersion(version); err != nil {
		return err
	}
	for known := l.version.Load(); known < int64(version); known = l.version.Load() {
		l.version.CompareAndSwap(known, int64(version))
	}
	return nil
}

// checkVersion returns ErrClusterVersion unless the log's current version allows body.
func (l *Log) checkVersion(ctx context.Context, body events.Body) error {
	if l.CanAppend(body) {
		return nil
	}
	if _, err := l.loadVersion(ctx); err != nil || l.CanAppend(body) {
		return err
	}
	return fmt.Errorf("%w: %s needs version %d, and the log is at %d; upgrade the members and workers that `bunraku status` lists",
		ErrClusterVersion, body.EventType(), events.RequiredVersion(body), l.ClusterVersion())
}
