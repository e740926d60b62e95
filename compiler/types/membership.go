package types

import (
	"hash/maphash"
	"math"
	"slices"

	"bunraku/events/value"
)

// newMembershipTest returns a function that reports whether a value is
// RubyEquals to one of members. That function can panic with an *Abort.
func newMembershipTest(members value.Array) func(value.Value) bool {
	// Hashing reads a value in full, also a hash of facts, so a few members are scanned.
	const maxScannedCount = 16
	if len(members) <= maxScannedCount {
		return func(v value.Value) bool {
			return slices.ContainsFunc(members, func(member value.Value) bool { return RubyEquals(v, member) })
		}
	}
	buckets, g := map[uint64]value.Array{}, new(guard)
	for _, member := range members {
		sum, _ := hashLoosely(member)
		buckets[sum] = append(buckets[sum], member)
	}
	return func(v value.Value) bool {
		sum, itemCount := hashLoosely(v)
		return slices.ContainsFunc(buckets[sum], func(member value.Value) bool {
			g.addSteps(itemCount)
			return RubyEquals(v, member)
		})
	}
}

var looseHashSeed = maphash.MakeSeed()

// hashLoosely returns a hash that is the same for values that are RubyEquals, and the number of items in v.
func hashLoosely(v value.Value) (sum uint64, itemCount int) {
	itemCount = 1
	switch v := v.(type) {
	case value.String:
		sum = maphash.String(looseHashSeed, string(v))
	case value.Int, value.Float, value.BigInt, Timestamp, Timespan:
		// A time equals the Integer of its whole seconds.
		sum = maphash.Comparable(looseHashSeed, int64(math.Floor(FloatOf(secondsLike(v, value.Int(0))))))
	case Resource:
		sum = maphash.String(looseHashSeed, v.Title)
	case Class:
		sum = maphash.String(looseHashSeed, v.ClassName)
	case value.Array:
		for _, item := range v {
			itemSum, count := hashLoosely(item)
			sum, itemCount = maphash.Comparable(looseHashSeed, [2]uint64{sum, itemSum}), itemCount+count
		}
	case *value.Hash:
		for key, item := range v.All() {
			entrySum, count := hashLoosely(value.Array{key, item})
			sum, itemCount = sum+entrySum, itemCount+count
		}
	}
	return sum, itemCount
}
