package reports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/klauspost/compress/zstd"

	"bunraku/events/atomicfile"
	"bunraku/events/store"
	"bunraku/projections/live"
)

const (
	// spoolFormat is the first byte of a spool file that is not empty.
	spoolFormat  = 1
	spoolPurpose = "report spool"
	// Past maxSpoolBytes, or on a low disk, a spool file is empty and the report is read from the log.
	maxSpoolBytes = 1 << 30
	// maxSpoolFiles keeps a spool from taking all the file system's inodes.
	maxSpoolFiles = 250_000
)

var (
	errSpoolFull = fmt.Errorf("%d reports are waiting already", maxSpoolFiles)
	errTrimmed   = errors.New("retention has dropped the report")
)

// spool holds the reports that a processor has yet to take, in encrypted files named by event sequence.
type spool struct {
	store     *store.Store
	directory string
	// ready has a slot for every file, so a send never blocks.
	ready chan *spooledReport

	mutex                sync.Mutex
	fileCount, byteCount int
}

type spooledReport struct {
	sequence     uint64
	size         int
	attemptCount int
}

// openSpool queues the reports that an earlier run left, oldest first.
func openSpool(from *store.Store, directory string) (*spool, error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, err
	}
	var waiting []*spooledReport
	for _, entry := range entries {
		sequence, err := strconv.ParseUint(entry.Name(), 10, 64)
		if err != nil {
			continue // a temporary file of a write that a crash interrupted
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		waiting = append(waiting, &spooledReport{sequence: sequence, size: int(info.Size())})
	}
	slices.SortFunc(waiting, func(a, b *spooledReport) int { return cmp.Compare(a.sequence, b.sequence) })
	s := &spool{store: from, directory: directory, ready: make(chan *spooledReport, max(len(waiting), maxSpoolFiles))}
	for _, report := range waiting {
		s.count(1, report.size)
		s.ready <- report
	}
	return s, nil
}

// count adds to the totals and returns them.
func (s *spool) count(addedFiles, addedBytes int) (fileCount, byteCount int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.fileCount += addedFiles
	s.byteCount += addedBytes
	return s.fileCount, s.byteCount
}

func (s *spool) path(report *spooledReport) string {
	return filepath.Join(s.directory, strconv.FormatUint(report.sequence, 10))
}

// add returns once the report of an event is synced.
func (s *spool) add(sequence uint64, text []byte) error {
	content := append([]byte{spoolFormat}, s.store.Key.Encrypt(spoolPurpose, zstd.EncodeTo(nil, text))...)
	space, err := s.store.DiskSpace()
	if err != nil {
		return err
	}
	if _, byteCount := s.count(0, 0); int64(byteCount+len(content)) > min(maxSpoolBytes, space.AvailableBytes/4) || space.State != store.DiskOK {
		content = nil
	}
	report := &spooledReport{sequence: sequence, size: len(content)}
	if fileCount, _ := s.count(1, report.size); fileCount > maxSpoolFiles {
		err = errSpoolFull
	} else {
		err = atomicfile.Write(s.path(report), content, 0o600)
	}
	if err != nil {
		s.count(-1, -report.size)
		return err
	}
	s.ready <- report
	return nil
}

// read returns a report as JSON. One from the log lacks the resources to which nothing happened.
func (s *spool) read(ctx context.Context, report *spooledReport) ([]byte, error) {
	if report.size == 0 {
		body, err := live.ReportBody(ctx, s.store, report.sequence)
		if body == nil || err != nil {
			return nil, cmp.Or(err, errTrimmed)
		}
		return body.MarshalJSON()
	}
	content, err := os.ReadFile(s.path(report))
	if err != nil {
		return nil, err
	}
	if len(content) == 0 || content[0] != spoolFormat {
		return nil, fmt.Errorf("%s is not in format %d", s.path(report), spoolFormat)
	}
	compressed, err := s.store.Key.Decrypt(spoolPurpose, content[1:])
	if err != nil {
		return nil, fmt.Errorf("%s %w", s.path(report), err)
	}
	return zstd.DecodeTo(nil, compressed)
}

func (s *spool) remove(report *spooledReport) error {
	s.count(-1, -report.size)
	return os.Remove(s.path(report))
}
