package syntax_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/syntax"
	"bunraku/events/value"
)

// What the grammar and the rules mean is tested through whole compiles, in ../testdata.

func errorLines(problems diagnostic.List) (lines []int) {
	for _, problem := range problems {
		if problem.Severity == diagnostic.Error {
			lines = append(lines, problem.Line)
		}
	}
	slices.Sort(lines)
	return lines
}

func TestEveryMistakeIsReportedOnce(t *testing.T) {
	text := `class web ($port = 80) {
  file { '/etc/a':
    owner => root
    mode  => '0644', # wrong
  }
  $a = [1, 2
  $b = 3 # wrong
  if $port > { # wrong, below
    notice(1)
  } else {
    notice(2)
  }
  $c = 09 # wrong
  $d::e = 1 # wrong
  [1].each |$x| {
    notice($x $x) # wrong
    notice($x)
  }
}
class Web {} # wrong
define ok () { notice(1) }
`
	_, problems := syntax.Parse(text)
	if got, want := errorLines(problems), []int{4, 7, 10, 13, 14, 16, 20}; !slices.Equal(got, want) {
		t.Errorf("errors on lines %v, want %v: %v", got, want, problems)
	}
}

func TestAMissingBraceIsOneError(t *testing.T) {
	_, problems := syntax.Parse("class a {\n  if true {\n    notice(1)\n}\n")
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "line 1") {
		t.Errorf("got %v", problems)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for name, c := range map[string]struct{ text, problem string }{
		"byte order mark":      {"\uFEFF$a = 'é'\n", ""},
		"CRLF":                 {"# note\r\n$a = @(E)\r\n  é\r\n  |- E\r\n", ""},
		"CR alone":             {"# note\r$a = 'é'\r", "CR alone"},
		"no-break space":       {"$a\u00a0= 'é'", ""},
		"Latin-1 in a comment": {"# caf\xe9\n$a = 'é'", ""},
		"Latin-1 in a string":  {"$a = 'caf\xe9'", "UTF-8"},
		"a surrogate":          {`$a = "\uD800"`, "UTF-8"},
		"UTF-16":               {"\xff\xfe$\x00a\x00", "UTF-16"},
		"curly quotes":         {"$a = “é”", `\u201c`},
	} {
		program, problems := syntax.Parse(c.text)
		if err := problems.Err(); err != nil || c.problem != "" {
			if c.problem == "" || err == nil || !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%s: got %v, want an error about %q", name, err, c.problem)
			}
			continue
		}
		right := program.Body.Statements[0].(*syntax.Assignment).Value
		if heredoc, ok := right.(*syntax.Heredoc); ok {
			right = heredoc.Text
		}
		if got := syntax.Constant(right); got != value.String("é") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestNestingHasALimit(t *testing.T) {
	for _, piece := range []string{"[", "(", `"${`, "!", "@", "1 + ", "$a = ", "a -> ", "f() || { ", "class a { ", "if 1 {} els", "{a => "} {
		_, problems := syntax.Parse(strings.Repeat(piece, 4*syntax.MaxDepth))
		if err := problems.Err(); err == nil || len(problems) > 2 {
			t.Errorf("%q gave %d problems, the first %v", piece, len(problems), err)
		}
	}
}

func TestParametersKeepTheirSource(t *testing.T) {
	program, _ := syntax.Parse(`class a (Optional[ String ] $b = "x${1 + 1}" , $c) {}`)
	parameters := program.Definitions[0].(*syntax.ClassDefinition).Parameters
	if b, c := parameters[0], parameters[1]; b.TypeSource != "Optional[ String ]" || b.DefaultSource != `"x${1 + 1}"` || c.DefaultSource != "" {
		t.Errorf("got %+v and %+v", b, c)
	}
}

func samples(t testing.TB) []string {
	var texts []string
	for _, name := range []string{"grammar", "validation"} {
		text, err := os.ReadFile("../testdata/" + name + ".pp")
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, strings.Split(string(text), "#==")...)
	}
	return texts
}

// fuzz checks that any text gives a tree whose positions and slots are in range.
func fuzz(f *testing.F, parse func(string) (*syntax.Program, diagnostic.List)) {
	for _, text := range samples(f) {
		_, code, _ := strings.Cut(text, "\n")
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, text string) {
		program, problems := parse(text)
		for _, problem := range problems {
			if problem.Line < 1 || problem.Message == "" || problem.Render() == "" {
				t.Errorf("%+v has no place or no message", problem)
			}
		}
		seen := make([]bool, program.Slots.Variables)
		syntax.Walk(program.Body, func(node syntax.Node) bool {
			if pos := int(node.Position()); pos < 0 || pos > len(program.Text) {
				t.Errorf("a %T is at %d", node, pos)
			}
			if variable, ok := node.(*syntax.Variable); ok {
				if seen[variable.Slot] {
					t.Errorf("slot %d is used twice", variable.Slot)
				}
				seen[variable.Slot] = true
			}
			return true
		})
	})
}

func FuzzParse(f *testing.F)         { fuzz(f, syntax.Parse) }
func FuzzParseTemplate(f *testing.F) { fuzz(f, syntax.ParseTemplate) }

func BenchmarkParse(b *testing.B) {
	text := strings.Repeat(`# Manages one site.
define web::site (Stdlib::Port $port = 80, Optional[String[1]] $root = undef) {
  $path = pick($root, "/srv/${title}")
  if $facts['os']['family'] == 'Debian' {
    file { "/etc/web/${title}.conf":
      ensure  => file,
      content => epp('web/site.epp', { 'port' => $port, 'path' => $path }),
      notify  => Service['web'],
    }
  }
}
`, 20)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, problems := syntax.Parse(text); len(problems) > 0 {
			b.Fatal(problems)
		}
	}
}
