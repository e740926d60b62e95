package recent

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheLeastRecentlyUsedMakeRoom(t *testing.T) {
	cache := NewCache(10_000, func(_ string, kilobytes int) int { return 1000*kilobytes - entryOverhead })
	expect := func(keys ...string) {
		t.Helper()
		if got := cache.Keys(); !slices.Equal(got, keys) {
			t.Errorf("the cache holds %v, not %v", got, keys)
		}
	}
	cache.Add("a", 4)
	cache.Add("b", 4)
	cache.Get("a")
	cache.Add("c", 4)
	expect("a", "c")
	cache.Add("a", 6)
	if held, wasThere := cache.AddIfAbsent("a", 5); held != 6 || !wasThere {
		t.Errorf("a is %d, %v", held, wasThere)
	}
	expect("c", "a")
	cache.Remove("a")
	cache.Add("d", 6)
	expect("c", "d")
	cache.Add("too heavy", 11)
	expect("c", "d")
}

func TestThinningSparesWhatIsUnlike(t *testing.T) {
	cache := NewCache(10_000, FixedSize[int, int])
	for key := range 7 {
		cache.Add(key, key)
	}
	cache.Get(0)
	cache.Thin(2, func(key int) bool { return key%2 == 0 })
	if got := cache.Keys(); !slices.Equal(got, []int{1, 3, 5, 6, 0}) {
		t.Errorf("the cache holds %v", got)
	}
}

func TestOnlyAFadingCacheDropsWhatIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for cache, want := range map[*Cache[string, int]][]string{
			NewCache(10_000, FixedSize[string, int]):          {"idle", "used", "new"},
			NewCache(10_000, FixedSize[string, int]).Fading(): {"used", "new"},
		} {
			cache.Add("used", 1)
			cache.Add("idle", 2)
			time.Sleep(Idle)
			cache.Get("used")
			time.Sleep(time.Second)
			cache.Add("new", 3)
			if got := cache.Keys(); !slices.Equal(got, want) {
				t.Errorf("the cache holds %v, not %v", got, want)
			}
		}
	})
}
