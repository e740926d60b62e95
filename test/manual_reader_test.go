package test

import (
	"fmt"
	"testing"

	"bunraku/test/harness"
)

// reader is someone who follows the manual, with the host and the site that its examples suppose.
type reader struct {
	t      *testing.T
	host   *harness.Host
	server *harness.Process
}

var manualsSite = harness.Files{
	"hiera.yaml":       "{version: 5, hierarchy: [{name: common, path: common.yaml}]}",
	"data/common.yaml": "ntp::servers: [ntp1.example.com]",
	"manifests/site.pp": `
		node /^web\d/ { include ntp  @@notify { $trusted['certname']: message => $facts['release'] } }
		node 'lb1.example.com' { Notify <<| |>>  file { '/etc/haproxy/haproxy.cfg': content => 'balance' } }
		node default { }`,
	"modules/ntp/manifests/init.pp": "class ntp (Array $servers) { }",
}

var addresses = map[string]string{"a": "127.0.0.2", "b": "127.0.0.3", "c": "127.0.0.4", "fra": "127.0.0.5"}

// at makes a server one of several on the host.
func at(name string) string {
	return fmt.Sprintf("BUNRAKU_LISTEN=%[1]s:8140 BUNRAKU_BUS_LISTEN=%[1]s:4222 BUNRAKU_MEMBER=%[2]s.example.com:4222", addresses[name], name)
}

func newReader(t *testing.T) *reader {
	r := &reader{t: t, host: harness.NewIsolatedHost(t)}
	r.must(`rm -rf /var/lib/bunraku /etc/puppetlabs/{code,puppet,puppetserver} /etc/puppet/puppet.conf /var/lib/puppet/ssl
		mkdir -p /backups /safe && ln -sf ` + harness.Binary(t) + ` /usr/local/bin/bunraku && ln -s /usr/local/bin/bunraku .`)
	hosts := "127.0.0.1 localhost puppet.example.com\n"
	for name, address := range addresses {
		hosts += address + " " + name + ".example.com\n"
	}
	r.host.Write(harness.Files{
		"etc/hosts":                hosts,
		"etc/bunraku/bunraku.yaml": "server: {certname: puppet.example.com, datacenter: ams, autosign: true}",
		"reader/groups.yaml":       "groups: [{name: all, parameters: {tier: main}}]",
		"reader/facts.json":        `{"os": {"family": "Debian"}}`,
		"reader/site.pp":           "notify { 'hello': }",
	})
	for _, folder := range []string{"/etc/puppetlabs/code/environments/production", "/etc/puppetlabs/code/environments/staging", "/reader/control-repo"} {
		manualsSite.Write(t, r.host.Path(folder))
	}
	r.server = r.start("", "bunraku server", "ready")
	r.must(submission("web1", 1) + submission("lb1", 1) + submission("web1", 2) + "cp /var/lib/bunraku/store.key /safe && cp /safe/store.key .")
	return r
}

func submission(name string, release int) string {
	return fmt.Sprintf(`echo '{"certname": "%s.example.com", "extensions": {"pp_role": "any"}, "facts": {"release": %d}}' | bunraku facts submit --wait -`+"\n", name, release)
}

func (r *reader) shell(variables, script string) []string {
	return []string{"bash", "-ec", "mkdir -p /reader; cd /reader; unset BUNRAKU_CONFIG; export PATH=/usr/local/bin:$PATH " + variables + "\n" + script}
}

func (r *reader) must(script string) {
	r.t.Helper()
	r.run(script, example{})
}

func (r *reader) start(variables, command, prints string) *harness.Process {
	r.t.Helper()
	process := harness.Start(r.t, r.host.Command(r.shell(variables, "exec "+command)...))
	process.AwaitOutput(prints)
	return process
}

func (r *reader) run(command string, step example) {
	r.t.Helper()
	if step.before != nil {
		step.before(r, command)
	}
	if step.lasts {
		if process := r.start(step.variables, command, step.prints); r.server == nil {
			r.server = process
		} else {
			process.Stop()
		}
		return
	}
	result := r.host.Try(r.shell(step.variables, command)...)
	if result.ExitCode != step.exitCode {
		r.t.Fatalf("%s\nexits with %d:\n%s%s", command, result.ExitCode, result.Stdout, result.Stderr)
	}
	harness.Contains(r.t, result.Stdout+result.Stderr, step.prints)
}

func (r *reader) stopServer(string) {
	r.server.Stop()
	r.server = nil
}

func (r *reader) startOtherMembers(command string) {
	r.stopServer(command)
	for _, name := range []string{"b", "c"} {
		r.start(at(name), command+" --data /srv/"+name, "")
	}
}

func (r *reader) startSecondDatacenter(string) {
	r.start("", "bunraku server --data /srv/fra --datacenter fra --certname fra.example.com --listen :8141 --bus-listen :4300", "ready")
}

func (r *reader) layOutPuppetsCA(string) { r.must("bunraku ca export /etc/puppetlabs/puppetserver/ca") }

func (r *reader) makeAMistake(string) {
	r.host.Write(harness.Files{"reader/modules/web/manifests/init.pp": "class web {\n  file { '/etc/web':\n    owner => 'root'\n    mode  => '0644',\n  }\n}\n"})
}
