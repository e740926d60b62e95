package regex

import (
	"bytes"
	"encoding/json/v2"
	"flag"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var randomPatterns = flag.Int("patterns", 500, "how many random patterns to compare with Ruby")

var texts = []string{
	"", "a", "ab", "abc", "aab", "ABC", "abab", "a\n", "a\nb\n", "\n\n", "a b\tc", "a.b-c_d", "a1 22 0xFf", "éa É", "αβγ ٣", "a\r\nb",
	"{1}]", "a,b,,c,,", "/etc/x", "$+<~", "\x01\x1b\b", "ß", "SS", "Straße STRASSE", "ßs sß", "oﬃce oﬀice ofﬁce", "ﬆ",
}

var patterns = strings.Split(strings.TrimSpace(`
^a$
^$
^
$
\Aa\z
a\Z
\Z
(?m)a.b
a.b
(?i)abc
(?i)É
(?i)ß
(?i)ß+
(?i)ss
(?i)strasse
(?i)straße
(?i)sss
(?i)s+s
(?i)(s)s
(?i)office
(?i)st
(?i)\A[ß]\z
(?i)\A[^a]\z
(?i)\A[[:alpha:]]\z
(?i)\A[a-z]\z
a(?i)b|c
(?i:a)b
(?i)[^a]
(?i)\W
(?-mix:a)
(?x) a b  # comment
(?x)a\ b[ ]?
a(?#note)b
\h+
\H
\d+
\w+
\s
\bé
a\b
\Ba
(?u)\w+
(?a)[[:alpha:]]+
[[:alpha:]]+
[[:^alpha:]]
[[:digit:][:upper:]]
[[:punct:]]+
[[:space:]]
[[:blank:]]
[[:graph:]]+
[[:print:]]+
[[:cntrl:]]
[[:word:]]+
[[:xdigit:]]+
[:alpha:]
\p{Alpha}+
\p{^Alpha}
\P{L}
\p{Greek}+
\p{Lu}
\p{Punct}
\p{Nothing}
[a-c&&[^b]]
[a[bc]]
[^a[^b]]
[]a]
[^]a]
[]
[a-]
[-a]
[a-c-e]
[\w-.]+
[\w\-.]+
[a-\d]
[c-a]
[\b]
[a
a{2}
a{,2}
a{1,}
a{,}
a{1,2}?
a{2}?
a{1,2}+
a{1001}
{1}
a{
\{1}
a++b
a*+a
a?+a
a**
(?>a*)a
*a
(?=a)
(?!a).
(?<=a)b
(?<!a)b
(?<=a|bc).
(?<=a*)b
(?<=(?:a|bc))b
(a)\1
(?i)(a)\1
(a)|\2
(?<x>a)(b)
(?<x>a)\k<x>
(?<x>a)|(?<x>b)
(?<x>[ab])\g<x>
(?<x>a)\1
(a)\g<1>
(a)\k<-1>
(?<p>a\g<p>?b)
[a-z]\g<0>?
(?<x>a\g<y>?)(?<y>b\g<x>?)
(a)?(?(1)b|c)
a\Kb
\Ga
a\Rb
\X
\x61
\141
\u0061
\u{61 62}
\u{21/
\xC3\xA9
\xE9
\cA
\e
\/etc
\y
(a)|(b)
(a*)*
(a*)+
(|a)+
(a|ab)(c|bcd)?
b*
,
(,)
\s*
(a
a)
(?z)
a\
`), "\n")

func randomPattern(r *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var out strings.Builder
	for range 1 + r.IntN(3) {
		switch n := r.IntN(10); {
		case n < 2:
			out.WriteString(pick("^", "$", `\A`, `\z`, `\Z`, `\b`, "(?<=a)", "(?!b)"))
			continue
		case n < 5 && depth > 0:
			out.WriteString(pick("(", "(?:", "(?i:", "(?m:", "(?>") + randomPattern(r, depth-1) + pick("", "", "|"+randomPattern(r, depth-1)) + "a)")
		default:
			out.WriteString(pick("a", "b", "c", ".", `\w`, `\s`, `\n`, "[^a]", "[a-b]", `\W`, "é"))
		}
		out.WriteString(pick("", "", "", "*", "+", "?", "*?", "+?", "{1,2}", "*+"))
	}
	return out.String()
}

// answer is the first match, the gsub and the split of one text.
type answer [3][]*string

func ours(t *testing.T, re *Regexp, text string) (a answer) {
	t.Helper()
	match, err := re.Find(text)
	if matches, _ := re.Matches(text); err != nil || matches != (match != nil) {
		t.Fatalf("%s on %q: Matches gives %v, Find gives %v, %v", re, text, matches, match, err)
	}
	for i := 0; match != nil && i < match.Len(); i++ {
		if group, ok := match.Group(i); ok {
			a[0] = append(a[0], &group)
		} else {
			a[0] = append(a[0], nil)
		}
	}
	replaced, _ := re.Replace(text, true, func(out []byte, m *Match) ([]byte, error) { return m.Expand(out, `<\0|\1>`) })
	a[1] = []*string{&replaced}
	pieces, _ := re.Split(text)
	for _, piece := range pieces {
		a[2] = append(a[2], &piece)
	}
	return a
}

func TestAgreesWithRuby(t *testing.T) {
	sources, r := append([]string{""}, patterns...), rand.New(rand.NewPCG(1, 2))
	for range *randomPatterns {
		sources = append(sources, randomPattern(r, 2))
	}
	request, _ := json.Marshal(map[string][]string{"patterns": sources, "texts": texts})
	ruby := exec.Command("ruby", "testdata/answers.rb")
	ruby.Stdin = bytes.NewReader(request)
	output, err := ruby.Output()
	if err != nil {
		t.Fatalf("this test needs Ruby: %v", err)
	}
	var answers [][]answer
	if err := json.Unmarshal(output, &answers); err != nil {
		t.Fatal(err)
	}
	for i, source := range sources {
		re, err := Compile(source)
		if (err == nil) != (answers[i] != nil) {
			t.Errorf("/%s/: valid in Ruby: %v; our error: %v", source, answers[i] != nil, err)
			continue
		}
		for j, want := range answers[i] {
			if got := ours(t, re, texts[j]); !cmp.Equal(got, want, cmpopts.EquateEmpty()) {
				gotText, _ := json.Marshal(got)
				wantText, _ := json.Marshal(want)
				t.Errorf("/%s/ on %q: got %s, Ruby gives %s", source, texts[j], gotText, wantText)
				break
			}
		}
	}
}

func TestCatastrophicPatterns(t *testing.T) {
	text := strings.Repeat("a", 60) + "!"
	if matched, err := MustCompile(`^(a+)+$`).Matches(text); matched || err != nil {
		t.Errorf("a pattern for the linear engine gave %v, %v", matched, err)
	}
	_, err := MustCompile(`^(a|aa)+\1b`).Matches(text + "b")
	if err == nil || !strings.Contains(err.Error(), "backtracks too much") || strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error that does not quote the text", err)
	}
}

