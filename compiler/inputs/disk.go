package inputs

import "os"

// Disk is the Tree of a compile without a server: this machine's files, read in place.
type Disk struct{}

// Covers implements Tree.
func (Disk) Covers(string) bool { return true }

// IsDir implements Tree.
func (Disk) IsDir(path string) (bool, error) {
	info, err := os.Stat(path)
	return err == nil && info.IsDir(), err
}

// ReadDir implements Tree.
func (Disk) ReadDir(path string) ([]string, error) {
	entries, err := os.ReadDir(path)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// ReadFile implements Tree.
func (Disk) ReadFile(path string) ([]byte, error) { return os.ReadFile(path) }

// DiskRoot implements Tree.
func (Disk) DiskRoot() (string, error) { return "", nil }
