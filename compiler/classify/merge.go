package classify

import (
	"fmt"
	"slices"

	"bunraku/events/value"
)

// claim is one group's value for one setting.
type claim struct {
	group *group
	value value.Value
}

// settle picks among claims: a child overrides its ancestors, and the rest must
// agree. The error shows no value, since parameters may be secret.
func settle(setting string, claims []claim) (claim, error) {
	var winner claim
	for _, candidate := range claims {
		overridden := slices.ContainsFunc(claims, func(other claim) bool { return other.group.descendsFrom(candidate.group) })
		switch {
		case overridden:
		case winner.group == nil:
			winner = candidate
		case !value.Equal(winner.value, candidate.value):
			return claim{}, fmt.Errorf("%s and %s disagree on %s, and neither is the other's ancestor",
				winner.group.label, candidate.group.label, setting)
		}
	}
	return winner, nil
}

// merge settles each key of the hashes that the groups give, and notes who decided it.
func (r *Result) merge(prefix string, groups []*group, hashOf func(*group) *value.Hash) (*value.Hash, error) {
	var merged value.HashBuilder
	for i, first := range groups {
		for key := range hashOf(first).All() {
			if _, done := merged.Get(key); done {
				continue
			}
			var claims []claim
			for _, g := range groups[i:] {
				if given, set := hashOf(g).Get(key); set {
					claims = append(claims, claim{g, given})
				}
			}
			winner, err := settle(prefix+text(key), claims)
			if err != nil {
				return nil, err
			}
			merged.Set(key, winner.value)
			r.Decisions = append(r.Decisions, decisionOf(prefix+text(key), winner, claims))
		}
	}
	if merged.Len() == 0 {
		return nil, nil
	}
	return merged.Hash(), nil
}

func decisionOf(setting string, winner claim, claims []claim) Decision {
	decision := Decision{Setting: setting, By: winner.group.label, Rule: winner.group.Rule}
	for _, other := range claims {
		if winner.group.descendsFrom(other.group) {
			decision.Overrides = append(decision.Overrides, other.group.Name)
		}
	}
	return decision
}

func text(key value.Value) string {
	name, _ := key.(value.String)
	return string(name)
}
