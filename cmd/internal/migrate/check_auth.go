package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bunraku/cmd/internal/web"
	"bunraku/events/value"
)

const compareRuleName = "compare with bunraku"

// authPolicy is the rules of auth.conf, in the order in which Puppet Server tries them.
type authPolicy struct {
	rules []*authRule
	// reachable lists, for each of endpoints, the rules that can decide a request. The last one matches all the rest.
	reachable [][]*authRule
	endpoints []endpoint
}

func newAuthPolicy(rules []*authRule) *authPolicy {
	slices.SortStableFunc(rules, func(a, b *authRule) int {
		return cmp.Or(cmp.Compare(a.sortOrder, b.sortOrder), strings.Compare(a.name, b.name))
	})
	implicitDeny := &authRule{name: "requests that match no rule"}
	_ = implicitDeny.parseRequest(value.HashOf(value.String("type"), value.String("path"), value.String("path"), value.String("/"))) // It is valid.
	policy := &authPolicy{rules: append(rules, implicitDeny), endpoints: listEndpoints()}
	for _, target := range policy.endpoints {
		policy.reachable = append(policy.reachable, policy.findReachableRules(target))
	}
	return policy
}

func (p *authPolicy) findReachableRules(target endpoint) (reachable []*authRule) {
	for _, rule := range p.rules {
		covered := rule.coverageOf(target)
		if covered != matchesNone {
			reachable = append(reachable, rule)
		}
		if covered == matchesAll {
			break
		}
	}
	return reachable
}

// computeGrants gives each certname the rights of which it may already make every request.
func (p *authPolicy) computeGrants() web.Grants {
	grants := web.Grants{}
	for i, target := range p.endpoints {
		if !slices.Contains(exactRights, target.right) {
			continue
		}
		for _, rule := range p.reachable[i] {
			for _, certname := range rule.certnames {
				if rule.name != compareRuleName && p.findMissingAccess(certname, target.right) == nil {
					grants[certname] |= target.right
				}
			}
		}
	}
	return grants
}

// findMissingAccess returns the endpoints of right on which some request by certname is denied.
func (p *authPolicy) findMissingAccess(certname string, right web.Grant) (missing []string) {
	for i, target := range p.endpoints {
		if target.right == right && slices.ContainsFunc(p.reachable[i], func(rule *authRule) bool { return !rule.allowsCertname(certname) }) {
			missing = append(missing, target.String())
		}
	}
	return missing
}

// restrictsMount reports whether a rule denies some certificate a file of a custom mount.
func (p *authPolicy) restrictsMount(mount string) bool {
	return slices.ContainsFunc(p.endpoints, func(target endpoint) bool {
		if !strings.HasPrefix(target.path, "/puppet/v3/file_") || strings.Contains(target.path, "bucket") {
			return false
		}
		target.path = strings.TrimSuffix(target.path, pathPlaceholder) + mount + "/" + pathPlaceholder
		return slices.ContainsFunc(p.findReachableRules(target), func(rule *authRule) bool {
			return rule.hasDenyList || rule.audience&otherCertificates == 0
		})
	})
}

// checkAuthRules compares the rules with Bunraku's authorization, endpoint by endpoint, and derives the grants.
func (c *checker) checkAuthRules() {
	if len(c.ruleLists) != 1 {
		c.find(NeedsAction, "auth.conf", fmt.Sprintf("no rule was checked: expected authorization.rules in one file of conf.d, found it in %d", len(c.ruleLists)))
		return
	}
	file := c.ruleLists[0].file
	var rules []*authRule
	for i, document := range listOf(c.ruleLists[0].value) {
		rule, err := parseAuthRule(document)
		if err != nil {
			subject := file + ": " + cmp.Or(textOf(document, "name"), fmt.Sprintf("rule %d", i+1))
			c.blockGrants(subject, "the rule was not checked: "+err.Error())
			continue
		}
		rules = append(rules, rule)
	}
	c.policy = newAuthPolicy(rules)
	grants := web.Grants{}
	if c.grantBlocker == "" {
		grants = c.policy.computeGrants()
	}
	for _, rule := range c.policy.rules {
		verdict, note := c.assessRule(rule, grants)
		if rule.sortOrder > 0 || verdict == NeedsAction {
			c.find(verdict, file+": "+rule.name, note)
		}
	}
	if len(grants) > 0 {
		c.Server["grant"] = strings.Fields(grants.String())
	}
}

// blockGrants reports a setting that makes the effect of the rules uncertain, so that no grant is derived from them.
func (c *checker) blockGrants(subject, note string) {
	c.grantBlocker = cmp.Or(c.grantBlocker, subject)
	c.find(NeedsAction, subject, note)
}