func TestAGroupThatCallsItselfTwice(t *testing.T) {
	re := MustCompile(`^(?<f>\((?:[&|]\g<f>+|!\g<f>|[[:alpha:]]+=[^()]*)\))$`)
	for text, want := range map[string]bool{
		"(cn=Tim Howes)": true, "(&(class=Person)(|(sn=Jensen)(!(cn=Babs J*))))": true, "(!(çn=é))": true,
		"(&(class=Person)(|(sn=Jensen)(!cn=Babs J*)))": false, "(&(a=b)(c=d)": false, "": false,
	} {
		if got, err := re.Matches(text); got != want || err != nil {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
}

func TestRefusesWhatItCannotRun(t *testing.T) {
	for _, source := range []string{`(?~a)`, `(?<x>a\g<x>?\g<x>?)`, strings.Repeat("(", 1000), "a{100001}", "\xff"} {
		re, err := Compile(source)
		if err == nil {
			_, err = re.Matches(strings.Repeat("a", 100))
		}
		if err == nil {
			t.Errorf("/%.20s/ gave no error", source)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, source := range patterns {
		f.Add(source, "aab\né")
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		if re, err := Compile(source); err == nil {
			_, _ = re.Split(text)
		}
		if re, err := Compile(Quote(text)); err == nil {
			if matched, err := re.Matches(text); !matched {
				t.Errorf("quoted %q does not match itself: %v", text, err)
			}
		}
	})
}

func BenchmarkMatches(b *testing.B) {
	re := MustCompile(`\A(([a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9\-]*[a-zA-Z0-9])\.)*([A-Za-z0-9]|[A-Za-z0-9][A-Za-z0-9\-]*[A-Za-z0-9])\z`)
	for b.Loop() {
		_, _ = re.Matches("web0001.ams.example.com")
	}
}
