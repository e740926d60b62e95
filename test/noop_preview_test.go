package test

import (
	"net/http"
	"testing"

	"bunraku/test/harness"
)

// branchSite has each environment export its own name. Only "collector" collects.
func branchSite() harness.Files {
	const manifest = `
if $trusted['certname'] == 'collector' { Notify <<| |>> } else {
  @@notify { $trusted['certname']: message => "exported from ${environment}" }
  notify { 'local': message => "compiled in ${environment}" }
}`
	return harness.Files{siteManifest: manifest, "branch/manifests/site.pp": manifest}
}

func startBranchServer(t *testing.T, args ...string) *harness.Server {
	t.Helper()
	server := harness.StartServer(t, branchSite(), append(args, "--autosign", "true")...)
	server.Submit(harness.Node{Certname: "collector", Facts: map[string]any{}})
	return server
}

func expectExportFrom(t *testing.T, server *harness.Server, environment string) {
	t.Helper()
	expectNotifies(t, server, "collector", map[string]string{"web": "exported from " + environment})
}

// expectNothingStored requires that run adds no event for the node "web".
func expectNothingStored(t *testing.T, server *harness.Server, run func()) {
	t.Helper()
	before := len(loggedEvents(t, server, "--node", "web"))
	run()
	if added := loggedEvents(t, server, "--node", "web")[before:]; len(added) > 0 {
		t.Errorf("the preview logged %v", added)
	}
}

// testNoopPreview drives an agent, which run starts with --test and more arguments.
func testNoopPreview(t *testing.T, server *harness.Server, run func(args ...string) string) {
	t.Helper()
	// A node that always runs noop exports.
	harness.Contains(t, run("--noop"), "compiled in production")
	expectExportFrom(t, server, "production")

	expectNothingStored(t, server, func() { harness.Contains(t, run("--noop", "--environment", "branch"), "compiled in branch") })
	expectExportFrom(t, server, "production")
	harness.Contains(t, server.Run("catalog", "web"), "compiled in production")

	// A run that applies the branch moves the node.
	harness.Contains(t, run("--environment", "branch"), "compiled in branch")
	expectExportFrom(t, server, "branch")
}

func TestAStockAgentsNoopRunInABranchPublishesNothing(t *testing.T) {
	t.Parallel()
	server, host := startBranchServer(t), harness.NewHost(t)
	testNoopPreview(t, server, func(args ...string) string {
		result := host.Puppet(server, "web", append([]string{"agent", "--test", "--resubmit_facts"}, args...)...)
		harness.Lacks(t, result.Stderr, "Could not send report", "Failed to submit facts")
		return result.Stdout
	})
}

func TestOurAgentsNoopRunInABranchPublishesNothing(t *testing.T) {
	t.Parallel()
	server := startBranchServer(t)
	agent := server.NewAgent("web", "")
	testNoopPreview(t, server, func(args ...string) string {
		return harness.Finish(t, agent.Command(append([]string{"--test"}, args...)...)).Stderr
	})
}

func TestANodeThatAlwaysRunsNoopFollowsItsClassification(t *testing.T) {
	t.Parallel()
	server := startBranchServer(t)
	node, noop := server.Enroll("web"), map[string]any{"clientnoop": true}
	classify := func(groups string) {
		server.Run("classify", "apply", harness.TempFile(t, "groups.yaml", "groups: ["+groups+"]"))
	}
	// Its first run gives a node its usual environment.
	node.Catalog("branch", map[string]any{"clientnoop": true, "agent_specified_environment": "branch"})
	expectExportFrom(t, server, "branch")
	classify(`{name: all, environment: production}`)
	node.Catalog("production", noop)
	expectExportFrom(t, server, "production")

	// A rule on a new fact moves it, and the end of that rule moves it back.
	classify(`{name: canaries, rule: "$facts['canary'] == true", environment: branch}`)
	node.Catalog("branch", map[string]any{"clientnoop": true, "canary": true})
	expectExportFrom(t, server, "branch")
	classify("")
	node.Catalog("production", noop)
	expectExportFrom(t, server, "production")

	// A rule that only follows the agent's --environment does not.
	classify(`{name: requested, rule: "$facts['agent_specified_environment'] == 'branch'", environment: branch}`)
	expectNothingStored(t, server, func() {
		node.CheckIn("branch", map[string]any{"clientnoop": "true", "agent_specified_environment": "branch"}).Expect(t, http.StatusOK, "compiled in branch")
	})
	expectExportFrom(t, server, "production")
}

func TestAPreviewThatFailsLeavesTheNodeInItsEnvironment(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	harness.Files{"enc": "#!/bin/sh\ncat " + directory + "/answer\n", "answer": "{}"}.Write(t, directory)
	server := startBranchServer(t, "--external-nodes", directory+"/enc")
	node := server.Enroll("web")
	node.Catalog("production", map[string]any{"clientnoop": false})
	server.Deploy(harness.Files{"branch/manifests/broken.pp": "fail('broken branch')"})
	expectNothingStored(t, server, func() {
		node.CheckIn("branch", map[string]any{"clientnoop": true}).Expect(t, http.StatusInternalServerError, "broken branch")
		harness.Files{"answer": "[not a hash"}.Write(t, directory)
		node.CheckIn("branch", map[string]any{"clientnoop": true}).Expect(t, http.StatusInternalServerError, "invalid YAML")
	})
	harness.Files{"answer": "{}"}.Write(t, directory)
	harness.Contains(t, server.Run("catalog", "web"), "compiled in production")
}
