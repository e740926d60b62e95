package test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"bunraku/test/harness"
)

func makeBackupPath(content string) string {
	return fmt.Sprintf("%sfile_bucket_file/sha256/%x%s", v3, sha256.Sum256([]byte(content)), inProduction)
}

func putBackup(node *harness.Peer, content string) harness.Reply {
	return node.Request(http.MethodPut, makeBackupPath(content), content)
}

func putFacts(node *harness.Peer, values string) harness.Reply {
	return node.Request(http.MethodPut, v3+"facts/"+node.Certname+inProduction, fmt.Sprintf(`{"name":%q,"values":%s}`, node.Certname, values))
}

// sendUntilRefused returns the first reply that is not 200, and how many came before it.
func sendUntilRefused(t *testing.T, maxCount int, send func() harness.Reply) (refusal harness.Reply, acceptedCount int) {
	t.Helper()
	for ; acceptedCount < maxCount; acceptedCount++ {
		if reply := send(); reply.Status != http.StatusOK {
			return reply, acceptedCount
		}
	}
	t.Fatalf("none of %d requests was refused", maxCount)
	return refusal, acceptedCount
}

func expectTooManyRequests(t *testing.T, reply harness.Reply, parts ...string) {
	t.Helper()
	reply.Expect(t, http.StatusTooManyRequests, parts...)
	if seconds, err := strconv.Atoi(reply.Header.Get("Retry-After")); err != nil || seconds < 1 {
		t.Errorf("Retry-After is %q, want a positive number of seconds", reply.Header.Get("Retry-After"))
	}
}

func TestFilebucketRefusesFilesPastItsLimitAndLosesNone(t *testing.T) {
	t.Parallel()
	server, _ := startOnSmallDisk(t, "8g", nil) // A tmpfs makes 2,000 synced writes quick.
	node, padding := server.Enroll("web1"), strings.Repeat("x", 120<<20)
	putBackup(node, "oldest").Expect(t, http.StatusOK)
	fileCount := 0
	refusal, acceptedCount := sendUntilRefused(t, 9, func() harness.Reply {
		fileCount++
		return putBackup(node, strconv.Itoa(fileCount)+padding)
	})
	refusal.Expect(t, http.StatusRequestEntityTooLarge, "holds 960 of 1024 MiB", "--retention")
	if acceptedCount != 8 {
		t.Errorf("%d files of 120 MiB were accepted, want 8", acceptedCount)
	}
	harness.Contains(t, server.Run("status"), "the filebucket of web1 holds 960 of 1024 MiB")

	// A bucket lists 2,000 files. The older ones are still on disk.
	for i := range 2000 {
		putBackup(node, strconv.Itoa(i)).Expect(t, http.StatusOK)
	}
	node.Get(makeBackupPath("oldest")).Expect(t, http.StatusOK, "oldest")
	server.Request(http.MethodGet, makeBackupPath("oldest"), "", "Accept", "*/*").Expect(t, http.StatusOK, "oldest")
	server.Enroll("web2").Get(makeBackupPath("oldest")).Expect(t, http.StatusNotFound)
}

func TestNoRouteLetsOneNodeFillTheDisk(t *testing.T) {
	t.Parallel()
	// A fact of a few bytes makes a resource of 256 kB that does not compress away.
	manifests := harness.Files{"production/manifests/site.pp": `
		$text = if $facts['seed'] { Integer[1, 4000].map |$i| { sha256("${facts['seed']} ${i}") }.join }
		case $trusted['certname'] {
			'catalogs': { notify { 'large': message => $text } }
			'exports': { @@notify { 'large': message => $text } }
			default: {}
		}`}
	checkInWithSeed := func(node *harness.Peer) harness.Reply {
		return node.CheckIn("production", map[string]any{"seed": makeRandomText(8)})
	}
	for route, send := range map[string]func(*harness.Peer) harness.Reply{
		"filebucket": func(node *harness.Peer) harness.Reply { return putBackup(node, makeRandomText(200<<10)) },
		"facts": func(node *harness.Peer) harness.Reply {
			return putFacts(node, `{"padding":"`+makeRandomText(200<<10)+`"}`)
		},
		"reports": func(node *harness.Peer) harness.Reply {
			return node.Request(http.MethodPut, v3+"report/reports"+inProduction, reportOf("reports", "changed", `,"logs":[{"message":"`+makeRandomText(200<<10)+`"}]`))
		},
		"catalogs": checkInWithSeed,
		"exports":  checkInWithSeed,
	} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			server, _ := startOnSmallDisk(t, "74m", manifests)
			node := server.Enroll(route)
			refusal, acceptedCount := sendUntilRefused(t, 500, func() harness.Reply { return send(node) })
			expectTooManyRequests(t, refusal, route+" is over its storage quota")
			if acceptedCount < 10 {
				t.Errorf("only %d requests were accepted", acceptedCount)
			}
			server.Enroll("other").Catalog("production", map[string]any{})
			harness.Contains(t, server.Run("status"), route+" has stored an excess of")
			if route != "facts" {
				return
			}
			server.Stop()
			server.Start()
			refusal, _ = sendUntilRefused(t, 3, func() harness.Reply { return send(node) })
			expectTooManyRequests(t, refusal, "storage quota")
			server.Run("node", "deactivate", route)
			send(node).Expect(t, http.StatusOK)
		})
	}
}

