package test

import (
	"path/filepath"
	"testing"

	"bunraku/events/catalog"
	"bunraku/test/harness"
)

func TestCompileWithoutAServer(t *testing.T) {
	t.Parallel()
	environments := t.TempDir()
	harness.Files{
		"production/manifests/site.pp": `include "role::${trusted['extensions']['pp_role']}"`,
		"production/modules/role/manifests/web.pp": `class role::web {
  $password = Sensitive('correct horse')
  warning("the password is ${password.unwrap}")
  file { '/etc/motd': content => "${kernel} ${missing}" }
}`,
	}.Write(t, environments)
	args := []string{
		"compile", "--node", "web01", "--extension", "pp_role=web", "--environmentpath", environments,
		"--facts", harness.TempFile(t, "facts.yaml", "kernel: Linux\n"),
	}

	strict := harness.Try(t, args...)
	if strict.ExitCode != 1 || strict.Stdout != "" {
		t.Errorf("an unknown variable gave %+v", strict)
	}
	harness.Contains(t, strict.Stderr, filepath.Join(environments, "production/modules/role/manifests/web.pp")+":4",
		"unknown variable $missing", `file { '/etc/motd'`, "^", "Class[Role::Web]", "the password is")

	conf := harness.TempFile(t, "puppet.conf", "[server]\nstrict = warning\nstrict_variables = false\n")
	lenient := harness.Try(t, append(args, "--puppet-conf", conf)...)
	harness.Contains(t, lenient.Stderr, "unknown variable $missing")
	harness.Lacks(t, lenient.Stderr, "is correct horse")
	harness.Contains(t, lenient.Stdout, `"content":"Linux "`)
	if compiled := harness.Decode[catalog.Catalog](t, lenient.Stdout); compiled.Name != "web01" || compiled.UUID == "" {
		t.Errorf("the catalog is %+v", compiled)
	}
}
