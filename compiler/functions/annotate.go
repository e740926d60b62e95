package functions

import (
	"errors"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// Annotations holds what annotate() has attached to objects. The zero value is ready.
type Annotations struct{ attached map[annotated]value.Value }

// annotated is an object, by its identity and not its value, and a type of annotation.
type annotated struct{ object, kind value.Value }

func declaredAnnotation(key annotated) value.Value {
	if t, ok := key.object.(*types.Object); ok {
		attributes, _ := t.Annotations().Get(key.kind)
		return attributes
	}
	return value.Undef
}

func attach(c Context, key annotated, attributes value.Value) (value.Value, error) {
	made, err := types.New(key.kind.(types.Type), []value.Value{attributes}, c)
	if err != nil {
		return nil, err
	}
	a := c.Annotations()
	if a.attached == nil {
		a.attached = map[annotated]value.Value{}
	}
	a.attached[key] = made
	return made, nil
}

// annotation finds an annotation. If there is none, the block may give its attributes.
func annotation(c Context, args []value.Value, block Block) (_ value.Value, err error) {
	key := annotated{args[1], args[0]}
	if found, ok := c.Annotations().attached[key]; ok {
		return found, nil
	}
	attributes := declaredAnnotation(key)
	if attributes == value.Undef && block != nil {
		attributes, err = block.Call(nil)
	}
	if err != nil || attributes == value.Undef {
		return value.Undef, err
	}
	return attach(c, key, attributes)
}

func annotate(c Context, args []value.Value, _ Block) (value.Value, error) {
	key := annotated{args[1], args[0]}
	if declaredAnnotation(key) != value.Undef {
		return nil, errors.New("an annotation in a type's definition cannot be changed")
	}
	if args[2] != value.String("clear") {
		return attach(c, key, args[2])
	}
	defer delete(c.Annotations().attached, key)
	return annotation(c, args, nil)
}

func annotateAll(c Context, args []value.Value, _ Block) (value.Value, error) {
	for kind, attributes := range args[2].(*value.Hash).All() {
		found, err := annotation(c, []value.Value{kind, args[1]}, nil)
		if found == value.Undef {
			_, err = attach(c, annotated{args[1], kind}, attributes)
		}
		if err != nil {
			return nil, err
		}
	}
	return args[1], nil
}
