package rubyproc

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"bunraku/compiler/sandbox"
)

// forkRequest follows the descriptors that fork.rb receives.
type forkRequest struct {
	TempDir  string         `json:"temp_dir,omitzero"`
	Syscalls map[string]int `json:"syscalls"`
}

// Fork makes a copy of a process that waits in Bunraku.serve_forks. The copy
// shares its memory and is ready in milliseconds. A ruleset that is not nil
// confines the copy, in a Landlock domain of its own; the process itself must
// then have been started with an empty ruleset.
func (p *Process) Fork(deadline time.Time, ruleset *sandbox.Ruleset) (_ *Process, err error) {
	fork, socket, err := connect(&tail{})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	defer func() {
		if err != nil {
			fork.Close()
		}
	}()
	statusReader, statusWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(fork.output, statusReader) // a failure only shortens the explanation
		statusReader.Close()
		close(fork.exited)
	}()
	pid, err := p.requestFork(deadline, ruleset, socket, statusWriter)
	statusWriter.Close()
	if err != nil {
		return nil, err
	} else if pid == 0 {
		return nil, fork.explain(io.EOF)
	}
	if fork.process, err = os.FindProcess(pid); err != nil {
		return nil, err
	}
	if fork.statm, err = os.Open(fmt.Sprintf("/proc/%d/statm", pid)); os.IsNotExist(err) {
		err = fork.explain(err)
	}
	if err != nil {
		return nil, err
	}
	return fork, nil
}

// requestFork returns the fork's process ID, or zero if it failed before it had one to report.
func (p *Process) requestFork(deadline time.Time, ruleset *sandbox.Ruleset, files ...*os.File) (pid int, err error) {
	request := forkRequest{Syscalls: sandbox.ForkSyscalls}
	if ruleset != nil && ruleset.File != nil {
		files, request.TempDir = append(files, ruleset.File), ruleset.TempDir
	}
	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	if _, _, err := p.socket.WriteMsgUnix([]byte{0}, syscall.UnixRights(descriptors...), nil); err != nil {
		return 0, p.explain(err)
	}
	if err := p.SendJSON(request); err != nil {
		return 0, err
	}
	err = p.ReceiveJSON(deadline, &pid)
	return pid, err
}

// Memory returns the bytes that a fork has in RAM, shared ones included.
func (p *Process) Memory() (int64, error) {
	var buffer [128]byte
	size, err := p.statm.ReadAt(buffer[:], 0)
	fields := strings.Fields(string(buffer[:size]))
	if len(fields) < 2 {
		return 0, fmt.Errorf("reading the memory of a Ruby process: %w", err)
	}
	pages, err := strconv.ParseInt(fields[1], 10, 64)
	return pages * int64(os.Getpagesize()), err
}
