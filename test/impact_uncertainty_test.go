package test

import (
	"testing"

	"bunraku/test/harness"
)

func TestImpactReportsWhatItCannotSimulateAsUnknown(t *testing.T) {
	t.Parallel()
	site := func(webBody string) string {
		return `class web { ` + webBody + ` } class extra { }
		if $trusted['certname'] == 'web' { include web } else {
		  notify { 'count': message => puppetdb_query('resources[certname] { type = "Class" and title = "Extra" }').length }
		}`
	}
	server := harness.StartServer(t, harness.Files{siteManifest: site("")})
	server.Submit(harness.Node{Certname: "web", Facts: map[string]any{}}, harness.Node{Certname: "monitor", Facts: map[string]any{}})
	for _, test := range []struct {
		files    harness.Files
		exitCode int
		want     string
	}{
		{harness.Files{"manifests/site.pp": site("notify { 'unqueried': }")}, 2, "Notify[unqueried]"},
		{harness.Files{"manifests/site.pp": site("include extra")}, 6, "Not known for 1 node (monitor)\n  the rows of a puppetdb_query may change with Class[Extra]"},
		{harness.Files{"manifests/site.pp": site(""), "modules/m/lib/puppet/type/t.rb": "# no fact"}, 0, "0 would change"},
		{harness.Files{"manifests/site.pp": site(""), "modules/m/facts.d/role.txt": "role=db"}, 4, "Custom facts change"},
	} {
		proposal := t.TempDir()
		test.files.Write(t, proposal)
		result := server.Try("impact", proposal)
		if result.ExitCode != test.exitCode {
			t.Errorf("got exit code %d, want %d:\n%s%s", result.ExitCode, test.exitCode, result.Stdout, result.Stderr)
		}
		harness.Contains(t, result.Stdout, test.want)
	}
}
