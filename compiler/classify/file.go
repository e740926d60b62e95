package classify

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"bunraku/compiler/psych"
	"bunraku/events"
	"bunraku/events/value"
)

const (
	classPattern       = `^[a-z][a-z0-9_]*(::[a-z0-9_]+)*$`
	environmentPattern = `^\w+$`
)

// Parse reads and checks a file of node groups. Values are typed as in Hiera data.
func Parse(path, content string) ([]events.Group, error) {
	document, err := psych.ParseData(path, content)
	if err != nil {
		return nil, err
	}
	top, _ := document.(*value.Hash)
	written, _ := top.Lookup("groups")
	list, isList := written.(value.Array)
	if !isList || top.Len() != 1 {
		return nil, fmt.Errorf("%s:1: expected the one key groups, with a list (groups: [] removes them all)", path)
	}
	groups := make([]events.Group, len(list))
	for i, item := range list {
		if err := readGroup(item, &groups[i]); err != nil {
			return nil, locate(path, content, &GroupError{i, groups[i].Name, err})
		}
	}
	_, err = New(groups)
	if mistake, found := errors.AsType[*GroupError](err); found {
		return nil, locate(path, content, mistake)
	}
	return groups, err
}

// locate adds the line on which the group begins.
func locate(path, content string, mistake *GroupError) error {
	var outline struct{ Groups []yaml.Node }
	if yaml.Unmarshal([]byte(content), &outline) != nil || mistake.Index >= len(outline.Groups) {
		return fmt.Errorf("%s: %w", path, mistake)
	}
	return fmt.Errorf("%s:%d: %w", path, outline.Groups[mistake.Index].Line, mistake)
}

func readGroup(item value.Value, group *events.Group) error {
	fields, isHash := item.(*value.Hash)
	if !isHash {
		return errors.New("expected a name, a rule and what the group sets")
	}
	if group.Name = text(value.Dig(fields, "name")); group.Name == "" {
		return errors.New("it needs a name, as text")
	}
	for key, given := range fields.All() {
		if err := readField(text(key), given, group); err != nil {
			return fmt.Errorf("%s: %w", text(key), err)
		}
	}
	if _, err := value.AppendJSON(nil, fields); err != nil {
		return fmt.Errorf("it holds more than plain data: %w", err)
	}
	return nil
}

func readField(key string, given value.Value, group *events.Group) (err error) {
	switch key {
	case "name":
	case "parent":
		group.Parent, err = readText(given)
	case "rule":
		// An empty rule is refused: an unquoted # or ! makes one, and it would match every node.
		if flag, isBool := given.(value.Bool); isBool {
			given = value.String(fmt.Sprint(flag))
		}
		group.Rule, err = readText(given)
	case "environment":
		if group.Environment, err = readText(given); err == nil && !regexp.MustCompile(environmentPattern).MatchString(group.Environment) {
			err = fmt.Errorf("%q is not an environment's name", group.Environment)
		}
	case "classes":
		group.Classes, group.Ordered, err = readClasses(given)
	case "parameters":
		group.Parameters, err = readParameters(given)
	default:
		err = errors.New("unknown key; a group has name, parent, rule, environment, classes and parameters")
	}
	return err
}

func readText(given value.Value) (string, error) {
	if strings.TrimSpace(text(given)) == "" {
		return "", errors.New("expected text; try quotes")
	}
	return text(given), nil
}

func readClasses(given value.Value) (_ *value.Hash, ordered bool, _ error) {
	written, isHash := given.(*value.Hash)
	list, isList := given.(value.Array)
	switch {
	case isHash:
		list = written.Keys()
	case !isList && given != value.Undef:
		return nil, false, errors.New("expected a list of names, or a hash of names and parameters")
	}
	var classes value.HashBuilder
	valid := regexp.MustCompile(classPattern)
	for _, key := range list {
		name := strings.ToLower(strings.TrimPrefix(text(key), "::"))
		if !valid.MatchString(name) {
			return nil, false, fmt.Errorf("%q is not a class name", text(key))
		}
		if _, twice := classes.Get(value.String(name)); twice {
			return nil, false, fmt.Errorf("%s is there twice", name)
		}
		given, _ := written.Get(key)
		parameters, err := readParameters(given)
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", name, err)
		}
		classes.Put(name, parameters)
	}
	return classes.Hash(), isList, nil
}

func readParameters(given value.Value) (*value.Hash, error) {
	if given == value.Undef {
		return value.HashOf(), nil
	}
	parameters, isHash := given.(*value.Hash)
	if !isHash || slices.ContainsFunc(parameters.Keys(), func(key value.Value) bool { return text(key) == "" }) {
		return nil, errors.New("expected parameters' names and values")
	}
	return parameters, nil
}
