package main

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/compiler/syntax"
	"bunraku/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func startBunraku(t *testing.T) *compiler {
	t.Helper()
	ours, err := startCompiler(harness.Binary(t) + " compile --batch")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if ours.stop(); ours.err != nil {
			t.Error(ours.err)
		}
	})
	return ours
}

func TestRecordedAnswers(t *testing.T) {
	ours := startBunraku(t)
	paths, _ := filepath.Glob("testdata/*")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		f, err := readCases(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range f.cases {
			if !c.runs() {
				continue
			}
			if got := f.answer(c, ours); got != c.answer {
				t.Errorf("%s: %s\n   got %s\nPuppet %s", path, c.code, got, c.answer)
			}
		}
	}
}

func TestErrorsOfTypesNameALine(t *testing.T) {
	ours := startBunraku(t)
	for _, code := range []string{
		"type A = Integer[2, 1]\nnotice(A)",
		"$invalid = Init[Undef]\n$x = 1 =~ $invalid",
		"$invalid = Init[Undef]\n$x = Integer <= $invalid",
		"define d(Init[Undef] $p) {}\nd { 'a': p => 1 }",
	} {
		if failure := ours.compile(code).Error; failure == nil || failure.Line != 2 {
			t.Errorf("%s\ngave %+v", code, failure)
		}
	}
}

func TestGrammarIsComplete(t *testing.T) {
	rules := loadGrammar()
	for name, choices := range rules {
		for _, used := range placeholder.FindAllStringSubmatch(strings.Join(choices, " "), -1) {
			if rules[used[1]] == nil && used[1] != "fresh" {
				t.Errorf("%s uses the missing rule %s", name, used[1])
			}
		}
	}
}

func TestRandomProgramsGetAnAnswer(t *testing.T) {
	ours, g := startBunraku(t), generator{loadGrammar(), rand.New(rand.NewPCG(1, 0)), new(int)}
	for range 300 {
		for _, code := range []string{g.expand("program", programDepth), showing(g.expand("any", expressionDepth))} {
			if _, problems := syntax.Parse(code); problems.Err() != nil {
				t.Fatalf("the grammar made a program that is not well formed: %v\n%s", problems.Err(), code)
			}
			if failure := ours.compile(code).Error; failure != nil && strings.Contains(failure.Message, "runtime error") {
				t.Fatalf("%s\n%s", failure.Message, code)
			}
		}
	}
}

var (
	crashCount = flag.Int("crash-count", 3000, "how many programs with recursive types to compile")
	crashSeed  = flag.Uint64("crash-seed", 1, "the random seed for those programs")
)

func TestRecursiveTypesCrashNoCompiler(t *testing.T) {
	ours, g := startBunraku(t), generator{loadGrammar(), rand.New(rand.NewPCG(*crashSeed, 0)), new(int)}
	compiledCount := 0
	for range *crashCount {
		code := g.expand("recursiveprogram", 5+g.random.IntN(3))
		if _, problems := syntax.Parse(code); problems.Err() != nil {
			t.Fatalf("the grammar made a program that is not well formed: %v\n%s", problems.Err(), code)
		}
		switch failure := ours.compile(code).Error; {
		case ours.err != nil:
			t.Fatalf("the compiler's process ended: %v\n%s", ours.err, code)
		case failure == nil:
			compiledCount++
		case strings.Contains(failure.Message, "internal error") || strings.Contains(failure.Message, "PANIC") || failure.Line == 0:
			t.Errorf("line %d: %.1500s\n%s", failure.Line, failure.Message, code)
		}
	}
	if compiledCount < *crashCount/20 {
		t.Errorf("only %d of %d programs compile, so few operations were reached", compiledCount, *crashCount)
	}
}

func TestACompilerThatDiedIsStartedAgain(t *testing.T) {
	ours := startBunraku(t)
	if err := ours.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if ours.compile("").Error == nil || ours.err == nil {
		t.Error("the death went unnoticed")
	}
	if ours.err = nil; ours.compile("notify { 'a': }").Error != nil {
		t.Error("the next program got no catalog")
	}
}
