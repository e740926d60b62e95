package external

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bunraku/compiler/psych"
	"bunraku/events"
	"bunraku/events/atomicfile"
	"bunraku/events/identity"
	"bunraku/events/value"
)

// Classify runs the classifier for a node, after writing its new facts, if any,
// where the classifier reads them. It returns nil if the site has no classifier.
// Any doubt about the answer is an error: a node without its classes would get a
// catalog that purges what they manage.
func (s *Sources) Classify(ctx context.Context, certname string, facts *value.Hash) (*events.Classification, error) {
	if err := identity.CheckName(certname); err != nil {
		return nil, err
	}
	if facts != nil {
		if err := s.writeFacts(certname, facts); err != nil {
			return nil, fmt.Errorf("writing the facts for the external node classifier: %w", err)
		}
	}
	if len(s.classifier) == 0 {
		return nil, nil
	}
	output, err := s.run(ctx, append(slices.Clone(s.classifier), certname)...)
	if err != nil {
		return nil, fmt.Errorf("the external node classifier failed for %s: %w", certname, err)
	}
	answer, err := parseAnswer(output)
	if err != nil {
		return nil, fmt.Errorf("the external node classifier's answer for %s: %w", certname, err)
	}
	return answer, nil
}

// writeFacts leaves the files that Foreman's script uploads, in the forms of Puppet's fact caches.
func (s *Sources) writeFacts(certname string, facts *value.Hash) error {
	record := value.HashOf(
		value.String("name"), value.String(certname),
		value.String("values"), facts,
		value.String("timestamp"), value.String(time.Now().UTC().Format(time.RFC3339Nano)),
	)
	return errors.Join(
		writeRecord(s.config.YAMLDir, certname+".yaml", func() ([]byte, error) { return psych.DumpObject("Puppet::Node::Facts", record) }),
		writeRecord(s.config.JSONDir, certname+".json", record.MarshalJSON),
	)
}

func writeRecord(dir, name string, encode func() ([]byte, error)) error {
	if dir == "" {
		return nil
	}
	text, err := encode()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "facts"), 0o750); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, "facts", name), text, 0o640)
}

func parseAnswer(output []byte) (*events.Classification, error) {
	if len(bytes.TrimSpace(output)) == 0 {
		return nil, errors.New("it is empty, which means that the node is unknown")
	}
	document, err := psych.Parse("output", string(output))
	if err != nil {
		return nil, err
	}
	fields, ok := document.(*value.Hash)
	if !ok {
		return nil, errors.New("expected a hash with classes, parameters and environment")
	}
	var answer events.Classification
	for key, content := range fields.All() {
		if content == value.Undef || content == value.Bool(false) {
			continue
		}
		name, _ := key.(value.String)
		switch name {
		case "environment":
			answer.Environment, err = environmentName(content)
		case "classes":
			answer.Classes, answer.Ordered, err = classes(content)
		case "parameters":
			answer.Parameters, err = parameters("parameters", content)
		}
		if err != nil {
			return nil, err
		}
	}
	return &answer, nil
}

func environmentName(content value.Value) (string, error) {
	name, ok := content.(value.String)
	if !ok {
		return "", errors.New("environment must be a string")
	}
	return string(name), nil
}

// classes returns each class with its parameters, and whether they came as a list.
func classes(content value.Value) (_ *value.Hash, ordered bool, _ error) {
	var found value.HashBuilder
	switch content := content.(type) {
	case value.String:
		return classes(value.Array{content})
	case value.Array:
		for _, name := range content {
			if name.Kind() != value.KindString {
				return nil, false, errors.New("a list of classes must hold only their names")
			}
			found.Set(name, value.HashOf())
		}
		return found.Hash(), true, nil
	case *value.Hash:
		for key, given := range content.All() {
			name, ok := key.(value.String)
			if !ok {
				return nil, false, errors.New("a class's name must be a string")
			}
			values, err := parameters("the parameters of class "+string(name), given)
			if err != nil {
				return nil, false, err
			}
			found.Set(name, values)
		}
		return found.Hash(), false, nil
	}
	return nil, false, errors.New("classes must be a list or a hash")
}

func parameters(subject string, content value.Value) (*value.Hash, error) {
	if list, ok := content.(value.Array); content == value.Undef || content == value.String("") || ok && len(list) == 0 {
		return value.HashOf(), nil
	}
	hash, ok := content.(*value.Hash)
	if !ok {
		return nil, fmt.Errorf("%s must be a hash", subject)
	}
	return hash, nil
}
