package store

import "path/filepath"

// IsClusterMember reports whether other servers, with disks of their own, write to the same log.
func (s *Store) IsClusterMember() bool { return s.folder != nil && s.folder.Mode == Member }

// LocalPath returns the path of a file in this server's data directory. A worker has none.
func (s *Store) LocalPath(name string) string { return filepath.Join(s.folder.path, name) }
