package types

import "slices"

// Assignable reports whether every instance of from is an instance of to.
func Assignable(to, from Type) bool {
	g := acquireGuard()
	defer g.release()
	return g.assignable(to, from)
}

func (g *guard) assignable(to, from Type) bool {
	if to == from || to == unit || from == unit || to == Any {
		return true
	}
	g.enter(2)
	defer g.leave()
	if is[*Alias](to) || is[*Alias](from) {
		pair := [2]Type{to, from}
		g.addSteps(len(g.assumptions))
		if slices.Contains(g.assumptions, pair) {
			return true
		}
		g.assumptions = append(g.assumptions, pair)
		assignable := g.assignable(Resolve(to), Resolve(from))
		g.assumptions = slices.Delete(g.assumptions, len(g.assumptions)-1, len(g.assumptions))
		return assignable
	}
	switch from := from.(type) {
	case *variantType:
		if bare, ok := to.(*variantType); ok && len(bare.choices) == 0 {
			return true
		}
		if len(from.choices) > 0 || !is[*notUndefType](to) {
			return len(from.choices) > 0 && all(from.choices, func(choice Type) bool { return g.assignable(to, choice) })
		}
	case *optionalType:
		return g.assignable(to, Undef) && (from.inner == nil || g.assignable(to, from.inner))
	case *notUndefType:
		if from.inner != nil && !g.assignable(from.inner, Undef) {
			return g.assignable(to, from.inner)
		}
	}
	return to.covers(from, g)
}

// equivalent is == on types.
func equivalent(a, b Type) bool {
	return Assignable(a, b) && Assignable(b, a) || a.Name() == b.Name() && a.Identity() == b.Identity()
}