func TestNodeThatChurnsIsChargedForTheCatalogsOfOthers(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		consumerCode string
		roundCount   int
	}{
		"exports": {`Notify <<| |>>`, 30},
		"queries": {`notify { 'keys': message => String(puppetdb_query('facts[value] { name = "key" }')) }`, 130},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := harness.StartServer(t, harness.Files{"production/manifests/site.pp": `
				if $facts['key'] { @@notify { 'key': message => $facts['key'] } } else { ` + test.consumerCode + ` }`})
			producer, consumer := server.Enroll("producer"), server.Enroll("consumer")
			readLastEvent := func() string {
				return server.Run("log", "--json", "--node", "consumer", "--type", "catalog.published", "--last", "1")
			}
			consumer.Catalog("production", map[string]any{})
			for round := 1; round <= test.roundCount; round++ {
				producer.Catalog("production", map[string]any{"key": strconv.Itoa(round)})
				consumer.Catalog("production", map[string]any{})
				if round == 2 {
					harness.Lacks(t, readLastEvent(), `"account"`)
				}
			}
			harness.Contains(t, readLastEvent(), `"account":"producer"`)
		})
	}
}

func TestNodeIsRateLimitedAndOthersAreNot(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, nil, "--grant", "importer=catalogs")
	node, importer := server.Enroll("web1"), server.Enroll("importer")
	getNode := func(caller *harness.Peer) harness.Reply { return caller.Get(v3 + "node/web1" + inProduction) }
	node.Catalog("production", map[string]any{})
	refusal, acceptedCount := sendUntilRefused(t, 2000, func() harness.Reply { return getNode(node) })
	expectTooManyRequests(t, refusal, "web1 is over its rate limit")
	if acceptedCount+1 < 600 {
		t.Errorf("%d requests were accepted, want the burst of 600", acceptedCount+1)
	}
	node.Get(v3+"environments").Expect(t, http.StatusOK)
	server.Enroll("web2").Catalog("production", map[string]any{})
	for range acceptedCount + 100 {
		getNode(importer).Expect(t, http.StatusOK)
	}
}

// measureLiveHeap returns the server's heap after a collection, in bytes.
func measureLiveHeap(t *testing.T, server *harness.Server) int {
	t.Helper()
	profile := server.Request(http.MethodGet, "/debug/pprof/heap?gc=1&debug=1", "").Body
	match := regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(profile)
	if match == nil {
		t.Fatalf("the heap profile has no HeapAlloc: %.200s", profile)
	}
	heapBytes, err := strconv.Atoi(match[1])
	check(t, err)
	return heapBytes
}

func TestLargeFactsDoNotAccumulateInMemory(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, nil)
	node := server.Enroll("web1")
	var mounts strings.Builder
	for i := 0; mounts.Len() < 3e6; i++ {
		fmt.Fprintf(&mounts, `"/m/%d":{"size":%d,"options":["rw"]},`, i, i)
	}
	for round := range 29 {
		putFacts(node, fmt.Sprintf(`{"mounts":{%s"round":%d}}`, mounts.String(), round)).Expect(t, http.StatusOK)
	}
	if heapBytes := measureLiveHeap(t, server); heapBytes > 200<<20 {
		t.Errorf("the live heap is %d MiB after 29 submissions of 3 MB, want at most 200", heapBytes>>20)
	}
}

func TestPathsThatFactsMakeUpDoNotAccumulateInMemory(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, harness.Files{
		"production/hiera.yaml":        "version: 5\nhierarchy:\n  - name: roles\n    mapped_paths: [facts.roles, role, 'roles/%{role}.yaml']\n",
		"production/manifests/site.pp": "notify { lookup('motd', String, 'first', 'none'): }",
	})
	for round := range 40 {
		roles := make([]string, 1000)
		for i := range roles {
			roles[i] = fmt.Sprintf("%d/%d/%s", round, i, strings.Repeat("directory/", 380))
		}
		checkInAsOperator(t, server, "web1", map[string]any{"roles": roles}).Expect(t, http.StatusOK)
	}
	if heapBytes := measureLiveHeap(t, server); heapBytes > 220<<20 {
		t.Errorf("the live heap is %d MiB, want at most 220", heapBytes>>20)
	}
}
