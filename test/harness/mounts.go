package harness

import (
	"os/exec"
	"strconv"
)

// withBindMounts makes command run in a private mount namespace that has the
// given mounts, keyed by mount point. The process keeps its PID.
func withBindMounts(command *exec.Cmd, mounts map[string]string) *exec.Cmd {
	const script = `mount --bind "$1" "$2" && shift 2 && exec "$@"`
	for mountPoint, source := range mounts {
		command.Args = append([]string{"unshare", "--mount", "sh", "-c", script, "sh", source, mountPoint}, command.Args...)
		command.Path, command.Err = exec.LookPath("unshare")
	}
	return command
}

// RunInMountNamespace runs a program, such as umount, in the private mount
// namespace of a server that has BindMounts, and requires success.
func (s *Server) RunInMountNamespace(args ...string) {
	s.t.Helper()
	if len(s.BindMounts) == 0 {
		s.t.Fatal("the server has no BindMounts, so it shares the test's mount namespace")
	}
	result := Finish(s.t, exec.Command("nsenter", append([]string{"--target", strconv.Itoa(s.Pid()), "--mount"}, args...)...))
	if result.ExitCode != 0 {
		s.t.Fatalf("%v: exit code %d: %s", args, result.ExitCode, result.Stderr)
	}
}
