package main

import (
	"bufio"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// compiler is a process that answers one JSON request a line.
type compiler struct {
	words    []string
	process  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
	folder   string
	// err is the first failure to get an answer.
	err error
}

func startCompiler(command string) (c *compiler, err error) {
	c = &compiler{}
	if c.folder, err = os.MkdirTemp("", "differential"); err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(c.folder, "production"), 0o755); err != nil {
		return nil, err
	}
	c.words = append(strings.Fields(command), "--environmentpath", c.folder, "--basemodulepath", filepath.Join(c.folder, "none"))
	return c, c.start()
}

func (c *compiler) start() error {
	c.process = exec.Command(c.words[0], c.words[1:]...)
	c.process.Stderr = os.Stderr
	requests, errIn := c.process.StdinPipe()
	answers, errOut := c.process.StdoutPipe()
	c.requests, c.answers = requests, bufio.NewReader(answers)
	return cmp.Or(errIn, errOut, c.process.Start())
}

func (c *compiler) end() {
	_ = c.requests.Close()
	_ = c.process.Wait()
}

func (c *compiler) stop() {
	c.end()
	_ = os.RemoveAll(c.folder)
}

const facts = `{"kernel": "Linux", "cores": 4, "roles": ["web", "db"], "networking": {"fqdn": "Web01.example.test"}}`

func (c *compiler) compile(code string) (a answer) {
	request, err := json.Marshal(map[string]any{"certname": "web01.example.test", "environment": "production", "facts": jsontext.Value(facts), "code": code})
	if err == nil {
		_, err = c.requests.Write(append(request, '\n'))
	}
	var line []byte
	if err == nil {
		line, err = c.answers.ReadBytes('\n')
	}
	if err == nil {
		err = json.Unmarshal(line, &a)
	}
	if err != nil {
		err = fmt.Errorf("no answer from %s: %w", c.process.Path, err)
		// Puppet can run out of memory, which must not spoil the programs that follow.
		c.end()
		c.err = cmp.Or(c.err, errors.Join(err, c.start()))
		return answer{Error: &failure{Message: err.Error(), Line: -1}}
	}
	return a
}

type answer struct {
	Catalog struct {
		Resources []resource          `json:"resources"`
		Edges     []map[string]string `json:"edges"`
		Classes   []string            `json:"classes"`
		Tags      []string            `json:"tags"`
	} `json:"catalog"`
	Exports []resource `json:"exports"`
	Error   *failure   `json:"error"`
}

type failure struct {
	Message string `json:"message"`
	Line    int    `json:"line"`
}

type resource struct {
	Type       string                    `json:"type"`
	Title      string                    `json:"title"`
	Kind       string                    `json:"kind"`
	Line       int                       `json:"line"`
	Exported   bool                      `json:"exported"`
	Tags       []string                  `json:"tags"`
	Sensitive  []string                  `json:"sensitive_parameters"`
	Parameters map[string]jsontext.Value `json:"parameters"`
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

// lines lists all that must agree between two catalogs.
func (a answer) lines() (lines []string) {
	for _, r := range slices.Concat(a.Catalog.Resources, a.Exports) {
		name := r.Type + "[" + r.Title + "]"
		lines = append(lines, fmt.Sprint(name, " line ", r.Line, " ", r.Kind, " exported ", r.Exported, " tags ", sorted(r.Tags), " sensitive ", sorted(r.Sensitive)))
		for _, parameter := range slices.Sorted(maps.Keys(r.Parameters)) {
			lines = append(lines, fmt.Sprint(name, " ", parameter, " => ", compact(r.Parameters[parameter])))
		}
	}
	var edges []string
	for _, edge := range a.Catalog.Edges {
		edges = append(edges, edge["source"]+" contains "+edge["target"])
	}
	return slices.Concat(lines, sorted(edges), []string{fmt.Sprint("classes ", a.Catalog.Classes), fmt.Sprint("tags ", sorted(a.Catalog.Tags))})
}

func compact(v jsontext.Value) string {
	v = v.Clone()
	if err := v.Format(jsontext.PreserveRawStrings(false), jsontext.SpaceAfterComma(true), jsontext.SpaceAfterColon(true)); err != nil {
		return err.Error()
	}
	return string(v)
}

var (
	// unspecified matches what Puppet gives where it has no answer to agree with: its own crashes, and memory addresses.
	unspecified = regexp.MustCompile(`(?i)undefined (local variable or )?method|stack level too deep|endless recursion detected|initializer for class|#<puppet::`)
	digits      = regexp.MustCompile(`\d+`)
	namedLine   = regexp.MustCompile(`line: (\d+)`)
)

// difference describes the first way in which our answer is not Puppet's, or is empty.
func difference(puppet, ours answer) string {
	switch {
	case puppet.Error != nil && unspecified.MatchString(puppet.Error.Message) && (ours.Error == nil || ours.Error.Line >= 0):
		return ""
	case puppet.Error != nil && ours.Error != nil && samePlace(puppet.Error, ours.Error):
		return ""
	case puppet.Error != nil || ours.Error != nil:
		return fmt.Sprintf("  puppet: %s\n  ours:   %s", puppet.summary(), ours.summary())
	}
	// The last line is in both, so neither list can end before they differ.
	want, got := puppet.lines(), ours.lines()
	for i := range min(len(want), len(got)) {
		if want[i] != got[i] && !unspecified.MatchString(want[i]) {
			return fmt.Sprintf("  puppet: %s\n  ours:   %s", want[i], got[i])
		}
	}
	return ""
}

// kindOf tells one way of differing from another, whatever line it is on.
func kindOf(puppet, ours answer) string {
	if difference(puppet, ours) == "" {
		return ""
	}
	cause := func(a answer) string {
		if a.Error == nil {
			return "compiles"
		}
		return digits.ReplaceAllString(a.Error.Message, "")
	}
	return cause(puppet) + "\n" + cause(ours)
}

// samePlace allows for Puppet's nested messages, which name several lines.
func samePlace(puppet, ours *failure) bool {
	return ours.Line >= 0 && (puppet.Line == 0 || puppet.Line == ours.Line ||
		slices.ContainsFunc(namedLine.FindAllStringSubmatch(puppet.Message, -1), func(m []string) bool { return m[1] == strconv.Itoa(ours.Line) }))
}

func (a answer) summary() string {
	if a.Error != nil {
		return fmt.Sprintf("error on line %d: %s", a.Error.Line, strings.ReplaceAll(a.Error.Message, "\n", " "))
	}
	return "compiles; the last resource has the message " + a.message()
}

// message is the value that a program from showing gives.
func (a answer) message() string {
	text := compact(a.Catalog.Resources[len(a.Catalog.Resources)-1].Parameters["message"])
	return strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
}
