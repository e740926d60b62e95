package facts

import "golang.org/x/sys/unix"

func spaceOf(path string) space {
	var stats unix.Statfs_t
	if unix.Statfs(path, &stats) != nil {
		return space{}
	}
	bytes := func(blocks uint64) int64 { return int64(blocks * uint64(stats.Frsize)) }
	return space{total: bytes(stats.Blocks), free: bytes(stats.Bfree), available: bytes(stats.Bavail)}
}
