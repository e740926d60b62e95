package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bunraku/events/value"
)

func (m Machine) memory() table {
	info := settings(m.read("proc/meminfo"), ":")
	bytes := func(name string) int64 { return leadingNumber(info[name]) << 10 }
	pool := func(total, available int64) table {
		if total == 0 {
			return nil
		}
		sizes := table{}
		sizes.size("total", total)
		sizes.size("available", available)
		sizes.size("used", total-available)
		sizes.text("capacity", fmt.Sprintf("%.2f%%", 100*float64(total-available)/float64(total)))
		return sizes
	}
	memory := table{}
	memory.nest("system", pool(bytes("MemTotal"), cmp.Or(bytes("MemAvailable"), bytes("MemFree")+bytes("Buffers")+bytes("Cached"))))
	memory.nest("swap", pool(bytes("SwapTotal"), bytes("SwapFree")))
	return memory
}

func (m Machine) processors(isa string) table {
	var models []string
	var last map[string]string
	sockets, cores := map[string]bool{}, map[string]bool{}
	count := 0
	for paragraph := range strings.SplitSeq(m.read("proc/cpuinfo"), "\n\n") {
		if cpu := settings(paragraph, ":"); cpu["processor"] != "" {
			count, last = count+1, cpu
			if model := cmp.Or(cpu["model name"], cpu["cpu"]); model != "" {
				models = append(models, model)
			}
			topology := "sys/devices/system/cpu/cpu" + cpu["processor"] + "/topology"
			socket := cmp.Or(cpu["physical id"], m.read(topology, "physical_package_id"))
			sockets[socket] = true
			cores[socket+" "+cmp.Or(cpu["core id"], m.read(topology, "core_id"), cpu["processor"])] = true
		}
	}
	if count == 0 {
		return nil
	}
	processors := table{
		"count": value.Int(count), "physicalcount": value.Int(len(sockets)), "models": value.Strings(models),
		"cores": value.Int(len(cores) / len(sockets)), "threads": value.Int(count / len(cores)),
		"extensions": value.Strings(extensions(isa, strings.Fields(last["flags"]))),
	}
	processors.text("isa", isa)
	if megahertz := leadingNumber(cmp.Or(last["cpu MHz"], last["clock"])); megahertz >= 1000 {
		processors.text("speed", fmt.Sprintf("%.2f GHz", float64(megahertz)/1000))
	} else if megahertz > 0 {
		processors.text("speed", fmt.Sprintf("%d.00 MHz", megahertz))
	}
	return processors
}

// extensions lists the instruction set, and the levels of x86-64 that the flags meet.
func extensions(isa string, flags []string) []string {
	found := []string{isa}
	for level, needed := range []string{
		"cmov cx8 fpu fxsr lm mmx syscall sse2",
		"cx16 lahf_lm popcnt sse4_1 sse4_2 ssse3",
		"abm avx avx2 bmi1 bmi2 f16c fma movbe xsave",
		"avx512f avx512bw avx512cd avx512dq avx512vl",
	} {
		if isa == "x86_64" && !slices.ContainsFunc(strings.Fields(needed), func(flag string) bool { return !slices.Contains(flags, flag) }) {
			found = append(found, fmt.Sprintf("x86_64-v%d", level+1))
		}
	}
	return found
}

func (m Machine) loadAverages() table {
	averages := table{}
	for i, field := range strings.Fields(m.read("proc/loadavg")) {
		if load, err := strconv.ParseFloat(field, 64); err == nil && i < 3 {
			averages[[]string{"1m", "5m", "15m"}[i]] = value.Float(load)
		}
	}
	return averages
}

func (m Machine) uptime() table {
	if !m.exists("proc/uptime") {
		return nil
	}
	seconds := leadingNumber(m.read("proc/uptime"))
	hours, days := seconds/3600, seconds/86400
	uptime := table{"seconds": value.Int(seconds), "hours": value.Int(hours), "days": value.Int(days)}
	switch days {
	case 0:
		uptime.text("uptime", fmt.Sprintf("%d:%02d hours", hours, seconds/60%60))
	case 1:
		uptime.text("uptime", "1 day")
	default:
		uptime.text("uptime", fmt.Sprintf("%d days", days))
	}
	return uptime
}

// chassisTypes are the names of SMBIOS's chassis types, from 1 up.
const chassisTypes = "Other,,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,Notebook,Hand Held," +
	"Docking Station,All in One,Sub Notebook,Space-Saving,Lunch Box,Main System Chassis,Expansion Chassis,SubChassis," +
	"Bus Expansion Chassis,Peripheral Chassis,Storage Chassis,Rack Mount Chassis,Sealed-Case PC,Multi-system,CompactPCI," +
	"AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable"

func (m Machine) firmware(name string) string { return m.read("sys/class/dmi/id", name) }

func (m Machine) dmi() table {
	group := func(namesAndFiles ...string) table {
		facts := table{}
		for pair := range slices.Chunk(namesAndFiles, 2) {
			facts.text(pair[0], m.firmware(pair[1]))
		}
		return facts
	}
	chassis := group("asset_tag", "chassis_asset_tag")
	if names, number := strings.Split(chassisTypes, ","), int(leadingNumber(m.firmware("chassis_type"))); number > 0 && number <= len(names) {
		chassis.text("type", names[number-1])
	}
	dmi := group("manufacturer", "sys_vendor")
	dmi.nest("bios", group("release_date", "bios_date", "vendor", "bios_vendor", "version", "bios_version"))
	dmi.nest("board", group("asset_tag", "board_asset_tag", "manufacturer", "board_vendor", "product", "board_name", "serial_number", "board_serial"))
	dmi.nest("product", group("name", "product_name", "serial_number", "product_serial", "uuid", "product_uuid", "version", "product_version"))
	dmi.nest("chassis", chassis)
	return dmi
}
