// Package regex matches regular expressions in Ruby's dialect.
//
// A pattern is parsed here, with Onigmo's rules, and written out again for one
// of two engines: Go's linear-time regexp wherever that gives Ruby's answer,
// and the backtracking regexp2, under a time limit, for the rest.
package regex

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"bunraku/events/value"
)

const (
	// MatchTimeout is how long one search by backtracking may take.
	MatchTimeout = 2 * time.Second
	// maxCacheBytes bounds the compiled patterns kept, as code can build patterns from facts.
	maxCacheBytes = 128 << 20
	// The approximate memory of a compiled pattern, and of each byte of its source.
	regexpBytes, bytesPerSourceByte = 4096, 200
	maxSourceLength                 = 1 << 20
	// maxLinearSteps bounds a search by Go's engine, which has no timeout.
	// A search that could take more goes to the backtracking engine.
	maxLinearSteps = 1 << 30
	// maxLinearScanLength does so for finding all matches, which can take quadratic time.
	maxLinearScanLength = 128 << 10
	// maxGroupCount bounds the groups of all the matches that one search returns.
	maxGroupCount = 10_000_000
	// maxReplacedLength bounds the result of a replacement.
	maxReplacedLength = 128 << 20
)

// Regexp is a compiled pattern, and the value of a regular expression literal.
// It is safe for concurrent use.
type Regexp struct {
	source string
	tree   *tree
	// stepsPerByte bounds the work of the linear engine for each byte of text.
	stepsPerByte int
	// linear gives nil for a pattern that Go's engine cannot express.
	linear       func() *regexp.Regexp
	backtracking func() (*regexp2.Regexp, error)
	verdicts     func() *verdicts
}

var cache struct {
	patterns sync.Map
	size     atomic.Int64
}

// Compile checks a pattern. The engines' programs are built on first use.
func Compile(source string) (*Regexp, error) {
	if cached, ok := cache.patterns.Load(source); ok {
		return cached.(*Regexp), nil
	}
	if len(source) > maxSourceLength {
		return nil, fmt.Errorf("the regular expression is longer than the limit of %d MiB", maxSourceLength>>20)
	}
	source = strings.Clone(source)
	tree, err := parse(source)
	if err != nil {
		return nil, fmt.Errorf("invalid regular expression /%s/: %w", source, err)
	}
	re := &Regexp{source: source, tree: tree, stepsPerByte: tree.root.countInstructions(), linear: sync.OnceValue(tree.linear), verdicts: sync.OnceValue(newVerdicts)}
	re.backtracking = sync.OnceValues(func() (*regexp2.Regexp, error) { return tree.backtracking(unrolling{depth: tree.calls}) })
	if cache.size.Add(int64(regexpBytes+len(source)*bytesPerSourceByte)) > maxCacheBytes {
		cache.patterns.Clear()
		cache.size.Store(0)
	}
	cache.patterns.Store(source, re)
	return re, nil
}

// MustCompile is Compile for a pattern that is known to be valid.
func MustCompile(source string) *Regexp {
	re, err := Compile(source)
	if err != nil {
		panic(err)
	}
	return re
}

// Kind implements value.Value.
func (*Regexp) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (re *Regexp) Identity() string { return "/" + re.source }

// Source is the pattern as it was given.
func (re *Regexp) Source() string { return re.source }

// String gives the pattern between slashes, as Ruby's inspect does.
func (re *Regexp) String() string { return "/" + re.Escaped() + "/" }

// Escaped is the source with bare slashes and control characters escaped.
func (re *Regexp) Escaped() string {
	var out strings.Builder
	escaped := false
	for _, r := range re.source {
		switch {
		case escaped:
			out.WriteRune(r)
		case r == '/':
			out.WriteString(`\/`)
		case r < '\t' || r > '\r' && r < ' ' || r == 0x7f:
			fmt.Fprintf(&out, `\x%02X`, r)
		default:
			out.WriteRune(r)
		}
		escaped = !escaped && r == '\\'
	}
	return out.String()
}

// Quote escapes text so that it matches itself, as Ruby's Regexp.escape does.
func Quote(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if control := strings.IndexByte("\t\n\r\f\v", c); control >= 0 {
			out.WriteByte('\\')
			c = "tnrfv"[control]
		} else if strings.IndexByte(`[]{}()|-*.\?+^$# `, c) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
	return out.String()
}

var errNotUTF8 = errors.New("a regular expression cannot search text that is not valid UTF-8")

// Matches reports whether the pattern occurs in text.
func (re *Regexp) Matches(text string) (bool, error) {
	if len(text) > maxRemembered {
		return re.search(text)
	}
	return re.verdicts().of(text, re.search)
}

