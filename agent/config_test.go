package agent

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func configFrom(t *testing.T, text string, given map[string]string) (Config, error) {
	t.Helper()
	given["confdir"], given["certname"] = t.TempDir(), "web1"
	if err := os.WriteFile(filepath.Join(given["confdir"], "puppet.conf"), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return ReadConfig(t.Context(), given, AgentSection, zerolog.Nop())
}

func TestAStockAgentsConfiguration(t *testing.T) {
	const text = "\uFEFF[main]\r\nvardir = /state\r\nssldir = $vardir/ssl {mode = 771}\r\nruninterval = 1h\r\nmasterport = 8141\r\n" +
		"[agent]\r\nruninterval = 90\r\nserver_list = a, b:8000,[::1]\r\nsplay = true\r\npostrun_command = /bin/echo\r\n[server]\r\nnoop = true\r\n"
	config, err := configFrom(t, text, map[string]string{})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(config.Client.Servers.List, []string{"a:8141", "b:8000", "[::1]:8141"}) || config.Client.SSL.Key != "/state/ssl/private_keys/web1.pem" ||
		config.Interval != 90*time.Second || config.Splay != config.Interval || config.Noop || config.EnvironmentSet || config.After != "/bin/echo" {
		t.Errorf("got %+v", config)
	}
	if config, _ = configFrom(t, text, map[string]string{"server": "c"}); !slices.Equal(config.Client.Servers.List, []string{"c:8141"}) {
		t.Errorf("--server gave %v", config.Client.Servers.List)
	}
}

func TestASettingThatCannotBeHeededIsAnError(t *testing.T) {
	for _, line := range []string{"runinterval = soon", "noop = ture", "ssldir = $nowhere/ssl", "vardir = $vardir", "use_cached_catalog = true", "node_name_fact = fqdn", "key_type = dsa"} {
		if _, err := configFrom(t, line, map[string]string{}); err == nil || !strings.Contains(err.Error(), strings.Fields(line)[0]) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestALockIsStaleUnlessAnAgentHoldsIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.lock")
	// Nothing, rubbish, no process, and a process that is no agent.
	for _, holder := range []string{"", "rubbish", "2147483647", strconv.Itoa(os.Getppid())} {
		if err := os.WriteFile(path, []byte(holder), 0o644); err != nil {
			t.Fatal(err)
		}
		unlock, err := lock(path)
		if err != nil {
			t.Fatalf("held by %q: %v", holder, err)
		}
		if _, err := lock(path); !errors.Is(err, ErrLocked) {
			t.Errorf("a second lock gave %v", err)
		}
		unlock()
	}
}

func TestTheProxyIsChosenAsPuppetDoes(t *testing.T) {
	expect := func(want map[string]string) {
		t.Helper()
		config, err := configFrom(t, "http_proxy_host = squid\nno_proxy = .inside.example, puppet:8140, db*.example", map[string]string{})
		if err != nil {
			t.Fatal(err)
		}
		for address, proxy := range want {
			if got, _ := config.Client.Proxy.For(httptest.NewRequest(http.MethodGet, address, nil)); cmp.Or(got, &url.URL{}).Host != proxy {
				t.Errorf("%s goes by way of %v, not %q", address, got, proxy)
			}
		}
	}
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"} {
		t.Setenv(name, "")
	}
	expect(map[string]string{
		"https://puppet:8140/": "", "https://puppet/": "squid:3128", "https://a.inside.example/": "", "http://db1.example/": "",
		"https://outside.example/": "squid:3128", "https://localhost:8140/": "",
	})
	t.Setenv("http_proxy", "http://other:8080")
	t.Setenv("NO_PROXY", "outside.example")
	expect(map[string]string{"https://puppet:8140/": "other:8080", "https://outside.example/": ""})
}
