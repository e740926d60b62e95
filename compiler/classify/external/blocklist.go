package external

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bunraku/events/value"
)

type blocklist struct {
	paths    []string
	patterns []*regexp.Regexp
}

func parseBlocklist(entries []string) (blocklist, error) {
	var list blocklist
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		if len(entry) < 2 || entry[0] != '/' || entry[len(entry)-1] != '/' {
			list.paths = append(list.paths, entry)
			continue
		}
		pattern, err := regexp.Compile("^(?:" + entry[1:len(entry)-1] + ")$")
		if err != nil {
			return list, fmt.Errorf("the fact blocklist's %s: %w", entry, err)
		}
		list.patterns = append(list.patterns, pattern)
	}
	return list, nil
}

// Facts drops the blocked facts, which then reach neither the log nor a compile.
func (s *Sources) Facts(facts *value.Hash) *value.Hash {
	if len(s.config.BlockedFacts) == 0 {
		return facts
	}
	return s.blocklist.prune(facts, "")
}

// prune filters a hash whose dotted path, with its last dot, is prefix.
func (b blocklist) prune(facts *value.Hash, prefix string) *value.Hash {
	kept := value.NewHashBuilder(facts.Len())
	for key, fact := range facts.All() {
		name, _ := key.(value.String)
		path := prefix + string(name)
		if slices.Contains(b.paths, path) ||
			prefix == "" && slices.ContainsFunc(b.patterns, func(p *regexp.Regexp) bool { return p.MatchString(path) }) {
			continue
		}
		if inner, ok := fact.(*value.Hash); ok &&
			slices.ContainsFunc(b.paths, func(blocked string) bool { return strings.HasPrefix(blocked, path+".") }) {
			fact = b.prune(inner, path+".")
		}
		kept.Set(key, fact)
	}
	return kept.Hash()
}
