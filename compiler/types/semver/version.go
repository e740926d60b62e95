// Package semver holds semantic versions and their ranges, as Puppet's SemVer
// and SemVerRange values.
package semver

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"bunraku/events/value"
)

// Version is a semantic version.
type Version struct {
	Major, Minor, Patch int64
	Prerelease, Build   string
}

// qualifiers matches the optional prerelease and build, and captures each.
const qualifiers = `(?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?(?:\+([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?`

// Pattern matches the text of a version, in Go's dialect and in Ruby's.
const Pattern = `\A(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)` + qualifiers + `\n?\z`

var versionText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(Pattern) })

// Parse reads a version such as 1.2.3-rc.1+build.
func Parse(text string) (*Version, error) {
	parts := versionText().FindStringSubmatch(text)
	if parts == nil {
		return nil, fmt.Errorf("%q is not a semantic version", text)
	}
	return fromParts(parts[1:])
}

// fromParts takes three numbers, a prerelease and a build.
func fromParts(parts []string) (*Version, error) {
	var numbers [3]int64
	for i := range numbers {
		var err error
		if numbers[i], err = strconv.ParseInt(parts[i], 10, 62); err != nil {
			return nil, fmt.Errorf("%s is too large for a version", parts[i])
		}
	}
	for identifier := range strings.SplitSeq(parts[3], ".") {
		if len(identifier) > 1 && identifier[0] == '0' && numeric(identifier) {
			return nil, errors.New("a number in a version's prerelease cannot start with 0")
		}
	}
	return &Version{numbers[0], numbers[1], numbers[2], parts[3], parts[4]}, nil
}

func numeric(identifier string) bool { return strings.Trim(identifier, "0123456789") == "" }

// Kind implements value.Value.
func (*Version) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (v *Version) Identity() string { return "version " + v.String() }

func (v *Version) String() string {
	if v == highest {
		return "Infinity.0.0"
	}
	text := fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
	if v.Prerelease != "" {
		text += "-" + v.Prerelease
	}
	if v.Build != "" {
		text += "+" + v.Build
	}
	return text
}

// Compare orders versions by precedence, in which the build has no part.
func (v *Version) Compare(other *Version) int {
	if order := v.compareNumbers(other); order != 0 {
		return order
	}
	if v.Prerelease == "" || other.Prerelease == "" {
		return cmp.Compare(len(other.Prerelease), len(v.Prerelease))
	}
	return slices.CompareFunc(strings.Split(v.Prerelease, "."), strings.Split(other.Prerelease, "."), compareIdentifiers)
}

func (v *Version) compareNumbers(other *Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

func compareIdentifiers(a, b string) int {
	switch {
	case numeric(a) && numeric(b):
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	case numeric(a):
		return -1
	case numeric(b):
		return 1
	}
	return cmp.Compare(a, b)
}
