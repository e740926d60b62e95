package classify

import (
	"strings"
	"testing"

	"bunraku/compiler"
	"bunraku/events"
	"bunraku/events/value"
)

const canaries = `
groups:
  - name: debian canaries
    parent: canaries
    rule: $facts['os']['family'] == 'Debian'
    classes: { apt: , ntp: { servers: [debian] } }
  - name: canaries
    rule: $trusted['extensions']['pp_role'] != 'ppserver'
    environment: development
    classes:
      ntp: { servers: [general], iburst: yes }
    parameters: { tier: canary }
`

func hash(t *testing.T, text string) *value.Hash {
	t.Helper()
	parsed := &value.Hash{}
	if err := parsed.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func subject(t *testing.T, role, family string) Subject {
	return Subject{
		Trusted:  compiler.Trusted("n.example.com", hash(t, `{"pp_role":"`+role+`"}`)),
		Facts:    hash(t, `{"os":{"family":"`+family+`"}}`),
		Deployed: func(name string) bool { return name == "production" || name == "development" },
	}
}

func classified(t *testing.T, file string, subject Subject) (*Result, error) {
	t.Helper()
	groups, err := Parse("groups.yaml", file)
	if err != nil {
		t.Fatal(err)
	}
	classifier, err := New(groups)
	if err != nil {
		t.Fatal(err)
	}
	return classifier.Node(subject)
}

// outline gives the environment, classes and parameters, or the error.
func outline(result *Result, err error) string {
	if err != nil {
		return err.Error()
	}
	text, _ := value.AppendJSON([]byte(result.Environment+" "), value.Array{result.Classes, result.Parameters})
	return string(text)
}

func TestNode(t *testing.T) {
	requesting := func(environment string, insists bool) Subject {
		node := subject(t, "ppserver", "Debian")
		node.Requested, node.Insists = environment, insists
		return node
	}
	external := func(answer events.Classification) Subject {
		node := subject(t, "web", "RedHat")
		node.External = &answer
		return node
	}
	for _, test := range []struct {
		name, groups string
		subject      Subject
		want         string
	}{
		{"a child overrides its parent, parameter by parameter", canaries, subject(t, "web", "Debian"),
			`development [{"ntp":{"servers":["debian"],"iburst":true},"apt":{}},{"tier":"canary"}]`},
		{"a child needs its parent", canaries, subject(t, "ppserver", "Debian"), `production [{},{}]`},
		{"the request counts when no group decides", canaries, requesting("development", false), `development [{},{}]`},
		{"a request for no environment gets production", canaries, requesting("nowhere", false), `production [{},{}]`},
		{"a group beats the request", "groups: [{name: a, environment: production}]", requesting("development", false), `production [{},{}]`},
		{"an insistent request beats a group", "groups: [{name: a, environment: production}]", requesting("development", true), `development [{},{}]`},
		{"a group's environment must exist", "groups: [{name: a, environment: nowhere}]", requesting("", false),
			`environment "nowhere", chosen by group "a", is not deployed`},
		{"unrelated groups may agree", "groups: [{name: a, parameters: {x: 1}}, {name: b, parameters: {x: 1, z: 2}}]", requesting("", false),
			`production [{},{"x":1,"z":2}]`},
		{"unrelated groups disagree on the environment", "groups: [{name: a, environment: production}, {name: b, environment: development}]",
			requesting("", false), `group "a" and group "b" disagree on the environment`},
		{"siblings disagree on a class parameter",
			"groups: [{name: p}, {name: a, parent: p, classes: {c: {x: 1}}}, {name: b, parent: p, classes: {c: {x: 2}}}]",
			requesting("", false), `group "a" and group "b" disagree on class c, parameter x`},
		{"a grandchild overrides", "groups: [{name: a, parameters: {x: 1}}, {name: b, parent: a}, {name: c, parent: b, parameters: {x: 3}}]",
			requesting("", false), `production [{},{"x":3}]`},
		{"a rule that fails fails the node", `groups: [{name: a, rule: "$facts['no']['such'] == 1"}]`, requesting("", false),
			`the rule of group "a" failed`},
		{"the ENC adds to the groups", canaries, external(events.Classification{Classes: hash(t, `{"motd":{}}`)}),
			`development [{"ntp":{"servers":["general"],"iburst":true},"motd":{}},{"tier":"canary"}]`},
		{"the ENC disagrees with a group", canaries, external(events.Classification{Environment: "production"}),
			`group "canaries" and the ENC disagree on the environment`},
	} {
		if got := outline(classified(t, test.groups, test.subject)); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}
}

func TestOnlyListsOfClassesHaveAnOrder(t *testing.T) {
	for file, want := range map[string]bool{
		"groups: [{name: a, classes: [z, b]}, {name: b}, {name: c, classes: [m]}]": true,
		"groups: [{name: a, classes: [z, b]}, {name: b, classes: {m: }}]":          false,
	} {
		result, err := classified(t, file, subject(t, "web", "Debian"))
		if err != nil || result.Ordered != want || result.ClassList()[0].Name != "z" {
			t.Errorf("%s: got %+v, %v", file, result, err)
		}
	}
}

func TestExplanationNamesTheRuleAndNoValue(t *testing.T) {
	result, _ := classified(t, canaries, subject(t, "web", "Debian"))
	text := result.Explain()
	for _, want := range []string{
		`environment development: chosen by group "canaries", whose rule is $trusted['extensions']['pp_role'] != 'ppserver'`,
		`class ntp, parameter servers: chosen by group "debian canaries", whose rule is $facts['os']['family'] == 'Debian', over group "canaries"`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no line %s in:\n%s", want, text)
		}
	}
	if strings.Contains(text, "general") {
		t.Errorf("a parameter's value shows in:\n%s", text)
	}
}

func TestParseNamesTheLineAndTheMistake(t *testing.T) {
	for second, want := range map[string]string{
		"name: a":                         `groups.yaml:3: group "a": another group has this name`,
		"{name: b, parent: c}":            `groups.yaml:3: group "b": its parent "c" is not a group`,
		"{name: b, parent: b}":            `it is its own ancestor`,
		"{name: b, rule: '$x =='}":        `groups.yaml:3: group "b": its rule`,
		"{name: b, rule: }":               `rule: expected text`,
		"{name: b, enviroment: x}":        `enviroment: unknown key`,
		"{name: b, environment: a-b}":     `"a-b" is not an environment's name`,
		"{name: b, classes: ntp}":         `classes: expected a list`,
		"{name: b, classes: [ntp, NTP]}":  `ntp is there twice`,
		"{name: b, classes: ['a b']}":     `"a b" is not a class name`,
		"{name: b, classes: {ntp: [x]}}":  `ntp: expected parameters`,
		"{rule: 'true'}":                  `it needs a name`,
		"{name: b}\nother: 1":             `expected the one key groups`,
		"{name: b, parameters: {1: one}}": `expected parameters`,
	} {
		if _, err := Parse("groups.yaml", "groups:\n  - name: a\n  - "+second+"\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", second, err, want)
		}
	}
	if _, err := Parse("groups.yaml", ""); err == nil {
		t.Error("an empty file would have removed every group")
	}
}

func TestAFileFromWindowsReadsTheSame(t *testing.T) {
	node := subject(t, "web", "Debian")
	saved := "\ufeff" + strings.ReplaceAll(strings.TrimLeft(canaries, "\n"), "\n", "\r\n")
	if got, want := outline(classified(t, saved, node)), outline(classified(t, canaries, node)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
