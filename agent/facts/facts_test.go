package facts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bunraku/agent/system"
	"bunraku/events/value"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		mode := os.FileMode(0o644)
		if strings.HasSuffix(name, ".sh") {
			mode = 0o755
		}
		if err := system.WriteFile(filepath.Join(root, name), []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func expect(t *testing.T, facts *value.Hash, want map[string]string) {
	t.Helper()
	for path, text := range want {
		if got, err := value.AppendJSON(nil, value.Dig(facts, strings.Split(path, ".")...)); err != nil || string(got) != text {
			t.Errorf("%s is %s, want %s (%v)", path, got, text, err)
		}
	}
}

// The facts of a real host are compared with Facter's in the end-to-end tests.
func TestAnotherKindOfHost(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	core := Machine{Root: folderOf(t, map[string]string{
		"etc/os-release":                   "NAME=\"Rocky Linux\"\nID=\"rocky\"\nVERSION_ID=\"9.4\"\n",
		"etc/redhat-release":               "Rocky Linux release 9.4 (Blue Onyx)\n",
		"etc/selinux/config":               "SELINUX=enforcing\nSELINUXTYPE=targeted\n",
		"sys/fs/selinux/enforce":           "0",
		"proc/meminfo":                     "MemTotal: 2097152 kB\nMemAvailable: 524288 kB\nSwapTotal: 1024 kB\nSwapFree: 1024 kB\n",
		"proc/uptime":                      "90000.5 1",
		"sys/class/dmi/id/bios_vendor":     "Amazon EC2\n",
		"sys/class/dmi/id/chassis_type":    "23\n",
		"sys/block/sdx/device/model":       "Disk\n",
		"sys/block/sdx/size":               "2097152",
		"sys/block/sdx/sdx1/size":          "1",
		"proc/self/mounts":                 "/dev/sdx1 /my\\040disk xfs rw,noatime 0 0\nproc /proc proc rw 0 0\n",
		"etc/ssh/ssh_host_ed25519_key.pub": "ssh-ed25519 YWJj root@host\n",
	})}.Core(t.Context())
	expect(t, core, map[string]string{
		"os.name": `"Rocky"`, "os.family": `"RedHat"`, "os.release": `{"full":"9.4","major":"9","minor":"4"}`, "os.distro.codename": `"Blue Onyx"`,
		"os.selinux.current_mode": `"permissive"`, "memory.system.used": `"1.50 GiB"`, "memory.system.capacity": `"75.00%"`, "memory.swap.used": `"0 bytes"`,
		"system_uptime.uptime": `"1 day"`, "virtual": `"kvm"`, "hypervisors": `{"kvm":{"amazon":true}}`, "dmi.chassis.type": `"Rack Mount Chassis"`,
		"disks.sdx.size": `"1.00 GiB"`, "partitions./dev/sdx1.mount": `"/my disk"`, "mountpoints./my disk.options": `["rw","noatime"]`, "mountpoints./proc": "null",
		"ssh.ed25519.fingerprints.sha1": `"SSHFP 4 1 a9993e364706816aba3e25717850c26c9cd0d89d"`,
	})
	expect(t, Legacy(core), map[string]string{"osfamily": `"RedHat"`, "memorysize_mb": "2048.0", "blockdevices": `"sdx"`, "sshed25519key": `"YWJj"`})
	if !slices.Contains(FromFacter(core, true), "ec2_metadata") || FromFacter(core, false) != nil {
		t.Errorf("asks Facter for %v with cloud facts, and %v without", FromFacter(core, true), FromFacter(core, false))
	}
}

func TestAVirtualMachineAloneIsNoCloud(t *testing.T) {
	for vendor, want := range map[string]bool{"Amazon EC2": true, "Google": true, "SeaBIOS": false, "": false} {
		machine := Machine{Root: folderOf(t, map[string]string{"sys/class/dmi/id/bios_vendor": vendor, "sys/class/dmi/id/product_name": "KVM"})}
		if machine.InCloud() != want {
			t.Errorf("%q: got %v", vendor, !want)
		}
	}
}

func TestExternal(t *testing.T) {
	t.Setenv("FACTER_Forced", "by the environment")
	first := folderOf(t, map[string]string{
		"a.txt":       "\uFEFFRole=web\r\n# a=comment\r\nurl=a=b\r\n",
		"b.yaml":      "\uFEFFtiers: [1, yes]\r\nforced: no\r\n",
		"c.json":      `{"nested": {"a": 1.0}, "site": "first"}`,
		"empty.json":  "",
		"empty.yaml":  "---\n",
		"lines.sh":    "echo line=one",
		"failing.sh":  "#!/bin/sh\necho '{\"data\": [true]}'; exit 3",
		"a.txt.bak":   "role=old",
		"README.text": "role=none",
	})
	var warnings []error
	facts, err := External(t.Context(), FacterConf{}, []string{first, "/no/such/folder", folderOf(t, map[string]string{"z.txt": "site=second"})}, func(err error) { warnings = append(warnings, err) })
	if err != nil || len(warnings) != 1 || facts.Len() != 8 {
		t.Fatalf("%v, %v, with %v", err, warnings, facts.Keys())
	}
	expect(t, facts, map[string]string{
		"role": `"web"`, "url": `"a=b"`, "tiers": "[1,true]", "nested": `{"a":1.0}`, "site": `"second"`, "line": `"one"`, "data": "[true]", "forced": `"by the environment"`,
	})
}

func TestAnUnreadableFileOfFactsIsAnError(t *testing.T) {
	for name, content := range map[string]string{"a.json": "{", "a.yaml": "a: [", "b.yaml": "- list", "a.txt": "\xff\xfea\x00=\x001\x00"} {
		if _, err := External(t.Context(), FacterConf{}, []string{folderOf(t, map[string]string{name: content})}, nil); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
