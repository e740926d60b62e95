package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A file of cases holds Puppet code with Puppet's answers after this mark. In
// a .expressions file each line is an expression, answered by its value in the
// catalog's JSON. In a .programs file each paragraph is a program, answered by
// the lines that it adds to an empty catalog.
const answerMark = "#=> "

type testCase struct{ code, answer string }

// caseFile is a file's lines or paragraphs. Those that are only comments have no code to run.
type caseFile struct {
	cases    []testCase
	programs bool
}

func readCases(path string) (f caseFile, err error) {
	content, err := os.ReadFile(path)
	f.programs = strings.HasSuffix(path, ".programs")
	for text := range strings.SplitSeq(strings.TrimSpace(string(content)), f.separator()) {
		code, answer, _ := strings.Cut(text, answerMark)
		f.cases = append(f.cases, testCase{strings.TrimSpace(code), answer})
	}
	return f, err
}

func (f caseFile) separator() string {
	if f.programs {
		return "\n\n"
	}
	return "\n"
}

func (c testCase) runs() bool {
	return slices.ContainsFunc(strings.Split(c.code, "\n"), func(line string) bool { return line != "" && line[0] != '#' })
}

func (f caseFile) answer(c testCase, by *compiler) string {
	if !f.programs {
		a := by.compile(showing(c.code))
		if a.Error != nil {
			return "error"
		}
		return a.message()
	}
	a := by.compile(c.code)
	if a.Error != nil {
		return "error"
	}
	usual := by.compile("# nothing").lines()
	added := slices.DeleteFunc(a.lines(), func(line string) bool { return slices.Contains(usual, line) })
	return cmp.Or(strings.Join(added, "\n"+answerMark), "nothing")
}

// record rewrites a file's answers.
func record(path string, puppet *compiler) error {
	f, err := readCases(path)
	if err != nil {
		return err
	}
	gap := "  "
	if f.programs {
		gap = "\n"
	}
	texts := make([]string, len(f.cases))
	for i, c := range f.cases {
		if texts[i] = c.code; c.runs() {
			texts[i] += gap + answerMark + f.answer(c, puppet)
		}
	}
	if puppet.err != nil {
		return puppet.err
	}
	return os.WriteFile(path, fmt.Appendln(nil, strings.Join(texts, f.separator())), 0o644)
}