func (c *checker) assessRule(rule *authRule, grants web.Grants) (Verdict, string) {
	endpointsByProblem, notes := map[string][]string{}, []string{}
	verdict, isReachable := CarriesOver, false
	for i, target := range c.policy.endpoints {
		if !slices.Contains(c.policy.reachable[i], rule) {
			continue
		}
		isReachable = true
		if rule.name == compareRuleName && target.path == "/puppet/v4/catalog" {
			return NotNeeded, "only `migrate compare` uses it"
		}
		for _, problem := range c.findProblems(rule, target, grants) {
			endpointsByProblem[problem] = append(endpointsByProblem[problem], target.String())
		}
		if target.difference != "" && rule.audience != 0 {
			verdict, notes = NotNeeded, append(notes, target.difference)
		}
		for _, certname := range rule.certnames {
			if grants[certname]&target.right != 0 {
				notes = append(notes, certname+" is granted "+target.right.String())
			}
		}
	}
	switch {
	case rule.program == nil:
		return NeedsAction, "its regular expression uses syntax specific to Java, so it was not evaluated, and no right that it might restrict is granted"
	case len(endpointsByProblem) > 0:
		return NeedsAction, formatProblems(rule, endpointsByProblem)
	case isReachable:
		return verdict, strings.Join(slices.Compact(slices.Sorted(slices.Values(notes))), "; ")
	case slices.ContainsFunc(c.policy.endpoints, func(target endpoint) bool { return rule.coverageOf(target) != matchesNone }):
		return NotNeeded, "earlier rules match all of its requests"
	case rule.pattern.MatchString("/puppet-admin-api/v1/jruby-pool"):
		return NotNeeded, "there is no JRuby pool"
	case rule.allowsNobody():
		return NotNeeded, "it denies only requests that Bunraku does not serve"
	}
	return NeedsAction, "Bunraku does not serve the requests that it allows"
}

func formatProblems(rule *authRule, endpointsByProblem map[string][]string) string {
	var sentences []string
	for _, problem := range slices.Sorted(maps.Keys(endpointsByProblem)) {
		sentences = append(sentences, fmt.Sprintf("on %s, %s", strings.Join(endpointsByProblem[problem], " and "), problem))
	}
	if rule.hasQueryParams {
		sentences = append(sentences, "no grant can depend on query-params")
	}
	return strings.Join(sentences, "; ")
}

// findProblems describes how Bunraku, with grants, would answer the requests to target that rule decides differently.
func (c *checker) findProblems(rule *authRule, target endpoint, grants web.Grants) (problems []string) {
	allowed, others := rule.resolveAudience(target)
	isCatchAllDeny := rule.allowsNobody() && rule.coverageOf(endpoint{method: "GET", path: "/" + pathPlaceholder}) == matchesAll
	isDefault := slices.Contains(target.defaultAudiences, allowed) || target.isOptional && isCatchAllDeny
	if rule.hasDenyList {
		problems = append(problems, "Bunraku has no deny lists")
	}
	if opened := target.audience &^ allowed; opened != 0 && !isDefault {
		problems = append(problems, fmt.Sprintf("Bunraku allows %s, which this rule does not%s", opened, describeMountRule(target)))
	}
	if closed := allowed &^ target.audience; closed != 0 && !isDefault {
		others = append(others, closed.String())
	}
	if target.audience&otherCertificates != 0 && allowed&unauthenticated == 0 {
		return problems
	}
	if len(others) > 0 {
		problems = append(problems, fmt.Sprintf("it allows %s, which Bunraku does not: %s", strings.Join(others, ", "), describeRemedy(target.right)))
	}
	for _, certname := range rule.certnames {
		if grants[certname]&target.right == 0 {
			problems = append(problems, fmt.Sprintf("it allows %s, which is not granted: %s", certname, c.explainMissingGrant(certname, target.right)))
		}
	}
	return problems
}

func describeMountRule(target endpoint) string {
	if strings.Contains(target.path, "file_content") || strings.Contains(target.path, "file_metadata") {
		return " (restrict a custom mount in fileserver.conf; modules' files are open to every node)"
	}
	return ""
}

func describeRemedy(right web.Grant) string {
	if right == 0 {
		return "no right opens that"
	}
	return fmt.Sprintf("grant `%s` to each certname that needs it", right)
}

func (c *checker) explainMissingGrant(certname string, right web.Grant) string {
	switch {
	case right == 0:
		return describeRemedy(right)
	case right == web.Read:
		return fmt.Sprintf("the grant %s=read would also open queries and every node's facts", certname)
	case c.grantBlocker != "":
		return "no grant is derived because of " + c.grantBlocker
	}
	return fmt.Sprintf("the grant %s=%s would also open all of %s", certname, right, strings.Join(c.policy.findMissingAccess(certname, right), ", "))
}
