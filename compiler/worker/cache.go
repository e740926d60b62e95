package worker

import (
	"context"
	"sync"
	"sync/atomic"

	"bunraku/events/recent"
)

// cache keeps the most recently used values up to a number of bytes, and loads
// each once however many ask at a time.
type cache[K comparable, V any] struct {
	entries *recent.Cache[K, *cacheEntry[V]]
}

type cacheEntry[V any] struct {
	load func() (V, error)
	// value is set once load has succeeded.
	value atomic.Pointer[V]
}

func newCache[K comparable, V any](maxBytes int, sizeOf func(K, V) int) *cache[K, V] {
	return &cache[K, V]{recent.NewCache(maxBytes, func(key K, entry *cacheEntry[V]) int {
		if loaded := entry.value.Load(); loaded != nil {
			return sizeOf(key, *loaded)
		}
		return 0
	})}
}

func (c *cache[K, V]) fading() *cache[K, V] {
	c.entries.Fading()
	return c
}

// get returns a key's value. A failure is not kept. Others may be waiting for
// the load, so it outlives the context of the caller that began it.
func (c *cache[K, V]) get(ctx context.Context, key K, load func(context.Context) (V, error)) (V, error) {
	entry, found := c.entries.Get(key)
	if !found {
		entry = &cacheEntry[V]{load: sync.OnceValues(func() (V, error) { return load(context.WithoutCancel(ctx)) })}
		entry, _ = c.entries.AddIfAbsent(key, entry)
	}
	if loaded := entry.value.Load(); loaded != nil {
		return *loaded, nil
	}
	loaded, err := entry.load()
	if err != nil {
		c.entries.Remove(key)
	} else if entry.value.CompareAndSwap(nil, &loaded) {
		c.entries.Remeasure(key)
	}
	return loaded, err
}

func (c *cache[K, V]) put(key K, v V) {
	entry := &cacheEntry[V]{}
	entry.value.Store(&v)
	c.entries.Add(key, entry)
}
