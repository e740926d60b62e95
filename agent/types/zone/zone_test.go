package zone_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"bunraku/agent/agenttest"
)

func solaris(t *testing.T) *agenttest.Host {
	host := agenttest.New(t)
	for _, command := range []string{"zoneadm", "zonecfg"} {
		script, err := os.ReadFile("testdata/" + command)
		if err != nil {
			t.Fatal(err)
		}
		host.StandIn(command, string(script))
	}
	return host
}

func declare(parameters string) string {
	return `zone { 'z': path => '/zones/%s', ` + parameters + ` }`
}

// expectCalls checks the commands that changed a zone's state since it was last called.
func expectCalls(t *testing.T, host *agenttest.Host, want ...string) {
	t.Helper()
	if got := strings.FieldsFunc(host.Read("calls"), func(r rune) bool { return r == '\n' }); !slices.Equal(got, want) {
		t.Errorf("called %q, want %q", got, want)
	}
	host.Write("calls", "")
}

func TestEveryPairOfStates(t *testing.T) {
	states := []string{"absent", "configured", "installed", "running"}
	up, down := []string{"create", "install", "boot"}, []string{"halt", "uninstall -F", "delete"}
	for from, start := range states {
		for to, end := range states {
			t.Run(start+" to "+end, func(t *testing.T) {
				host := solaris(t)
				host.Apply(declare("ensure => " + start))
				expectCalls(t, host, up[:from]...)
				switch manifest := declare("ensure => " + end); {
				case from == to:
					host.Apply(manifest).Expect()
					expectCalls(t, host)
				case from < to:
					host.Converge(manifest, "Zone[z] ensure")
					expectCalls(t, host, up[from:to]...)
				default:
					host.Converge(manifest, "Zone[z] ensure")
					expectCalls(t, host, down[3-from:3-to]...)
				}
				if got := strings.TrimSpace(host.Read("zones/z/state")); got != strings.TrimPrefix(end, "absent") {
					t.Errorf("the zone is %q", got)
				}
			})
		}
	}
}

func TestStatesInBetween(t *testing.T) {
	for _, c := range []struct {
		from, to string
		calls    []string
	}{
		{"incomplete", "installed", []string{"uninstall -F", "install"}},
		{"incomplete", "absent", []string{"uninstall -F", "delete"}},
		{"ready", "running", []string{"boot"}},
		{"ready", "configured", []string{"halt", "uninstall -F"}},
		{"shutting_down", "running", []string{"boot"}},
	} {
		host := solaris(t)
		host.Apply(declare("ensure => configured"))
		host.Write("zones/z/state", c.from+"\n", "calls", "")
		host.Converge(declare("ensure => "+c.to), "Zone[z] ensure")
		expectCalls(t, host, c.calls...)
	}
}

func TestAStateThatDoesNotExistChangesNothing(t *testing.T) {
	host := solaris(t)
	host.Apply(`zone { 'first': path => '/a' } ` + declare("ensure => halt")).Refused(`"halt" is not allowed; use one of: absent, configured, installed, running`)
	host.Apply(declare(`pool => "p\ndelete -F"`)).Refused("line break")
	host.Apply(declare(`ip => 'net0'`)).Refused("interface:address")
	expectCalls(t, host)
}

func TestACloneIsMadeOfAHaltedZone(t *testing.T) {
	host := solaris(t)
	host.Apply(declare("clone => base")+`zone { 'base': path => '/base' }`).Expect("Zone[base] ensure", "Zone[z] ensure failure").Says("but base is running")
	host.Write("calls", "")
	host.Converge(declare("clone => base")+`zone { 'base': path => '/base', ensure => installed }`, "Zone[base] ensure", "Zone[z] ensure")
	expectCalls(t, host, "halt", "clone base", "boot")
}

func TestConfiguration(t *testing.T) {
	host := solaris(t)
	host.Converge(declare(`ip => ['net0:192.0.2.1/24:192.0.2.254', 'net1:2001:db8::1'], dataset => 'tank/a', inherit => '/opt', pool => p, shares => 5`), "Zone[z] ensure")
	host.Converge(declare(`iptype => exclusive, ip => 'net2', dataset => [], shares => '5', autoboot => false`),
		"Zone[z] iptype", "Zone[z] ip", "Zone[z] dataset", "Zone[z] autoboot")
	const moved = `zone { 'z': path => '/moved', iptype => exclusive, autoboot => false, ensure => `
	host.Apply(moved + `running }`).Expect("Zone[z] path failure").Says("not allowed")
	host.Converge(moved+`configured }`, "Zone[z] ensure", "Zone[z] path")
}

func TestArgumentsAndSysidcfg(t *testing.T) {
	host := solaris(t)
	host.Converge(`zone { 'z': path => $dir, create_args => '-F', install_args => '-e pkg', sysidcfg => 'timezone=UTC' }`, "Zone[z] ensure")
	expectCalls(t, host, "create -F", "install -e pkg", "ready", "boot")
	if got := host.Read("root/etc/sysidcfg"); got != "timezone=UTC\n" {
		t.Errorf("sysidcfg holds %q", got)
	}
}

func TestASitesOwnZoneTypeComesFirst(t *testing.T) {
	agenttest.New(t).Apply(`define zone() { notify { $title: } } zone { 'example.com': }`).Expect("Notify[example.com] message")
}
