package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"bunraku/events"
	"bunraku/events/stream"
)

// Mark remembers, outside the log, how far the log has been: a log that lost its
// last events looks whole from within. The zero Mark is kept in memory only.
//
// The file is overwritten in place, within one sector, and is not synced: after
// a power cut it may be behind the log, which is safe, but never ahead.
type Mark struct {
	mutex   sync.Mutex
	file    *os.File
	content markContent
	failure error
}

type markContent struct {
	Acknowledged uint64
	// Verified is the furthest position whose chain a reader has worked out.
	Verified events.Position
}

// CreateMark writes the mark of a new log.
func CreateMark(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	mark := Mark{file: file}
	mark.write()
	return mark.Close()
}

// OpenMark reads a mark and keeps it up to date.
func OpenMark(path string) (*Mark, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil, &stream.Damage{What: path + " is missing"}
	} else if err != nil {
		return nil, err
	}
	mark := &Mark{file: file}
	stored, err := io.ReadAll(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if _, err := binary.Decode(stored, binary.BigEndian, &mark.content); err != nil || string(stored) != string(mark.encode()) {
		return nil, errors.Join(&stream.Damage{What: path + " was altered"}, file.Close())
	}
	return mark, nil
}

// Acknowledged returns the highest sequence known to have been stored.
func (m *Mark) Acknowledged() uint64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.content.Acknowledged
}

func (m *Mark) verified() events.Position {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.content.Verified
}

func (m *Mark) acknowledge(sequence uint64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if sequence > m.content.Acknowledged {
		m.content.Acknowledged = sequence
		m.write()
	}
}

func (m *Mark) verify(position events.Position) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if position.Sequence > m.content.Verified.Sequence {
		m.content = markContent{Acknowledged: max(m.content.Acknowledged, position.Sequence), Verified: position}
		m.write()
	}
}

func (m *Mark) encode() []byte {
	out := binary.BigEndian.AppendUint64(nil, m.content.Acknowledged)
	out = binary.BigEndian.AppendUint64(out, m.content.Verified.Sequence)
	out = append(out, m.content.Verified.Chain[:]...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
}

// write keeps a failure for Close. The event behind it is stored, so its writer must not hear of one.
func (m *Mark) write() {
	if m.file != nil {
		_, m.failure = m.file.WriteAt(m.encode(), 0)
	}
}

// Close syncs the mark.
func (m *Mark) Close() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	file := m.file
	if file == nil {
		return nil
	}
	m.file = nil
	if err := errors.Join(m.failure, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("writing the log's mark: %w", err)
	}
	return nil
}
