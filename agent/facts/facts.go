// Package facts describes this host with Facter 4's names and shapes: core
// facts in Go, and external ones from files, programs and the environment.
package facts

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bunraku/agent/system"
	"bunraku/events/value"
)

const (
	// facterVersion is the release of Facter whose facts ours follow.
	facterVersion = "4.10.0"
	// probeLimit bounds each command that a core fact needs.
	probeLimit = 10 * time.Second
)

// Machine is a host, seen through the files below Root.
type Machine struct{ Root string }

// Local is this host.
var Local = Machine{Root: "/"}

// Core returns the structured core facts. What cannot be found out is left out.
func (m Machine) Core(ctx context.Context) *value.Hash {
	go virtWhat()
	var names unix.Utsname
	_ = unix.Uname(&names) // It fails only for a bad address.
	kernel, release := unix.ByteSliceToString(names.Sysname[:]), unix.ByteSliceToString(names.Release[:])
	hardware := unix.ByteSliceToString(names.Machine[:])
	version := release[:len(release)-len(strings.TrimLeft(release, "0123456789."))]
	parts := strings.Split(strings.TrimSuffix(version, "."), ".")
	zone, _ := time.Now().Zone()

	all := table{"fips_enabled": value.Bool(m.read("proc/sys/crypto/fips_enabled") == "1")}
	all.text("kernel", kernel)
	all.text("kernelrelease", release)
	all.text("kernelversion", strings.Join(parts[:min(3, len(parts))], "."))
	all.text("kernelmajversion", strings.Join(parts[:min(2, len(parts))], "."))
	all.text("facterversion", facterVersion)
	all.text("aio_agent_version", m.read("opt/puppetlabs/puppet/VERSION"))
	all.text("path", os.Getenv("PATH"))
	all.text("timezone", zone)
	all.text("filesystems", m.filesystems())
	all.nest("os", m.operatingSystem(kernel, hardware))
	all.nest("identity", identity(ctx))
	all.nest("memory", m.memory())
	all.nest("processors", m.processors(probe(ctx, "uname", "-p")))
	all.nest("load_averages", m.loadAverages())
	all.nest("system_uptime", m.uptime())
	all.nest("dmi", m.dmi())
	all.nest("networking", m.networking(ctx))
	all.nest("ssh", m.ssh())
	m.addStorage(ctx, all)
	m.addVirtualization(ctx, all)
	return all.hash()
}

func identity(ctx context.Context) table {
	var accounts system.Accounts
	who := table{"uid": value.Int(os.Getuid()), "gid": value.Int(os.Getgid()), "privileged": value.Bool(os.Getuid() == 0)}
	who.text("user", accounts.Name(ctx, "passwd", os.Getuid()))
	who.text("group", accounts.Name(ctx, "group", os.Getgid()))
	return who
}

// table collects one level of facts. Its setters leave out what is empty.
type table map[string]value.Value

func (t table) text(name, text string) {
	if text != "" {
		t[name] = value.String(strings.ToValidUTF8(text, "\uFFFD"))
	}
}

func (t table) nest(name string, inner table) {
	if len(inner) > 0 {
		t[name] = inner.hash()
	}
}

// size sets a number of bytes, and the same for people to read.
func (t table) size(name string, bytes int64) {
	t[name+"_bytes"] = value.Int(bytes)
	amount, unit := float64(bytes), -1
	for ; amount >= 1024-0.005; unit++ {
		amount /= 1024
	}
	if unit < 0 {
		t.text(name, fmt.Sprintf("%d bytes", bytes))
	} else {
		t.text(name, fmt.Sprintf("%.2f %ciB", amount, "KMGTPE"[unit]))
	}
}

func (t table) capacity(used, total int64) {
	switch used {
	case total:
		t.text("capacity", "100%")
	case 0:
		t.text("capacity", "0%")
	default:
		t.text("capacity", fmt.Sprintf("%.2f%%", 100*float64(used)/float64(total)))
	}
}

// hash sorts the names, as Facter does.
func (t table) hash() *value.Hash {
	builder := value.NewHashBuilder(len(t))
	for _, name := range slices.Sorted(maps.Keys(t)) {
		builder.Put(name, t[name])
	}
	return builder.Hash()
}

func (m Machine) path(parts ...string) string { return filepath.Join(m.Root, filepath.Join(parts...)) }

// read returns a file's trimmed text, or "".
func (m Machine) read(parts ...string) string {
	text, _ := os.ReadFile(m.path(parts...))
	return strings.TrimSpace(string(text))
}

func (m Machine) exists(parts ...string) bool {
	_, err := os.Stat(m.path(parts...))
	return err == nil
}

func (m Machine) list(parts ...string) []string {
	entries, _ := os.ReadDir(m.path(parts...))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// probe returns a command's trimmed output, or "" if it is missing or fails.
func probe(ctx context.Context, argv ...string) string {
	output, err := system.Command{Argv: argv, OnlyStdout: true, Timeout: probeLimit}.Check(ctx)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(output)
}

// settings reads lines of a name, a separator and a value, which may be quoted.
func settings(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if name, setting, ok := strings.Cut(line, separator); ok {
			found[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(setting), `"'`)
		}
	}
	return found
}

// leadingNumber reads the digits that text starts with.
func leadingNumber(text string) int64 {
	number, _ := strconv.ParseInt(text[:len(text)-len(strings.TrimLeft(text, "-0123456789"))], 10, 64)
	return number
}
