// Package plugins keeps a verified copy of the plug-ins that the server has
// assigned to the node, and finds things in any set of plug-ins.
package plugins

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Set is the plug-ins of one run.
type Set struct {
	// Libraries are lib folders; FactFolders are facts.d folders.
	Libraries, FactFolders []string
}

// InModules returns the plug-ins of local modules, given their folders.
func InModules(modules []string) Set {
	var set Set
	for _, module := range modules {
		if info, err := os.Stat(filepath.Join(module, "lib")); err == nil && info.IsDir() {
			set.Libraries = append(set.Libraries, filepath.Join(module, "lib"))
		}
		set.FactFolders = append(set.FactFolders, filepath.Join(module, "facts.d"))
	}
	return set
}

// entries returns the paths of what a folder holds in any of the libraries.
func (s Set) entries(folder string) []string {
	var paths []string
	for _, library := range s.Libraries {
		entries, _ := os.ReadDir(filepath.Join(library, folder))
		for _, entry := range entries {
			paths = append(paths, filepath.Join(library, folder, entry.Name()))
		}
	}
	return paths
}

// HasFacts reports whether any fact is written in Ruby.
func (s Set) HasFacts() bool { return len(s.entries("facter")) > 0 }

// HasFunctions reports whether any function is written in Ruby.
func (s Set) HasFunctions() bool {
	return len(s.entries("puppet/functions"))+len(s.entries("puppet/parser/functions")) > 0
}

// Defines reports whether a function is written in Ruby.
func (s Set) Defines(function string) bool {
	file := strings.ReplaceAll(strings.TrimPrefix(function, "::"), "::", "/") + ".rb"
	for _, library := range s.Libraries {
		for _, folder := range []string{"puppet/functions", "puppet/parser/functions"} {
			if _, err := os.Stat(filepath.Join(library, folder, file)); err == nil {
				return true
			}
		}
	}
	return false
}

// Contested returns those of the types for which a plug-in claims to be the
// default provider, other than on Windows or macOS.
func (s Set) Contested(typeNames ...string) []string {
	var contested []string
	for _, name := range typeNames {
		for _, provider := range s.entries("puppet/provider/" + name) {
			code, _ := os.ReadFile(provider)
			for _, claim := range regexp.MustCompile(`(?m)^\s*defaultfor\b.*`).FindAllString(strings.ToLower(string(code)), -1) {
				if !strings.Contains(claim, "windows") && !strings.Contains(claim, "darwin") {
					contested = append(contested, name)
				}
			}
		}
	}
	return contested
}