func (re *Regexp) search(text string) (bool, error) {
	if !utf8.ValidString(text) {
		return false, errNotUTF8
	}
	if linear := re.linearFor(text); linear != nil {
		return linear.MatchString(text), nil
	}
	match, err := re.Find(text)
	return match != nil, err
}

// Find returns the first match, or nil.
func (re *Regexp) Find(text string) (*Match, error) {
	if !utf8.ValidString(text) {
		return nil, errNotUTF8
	}
	if linear := re.linearFor(text); linear != nil {
		spans := linear.FindStringSubmatchIndex(text)
		if spans == nil {
			return nil, nil
		}
		if !re.tree.loopsOnNothing {
			return &Match{text, spans, re}, nil
		}
	}
	matches, err := re.backtrack(text, false)
	if len(matches) == 0 {
		return nil, err
	}
	return &matches[0], nil
}

// FindAll returns the successive matches, as Ruby's scan finds them.
func (re *Regexp) FindAll(text string) ([]Match, error) {
	if !utf8.ValidString(text) {
		return nil, errNotUTF8
	}
	linear := re.linearFor(text)
	// Go skips an empty match that touches the one before it, and Ruby does not.
	if linear == nil || len(text) > maxLinearScanLength || re.tree.loopsOnNothing || re.tree.root.nullable() {
		return re.backtrack(text, true)
	}
	all := linear.FindAllStringSubmatchIndex(text, re.maxMatchCount()+1)
	if len(all) > re.maxMatchCount() {
		return nil, errTooManyMatches
	}
	matches := make([]Match, len(all))
	for i, spans := range all {
		matches[i] = Match{text, spans, re}
	}
	return matches, nil
}

var errTooManyMatches = fmt.Errorf("the matches of a regular expression have more than the limit of %d groups in all", maxGroupCount)

func (re *Regexp) maxMatchCount() int { return maxGroupCount / (len(re.tree.groups) + 2) }

// linearFor returns Go's engine if it agrees with Ruby on this text.
func (re *Regexp) linearFor(text string) *regexp.Regexp {
	if re.stepsPerByte*len(text) > maxLinearSteps ||
		re.tree.seesFinalNewline && strings.HasSuffix(text, "\n") ||
		re.tree.seesUnicodeWords && utf8.RuneCountInString(text) != len(text) {
		return nil
	}
	return re.linear()
}

func (re *Regexp) backtrack(text string, all bool) ([]Match, error) {
	if re.tree.recursive {
		return re.recur(text, all)
	}
	engine, err := re.backtracking()
	if err != nil {
		return nil, fmt.Errorf("cannot run the regular expression %s: %w", re, err)
	}
	return re.backtrackWith(engine, text, all)
}

func (re *Regexp) backtrackWith(engine *regexp2.Regexp, text string, all bool) ([]Match, error) {
	runes := make([]rune, 0, len(text))
	offsets := make([]int, 0, len(text)+1)
	for offset, r := range text {
		runes, offsets = append(runes, r), append(offsets, offset)
	}
	offsets = append(offsets, len(text))

	var matches []Match
	var deadline Deadline
	for start := 0; start <= len(runes); {
		if err := deadline.Check(); err != nil {
			return nil, err
		} else if len(matches) > re.maxMatchCount() {
			return nil, errTooManyMatches
		}
		found, err := engine.FindRunesMatchStartingAt(runes, start)
		if err != nil {
			// The engine's own message quotes the text, which may be a secret.
			return nil, fmt.Errorf("the regular expression %s backtracks too much: gave up on a text of %d bytes", re, len(text))
		}
		if found == nil {
			break
		}
		if overflow := found.GroupByNumber(re.tree.overflowGroup()); overflow != nil && len(overflow.Captures) > 0 {
			return nil, errTooShallow
		}
		matches = append(matches, Match{text, re.spans(found, offsets), re})
		if !all {
			break
		}
		start = found.RuneIndex + max(found.RuneLength, 1)
	}
	return matches, nil
}

func (re *Regexp) spans(found *regexp2.Match, offsets []int) []int {
	span := func(number int) (from, to int) {
		group := found.GroupByNumber(number)
		if group == nil || len(group.Captures) == 0 {
			return -1, -1
		}
		return offsets[group.RuneIndex], offsets[group.RuneIndex+group.RuneLength]
	}
	count := len(re.tree.groups) + 1
	spans := make([]int, 2*count)
	for number := range count {
		spans[2*number], spans[2*number+1] = span(number)
	}
	// The group past the last marks where \K was passed.
	if kept, _ := span(count); kept >= 0 {
		spans[0] = min(kept, spans[1])
	}
	return spans
}
