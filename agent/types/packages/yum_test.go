package packages_test

import (
	"strings"
	"testing"

	"bunraku/agent/agenttest"
)

// The stand-ins know one package, whose installed version is in a file. apt is
// tested with the real tools, on a throwaway root.
const (
	rpm = `case "$*" in *-e*) rm $dir/version; echo "rpm $*" >> $dir/calls;; *) cat $dir/version;; esac`
	dnf = `cd $dir
for last; do :; done
case "$*" in
  check-update*) grep -q 2.0 version && exit 0
    printf 'Last metadata expiration check: 0:01:02 ago on Mon 4 Jan.\n\nother.noarch 1-1 base\nnginx.x86_64\n   1:2.0-1.el9   appstream\nObsoleting Packages\nnginx.x86_64 9-9 base\n'; exit 100 ;;
  *' remove '*) rm version ;;
  *nginx-*) echo "1:${last#nginx-}" > version ;;
  *upgrade*) echo 1:2.0-1.el9 > version ;;
  *) echo 1:1.9-1.el9 > version ;;
esac
echo "dnf $*" >> calls`
)

func TestDNF(t *testing.T) {
	host := agenttest.New(t)
	host.Facts(`{"os": {"family": "RedHat", "release": {"major": "9"}}}`)
	host.StandIn("rpm", rpm)
	host.StandIn("dnf", dnf)
	for _, c := range []struct{ parameters, call string }{
		{`install_options => ['--nogpgcheck', {'--enablerepo' => 'epel'}]`, "dnf -y --nogpgcheck --enablerepo=epel install nginx"},
		{`ensure => '1.9'`, ""},
		{`ensure => latest`, "dnf -y upgrade nginx"},
		{`ensure => '1.10-1.el9'`, "dnf -y downgrade nginx-1.10-1.el9"},
		{`ensure => absent`, "rpm -e --allmatches nginx"},
		{`ensure => purged`, ""},
	} {
		host.Write("calls", "")
		var events []string
		if c.call != "" {
			events = []string{"Package[nginx] ensure"}
		}
		host.Converge(`package { 'nginx': `+c.parameters+` }`, events...)
		if got := strings.TrimSpace(host.Read("calls")); got != c.call {
			t.Errorf("%s: called %q, want %q", c.parameters, got, c.call)
		}
	}
	host.Apply(`package { 'nginx': ensure => instaled }`).Refused("use one of: present, installed, absent, purged, latest, or a version")
	host.Apply(`package { '--nodeps': }`).Refused("starts with a dash")
}
