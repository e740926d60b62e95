package facts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"bunraku/agent/source"
	"bunraku/agent/system"
	"bunraku/compiler/psych"
	"bunraku/events/value"
)

// programLimit bounds one program among the external facts.
const programLimit = 5 * time.Minute

// External reads the facts in folders of data files and programs, then those
// in FACTER_ variables; a later one wins. A file that cannot be read is an
// error, since a catalog compiled without its facts may be another node's. A
// program that times out or is killed is an error too. A non-zero exit code is only
// passed to warn: many programs exit so, on purpose, where they do not apply.
func External(ctx context.Context, conf FacterConf, folders []string, warn func(error)) (*value.Hash, error) {
	var all *value.Hash
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil && !source.Missing(err) {
			return nil, err
		}
		for _, entry := range entries {
			if conf.blocksFile(entry.Name()) {
				continue
			}
			found, err := readExternal(ctx, filepath.Join(folder, entry.Name()), warn)
			if err != nil {
				return nil, fmt.Errorf("external facts: %w", err)
			}
			all = all.Merge(found)
		}
	}
	lowered := value.NewHashBuilder(all.Len())
	for name, fact := range all.All() {
		lowered.Put(strings.ToLower(fmt.Sprint(name)), fact)
	}
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		if name, found := strings.CutPrefix(strings.ToLower(name), "facter_"); found && name != "" {
			lowered.Put(name, value.String(text))
		}
	}
	return conf.RemoveBlocked(lowered.Hash()), nil
}

func readExternal(ctx context.Context, path string, warn func(error)) (*value.Hash, error) {
	info, err := os.Stat(path)
	extension := strings.ToLower(filepath.Ext(path))
	if err != nil || !info.Mode().IsRegular() || filepath.Base(path)[0] == '.' || extension == ".bak" || extension == ".orig" {
		return nil, nil
	}
	if extension != ".yaml" && extension != ".json" && extension != ".txt" {
		if info.Mode()&0o111 == 0 || extension == ".bat" || extension == ".cmd" || extension == ".ps1" || extension == ".exe" {
			return nil, nil
		}
		return runExternal(ctx, path, warn)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s is saved as UTF-16; save it as UTF-8", path)
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	var data value.Value
	switch {
	case extension == ".txt" || len(bytes.TrimSpace(text)) == 0:
		return assignments(string(text)), nil
	case extension == ".json":
		if data, err = value.ParseJSON(text); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	default:
		data, err = psych.Parse(path, string(text))
	}
	facts, isHash := data.(*value.Hash)
	if err == nil && !isHash && data != value.Undef && data != value.Bool(false) {
		err = errors.New(path + " does not hold a hash of facts")
	}
	return facts, err
}

// runExternal reads a program's output as YAML or JSON, or else as assignments.
func runExternal(ctx context.Context, path string, warn func(error)) (*value.Hash, error) {
	// Through a shell, so that a script without #! runs too. The variable keeps
	// a script that calls facter from running itself again.
	command := system.Command{Argv: []string{"/bin/sh", "-c", `"$0"`, path}, Env: []string{"INSIDE_FACTER=true"}, OnlyStdout: true, Timeout: programLimit}
	result, err := command.Run(ctx)
	// The shell either executes the program in place, or reports its signal as 128 plus the number.
	const shellSignalBase = 128
	switch signal := syscall.Signal(result.Code - shellSignalBase); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case result.Code < 0 || signal == syscall.SIGKILL || signal == syscall.SIGTERM:
		return nil, fmt.Errorf("%s was killed by a signal, so its output is incomplete", path)
	case result.Code != 0:
		warn(fmt.Errorf("%s exited with %d", path, result.Code))
	}
	data, _ := psych.Parse(path, result.Output)
	if facts, isHash := data.(*value.Hash); isHash {
		return facts, nil
	}
	return assignments(result.Output), nil
}

func assignments(text string) *value.Hash {
	var facts value.HashBuilder
	for line := range strings.Lines(strings.ToValidUTF8(text, "\uFFFD")) {
		if name, fact, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "="); name != "" && fact != "" && name[0] != '#' {
			facts.Put(name, value.String(fact))
		}
	}
	return facts.Hash()
}
