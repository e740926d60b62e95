package agent

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"bunraku/agent/system"
)

var (
	// ErrLocked says that another run, ours or a stock agent's, is in progress.
	ErrLocked = errors.New("another run is in progress")
	// ErrDisabled says that an administrator has stopped all runs.
	ErrDisabled = errors.New("runs are disabled")
)

const (
	processName = "/proc/self/comm"
	// lockedName is this process's name during a run. A stock agent takes the
	// lock for stale unless its holder is called puppet, or puppet-something.
	lockedName = "puppet-bunraku"
)

// lock takes Puppet's run lock, which is a file that holds a process ID.
func lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	// Among our own runs the kernel decides, and forgets a holder that dies.
	guard, err := os.OpenFile(path+".guard", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(guard.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		guard.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("%w (%s)", ErrLocked, path)
		}
		return nil, err
	}
	// Where a process cannot rename itself, only our own runs are kept out.
	name, _ := os.ReadFile(processName)
	_ = os.WriteFile(processName, []byte(lockedName), 0)
	release := func() {
		_ = os.WriteFile(processName, []byte(strings.TrimSpace(string(name))), 0)
		guard.Close()
	}
	if err := claim(path); err != nil {
		release()
		return nil, err
	}
	return func() {
		_ = os.Remove(path) // If it stays, the next run finds it stale.
		release()
	}, nil
}

func claim(path string) error {
	if text, err := os.ReadFile(path); err == nil {
		if pid, _ := strconv.Atoi(strings.TrimSpace(string(text))); isStockAgent(pid) {
			return fmt.Errorf("%w (process %d holds %s)", ErrLocked, pid, path)
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// A link appears whole, and only if no stock agent has just been quicker.
	staged := path + ".new"
	defer os.Remove(staged)
	if err := os.WriteFile(staged, []byte(strconv.Itoa(os.Getpid())), 0o644); err != nil {
		return err
	}
	err := os.Link(staged, path)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w (%s)", ErrLocked, path)
	}
	return err
}

// isStockAgent tells a live holder from a process that has been given a dead one's ID.
func isStockAgent(pid int) bool {
	if pid <= 0 || pid == os.Getpid() || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return false
	}
	arguments, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	name, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
	return err != nil || strings.Contains(string(arguments), "puppet") && !strings.Contains(string(name), "bunraku")
}

// disabledFile is the content of Puppet's agent_disabled.lock.
type disabledFile struct {
	Message string `json:"disabled_message"`
}

// Disable stops all runs, a stock agent's too, until Enable.
func (a *Agent) Disable(reason string) error {
	text, err := json.Marshal(disabledFile{reason})
	if err != nil {
		return err
	}
	return system.WriteFile(a.Paths.Disabled, text, 0o644)
}

// Enable undoes Disable.
func (a *Agent) Enable() error {
	if err := os.Remove(a.Paths.Disabled); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// begin takes the lock for a run. The error may be ErrDisabled or ErrLocked.
func (a *Agent) begin() (unlock func(), err error) {
	text, err := os.ReadFile(a.Paths.Disabled)
	if errors.Is(err, fs.ErrNotExist) {
		return lock(a.Paths.Lock)
	} else if err != nil {
		return nil, err
	}
	disabled := disabledFile{"no reason was given"}
	_ = json.Unmarshal(text, &disabled) // The file disables, whatever it holds.
	return nil, fmt.Errorf("%w: %s; `bunraku agent --enable` allows them again", ErrDisabled, disabled.Message)
}
