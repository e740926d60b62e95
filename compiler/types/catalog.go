package types

import (
	"strings"

	"bunraku/events/value"
)

// Resource is a resource type, or with a title, a reference to one resource.
// The zero value is the type of all resources.
type Resource struct {
	TypeName, Title string
	HasTitle        bool
	// Bound is set once the reference has been a resource's parameter. Puppet then prints it as File[/x].
	Bound bool
}

// ResourceType is the type of the resources of one kind, named in any letter case.
func ResourceType(name string) Resource {
	return Resource{TypeName: CapitalizeSegments(strings.TrimPrefix(name, "::"))}
}

// ResourceRef refers to one resource.
func ResourceRef(typeName, title string) Resource {
	return Resource{TypeName: ResourceType(typeName).TypeName, Title: title, HasTitle: true}
}

// CapitalizeSegments turns apache::VHOST into Apache::Vhost.
func CapitalizeSegments(name string) string {
	var changed []byte
	for i := range len(name) {
		c := lowerASCII(name[i])
		if (i == 0 || name[i-1] == ':') && c >= 'a' && c <= 'z' {
			c -= 'a' - 'A'
		}
		if c != name[i] {
			if changed == nil {
				changed = []byte(name)
			}
			changed[i] = c
		}
	}
	if changed == nil {
		return name
	}
	return string(changed)
}

// Kind implements value.Value.
func (Resource) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (r Resource) Identity() string { return spell(r, printer{exact: true}) }

// String implements Type.
func (r Resource) String() string {
	if r.Bound {
		return r.Name() + "[" + r.Title + "]"
	}
	return spell(r, printer{})
}

// Accepts implements Type. A reference is itself a type, so no value is an instance.
func (Resource) Accepts(value.Value) bool { return false }

// Name implements Type.
func (r Resource) Name() string {
	if r.TypeName == "" {
		return "Resource"
	}
	return r.TypeName
}

func (r Resource) covers(other Type, _ *guard) bool {
	o, ok := other.(Resource)
	return ok && (r.TypeName == "" || strings.EqualFold(r.TypeName, o.TypeName) && (!r.HasTitle || o.HasTitle && r.Title == o.Title))
}

func (r Resource) parameters() []value.Value {
	if !r.HasTitle {
		return nil
	}
	return []value.Value{value.String(r.Title)}
}

// Class is a reference to one class. The zero value is the type of all classes.
type Class struct{ ClassName string }

// Bind returns the reference as it is once it has been a resource's parameter:
// Puppet then prints it as Class[Foo::Bar], and takes it for a Type[Resource].
func (c Class) Bind() Resource {
	return Resource{TypeName: "Class", Title: CapitalizeSegments(c.ClassName), HasTitle: true, Bound: true}
}

// ClassRef refers to a class, named in any letter case.
func ClassRef(name string) Class {
	return Class{ClassName: strings.ToLower(strings.TrimPrefix(name, "::"))}
}

// Kind implements value.Value.
func (Class) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (c Class) Identity() string { return spell(c, printer{}) }

// String implements Type.
func (c Class) String() string { return spell(c, printer{}) }

// Accepts implements Type. A reference is itself a type, so no value is an instance.
func (Class) Accepts(value.Value) bool { return false }

// Name implements Type.
func (Class) Name() string { return "Class" }

func (c Class) covers(other Type, _ *guard) bool {
	o, ok := other.(Class)
	return ok && (c.ClassName == "" || c.ClassName == o.ClassName)
}

func (c Class) parameters() []value.Value {
	if c.ClassName == "" {
		return nil
	}
	return []value.Value{bare(c.ClassName)}
}

type catalogEntryType struct{ header }

func (*catalogEntryType) Accepts(value.Value) bool { return false }

func (t *catalogEntryType) covers(other Type, _ *guard) bool {
	return other == t || is[Resource](other) || is[Class](other)
}

// Reference is the text of a type that is not defined. Nothing is an instance.
type Reference struct{ Text string }

// Kind implements value.Value.
func (Reference) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (r Reference) Identity() string { return r.String() }

// String implements Type.
func (r Reference) String() string { return spell(r, printer{}) }

// Accepts implements Type.
func (Reference) Accepts(value.Value) bool { return false }

// Name implements Type.
func (Reference) Name() string { return "TypeReference" }

func (r Reference) covers(other Type, _ *guard) bool { return other == r }
func (r Reference) parameters() []value.Value        { return []value.Value{value.String(r.Text)} }
