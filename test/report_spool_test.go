package test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"bunraku/test/harness"
)

func TestProcessorGetsEveryReportAfterAnOutageAndACrash(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	var received string
	isDown, failureCount := true, 0
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mutex.Lock()
		defer mutex.Unlock()
		switch {
		case isDown:
			w.WriteHeader(http.StatusServiceUnavailable)
		case strings.Contains(string(body), "run-invalid"):
			w.WriteHeader(http.StatusBadRequest)
		case failureCount == 0:
			failureCount++
			w.WriteHeader(http.StatusInternalServerError)
		default:
			received += string(body)
		}
	}))
	defer receiver.Close()
	server, disk := startOnSmallDisk(t, "100m", nil)
	server.Stop()
	server.Args = []string{"--reports", "http", "--reporturl", receiver.URL}
	server.Start()
	node := server.Enroll("web1")
	submit := func(name string) {
		members := fmt.Sprintf(`,"configuration_version":"run-%s","resource_statuses":{"File[/unchanged-%[1]s]":{"events":[]}}`, name)
		node.Request(http.MethodPut, v3+"report/web1"+inProduction, reportOf("web1", "unchanged", members)).Expect(t, http.StatusOK)
	}
	submit("first")
	submit("invalid")
	// On a low disk the spool only refers to the log.
	check(t, os.WriteFile(filepath.Join(disk, "other"), make([]byte, 30<<20), 0o600))
	submit("last")
	harness.Contains(t, server.Run("status"), "http: 3 waiting, 0 failed")
	spooled, err := filepath.Glob(filepath.Join(server.Data, "spool/http/*"))
	check(t, err)
	for _, path := range spooled {
		content, err := os.ReadFile(path)
		check(t, err)
		harness.Lacks(t, string(content), "web1")
	}

	server.Kill()
	mutex.Lock()
	isDown = false
	mutex.Unlock()
	server.Start()
	server.Await("the spool is empty", func() bool { return strings.Contains(server.Run("status"), "http: 0 waiting") })
	harness.Contains(t, server.Run("status"), "http: 0 waiting, 1 failed")
	mutex.Lock()
	defer mutex.Unlock()
	harness.Contains(t, received, "run-first", "/unchanged-first", "run-last")
	harness.Lacks(t, received, "/unchanged-last")
}
