// Package roots works out, from the disk, all that a deploy of an environment must snapshot.
package roots

import (
	"slices"

	"bunraku/compiler/hiera"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
)

// Roots is what one environment's compiles can read.
type Roots struct {
	// Dir is the environment's directory.
	Dir string
	// Paths are files and folders, sorted, none inside another. Some may be missing.
	Paths []string
	// Data are those of the Paths that only Hiera reads, and that other programs may write.
	Data []string
	// Required are the inputs whose loss a deploy refuses, sorted: ListRequired's, and Data.
	Required []string
	// PrivateKeys gives the fingerprint of each eyaml key. Such a file is left
	// out of the snapshot, and the map goes into the deploy's Settings.
	PrivateKeys map[string]string
	// ConfigVersion is the shell command that prints a catalog's version, or empty.
	ConfigVersion string
}

// Find reads an environment's environment.conf and each layer's hiera.yaml.
func Find(settings modules.Settings, name string) (*Roots, error) {
	code := inputs.NewCode(inputs.Disk{})
	env, err := modules.Open(code, settings, modules.NewCache(), name)
	if err != nil {
		return nil, err
	}
	sources, err := hiera.New(env).Sources(modules.NewReader(code))
	if err != nil {
		return nil, err
	}
	codePaths := env.Roots()
	roots := &Roots{
		Dir:           env.Dir,
		Paths:         outermost(slices.Concat(codePaths, sources.Paths)),
		PrivateKeys:   sources.PrivateKeys,
		ConfigVersion: env.ConfigVersion,
	}
	for _, path := range roots.Paths {
		// A change to a folder with code in it, or to the hierarchy itself, waits for a deploy.
		holdsCode := slices.ContainsFunc(codePaths, func(inner string) bool { return modules.Within(inner, path) })
		if !holdsCode && path != settings.HieraConfig {
			roots.Data = append(roots.Data, path)
		}
	}
	required, err := ListRequired(env)
	roots.Required = slices.Compact(slices.Sorted(slices.Values(slices.Concat(required, roots.Data))))
	return roots, err
}

// ListRequired returns, sorted, the environment's directory, main manifest and modulepath
// entries, the global hiera.yaml, and the datadirs of the global and environment layers.
// Some may lie inside others, or be missing.
func ListRequired(env *modules.Environment) ([]string, error) {
	sources, err := hiera.New(env).SiteSources(modules.NewReader(env.Code))
	// Puppet's own modules come and go with its package.
	codePaths := slices.DeleteFunc(env.Roots(), func(path string) bool { return slices.Contains(env.VendorDirs(), path) })
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(codePaths, sources.Paths)))), err
}

func outermost(paths []string) []string {
	slices.Sort(paths)
	var kept []string
	for _, path := range paths {
		if !slices.ContainsFunc(kept, func(outer string) bool { return modules.Within(path, outer) }) {
			kept = append(kept, path)
		}
	}
	return kept
}
