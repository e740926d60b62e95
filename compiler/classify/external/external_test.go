package external

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bunraku/events/value"
)

func script(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func sources(t *testing.T, config Config) *Sources {
	t.Helper()
	sources, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

func text(hash *value.Hash) string {
	encoded, _ := hash.MarshalJSON()
	return string(encoded)
}

func hash(t *testing.T, text string) *value.Hash {
	t.Helper()
	var parsed value.Hash
	if err := parsed.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return &parsed
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		output, environment, classes, parameters string
		ordered                                  bool
	}{
		{"classes: [b, a]\nenvironment: dev", "dev", `{"b":{},"a":{}}`, `{}`, true},
		{"classes:\n  b:\n  a: {v: 1}\nparameters: {on: yes}\n", "", `{"b":{},"a":{"v":1}}`, ``, false},
		{"---\n:classes: [a]\n:environment: dev\n", "dev", `{"a":{}}`, `{}`, true},
		{"\ufeffclasses: [a]\r\nparameters:\r\n  x: y\r\n", "", `{"a":{}}`, `{"x":"y"}`, true},
		{`{"classes": {}, "parameters": null, "other": 1}`, "", `{}`, `{}`, false},
	} {
		answer, err := parseAnswer([]byte(c.output))
		if err != nil {
			t.Errorf("%q: %v", c.output, err)
			continue
		}
		if answer.Environment != c.environment || text(answer.Classes) != c.classes || answer.Ordered != c.ordered ||
			c.parameters != "" && text(answer.Parameters) != c.parameters {
			t.Errorf("%q gave %q %s %v %s", c.output, answer.Environment, text(answer.Classes), answer.Ordered, text(answer.Parameters))
		}
	}
}

func TestADoubtfulClassifierIsAnError(t *testing.T) {
	for body, want := range map[string]string{
		"echo 'classes: [a]'; echo down >&2; exit 3": "exit status 3; the server's log",
		"true":                     "empty",
		"echo ---":                 "expected a hash",
		"echo 'Service down'":      "expected a hash",
		"echo 'classes: [[a]]'":    "only their names",
		"echo 'classes: {a: [1]}'": "class a must be a hash",
		"echo 'classes: [a'":       "answer for web1",
		"yes":                      "printed more than",
	} {
		_, err := sources(t, Config{Nodes: script(t, t.TempDir(), "enc", body)}).Classify(t.Context(), "web1", nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestAHangingClassifierIsKilledWithItsChildren(t *testing.T) {
	config := Config{Nodes: script(t, t.TempDir(), "enc", "echo 'classes: [a]'; sleep 600 & wait"), Timeout: 100 * time.Millisecond}
	if _, err := sources(t, config).Classify(t.Context(), "web1", nil); err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Fatalf("got %v", err)
	}
}

func TestTheClassifierFindsTheFactFile(t *testing.T) {
	dir := t.TempDir()
	enc := script(t, dir, "enc", `sed -e 's/ !ruby.object.*//' -e 's/^values:/parameters:/' "$1/facts/$2.yaml"`)
	const facts = `{"os":{"major":"12","on":"yes"},"big":1.0e+20,"lines":"a\nb: c","empty":[]}`
	answer, err := sources(t, Config{Nodes: enc + " " + dir, YAMLDir: dir}).Classify(t.Context(), "web1", hash(t, facts))
	if err != nil {
		t.Fatal(err)
	}
	if got := text(answer.Parameters); got != facts {
		t.Errorf("got %s", got)
	}
}

func TestTrustedCommands(t *testing.T) {
	dir := t.TempDir()
	one := script(t, dir, "cmdb.sh", `echo "{\"name\": \"$1\"}"`)
	script(t, dir, "rack", "echo 7")
	for command, want := range map[string]string{one: `{"name":"web1"}`, dir: `{"cmdb":{"name":"web1"},"rack":7}`} {
		data, err := sources(t, Config{TrustedCommand: command}).Trusted(t.Context(), "web1")
		if err != nil || text(data) != want {
			t.Errorf("%s: got %s, %v", command, text(data), err)
		}
	}
	script(t, dir, "rack.py", "echo 8")
	if _, err := New(Config{TrustedCommand: dir}); err == nil {
		t.Error("two programs for one key were accepted")
	}
}

func TestBlocklist(t *testing.T) {
	got := sources(t, Config{BlockedFacts: []string{"secret", "ec2.userdata", "/mtu_.*/"}}).
		Facts(hash(t, `{"secret":1,"secrets":2,"ec2":{"userdata":"x","mtu_a":1},"mtu_eth0":1500}`))
	if want := `{"secrets":2,"ec2":{"mtu_a":1}}`; text(got) != want {
		t.Errorf("got %s", text(got))
	}
}
