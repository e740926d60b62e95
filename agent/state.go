package agent

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"time"

	"bunraku/agent/source"
	"bunraku/agent/system"
	"bunraku/agent/transaction"
)

const (
	stateFormat = 1
	// remembered is how long a resource's history outlives it. Monthly schedules need 31 days.
	remembered = 32 * 24 * time.Hour
)

// state is what one run leaves for the next. Losing it costs no more than a
// scheduled resource that is applied early, or a repeated download.
type state struct {
	Format int `json:"format"`
	// PluginEnvironment is the one whose plug-ins were synced last.
	PluginEnvironment string               `json:"plugin_environment"`
	Resources         transaction.History  `json:"resources"`
	WebChecksums      source.ChecksumCache `json:"web_checksums,omitempty"`
}

func newState() state {
	return state{Format: stateFormat, Resources: transaction.History{}, WebChecksums: source.ChecksumCache{}}
}

// readState returns an empty state, along with the error, if the file is damaged.
func readState(path string) (state, error) {
	read := newState()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return read, nil
	} else if err == nil {
		err = json.Unmarshal(text, &read)
	}
	if read.Format > stateFormat || err == nil && (read.Resources == nil || read.WebChecksums == nil) {
		err = fmt.Errorf("its format is %d, and this release knows %d", read.Format, stateFormat)
	}
	if err != nil {
		return newState(), fmt.Errorf("%s: %w", path, err)
	}
	return read, nil
}

func (s state) write(path string) error {
	oldest := time.Now().Add(-remembered).Unix()
	maps.DeleteFunc(s.Resources, func(ref string, memory transaction.Memory) bool { return memory.Checked < oldest })
	maps.DeleteFunc(s.WebChecksums, func(_ string, cached source.CachedChecksum) bool { return cached.Checked < oldest })
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return system.WriteFile(path, text, 0o600)
}
