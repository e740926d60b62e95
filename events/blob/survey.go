package blob

import (
	"context"
	"errors"
	"strings"
	"time"

	"bunraku/events"
	"bunraku/events/internal/squeeze"
	"bunraku/events/stream"
)

// Survey is every blob and what it links to, each checked against its address.
type Survey struct {
	store *Store
	visit func(packed []byte) error
	// numbers indexes blobs, which keeps the links small.
	numbers map[events.Blob]int32
	blobs   []surveyed
	// passed is the last sequence that the pass over the replica reached.
	passed uint64
}

type surveyed struct {
	address events.Blob
	// sequence is zero for a blob that has only been linked to.
	sequence uint64
	written  int64
	links    []int32
	split    bool
	needed   bool
}

// Survey reads all blobs, and passes each to visit as it is stored.
func (s *Store) Survey(ctx context.Context, visit func(packed []byte) error) (*Survey, error) {
	survey := &Survey{store: s, visit: visit, numbers: map[events.Blob]int32{}}
	extent, err := s.stream.Extent(ctx)
	if err != nil {
		return nil, err
	}
	// What this pass misses, on a replica that is behind or damaged, Need fetches.
	for next := max(extent.First, 1); next <= extent.Last; {
		batch, err := s.stream.Batch(ctx, next)
		if err != nil || len(batch) == 0 {
			return survey, err
		}
		for _, message := range batch {
			survey.passed, next = message.Sequence, message.Sequence+1
			if found, intact := s.check(message); intact {
				if err := survey.add(found); err != nil {
					return nil, err
				}
			}
		}
	}
	return survey, nil
}

// stored is a blob as the stream has it.
type stored struct {
	address  events.Blob
	sequence uint64
	cached
	encoded []byte
}

func (s *Store) check(message stream.Message) (found stored, intact bool) {
	found = stored{sequence: message.Sequence, written: message.Time}
	var err error
	if found.packed, err = s.stream.Plain(message); err == nil {
		found.encoded, err = squeeze.Unpack(found.packed)
	}
	found.address = events.Blob(events.Sum(found.encoded))
	return found, err == nil && found.address.String() == strings.TrimPrefix(message.Subject, subjectPrefix)
}

func (v *Survey) number(address events.Blob) int32 {
	number, known := v.numbers[address]
	if !known {
		number = int32(len(v.blobs))
		v.numbers[address], v.blobs = number, append(v.blobs, surveyed{address: address})
	}
	return number
}

func (v *Survey) numberAll(addresses []events.Blob) []int32 {
	numbers := make([]int32, len(addresses))
	for i, address := range addresses {
		numbers[i] = v.number(address)
	}
	return numbers
}

func (v *Survey) add(found stored) error {
	decoded, err := decodeFrame(found.encoded)
	if err != nil {
		return err
	}
	number, links := v.number(found.address), v.numberAll(decoded.links)
	blob := &v.blobs[number]
	blob.sequence, blob.written, blob.links, blob.split = found.sequence, found.written.Unix(), links, decoded.kind == split
	return v.visit(found.packed)
}

// Need marks blobs, and all that they link to, as in use. It returns those that are not there.
func (v *Survey) Need(ctx context.Context, addresses []events.Blob) (missing []events.Blob, err error) {
	for pending := v.numberAll(addresses); len(pending) > 0; {
		number := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if v.blobs[number].needed {
			continue
		}
		v.blobs[number].needed = true
		links, err := v.linksOf(ctx, number)
		if errors.Is(err, ErrNotFound) {
			missing = append(missing, v.blobs[number].address)
		} else if err != nil {
			return nil, err
		}
		pending = append(pending, links...)
	}
	return missing, nil
}

func (v *Survey) linksOf(ctx context.Context, number int32) ([]int32, error) {
	address := v.blobs[number].address
	if v.blobs[number].sequence == 0 {
		found, err := v.store.fetch(ctx, address)
		if err == nil && v.store.stream.OwnCopy && found.sequence < v.passed {
			err = v.store.stream.Damagef("this member's copy of blob %s is missing or altered", address)
		} else if err == nil {
			err = v.add(found)
		}
		if err != nil {
			return nil, err
		}
	}
	links := v.blobs[number].links
	if !v.blobs[number].split {
		return links, nil
	}
	_, named, err := v.store.open(ctx, address)
	return append(v.numberAll(named), links...), err
}

// Count returns how many blobs there are, and how many of them are not in use.
func (v *Survey) Count() (all, unused int) {
	for _, blob := range v.blobs {
		if blob.sequence != 0 {
			if all++; !blob.needed {
				unused++
			}
		}
	}
	return all, unused
}

// Collect deletes the blobs that are not in use and were last written before a
// time, which must be well over Fresh ago. It returns how many there were.
// With isOnlyWriter, it also deletes the unused blobs written before Open, whatever their age.
func (v *Survey) Collect(ctx context.Context, before time.Time, isOnlyWriter bool) (deleted int, err error) {
	// A young blob may be about to be named by an event.
	var young []events.Blob
	for _, blob := range v.blobs {
		isFromEarlierRun := isOnlyWriter && blob.sequence <= v.store.openSequence
		if blob.sequence != 0 && blob.written >= before.Unix() && !isFromEarlierRun {
			young = append(young, blob.address)
		}
	}
	if _, err := v.Need(ctx, young); err != nil {
		return 0, err
	}
	for _, blob := range v.blobs {
		if blob.sequence != 0 && !blob.needed {
			// By sequence: if the blob has been written again since, the new copy stays.
			if err := v.store.stream.Delete(ctx, blob.sequence); err != nil {
				return deleted, err
			}
			v.store.cache.Remove(blob.address)
			deleted++
		}
	}
	return deleted, nil
}

// Copy stores a blob as a survey of another store gave it.
func (s *Store) Copy(ctx context.Context, packed []byte) error {
	encoded, err := squeeze.Unpack(packed)
	if err != nil {
		return err
	}
	return s.publish(ctx, events.Blob(events.Sum(encoded)), packed)
}
