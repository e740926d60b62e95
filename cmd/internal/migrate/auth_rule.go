package migrate

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"bunraku/compiler/types"
	"bunraku/events/identity"
	"bunraku/events/value"
)

// authRule is one rule of auth.conf. Puppet Server sorts rules by sortOrder and name, and applies the first that matches.
type authRule struct {
	name      string
	sortOrder int64
	// methods is empty for all methods.
	methods        []string
	hasQueryParams bool
	// pattern and program are nil for a regular expression that only Java can evaluate.
	pattern *regexp.Regexp
	program *syntax.Prog

	audience  audience
	certnames []string
	// captureGroups are the numbers of the allowed backreferences, such as $1.
	captureGroups []int
	// otherAllowed are the allowed patterns, extensions and permissions, which no grant can express.
	otherAllowed []string
	// hasDenyList is true if the rule denies some of the callers that it allows.
	hasDenyList bool
}

var (
	exactCertname = regexp.MustCompile(`^\w[-.@\w]*$`)
	backreference = regexp.MustCompile(`^\$(\d{1,2})$`)
)

func parseAuthRule(document value.Value) (*authRule, error) {
	request := value.Dig(document, "match-request")
	if err := errors.Join(
		checkKeys(document, "name", "sort-order", "match-request", "allow", "deny", "allow-unauthenticated"),
		checkKeys(request, "path", "type", "method", "query-params"),
	); err != nil {
		return nil, err
	}
	sortOrder, hasSortOrder := value.Dig(document, "sort-order").(value.Int)
	rule := &authRule{name: textOf(document, "name"), sortOrder: int64(sortOrder)}
	if !hasSortOrder || rule.name == "" {
		return nil, errors.New("a rule needs a name and an integer sort-order")
	}
	if err := rule.parseRequest(request); err != nil {
		return nil, err
	}
	denied := listOf(value.Dig(document, "deny"))
	switch {
	case value.Dig(document, "allow-unauthenticated") == value.Bool(true):
		rule.audience = anyone
	case !slices.ContainsFunc(denied, func(entry value.Value) bool { return certnameOf(entry) == "*" }):
		for _, entry := range listOf(value.Dig(document, "allow")) {
			rule.addAllowed(entry)
		}
		rule.hasDenyList = len(denied) > 0 && value.Dig(document, "allow") != value.Undef
	}
	return rule, nil
}

func checkKeys(document value.Value, known ...string) error {
	hash, ok := document.(*value.Hash)
	if !ok {
		return fmt.Errorf("expected an object with the keys %s", strings.Join(known, ", "))
	}
	for key := range hash.All() {
		if !slices.Contains(known, types.Text(key)) {
			return fmt.Errorf("%q is not one of the keys %s", types.Text(key), strings.Join(known, ", "))
		}
	}
	return nil
}

func (r *authRule) parseRequest(request value.Value) error {
	for _, method := range listOf(value.Dig(request, "method")) {
		name := strings.ToUpper(types.Text(method))
		if !oneOf("GET POST PUT DELETE HEAD", name) {
			return fmt.Errorf("method %q is not one of get, post, put, delete, head", types.Text(method))
		}
		r.methods = append(r.methods, name)
	}
	if len(r.methods) == 0 && value.Dig(request, "method") != value.Undef {
		return errors.New("method is an empty list")
	}
	params, _ := value.Dig(request, "query-params").(*value.Hash)
	r.hasQueryParams = params.Len() > 0
	path, isText := value.Dig(request, "path").(value.String)
	source := string(path)
	switch pathType := textOf(request, "type"); {
	case !isText:
		return errors.New("path must be a string")
	case pathType == "path":
		source = "^" + regexp.QuoteMeta(source)
	case pathType != "regex":
		return fmt.Errorf("type is %q, but must be path or regex", pathType)
	case strings.Contains(source, "&&") || strings.Contains(source, "[:") || strings.Contains(source, "[["):
		return nil // Java and Go read these character classes differently.
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil //nolint:nilerr // Without a pattern, the rule is assumed to match part of every endpoint.
	}
	r.pattern = regexp.MustCompile(source)
	r.program, err = syntax.Compile(parsed.Simplify())
	return err
}

// certnameOf returns the certname pattern of an allow or deny entry, or "" if it has none.
func certnameOf(entry value.Value) string {
	if hash, ok := entry.(*value.Hash); ok && hash.Len() == 1 {
		entry = value.Dig(hash, "certname")
	}
	text, _ := entry.(value.String)
	return string(text)
}

func (r *authRule) addAllowed(entry value.Value) {
	certname := certnameOf(entry)
	// Puppet Server ignores case only in a name that is a domain name.
	if strings.Contains(certname, ".") && !strings.Contains(certname, "@") {
		certname = strings.ToLower(certname)
	}
	switch group := backreference.FindStringSubmatch(certname); {
	case certname == "*":
		r.audience |= anyCertificate
	case group != nil:
		number, _ := strconv.Atoi(group[1]) // It has one or two digits.
		r.captureGroups = append(r.captureGroups, number)
	case exactCertname.MatchString(certname) && identity.CheckName(certname) == nil:
		r.certnames = append(r.certnames, certname)
	case isCLIAuthEntry(entry):
		r.audience |= cliAuthCertificates
	default:
		r.otherAllowed = append(r.otherAllowed, types.Text(entry))
	}
}

func isCLIAuthEntry(entry value.Value) bool {
	extensions, _ := value.Dig(entry, "extensions").(*value.Hash)
	if extensions.Len() != 1 {
		return false
	}
	name, values := extensions.At(0)
	return oneOf("pp_cli_auth 1.3.6.1.4.1.34380.1.3.39", types.Text(name)) && slices.Equal(listOf(values), value.Array{value.String("true")})
}

// coverageOf says how many of target's requests the rule matches.
func (r *authRule) coverageOf(target endpoint) coverage {
	switch {
	case len(r.methods) > 0 && !slices.Contains(r.methods, target.method):
		return matchesNone
	case r.program == nil:
		return matchesSome
	case r.hasQueryParams:
		return min(matchesSome, computeCoverage(r.program, target.path))
	}
	return computeCoverage(r.program, target.path)
}

// resolveAudience returns whom the rule allows on target, and the allowed entries that are neither that nor certnames.
func (r *authRule) resolveAudience(target endpoint) (allowed audience, others []string) {
	const sampleName = "sample-1.example.com"
	allowed, others = r.audience, slices.Clone(r.otherAllowed)
	var captures []string
	if prefix, ok := strings.CutSuffix(target.path, namePlaceholder); ok && r.pattern != nil {
		captures = r.pattern.FindStringSubmatch(prefix + sampleName)
	}
	for _, number := range r.captureGroups {
		if number > 0 && number < len(captures) && captures[number] == sampleName {
			allowed |= namedNode
		} else {
			others = append(others, "$"+strconv.Itoa(number))
		}
	}
	return allowed, others
}

func (r *authRule) allowsNobody() bool {
	return r.audience == 0 && len(r.certnames)+len(r.captureGroups)+len(r.otherAllowed) == 0
}

// allowsCertname reports whether the rule allows every certificate of certname.
// A deny list can match alternative names and extensions, which are unknown here.
func (r *authRule) allowsCertname(certname string) bool {
	return !r.hasDenyList && (r.audience&otherCertificates != 0 || slices.Contains(r.certnames, certname))
}
