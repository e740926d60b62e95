package service_test

import (
	"strings"
	"testing"

	"bunraku/agent/agenttest"
)

// systemctl keeps a unit's state in files, and lists the commands that change it.
const systemctl = `cd $dir
case $1 in
  is-active) test -e active; exit ;;
  is-enabled) cat enabled; grep -qx -e enabled -e static enabled; exit ;;
  show) test -e stale && echo NeedDaemonReload=yes; exit 0 ;;
  cat) exit 0 ;;
  start) grep -qx masked enabled && exit 1; test -e broken && exit 1; touch active ;;
  stop) rm active ;;
  enable|disable) echo $1d > enabled ;;
  mask) echo masked > enabled ;;
  unmask) sed -i s/masked/disabled/ enabled; exit ;;
  daemon-reload) rm stale ;;
esac
echo $1 >> calls`

func TestSystemd(t *testing.T) {
	host := agenttest.New(t)
	host.StandIn("systemctl", systemctl)
	host.StandIn("journalctl", "echo address in use")
	host.Write("enabled", "masked\n", "stale", "")
	for _, c := range []struct {
		manifest, calls string
		events          []string
	}{
		{`file { "${dir}/a": content => '' } ~> service { 's': ensure => true, enable => true }`, "daemon-reload start enable", []string{"File[$dir/a] ensure", "Service[s] ensure"}},
		{`file { "${dir}/b": content => '' } ~> service { 's': ensure => running }`, "restart", []string{"File[$dir/b] ensure", "Service[s] refresh"}},
		{`service { 's': enable => false }`, "disable", []string{"Service[s] enable"}},
		{`service { 's': ensure => stopped, enable => mask }`, "stop disable mask", []string{"Service[s] ensure"}},
		{`file { "${dir}/c": content => '' } ~> service { 's': enable => false }`, "", []string{"File[$dir/c] ensure", "Service[s] refresh"}},
	} {
		host.Write("calls", "")
		host.Converge(`Service { provider => systemd } `+c.manifest, c.events...)
		if got := strings.Join(strings.Fields(host.Read("calls")), " "); got != c.calls {
			t.Errorf("%s: called %q, want %q", c.manifest, got, c.calls)
		}
	}
	host.Write("enabled", "static\n", "broken", "")
	host.Apply(`service { 's': enable => false, provider => systemd }`).Expect()
	host.Apply(`service { 's': ensure => running, provider => systemd }`).Expect("Service[s] ensure failure").Says("address in use")
}

func TestInitScriptWithoutARestart(t *testing.T) {
	host := agenttest.New(t)
	const manifest = `
		file { "${dir}/s.sh": mode => '0755', content => "#!/bin/sh\ncd ${dir}\ncase \$1 in status) test -e up; exit;; start) touch up;; stop) rm up;; esac\necho \$1 >> calls" }
		-> service { 's': ensure => running, provider => init, path => $dir }`
	host.Converge(manifest, "File[$dir/s.sh] ensure", "Service[s] ensure")
	host.Apply(manifest+` notify { 'n': } ~> Service[s]`).Expect("Notify[n] message", "Service[s] refresh")
	if got := host.Read("calls"); got != "start\nstop\nstart\n" {
		t.Errorf("called %q", got)
	}
}

func TestAProcessIsFoundByPattern(t *testing.T) {
	host := agenttest.New(t)
	host.StandIn("ps", `echo 'UID PID CMD'; test -e $dir/killed || echo 'root 4242 /opt/daemon --serve'`)
	host.StandIn("kill", `echo $1 > $dir/killed`)
	host.Converge(`service { 's': ensure => stopped, provider => base, pattern => 'daemon\s+--serve' }`, "Service[s] ensure")
	host.Expect("killed 644 4242")
}

func TestUpdateRCDisables(t *testing.T) {
	host := agenttest.New(t)
	host.StandIn("invoke-rc.d", `test -e $dir/calls && exit 101; exit 104`)
	host.StandIn("update-rc.d", `echo "$*" >> $dir/calls`)
	host.Converge(`service { 's': enable => false, provider => debian }`, "Service[s] enable")
	host.Expect("calls 644 s disable")
}

func TestChkconfig(t *testing.T) {
	host := agenttest.New(t)
	host.StandIn("chkconfig", `cd $dir; case "$*" in s) test -e on;; 's on') touch on;; *off) rm on;; esac`)
	host.StandIn("service", `cd $dir; case $2 in status) test -e up;; start) touch up;; esac`)
	host.Converge(`service { 's': ensure => running, enable => true, provider => redhat }`, "Service[s] ensure")
	host.Converge(`service { 's': enable => false, provider => redhat }`, "Service[s] enable")
	host.Expect("up 644")
}
