package resourcetype

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Core returns one of the types that Puppet itself ships, by its name in lower
// case, or nil. Types such as cron and host come from modules.
func Core(name string) *Type { return coreTypes()[name] }

// CoreNames lists the core types in sorted order.
func CoreNames() []string { return slices.Sorted(maps.Keys(coreTypes())) }

var coreTypes = sync.OnceValue(func() map[string]*Type {
	table := map[string]*Type{}
	add := func(name, namevars, parameters string) *Type {
		table[name] = &Type{
			Name:       name,
			Namevars:   strings.Fields(namevars),
			Parameters: strings.Fields(namevars + " " + parameters),
			Isomorphic: true,
		}
		return table[name]
	}
	add("component", "name", "")
	add("exec", "command", `provider returns path user group cwd logoutput refresh environment umask
		timeout tries try_sleep refreshonly creates unless onlyif`).Isomorphic = false
	add("file", "path", `provider ensure content checksum_value target owner group mode type seluser
		selrole seltype selrange ctime mtime backup recurse recurselimit max_files replace force ignore
		links purge sourceselect show_diff staging_location validate_cmd validate_replacement checksum
		source source_permissions selinux_ignore_defaults`).ParseTitle = parseFileTitle
	add("filebucket", "name", "server port path")
	add("group", "name", `provider ensure gid members attributes auth_membership allowdupe
		ia_load_module attribute_membership system forcelocal`)
	add("notify", "name", "message withpath")
	add("package", "command name provider", `ensure package_settings flavor mark source instance status
		adminfile responsefile configfiles category platform root vendor description allowcdrom
		enable_only install_only install_options uninstall_options allow_virtual reinstall_on_refresh`)
	add("resources", "name", "purge unless_system_user unless_uid")
	add("schedule", "name", "range periodmatch period repeat weekday")
	add("service", "name", `provider ensure enable logonaccount flags logonpassword binary hasstatus
		path pattern restart start status stop control hasrestart manifest timeout`)
	add("stage", "name", "")
	add("tidy", "path", "recurse max_files matches backup age size type rmdirs").Isomorphic = false
	add("user", "name", `provider ensure home uid gid comment shell password password_min_age
		password_max_age password_warn_days groups expiry roles auths profiles keys project attributes
		salt iterations loginclass membership system allowdupe managehome role_membership auth_membership
		profile_membership key_membership ia_load_module attribute_membership forcelocal purge_ssh_keys`)
	add("whit", "name", "")
	return table
})

// parseFileTitle drops trailing slashes, but keeps the one of a root such as / or C:/.
func parseFileTitle(title string) ([]Capture, error) {
	path := strings.TrimRight(title, "/")
	if path != title && (path == "" || len(path) > 1 && strings.HasSuffix(path, ":")) {
		path += "/"
	}
	return []Capture{{Parameter: "path", Text: path}}, nil
}
