package facts

import (
	"context"
	"encoding/json/v2"
	"slices"
	"strings"
	"time"

	"bunraku/events/value"
)

const (
	sectorSize = 512
	// mountLimit is how long a mount, such as one of a dead NFS server, may take to give its size.
	mountLimit = 2 * time.Second
)

func (m Machine) filesystems() string {
	var names []string
	for line := range strings.Lines(m.read("proc/filesystems")) {
		if fields := strings.Fields(line); len(fields) == 1 && fields[0] != "fuseblk" {
			names = append(names, fields[0])
		}
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

// blockDevices asks lsblk for what the kernel's files do not say, by device path.
func blockDevices(ctx context.Context) map[string]map[string]string {
	var listing struct {
		Devices []map[string]string `json:"blockdevices"`
	}
	output := probe(ctx, "lsblk", "--json", "--list", "--paths", "--output=NAME,SERIAL,WWN,FSTYPE,UUID,LABEL,PARTUUID,PARTLABEL,PARTTYPE")
	_ = json.Unmarshal([]byte(output), &listing) // Without lsblk these details are left out.
	devices := map[string]map[string]string{}
	for _, device := range listing.Devices {
		devices[device["name"]] = device
	}
	return devices
}

func (m Machine) addStorage(ctx context.Context, all table) {
	details := blockDevices(ctx)
	mountpoints, mountOf := m.mountpoints()
	disks, partitions := table{}, table{}
	addPartition := func(device, folder string) {
		partition := table{}
		partition.size("size", leadingNumber(m.read(folder, "size"))*sectorSize)
		partition.text("backing_file", m.read(folder, "loop/backing_file"))
		partition.text("filesystem", details[device]["fstype"])
		partition.text("mount", mountOf[device])
		for _, name := range []string{"uuid", "label", "partuuid", "partlabel", "parttype"} {
			partition.text(name, details[device][name])
		}
		partitions.nest(device, partition)
	}
	for _, name := range m.list("sys/block") {
		switch folder := "sys/block/" + name; {
		case m.exists(folder, "device"):
			disks.nest(name, m.disk(folder, details["/dev/"+name]))
			for _, entry := range m.list(folder) {
				if strings.HasPrefix(entry, name) {
					addPartition("/dev/"+entry, folder+"/"+entry)
				}
			}
		case m.exists(folder, "dm"):
			addPartition("/dev/mapper/"+m.read(folder, "dm/name"), folder)
		case m.exists(folder, "loop"):
			addPartition("/dev/"+name, folder)
		}
	}
	all.nest("disks", disks)
	all.nest("partitions", partitions)
	all.nest("mountpoints", mountpoints)
}

func (m Machine) disk(folder string, details map[string]string) table {
	disk := table{}
	disk.size("size", leadingNumber(m.read(folder, "size"))*sectorSize)
	disk.text("model", m.read(folder, "device/model"))
	disk.text("vendor", m.read(folder, "device/vendor"))
	disk.text("type", map[string]string{"0": "ssd", "1": "hdd"}[m.read(folder, "queue/rotational")])
	disk.text("serial", details["serial"])
	disk.text("wwn", details["wwn"])
	return disk
}

// mountpoints also returns where each device is first mounted.
func (m Machine) mountpoints() (table, map[string]string) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	mounts, mountOf := table{}, map[string]string{}
	for line := range strings.Lines(strings.ToValidUTF8(m.read("proc/self/mounts"), "\uFFFD")) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		device, path, kind := unescape.Replace(fields[0]), unescape.Replace(fields[1]), fields[2]
		if kernel := strings.HasPrefix(path, "/proc") || strings.HasPrefix(path, "/sys"); kernel && kind != "tmpfs" || kind == "autofs" {
			continue
		}
		if root := settings(strings.ReplaceAll(m.read("proc/cmdline"), " ", "\n"), "=")["root"]; device == "/dev/root" && root != "" {
			device = root
		}
		mount := table{"options": value.Strings(strings.Split(fields[3], ","))}
		mount.text("device", device)
		mount.text("filesystem", kind)
		space := measure(m.path(path))
		mount.size("size", space.total)
		mount.size("available", space.available)
		mount.size("used", space.total-space.free)
		mount.capacity(space.total-space.free, space.total-space.free+space.available)
		mounts.nest(path, mount)
		if mountOf[device] == "" {
			mountOf[device] = path
		}
	}
	return mounts, mountOf
}

// space is in bytes. What is available leaves out the part reserved for root.
type space struct{ total, free, available int64 }

func measure(path string) space {
	answer := make(chan space, 1)
	go func() { answer <- spaceOf(path) }()
	select {
	case measured := <-answer:
		return measured
	case <-time.After(mountLimit):
		return space{}
	}
}
