package test

import (
	"testing"

	"bunraku/test/harness"
)

func TestLookupGivesNoAnswerThatAFailedCompileLeftOpen(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, harness.Files{
		siteManifest: `if $facts['fails'] == 'early' { fail('too early') }
			$role = 'web'
			if $facts['fails'] == 'late' { fail('late enough') }`,
		"production/hiera.yaml":       "{version: 5, hierarchy: [{name: data, paths: ['%{facts.absent}.yaml', '%{role}.yaml', common.yaml]}]}",
		"production/data/web.yaml":    "port: 443",
		"production/data/common.yaml": "port: 80",
	})
	server.Submit(harness.Node{Certname: "web", Facts: map[string]any{}, Extensions: map[string]string{"pp_role": "web"}})
	lookUp := func(fails string, args ...string) harness.Result {
		facts := harness.TempFile(t, "facts.yaml", "fails: "+fails)
		return server.Try(append([]string{"lookup", "port", "--node", "web", "--facts", facts}, args...)...)
	}
	late := lookUp("late")
	harness.Contains(t, late.Stdout+late.Stderr, "443", "late enough")

	early := lookUp("early")
	if early.ExitCode == 0 || early.Stdout != "" {
		t.Errorf("got exit code %d and the answer %q, want no answer", early.ExitCode, early.Stdout)
	}
	harness.Contains(t, early.Stderr, "$role", "too early")
	harness.Contains(t, lookUp("early", "--explain").Stdout, "common.yaml")
}
