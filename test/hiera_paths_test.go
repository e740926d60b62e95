package test

import (
	"testing"

	"bunraku/test/harness"
)

func TestAHieraPathOutsideTheDeployedCodeFailsTheCompile(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	harness.Files{"common.yaml": "word: outside", "fixed/common.yaml": "word: fixed"}.Write(t, outside)
	server := harness.StartServer(t, harness.Files{
		siteManifest: "notify { 'word': message => lookup(word) }",
		"production/hiera.yaml": `{version: 5, hierarchy: [
		  {name: by path, path: '%{facts.path_root}/common.yaml'},
		  {name: by glob, glob: '%{facts.glob_root}/**/common.yaml'},
		  {name: by prefix, path: '%{facts.prefix}` + outside + `/fixed/%{facts.file}.yaml'},
		  {name: default, path: default.yaml}]}`,
		"production/data/default.yaml": "word: default",
	})
	// An empty variable makes a path absolute, and nothing is there.
	server.Submit(harness.Node{Certname: "empty", Facts: map[string]any{}})
	expectNotifies(t, server, "empty", map[string]string{"word": "default"})

	for level, facts := range map[string]map[string]any{
		"by path": {"path_root": outside}, "by glob": {"glob_root": outside}, "by prefix": {"file": "common"},
	} {
		result := server.Try("facts", "submit", "--wait", harness.FactsFile(t, harness.Node{Certname: "web", Facts: facts}))
		harness.Contains(t, result.Stderr, "hiera.yaml:", level, outside, "outside the deployed code")
	}

	server.Stop()
	server.Args = append(server.Args, "--data-folder", outside)
	server.Start()
	server.Run("deploy")
	server.Submit(harness.Node{Certname: "web", Facts: map[string]any{"path_root": outside}})
	expectNotifies(t, server, "web", map[string]string{"word": "outside"})
}
