package hiera

import (
	"fmt"
	"strings"

	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
)

// checkUncovered handles a path or glob of a level that variables have led outside the
// deployed code. No compile can read data there, and to go on without it would give a
// wrong catalog, so that is an error. The exception is the common `%{group}/x.yaml` with an
// empty variable, which names /x.yaml: it has no data, unless this host does have that file.
func (l *level) checkUncovered(in interpolator, pattern, resolved string) error {
	prefix, _, _ := strings.Cut(pattern, "}/")
	interpolated, err := in.text(prefix + "}")
	if err != nil {
		return err
	}
	if interpolated == "" && !l.existsOnDisk(resolved) {
		return nil
	}
	return fmt.Errorf("the level %q leads to %s, which is outside the deployed code; "+
		"make its directory a datadir in hiera.yaml, or pass it as --data-folder, and deploy", l.name, resolved)
}

func (l *level) existsOnDisk(resolved string) bool {
	disk := modules.NewReader(inputs.NewCode(inputs.Disk{}))
	if l.form != "globs" {
		return disk.File(resolved).Exists()
	}
	// ** from the root would search the whole file system.
	return len(modules.Glob(disk, strings.ReplaceAll(resolved, "**/", ""))) > 0
}
