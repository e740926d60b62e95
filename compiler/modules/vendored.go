package modules

import "bunraku/compiler/inputs"

// VendorDirs returns the folders of the modules that come with Puppet, such as yumrepo_core.
func (e *Environment) VendorDirs() []string {
	if dir := e.Settings.VendorModuleDir; dir != "" {
		return []string{dir}
	}
	return []string{"/opt/puppetlabs/puppet/vendor_modules", "/usr/share/puppet/vendor_modules"}
}

// Vendored returns the modules that come with Puppet. They are in no
// modulepath: only their Ruby counts, after that of all other modules.
func (e *Environment) Vendored(r *inputs.Reader) []*Module {
	var vendored []*Module
	for _, dir := range e.VendorDirs() {
		if !r.Code.Tree().Covers(dir) {
			continue
		}
		names, _ := r.File(dir).Names() // most machines have only one of the folders
		for _, name := range names {
			vendored = append(vendored, &Module{Name: name, Dir: dir + "/" + name})
		}
	}
	return vendored
}
