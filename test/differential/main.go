// Differential compiles random programs with Bunraku and with Puppet, and
// prints each program on which they differ, cut down to what matters.
//
// Both are commands with the interface of `bunraku compile --batch`:
//
//	go run ./test/differential --bunraku 'bunraku compile --batch' --oracle 'PUPPET_COMMAND'
//
// With --record FILE it instead writes Puppet's answers into a file of test cases.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "differential:", err)
		os.Exit(1)
	}
}

func run() error {
	var (
		oracle  = flag.String("oracle", "", "the `command` that compiles with Puppet")
		bunraku = flag.String("bunraku", "bunraku compile --batch", "the `command` under test")
		start   = flag.String("rule", "program", "the grammar's `rule` to expand: one whose name ends in program, or one for expressions such as any or string")
		count   = flag.Int("count", 1000, "how many programs or expressions to try")
		seed    = flag.Uint64("seed", 1, "the random seed")
		cases   = flag.String("record", "", "a `file` of cases whose answers to rewrite")
	)
	flag.Parse()
	if *oracle == "" {
		return errors.New("--oracle is required")
	}
	puppet, err := startCompiler(*oracle)
	if err != nil {
		return err
	}
	defer puppet.stop()
	if *cases != "" {
		return record(*cases, puppet)
	}
	ours, err := startCompiler(*bunraku)
	if err != nil {
		return err
	}
	defer ours.stop()

	t := trial{ours: ours, puppet: puppet, generator: generator{loadGrammar(), rand.New(rand.NewPCG(*seed, 0)), new(int)}}
	if t.rules[*start] == nil {
		return fmt.Errorf("the grammar has no rule named %s", *start)
	}
	if strings.HasSuffix(*start, "program") {
		t.programs(*start, *count)
	} else {
		t.expressions(*start, *count)
	}
	fmt.Printf("%d tried, of which %d compile; %d differ\n", *count, t.compiled, t.differences)
	if t.differences > 0 {
		return errors.New("the compilers differ")
	}
	return errors.Join(ours.err, puppet.err)
}

type trial struct {
	generator
	ours, puppet          *compiler
	compiled, differences int
}

func (t *trial) difference(code string) string {
	return difference(t.puppet.compile(code), t.ours.compile(code))
}

func (t *trial) report(code, difference string) {
	t.differences++
	fmt.Printf("%s\n%s\n\n", code, difference)
}

func (t *trial) programs(rule string, count int) {
	for range count {
		code := t.expand(rule, programDepth)
		if t.ours.compile(code).Error == nil {
			t.compiled++
		}
		if t.difference(code) != "" {
			code = t.shrink(code)
			t.report(code, t.difference(code))
		}
	}
}

// shrink drops each line, or each block of lines, without which the compilers still differ in the same way.
func (t *trial) shrink(code string) string {
	kind := func(code string) string { return kindOf(t.puppet.compile(code), t.ours.compile(code)) }
	lines, original := strings.Split(code, "\n"), kind(code)
	for before := 0; before != len(lines); {
		before = len(lines)
		for first := 0; first < len(lines); first++ {
			end, open := first, 0
			for end == first || open > 0 && end < len(lines) {
				open += strings.Count(lines[end], "{") - strings.Count(lines[end], "}")
				end++
			}
			if fewer := slices.Delete(slices.Clone(lines), first, end); open == 0 && kind(strings.Join(fewer, "\n")) == original {
				lines, first = fewer, first-1
			}
		}
	}
	return strings.Join(lines, "\n")
}

// expressions asks Puppet, which is slow, about many at once if we think them valid.
func (t *trial) expressions(rule string, count int) {
	const together = 50
	var valid []string
	for range count {
		expression := t.expand(rule, 2+t.random.IntN(expressionDepth))
		if t.ours.compile(showing(expression)).Error != nil {
			t.bisect([]string{expression})
		} else {
			valid = append(valid, expression)
		}
	}
	t.compiled = len(valid)
	for group := range slices.Chunk(valid, together) {
		t.bisect(group)
	}
}

func (t *trial) bisect(expressions []string) {
	code := showing(expressions...)
	puppet := t.puppet.compile(code)
	switch difference := difference(puppet, t.ours.compile(code)); {
	case difference == "" && (puppet.Error == nil || len(expressions) == 1):
	case len(expressions) == 1:
		t.report(expressions[0], difference)
	default:
		t.bisect(expressions[:len(expressions)/2])
		t.bisect(expressions[len(expressions)/2:])
	}
}

// showing is a program whose catalog holds the values of the expressions.
func showing(expressions ...string) string {
	var code strings.Builder
	for i, expression := range expressions {
		fmt.Fprintf(&code, "with() || { notify { '%d': message => [%s] } }\n", i, expression)
	}
	return code.String()
}
