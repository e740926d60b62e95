package facts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"bunraku/events/value"
)

// virtWhat is slow, and its answer holds for as long as the process lives.
var virtWhat = sync.OnceValue(func() []string { return strings.Fields(probe(context.Background(), "virt-what")) })

func (m Machine) addVirtualization(ctx context.Context, all table) {
	container, hypervisor := m.container(), m.hypervisor(ctx)
	virtual := cmp.Or(container, hypervisor, "physical")
	all.text("virtual", virtual)
	all["is_virtual"] = value.Bool(virtual != "physical" && virtual != "xen0")

	hypervisors := table{}
	if container != "" {
		hypervisors[container] = table{}.hash()
	}
	switch details := (table{}); hypervisor {
	case "kvm", "gce":
		if hypervisor == "gce" {
			details["google"] = value.Bool(true)
		} else if strings.Contains(m.firmware("bios_vendor"), "Amazon") {
			details["amazon"] = value.Bool(true)
		} else if strings.Contains(m.firmware("product_name"), "OpenStack") {
			details["openstack"] = value.Bool(true)
		}
		hypervisors["kvm"] = details.hash()
	case "xen0", "xenu", "xenhvm":
		details.text("context", map[bool]string{true: "hvm", false: "pv"}[hypervisor == "xenhvm"])
		details["privileged"] = value.Bool(hypervisor == "xen0")
		hypervisors["xen"] = details.hash()
	case "hyperv", "vmware", "virtualbox":
		hypervisors[hypervisor] = details.hash()
	}
	all.nest("hypervisors", hypervisors)
}

func (m Machine) container() string {
	switch runtime := settings(strings.ReplaceAll(m.read("proc/1/environ"), "\x00", "\n"), "=")["container"]; runtime {
	case "":
	case "lxc", "podman", "crio", "systemd-nspawn":
		return strings.ReplaceAll(runtime, "-", "_")
	default:
		return "container_other"
	}
	if groups := m.read("proc/1/cgroup"); strings.Contains(groups, "docker/") {
		return "docker"
	} else if strings.Contains(groups, ":/lxc/") {
		return "lxc"
	}
	return ""
}

func (m Machine) hypervisor(ctx context.Context) string {
	vendor := m.firmware("bios_vendor")
	if strings.Contains(vendor, "Google") {
		return "gce"
	}
	detected := virtWhat()
	for _, known := range [][2]string{{"xen-hvm", "xenhvm"}, {"xen-dom0", "xen0"}, {"xen-domU", "xenu"}} {
		if slices.Contains(detected, known[0]) {
			return known[1]
		}
	}
	switch {
	case len(detected) > 0:
		return detected[0]
	case m.exists("dev/xen/evtchn"):
		return "xen0"
	case m.exists("proc/xen"):
		return "xenu"
	case strings.Contains(vendor, "Amazon EC2"):
		return "kvm"
	}
	for _, known := range [][2]string{
		{"VMware", "vmware"}, {"VirtualBox", "virtualbox"}, {"Parallels", "parallels"}, {"KVM", "kvm"}, {"Virtual Machine", "hyperv"},
		{"RHEV Hypervisor", "rhev"}, {"oVirt Node", "ovirt"}, {"HVM domU", "xenhvm"}, {"Bochs", "bochs"}, {"OpenBSD", "vmm"}, {"BHYVE", "bhyve"},
	} {
		if strings.Contains(m.firmware("product_name"), known[0]) {
			return known[1]
		}
	}
	// Plain QEMU shows only in the names of its devices.
	if strings.Contains(strings.ToLower(probe(ctx, "lspci")), "virtio") {
		return "kvm"
	}
	return ""
}

// InCloud reports whether the host's firmware names a cloud whose metadata
// service Facter knows. Being a virtual machine is not enough: elsewhere that
// address is nobody's, or somebody else's.
func (m Machine) InCloud() bool {
	const azureAssetTag = "7783-7084-3265-9085-8269-3286-77"
	names := strings.ToLower(m.firmware("bios_vendor") + m.firmware("bios_version") + m.firmware("product_name") + m.firmware("chassis_asset_tag"))
	return slices.ContainsFunc([]string{"amazon", "google", "openstack", azureAssetTag}, func(cloud string) bool { return strings.Contains(names, cloud) })
}

// FromFacter names the core facts that only Facter can give on a host with
// these. Those of metadata services are among them only with cloud.
func FromFacter(core *value.Hash, cloud bool) []string {
	var names []string
	if value.Dig(core, "os", "name") == value.Undef {
		names = append(names, "os")
	}
	if value.Dig(core, "kernel") != value.String("Linux") {
		names = append(names, "memory", "processors", "system_uptime", "mountpoints", "disks", "dmi", "virtual", "is_virtual", "solaris_zones")
	}
	if cloud {
		names = append(names, "cloud", "ec2_metadata", "ec2_userdata", "gce", "az_metadata")
	}
	return names
}
