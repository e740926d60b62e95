//go:build !linux

package facts

// spaceOf is never asked: only Linux lists its mounts in /proc. Elsewhere Facter gives them.
func spaceOf(string) space { return space{} }
