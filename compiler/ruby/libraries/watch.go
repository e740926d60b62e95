package libraries

import (
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// pollIntervalPerFile makes a list's polls take about 1% of one core, at 2 µs for each stat.
const pollIntervalPerFile = 200 * time.Microsecond

// statKey changes whenever a file does. It is zero for a missing file.
type statKey struct {
	exists            bool
	mode              fs.FileMode
	size              int64
	inode             uint64
	modified, changed int64
}

func (k statKey) changedSince(start time.Time) bool {
	return k.changed > start.UnixNano() && k.changed <= time.Now().UnixNano()
}

type watchedFile struct {
	path          string
	existenceOnly bool
	key           statKey
}

func (f watchedFile) readKey() statKey {
	info, err := os.Stat(f.path)
	if err != nil {
		return statKey{}
	} else if f.existenceOnly {
		return statKey{exists: true, mode: info.Mode().Type()}
	}
	status := info.Sys().(*syscall.Stat_t)
	return statKey{true, info.Mode(), info.Size(), status.Ino, info.ModTime().UnixNano(), status.Ctim.Nano()}
}

// watchList polls files on demand, for a bounded share of the time. The zero value is empty.
type watchList struct {
	changed atomic.Bool
	// nextPoll is nil if a poll is due.
	nextPoll atomic.Pointer[time.Time]

	mutex sync.Mutex
	files []watchedFile
	added map[watchedFile]bool
}

// add watches a file's content, or a directory's entries, and returns its present key.
func (l *watchList) add(path string) statKey { return l.addFile(watchedFile{path: path}) }

func (l *watchList) addExistence(path string) statKey {
	return l.addFile(watchedFile{path: path, existenceOnly: true})
}

func (l *watchList) addFile(file watchedFile) statKey {
	file.key = file.readKey()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	// A gem is a source of each name that it provides.
	if !l.added[file] {
		if l.added == nil {
			l.added = map[watchedFile]bool{}
		}
		l.added[file], l.files = true, append(l.files, file)
	}
	return file.key
}

func (l *watchList) expire() { l.nextPoll.Store(nil) }

// hasChanged polls if that is due. Concurrent callers do not wait for the poll, unless the list has expired.
func (l *watchList) hasChanged() bool {
	now, due := time.Now(), l.nextPoll.Load()
	if due != nil && now.Before(*due) {
		return l.changed.Load()
	}
	l.mutex.Lock()
	files := l.files
	l.mutex.Unlock()
	next := now.Add(time.Duration(len(files)) * pollIntervalPerFile)
	if due != nil && !l.nextPoll.CompareAndSwap(due, &next) {
		return l.changed.Load()
	}
	if slices.ContainsFunc(files, func(file watchedFile) bool { return file.readKey() != file.key }) {
		l.changed.Store(true)
	}
	l.nextPoll.CompareAndSwap(nil, &next)
	return l.changed.Load()
}
