// Package notify is the notify type: a message in the log of every run.
package notify

import (
	"context"

	"bunraku/agent/resource"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

type notify struct {
	name, message    string
	withPath, secret bool
}

// Build is the type's builder.
func Build(p *resource.Parameters) resource.Resource {
	n := &notify{name: p.Namevar("name"), withPath: p.Bool("withpath", false), secret: p.Sensitive("message")}
	message := p.Value("message")
	// A property takes only the first element of a list.
	if list, ok := message.(value.Array); ok && len(list) > 0 {
		message = list[0]
	}
	if n.message = n.name; message != value.Undef {
		n.message = types.RubyText(message)
	}
	if n.secret {
		n.message = value.Redacted
	}
	return n
}

// Names implements resource.Named.
func (n *notify) Names() []string { return []string{n.name} }

// Plan implements resource.Resource.
func (n *notify) Plan(_ context.Context, scope *resource.Scope) (resource.Plan, error) {
	log := scope.Announce
	if n.withPath {
		log = scope.Log
	}
	return resource.Only(resource.Change{
		Property: "message", Is: "absent", Should: n.message, Message: "defined 'message' as '" + n.message + "'",
		Sensitive: n.secret, Routine: true,
		Apply: func(context.Context) error {
			log(scope.Level, n.message)
			return nil
		},
	}), nil
}
