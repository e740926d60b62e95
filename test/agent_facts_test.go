package test

import (
	"testing"

	"bunraku/test/harness"
)

func showFacts(t *testing.T, host *harness.Host, args ...string) harness.Result {
	t.Helper()
	return host.Try(append([]string{harness.Binary(t), "agent", "--show-facts", "--confdir", "/etc/agent", "--vardir", t.TempDir()}, args...)...)
}

func assertHasFacts(t *testing.T, result harness.Result, wantByPath map[string]bool) {
	t.Helper()
	if result.ExitCode != 0 {
		t.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
	}
	facts := flatten(map[string]any{}, "", harness.Decode[map[string]any](t, result.Stdout))
	for path, want := range wantByPath {
		if _, got := facts["."+path]; got != want {
			t.Errorf("the fact %s is present = %t, want %t", path, got, want)
		}
	}
}

func TestAgentAppliesFacterConf(t *testing.T) {
	host := harness.NewHost(t)
	writeConf := func(text string) {
		host.Write(harness.Files{"etc/puppetlabs/facter/facter.conf": text, "etc/facter/facter.conf": text})
	}
	host.Write(harness.Files{
		"srv/facts/site.txt": "role=web\napi_token=hunter2", "srv/facts/private.txt": "private=1", "etc/facter/facts.d/default.txt": "default=1",
		"srv/custom/tier.rb": "Facter.add(:tier) { setcode { 'gold' } }",
	})
	writeConf(`global: { external-dir: /srv/facts, custom-dir: ["/srv/custom"] }
		facts: { blocklist: [EC2, az_metadata, gce, cloud, uptime, os.family, credentials, private.txt] }
		fact-groups: { credentials: ["api_.*"] }`)
	assertHasFacts(t, showFacts(t, host, "--legacy-facts"), map[string]bool{
		"role": true, "tier": true, "os.name": true, "operatingsystem": true,
		"default": false, "api_token": false, "private": false, "os.family": false, "osfamily": false, "system_uptime.seconds": false, "uptime_seconds": false,
	})

	writeConf("facts: {\n blocklist: [")
	if result := showFacts(t, host); result.ExitCode == 0 {
		t.Error("facts are gathered although the blocklist cannot be read")
	} else {
		harness.Contains(t, result.Stderr, "facter.conf:2")
	}
}

func TestAgentOnAPuppet7HostKeepsLegacyFacts(t *testing.T) {
	host := harness.NewHost(t)
	host.Write(harness.Files{"opt/puppetlabs/puppet/VERSION": "8.10.0\n"})
	assertHasFacts(t, showFacts(t, host), map[string]bool{"osfamily": false})
	host.Write(harness.Files{"opt/puppetlabs/puppet/VERSION": "7.34.0\n"})
	assertHasFacts(t, showFacts(t, host), map[string]bool{"osfamily": true})
	host.Write(harness.Files{"opt/puppetlabs/puppet/VERSION": "", "usr/lib/ruby/vendor_ruby/puppet/version.rb": "module Puppet\n  PUPPETVERSION = '7.23.0'\nend\n"})
	assertHasFacts(t, showFacts(t, host), map[string]bool{"osfamily": true})
	host.Write(harness.Files{"etc/agent/puppet.conf": "include_legacy_facts = false"})
	assertHasFacts(t, showFacts(t, host), map[string]bool{"osfamily": false})
}

func TestKilledExternalFactFailsTheRun(t *testing.T) {
	host := harness.NewHost(t)
	host.Write(harness.Files{"etc/facter/facts.d/role.sh": "#!/bin/sh\nprintf role=data\nkill -KILL $$\necho base\n"})
	host.Try("chmod", "+x", "/etc/facter/facts.d/role.sh")
	result := showFacts(t, host)
	if result.ExitCode == 0 {
		t.Error("facts are gathered from the partial output of a killed program")
	}
	harness.Contains(t, result.Stderr, "role.sh was killed")
}
