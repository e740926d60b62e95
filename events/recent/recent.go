// Package recent keeps the most recently used values.
package recent

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache holds entries up to a total size in bytes, and drops those that were used
// longest ago. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mutex    sync.Mutex
	room     int
	fading   bool
	capacity int
	sizeOf   func(K, V) int
	// One instance of the library serves all types. Go would otherwise compile
	// it again for each, in every package that can reach a cache.
	entries *simplelru.LRU[any, *entry]
}

type entry struct {
	value  any
	weight int
	used   time.Time
}

// entryOverhead is the bytes of the list element, map slot and entry behind each key.
const entryOverhead = 200

// NewCache returns an empty cache that holds up to maxBytes. sizeOf estimates the bytes
// that a key and its value retain. An entry that alone exceeds maxBytes is not kept.
func NewCache[K comparable, V any](maxBytes int, sizeOf func(K, V) int) *Cache[K, V] {
	c := &Cache[K, V]{room: maxBytes, capacity: maxBytes, sizeOf: sizeOf}
	// It fails only for a size below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ any, dropped *entry) { c.room += dropped.weight })
	return c
}

// Idle is how long a cache that is Fading keeps what nobody asks for.
const Idle = 3 * time.Minute

// Fading makes a new cache drop its idle entries whenever it takes another. It suits
// what is cheap to make again and soon superseded, which would otherwise fill any room.
func (c *Cache[K, V]) Fading() *Cache[K, V] {
	c.fading = true
	return c
}

// Get returns a key's value, and counts as a use.
func (c *Cache[K, V]) Get(key K) (v V, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	held, found := c.entries.Get(key)
	if found {
		c.touch(held)
		v, _ = held.value.(V)
	}
	return v, found
}

func (c *Cache[K, V]) touch(held *entry) {
	if c.fading {
		held.used = time.Now()
	}
}

// Remeasure updates the size of an entry whose value has changed, if the key is still there.
func (c *Cache[K, V]) Remeasure(key K) {
	c.mutex.Lock()
	held, found := c.entries.Peek(key)
	c.mutex.Unlock()
	if !found {
		return
	}
	v, _ := held.value.(V)
	weight := entryOverhead + c.sizeOf(key, v)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if current, _ := c.entries.Peek(key); current == held && held.weight != weight {
		c.add(key, &entry{value: v, weight: weight})
	}
}

// Add sets a key's value.
func (c *Cache[K, V]) Add(key K, v V) {
	weight := entryOverhead + c.sizeOf(key, v)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.add(key, &entry{value: v, weight: weight})
}

// AddIfAbsent returns the value that a key has, or else sets and returns v.
func (c *Cache[K, V]) AddIfAbsent(key K, v V) (_ V, wasThere bool) {
	weight := entryOverhead + c.sizeOf(key, v)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	held, wasThere := c.entries.Peek(key)
	if wasThere {
		v, _ = held.value.(V)
	} else {
		c.add(key, &entry{value: v, weight: weight})
	}
	return v, wasThere
}

func (c *Cache[K, V]) add(key K, added *entry) {
	c.touch(added)
	c.entries.Remove(key)
	if added.weight > c.capacity {
		return
	}
	c.entries.Add(key, added)
	for c.room -= added.weight; c.room < 0; {
		c.entries.RemoveOldest()
	}
	for c.fading {
		if _, oldest, found := c.entries.GetOldest(); !found || added.used.Sub(oldest.used) <= Idle {
			return
		}
		c.entries.RemoveOldest()
	}
}

// Remove drops a key.
func (c *Cache[K, V]) Remove(key K) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries.Remove(key)
}

// RemoveFunc drops the entries whose values match.
func (c *Cache[K, V]) RemoveFunc(matches func(V) bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, key := range c.entries.Keys() {
		held, _ := c.entries.Peek(key)
		if v, _ := held.value.(V); matches(v) {
			c.entries.Remove(key)
		}
	}
}

// Thin keeps only so many of the entries that are alike, the most recently used.
func (c *Cache[K, V]) Thin(keep int, alike func(K) bool) {
	for _, key := range slices.Backward(c.Keys()) {
		if alike(key) {
			if keep--; keep < 0 {
				c.Remove(key)
			}
		}
	}
}

// Keys lists the keys, the least recently used first.
func (c *Cache[K, V]) Keys() (keys []K) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, key := range c.entries.Keys() {
		keys = append(keys, key.(K))
	}
	return keys
}
