package zone

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bunraku/agent/resource"
	"bunraku/agent/system"
)

// readConfiguration parses `zonecfg info`: settings at the margin, and
// resources whose own settings are indented.
func readConfiguration(ctx context.Context, name string) (configuration, error) {
	info, err := system.Command{Argv: []string{"zonecfg", "-z", name, "info"}, OnlyStdout: true}.Check(ctx)
	current := configuration{ipType: shared}
	var section string
	for line := range strings.Lines(info) {
		key, text, _ := strings.Cut(strings.Trim(line, "[] \t\n"), ":")
		if text = strings.TrimSpace(text); line[0] == ' ' || line[0] == '\t' {
			key = section + "." + key
		} else {
			section = key
		}
		current.set(key, text)
	}
	return current, err
}

func (c *configuration) set(key, text string) {
	switch key {
	case "zonepath":
		c.path = text
	case "pool":
		c.pool = text
	case "cpu-shares":
		c.shares = text
	case "ip-type":
		c.ipType = ipType(text)
	case "autoboot":
		c.autoboot = text == "true"
	case "dataset.name":
		c.datasets = append(c.datasets, text)
	case "inherit-pkg-dir.dir":
		c.inherit = append(c.inherit, text)
	case "net":
		c.networks = append(c.networks, network{})
	case "net.physical":
		c.networks[len(c.networks)-1].physical = text
	case "net.address":
		c.networks[len(c.networks)-1].address = text
	case "net.defrouter":
		c.networks[len(c.networks)-1].router = text
	}
}

// edit is one property that differs, with the zonecfg commands that change it.
type edit struct {
	property, is, should string
	commands             []string
}

func (z *zone) edits(current configuration) []edit {
	var edits []edit
	setting := func(property, name, is, should string) {
		if should != "" && is != should {
			edits = append(edits, edit{property, is, should, []string{assign(name, should)}})
		}
	}
	setting("path", "zonepath", current.path, z.path)
	setting("iptype", "ip-type", string(current.ipType), string(z.ipType))
	setting("autoboot", "autoboot", strconv.FormatBool(current.autoboot), strconv.FormatBool(z.autoboot))
	setting("pool", "pool", current.pool, z.pool)
	setting("shares", "cpu-shares", current.shares, z.shares)
	edits = appendListEdit(edits, "ip", "net", current.networks, z.networks, func(n network) []string {
		return []string{"physical", n.physical, "address", n.address, "defrouter", n.router}
	})
	edits = appendListEdit(edits, "dataset", "dataset", current.datasets, z.datasets, func(name string) []string { return []string{"name", name} })
	return appendListEdit(edits, "inherit", "inherit-pkg-dir", current.inherit, z.inherit, func(path string) []string { return []string{"dir", path} })
}

func assign(name, text string) string { return "set " + name + `="` + text + `"` }

// appendListEdit removes and adds resources of one kind. settings gives an
// item's names and values in turn.
func appendListEdit[T comparable](edits []edit, property, kind string, is, should []T, settings func(T) []string) []edit {
	if should == nil {
		return edits
	}
	var commands []string
	for _, item := range is {
		if !slices.Contains(should, item) {
			removal := "remove " + kind
			for _, assignment := range assignments(settings(item)) {
				removal += strings.TrimPrefix(assignment, "set")
			}
			commands = append(commands, removal)
		}
	}
	for _, item := range should {
		if !slices.Contains(is, item) {
			commands = slices.Concat(commands, []string{"add " + kind}, assignments(settings(item)), []string{"end"})
		}
	}
	if commands == nil {
		return edits
	}
	return append(edits, edit{property, fmt.Sprint(is), fmt.Sprint(should), commands})
}

func assignments(namesAndValues []string) (commands []string) {
	for pair := range slices.Chunk(namesAndValues, 2) {
		if pair[1] != "" {
			commands = append(commands, assign(pair[0], pair[1]))
		}
	}
	return commands
}

// differences makes all edits in one commit, since zonecfg checks them against
// each other: an exclusive IP stack, for one, allows no addresses.
func (z *zone) differences(current configuration) []resource.Change {
	var changes []resource.Change
	var script []string
	var done bool
	var failure error
	apply := func(ctx context.Context) error {
		if !done {
			done, failure = true, z.configure(ctx, script)
		}
		return failure
	}
	for _, e := range z.edits(current) {
		script = append(script, e.commands...)
		changes = append(changes, resource.Change{Property: e.property, Is: e.is, Should: e.should, Apply: apply})
	}
	return changes
}

func (z *zone) create(ctx context.Context) error {
	if z.path == "" {
		return errors.New("a new zone needs a path")
	}
	// A template and a blank configuration exclude each other.
	script := []string{strings.TrimSpace("create -b " + z.createArgs)}
	if slices.Contains(strings.Fields(z.createArgs), "-t") {
		script[0] = "create " + z.createArgs
	}
	// Starting from the opposite autoboot sets it whatever a template says.
	for _, e := range z.edits(configuration{autoboot: !z.autoboot}) {
		script = append(script, e.commands...)
	}
	return z.configure(ctx, script)
}

func (z *zone) configure(ctx context.Context, script []string) error {
	input := strings.Join(script, "\n") + "\ncommit\nexit\n"
	_, err := system.Command{Argv: []string{"zonecfg", "-z", z.name, "-f", "-"}, Input: input}.Check(ctx)
	return err
}
