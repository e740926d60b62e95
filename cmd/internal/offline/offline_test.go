package offline

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/compiler"
	"bunraku/compiler/modules"
	"bunraku/events/value"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestABatchAnswersEveryLine(t *testing.T) {
	settings := modules.DefaultSettings()
	settings.EnvironmentPath, settings.BaseModulePath, settings.HieraConfig = []string{t.TempDir()}, nil, ""
	root := filepath.Join(settings.EnvironmentPath[0], "production")
	write(t, root+"/manifests/site.pp", `class a ($p = 0) { notify { "${p} ${kernel} ${tier} ${trusted['extensions']['pp_role']}": } }`)
	write(t, root+"/environment.conf", "config_version = version.sh $environment\n")
	write(t, root+"/version.sh", "#!/bin/sh\necho \"v1 of $1\"\n")
	site := NewSite(compiler.Options{}, settings)
	defer site.Close()

	exchanges := [][2]string{
		{`{"certname": "a", "facts": {"kernel": "Linux"}, "classes": {"a": {"p": 1}}, "parameters": {"tier": "t"}, "extensions": {"pp_role": "r"}}`, `"title":"1 Linux t r"`},
		{`{"certname": "a"}`, `"version":"v1 of production"`},
		{`{"certname": "a", "code": "\nfail(Sensitive('hunter2').unwrap)"}`, `"file":"","line":2}`},
		{`{"certname": "a", "code": "@@file { '/a': } File <<| |>> { mode => '0600' }"}`, `"parameters":{"mode":"0600"}}]}`},
		{`{"certname": "a", "code": "create_resources('notify', {'a' => {}})"}`, `"file":"unknown"`},
		{`{"certname": "a", "environment": "../production"}`, "no such environment"},
		{`{"certname": "a", "classes": {"a": 1}}`, "must be a hash"},
		{`{"facts": {}}`, "no certname"},
		{`{"certname": `, "reading the request"},
	}
	in := bytes.NewBufferString("\uFEFF")
	for _, exchange := range exchanges {
		in.WriteString(exchange[0] + "\r\n\n")
	}
	var out strings.Builder
	if err := site.Serve(t.Context(), in, &out); err != nil {
		t.Fatal(err)
	}
	answers := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	if len(answers) != len(exchanges) || strings.Contains(out.String(), "hunter2") {
		t.Fatalf("got %s", &out)
	}
	for i, answer := range answers {
		if _, err := value.ParseJSON([]byte(answer)); err != nil || !strings.Contains(answer, exchanges[i][1]) {
			t.Errorf("%s\ngave %s (%v)\nwant %s in it", exchanges[i][0], answer, err, exchanges[i][1])
		}
	}
}

func TestFactsAreReadAsToolsPrintThem(t *testing.T) {
	want := value.HashOf(value.String("os"), value.HashOf(value.String("name"), value.String("Debian")))
	for _, text := range []string{
		`{"os": {"name": "Debian"}}`,
		"\uFEFF{\r\n\t\"os\": {\"name\": \"Debian\"}\r\n}\r\n",
		`{"name": "web01", "values": {"os": {"name": "Debian"}}, "timestamp": "now"}`,
		"os:\r\n  name: Debian\r\n",
		"--- !ruby/object:Puppet::Node::Facts\nname: web01\nvalues:\n  os:\n    name: Debian\n",
	} {
		if got, err := ReadFacts(write(t, filepath.Join(t.TempDir(), "facts"), text)); err != nil || !value.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "[1]", `{"os": `, "os => {\n  name => \"Debian\"\n}\n"} {
		if _, err := ReadFacts(write(t, filepath.Join(t.TempDir(), "facts"), text)); err == nil || !strings.Contains(err.Error(), "/facts") {
			t.Errorf("%q gave %v, want an error that names the file", text, err)
		}
	}
}
