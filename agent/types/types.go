// Package types lists the resource types that are written in Go, one package
// each, and picks their providers as Puppet would on this host.
package types

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"bunraku/agent/resource"
	"bunraku/agent/source"
	"bunraku/agent/system"
	"bunraku/agent/types/exec"
	"bunraku/agent/types/file"
	"bunraku/agent/types/filebucket"
	"bunraku/agent/types/group"
	"bunraku/agent/types/notify"
	"bunraku/agent/types/packages"
	"bunraku/agent/types/resources"
	"bunraku/agent/types/schedule"
	"bunraku/agent/types/service"
	"bunraku/agent/types/tidy"
	"bunraku/agent/types/user"
	"bunraku/agent/types/zone"
	"bunraku/events/value"
)

// Host is what the types need of one run.
type Host struct {
	Facts *value.Hash
	// Files has what puppet: URLs name, and Web what http: and https: ones do.
	Files, Web source.Store
	ShowDiff   bool
	// BucketFolder is the local filebucket; Upload is nil where there is no server.
	BucketFolder string
	Upload       filebucket.Upload
	// Contested names the types for which a module offers a default provider
	// of its own. Only Ruby can tell whether that applies here.
	Contested []string
}

// Table returns the builders for one run, by type name.
func Table(host Host) map[string]resource.Builder {
	accounts := &system.Accounts{}
	files := &file.Host{
		Accounts: accounts, Server: host.Files, Web: host.Web, ShowDiff: host.ShowDiff,
		SELinux: value.Dig(host.Facts, "os", "selinux", "enabled") == value.Bool(true),
	}
	providers := host.defaultProviders()
	users, groups := user.Type(accounts, providers["user"]), group.Type(accounts, providers["group"])
	purgeable := map[string]resource.Builder{}
	if providers["user"] != "" && providers["group"] != "" {
		purgeable["user"], purgeable["group"] = users, groups
	}
	return map[string]resource.Builder{
		"exec":       exec.Type(accounts),
		"file":       file.Type(files),
		"filebucket": filebucket.Type(host.BucketFolder, host.Upload),
		"group":      groups,
		"notify":     notify.Build,
		"package":    packages.Type(providers["package"]),
		"resources":  resources.Type(accounts, purgeable),
		"schedule":   schedule.Build,
		"service":    service.Type(providers["service"]),
		"tidy":       tidy.Type(files),
		"user":       users,
		"zone":       zone.Build,
	}
}

func (h Host) fact(path ...string) string {
	text, _ := value.Dig(h.Facts, path...).(value.String)
	return string(text)
}

// defaultProviders leaves out the types whose default provider is not written in Go.
func (h Host) defaultProviders() map[string]string {
	providers := map[string]string{}
	if h.fact("kernel") != "Linux" {
		return providers
	}
	if system.Find("useradd") != "" {
		providers["user"], providers["group"] = "useradd", "groupadd"
	}
	switch h.fact("os", "family") {
	case "Debian":
		providers["package"], providers["service"] = "apt", "debian"
	case "RedHat":
		providers["package"], providers["service"] = "dnf", "redhat"
		if major, _ := strconv.Atoi(h.fact("os", "release", "major")); major < 8 {
			providers["package"] = "yum"
		}
	}
	if init, _ := os.ReadFile("/proc/1/comm"); strings.Contains(string(init), "systemd") {
		providers["service"] = "systemd"
	}
	for name := range providers {
		if slices.Contains(h.Contested, name) {
			delete(providers, name)
		}
	}
	return providers
}
