package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// ForkSyscalls are the numbers of the system calls that a program needs to confine its own forks.
var ForkSyscalls = map[string]int{"prctl": unix.SYS_PRCTL, "landlock_restrict_self": unix.SYS_LANDLOCK_RESTRICT_SELF}

// bypassCapabilities let root read another process's memory, or files by other means than their paths.
var bypassCapabilities = []int{
	unix.CAP_SYS_PTRACE, unix.CAP_SYS_ADMIN, unix.CAP_PERFMON, unix.CAP_BPF, unix.CAP_SYS_RAWIO, unix.CAP_SYS_MODULE,
	unix.CAP_SYS_BOOT, unix.CAP_MKNOD, unix.CAP_DAC_READ_SEARCH, unix.CAP_CHECKPOINT_RESTORE,
}

// protectProcess closes the ways from a child into this process.
var protectProcess = sync.OnceValue(func() error {
	// A child shares a Landlock domain with the thread that started it, and could trace that thread until it exits.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	// Go sets close-on-exec on its own descriptors, but not on those that this process inherited.
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if descriptor, _ := strconv.Atoi(entry.Name()); descriptor > unix.Stderr {
			unix.CloseOnExec(descriptor)
		}
	}
	return err
})

// startRestricted starts command from a restricted thread. ruleset may be nil.
func startRestricted(command *exec.Cmd, ruleset *os.File) error {
	return runOnDisposableThread(func() error {
		if err := restrictThread(ruleset); err != nil {
			return fmt.Errorf("confining %s: %w", command.Path, err)
		}
		return command.Start()
	})
}

// runOnDisposableThread calls run on a thread that exits afterwards.
func runOnDisposableThread(run func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- run()
			return
		}
		// The main thread never exits. While it is locked here, the next goroutine gets another.
		defer runtime.UnlockOSThread()
		result <- runOnDisposableThread(run)
	}()
	return <-result
}

func restrictThread(ruleset *os.File) error {
	if err := protectProcess(); err != nil {
		return err
	}
	// Without Landlock, the restrictions below would protect no file, and would only disable sudo.
	if _, unsupported := LandlockVersion(); unsupported != nil {
		return nil //nolint:nilerr // status reports it
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if err := dropCapabilities(); err != nil || ruleset == nil {
		return err
	}
	defer runtime.KeepAlive(ruleset)
	return os.NewSyscallError("landlock_restrict_self", landlock.LandlockRestrictSelf(int(ruleset.Fd()), 0))
}

// dropCapabilities removes bypassCapabilities from this thread. With no_new_privs, exec cannot restore them.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	previous := sets
	for _, capability := range bypassCapabilities {
		set, bit := &sets[capability/32], uint32(1)<<(capability%32)
		set.Effective &^= bit
		set.Permitted &^= bit
		set.Inheritable &^= bit
	}
	if sets == previous {
		return nil
	}
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}
