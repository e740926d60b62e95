package eval

import (
	"errors"
	"slices"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
	"bunraku/compiler/modules"
	"bunraku/compiler/syntax"
)

type manifest = modules.Manifest

// site is a position in the code. The zero site is nowhere.
type site struct {
	manifest *manifest
	pos      syntax.Pos
}

func (at site) known() bool { return at.manifest != nil }

// or returns at, or other if at is nowhere.
func (at site) or(other site) site {
	if at.known() {
		return at
	}
	return other
}

func (at site) fileAndLine() (string, int) {
	if !at.known() {
		return "", 0
	}
	return at.manifest.Path, at.manifest.Program.Line(at.pos)
}

func (at site) place() diagnostic.Place {
	if !at.known() {
		return diagnostic.Place{}
	}
	return at.manifest.Program.Place(at.manifest.Path, at.pos)
}

func (at site) errorf(format string, args ...any) *diagnostic.Diagnostic {
	return diagnostic.Errorf(at.place(), format, args...)
}

// locate gives an error this site unless it has one already. Nil stays nil.
func (at site) locate(err error) error {
	if err == nil {
		return nil
	}
	return at.locateFailure(err)
}

func (at site) locateFailure(err error) error {
	if d, ok := errors.AsType[*diagnostic.Diagnostic](err); ok && d.Line > 0 || isJump(err) {
		return err
	}
	return diagnostic.From(err, at.place())
}

// isJump reports whether err is next(), return() or break() on its way out.
func isJump(err error) bool {
	_, next := errors.AsType[*functions.Next](err)
	_, returned := errors.AsType[*functions.Return](err)
	return next || returned || errors.Is(err, functions.ErrBreak)
}

// jump is the latest next(), return() or break(), kept in case nothing catches it.
type jump struct {
	err error
	at  site
}

// escaped handles an error that came out of the call at a site.
func (c *compile) escaped(err error, at site) error {
	if !isJump(err) {
		return at.locateFailure(err)
	}
	if !errors.Is(err, c.jump.err) {
		c.jump = jump{err, at}
	}
	return err
}

// uncaught turns a jump that nothing caught into a failure.
func (c *compile) uncaught(err error) error {
	if err != nil && isJump(err) {
		return c.jump.at.errorf("next(), return() and break() cannot be used here")
	}
	return err
}

// maxChain keeps the report of an endless recursion short.
const maxChain = 40

// entered adds a step to the chain of classes and calls that led to a failure.
func entered(err error, what string, from site) error {
	if isJump(err) {
		return err
	}
	d := diagnostic.From(err, from.place())
	if len(d.Chain) < maxChain {
		d.Chain = append(d.Chain, diagnostic.Note{Message: what, Place: from.place()})
	}
	return d
}

// errorNear makes an error without a place that suggests a near miss for a name.
func errorNear(name string, candidates []string, format string, args ...any) *diagnostic.Diagnostic {
	return site{}.errorf(format, args...).WithSuggestion(diagnostic.Nearest(name, slices.Values(candidates)))
}
