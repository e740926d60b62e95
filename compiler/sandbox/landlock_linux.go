package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The rights that a ruleset handles. Listing a directory is not among them, and executing needs the right to read.
const (
	fileAccess  = landlock.AccessFSReadFile | landlock.AccessFSWriteFile | landlock.AccessFSTruncate
	writeAccess = landlock.AccessFSWriteFile | landlock.AccessFSTruncate | landlock.AccessFSRemoveDir | landlock.AccessFSRemoveFile |
		landlock.AccessFSMakeDir | landlock.AccessFSMakeReg | landlock.AccessFSMakeSock | landlock.AccessFSMakeFifo |
		landlock.AccessFSMakeSym | landlock.AccessFSRefer
)

var allowedAccess = map[protection]uint64{unprotected: landlock.AccessFSReadFile | writeAccess, readOnly: landlock.AccessFSReadFile}

// LandlockVersion returns the kernel's Landlock ABI version, or an error that says why it has none.
func LandlockVersion() (int, error) {
	version, err := landlock.LandlockGetABIVersion()
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return 0, errors.New("the kernel has Landlock disabled: add landlock to its lsm= parameter")
	case err != nil:
		return 0, fmt.Errorf("the kernel has no Landlock, or a seccomp filter blocks it (%w)", err)
	}
	return version, nil
}

// rulesetBuilder adds the rules of one ruleset.
type rulesetBuilder struct {
	*Ruleset
	handledAccess uint64
}

func buildRuleset(policy Policy) (*Ruleset, error) {
	mounts, err := readMounts()
	if err != nil {
		return nil, err
	}
	root, err := buildPathTree(policy, mounts.findAliases)
	if err != nil {
		return nil, err
	}
	// This makes /dev an ancestor, whose block devices get no rule.
	root.insert("/dev/mem", denied)

	builder := rulesetBuilder{Ruleset: &Ruleset{root: root}}
	if version, unsupported := LandlockVersion(); unsupported == nil {
		if err := builder.createFile(version); err != nil {
			return nil, err
		}
		builder.createDirectories(policy.Directories)
	}
	return builder.Ruleset, builder.addRules("/", *root, denied)
}

func (b *rulesetBuilder) createFile(version int) error {
	b.handledAccess = allowedAccess[unprotected]
	if version < TruncateVersion {
		b.handledAccess &^= landlock.AccessFSTruncate
	}
	if version < 2 {
		b.handledAccess &^= landlock.AccessFSRefer
	}
	descriptor, err := landlock.LandlockCreateRuleset(&landlock.RulesetAttr{HandledAccessFS: b.handledAccess}, 0)
	if err != nil {
		return os.NewSyscallError("landlock_create_ruleset", err)
	}
	b.File = os.NewFile(uintptr(descriptor), "landlock-ruleset")
	if tempDir, _ := resolveLinks(os.TempDir()); b.root.find(tempDir).below != unprotected {
		b.TempDir = makeTempDir()
	}
	return nil
}

func (b *rulesetBuilder) createDirectories(paths []string) {
	for _, path := range paths {
		existing, _ := resolveLinks(path)
		for _, err := os.Lstat(existing); err != nil && existing != "/"; _, err = os.Lstat(existing) {
			existing = filepath.Dir(existing)
		}
		if b.root.find(existing).below != unprotected {
			_ = os.MkdirAll(path, 0o750) // Module code would fail in the same way, and report it.
		}
	}
}

// addRules grants path all that its node allows. inherited is the protection that the rules of its ancestors leave.
func (b *rulesetBuilder) addRules(path string, node pathNode, inherited protection) error {
	level := max(node.own, node.below)
	if level >= inherited && level == node.own {
		return nil
	}
	// O_NOFOLLOW, since a rule for a link would be one for its target.
	descriptor, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if isInaccessible(err) {
		return nil
	} else if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(descriptor)
	var status unix.Stat_t
	if unix.Fstat(descriptor, &status) != nil {
		return nil //nolint:nilerr // a broken mount is inaccessible with or without a rule
	}
	access := allowedAccess[level] & b.handledAccess
	switch status.Mode & unix.S_IFMT {
	case unix.S_IFLNK, unix.S_IFBLK:
		return nil
	case unix.S_IFDIR:
	default:
		access, level = allowedAccess[node.own]&b.handledAccess&fileAccess, node.own
	}
	if level < inherited && b.File != nil {
		err := landlock.LandlockAddPathBeneathRule(int(b.File.Fd()), &landlock.PathBeneathAttr{AllowedAccess: access, ParentFd: descriptor}, 0)
		// EBADFD is for an internal file system, such as a mounted namespace, which Landlock never restricts.
		if err != nil && !errors.Is(err, unix.EBADFD) {
			return &os.PathError{Op: "landlock_add_rule", Path: path, Err: err}
		}
	}
	if level == node.own {
		return nil
	}
	return b.addEntryRules(path, node, level)
}

func (b *rulesetBuilder) addEntryRules(path string, node pathNode, inherited protection) (err error) {
	listing := &directoryListing{path: path, node: node}
	b.ancestors = append(b.ancestors, listing)
	if listing.entries, err = listing.readEntries(); isInaccessible(err) {
		b.Unlistable = append(b.Unlistable, path)
	} else if err != nil {
		return err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(listing.entries)), maps.Keys(node.children))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := b.addRules(filepath.Join(path, name), node.child(name), inherited); err != nil {
			return err
		}
	}
	return nil
}

// isInaccessible reports whether err is due to the path, and not to a shortage of descriptors or memory.
func isInaccessible(err error) bool {
	return err != nil && !errors.Is(err, unix.EMFILE) && !errors.Is(err, unix.ENFILE) && !errors.Is(err, unix.ENOMEM)
}

// checkReadable decides by the open file, so no link or rename can change the answer.
func (r *Ruleset) checkReadable(file *os.File) error {
	descriptor := int(file.Fd())
	var status unix.Stat_t
	var fileSystem unix.Statfs_t
	path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", descriptor))
	if err = errors.Join(err, unix.Fstat(descriptor, &status), unix.Fstatfs(descriptor, &fileSystem)); err != nil {
		return err
	}
	isMemory := fileSystem.Type == unix.PROC_SUPER_MAGIC && slices.Contains([]string{"environ", "mem", "kcore"}, filepath.Base(path))
	// A pipe or a deleted file can only have been reached through /proc/PID/fd.
	isDescriptor := !filepath.IsAbs(path) || status.Nlink == 0
	if isMemory || isDescriptor || status.Mode&unix.S_IFMT == unix.S_IFBLK || r.root.find(path).own == denied {
		return unix.EACCES
	}
	return nil
}
