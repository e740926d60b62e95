package external

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bunraku/events/value"
)

// Trusted returns $trusted['external'] for a node, or nil if the site has no command for it.
func (s *Sources) Trusted(ctx context.Context, certname string) (*value.Hash, error) {
	if s.config.TrustedCommand == "" {
		return nil, nil
	}
	data, err := s.trusted(ctx, certname)
	if err != nil {
		return nil, fmt.Errorf("the trusted external command failed for %s: %w", certname, err)
	}
	return data, nil
}

func (s *Sources) trusted(ctx context.Context, certname string) (*value.Hash, error) {
	programs, err := s.trustedPrograms()
	if err != nil {
		return nil, err
	}
	var data value.HashBuilder
	for _, key := range slices.Sorted(maps.Keys(programs)) {
		output, err := s.run(ctx, programs[key], certname)
		if err != nil {
			return nil, err
		}
		answer, err := value.ParseJSON(output)
		if err != nil {
			return nil, fmt.Errorf("%s did not print JSON: %w", programs[key], err)
		}
		if programs[key] != s.config.TrustedCommand {
			data.Put(key, answer)
		} else if whole, ok := answer.(*value.Hash); ok {
			return whole, nil
		} else {
			return nil, fmt.Errorf("%s did not print a JSON object", programs[key])
		}
	}
	return data.Hash(), nil
}

// trustedPrograms returns the command itself, or a folder's programs by the key that each fills.
func (s *Sources) trustedPrograms() (map[string]string, error) {
	command := s.config.TrustedCommand
	if command == "" {
		return nil, nil
	}
	if info, err := os.Stat(command); err != nil || !info.IsDir() {
		return map[string]string{"": command}, err
	}
	entries, err := os.ReadDir(command)
	if err != nil {
		return nil, err
	}
	programs := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(command, entry.Name())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			continue
		}
		key := strings.TrimSuffix(entry.Name(), filepath.Ext(path))
		if other, taken := programs[key]; taken {
			return nil, fmt.Errorf("%s and %s would both fill the key %q", other, path, key)
		}
		programs[key] = path
	}
	return programs, nil
}
