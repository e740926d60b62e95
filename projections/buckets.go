package projections

import (
	"slices"

	"bunraku/events"
)

// A Bucket lists a node's latest files up to these limits. BucketBytes also limits BucketUsage.
const (
	BucketFiles = 2000
	BucketBytes = 1 << 30
)

// Bucket is the files that one node has backed up, newest first.
type Bucket []*events.FileBackedUp

// Find returns the file with a checksum such as sha256/1f…, or nil.
func (b Bucket) Find(checksum string) *events.FileBackedUp {
	if at := slices.IndexFunc(b, func(file *events.FileBackedUp) bool { return file.Checksum == checksum }); at >= 0 {
		return b[at]
	}
	return nil
}

func (s *State) applyBackup(event events.Event) {
	added, ok := event.Body.(*events.FileBackedUp)
	if !ok {
		return
	}
	bucket, size := Bucket{added}, added.Size
	for _, file := range s.Buckets.Get(event.Node) {
		if file.Checksum == added.Checksum {
			continue
		}
		if size += file.Size; size > BucketBytes || len(bucket) == BucketFiles {
			break
		}
		bucket = append(bucket, file)
	}
	s.Buckets = s.Buckets.With(event.Node, bucket)
}
