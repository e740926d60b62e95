package modules

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/syntax"
	"bunraku/events/value"
)

// Cache holds what was parsed, by content, for all environments and deploys.
// An entry lasts as long as some environment keeps it.
type Cache struct {
	mutex   sync.Mutex
	entries map[cacheKey]weak.Pointer[Parsed]
}

type cacheKey struct {
	format string
	digest [sha256.Size]byte
}

// Parsed is what one text gave: code or data, and diagnostics that name no file.
type Parsed struct {
	once    sync.Once
	Program *syntax.Program
	Data    value.Value
	// Binaries are the strings within Data that are bytes, and not text.
	Binaries []value.String
	Problems diagnostic.List
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{entries: map[cacheKey]weak.Pointer[Parsed]{}} }

// Get returns the entry for a text in some format, calling parse to fill a new one.
func (c *Cache) Get(format string, digest [sha256.Size]byte, parse func(*Parsed)) *Parsed {
	key := cacheKey{format, digest}
	c.mutex.Lock()
	entry := c.entries[key].Value()
	if entry == nil {
		entry = &Parsed{}
		c.entries[key] = weak.Make(entry)
		runtime.AddCleanup(entry, c.forget, key)
	}
	c.mutex.Unlock()
	entry.once.Do(func() { parse(entry) })
	return entry
}

func (c *Cache) forget(key cacheKey) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries[key].Value() == nil {
		delete(c.entries, key)
	}
}
