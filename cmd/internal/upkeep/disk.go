package upkeep

import (
	"context"
	"fmt"

	"bunraku/cmd/internal/control"
	"bunraku/events/store"
)

// Section reports the disk's state and, unless it is ok, what to do about it.
func (m *DiskMonitor) Section() control.Section {
	return control.NewSection("disk", func(context.Context) (*store.DiskSpace, []string, error) {
		space, err := m.Store.DiskSpace()
		if err != nil || space.TotalBytes == 0 {
			return nil, nil, err
		}
		return &space, []string{m.describe(space)}, nil
	})
}

func (m *DiskMonitor) describe(space store.DiskSpace) string {
	available := fmt.Sprintf("%d of %d MiB available", space.AvailableBytes>>20, space.TotalBytes>>20)
	advice := "free some space, or restart with --retention to drop old history"
	if m.Retention > 0 {
		advice = fmt.Sprintf("free some space, or restart with a --retention shorter than %s", new(control.Duration(m.Retention)))
	}
	switch space.State {
	case store.DiskFull:
		return "FULL: check-ins and all other writes are refused; " + advice
	case store.DiskLow:
		return "LOW: " + available + "; " + advice
	default:
		return available
	}
}
