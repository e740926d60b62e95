package hiera

import (
	"errors"
	"fmt"
	"slices"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

func (q *search) inLocation(l *level, at *location, k *key) (v value.Value, err error) {
	if at.missing {
		return nil, nil
	}
	before := len(q.files)
	if l.kind == dataHash || l.kind == oldFunction {
		v, err = q.fromHash(l, at, k)
	} else {
		v, err = q.fromFunction(l, at, k)
	}
	if v != nil && at.option == "path" && !slices.Contains(q.files, at.found) {
		q.files = slices.Insert(q.files, before, at.found)
	}
	return v, err
}

func (q *search) fromHash(l *level, at *location, k *key) (_ value.Value, err error) {
	if at.data == nil {
		if at.data, err = q.wholeHash(l, at); at.data == nil {
			return nil, err
		}
	}
	v, found := at.data.Lookup(k.root)
	if !found {
		return nil, nil
	}
	if err = checkValue(v); err == nil {
		v, err = interpolator{search: q}.value(v)
	}
	if err != nil {
		return nil, at.blame(k.root, err)
	}
	return v, nil
}

// valueError says which key of which file an error is about.
type valueError struct {
	key, source string
	cause       error
}

func (e *valueError) Error() string {
	return fmt.Sprintf("the value of %s%s: %v", e.key, e.source, e.cause)
}

func (e *valueError) Unwrap() error { return e.cause }

// blame names the innermost value that an error came from.
func (at *location) blame(key string, err error) error {
	_, blamed := errors.AsType[*valueError](err)
	if _, placed := errors.AsType[*diagnostic.Diagnostic](err); blamed || placed {
		return err
	}
	if at.found == "" {
		return &valueError{key, "", err}
	}
	return &valueError{key, " in " + at.found, err}
}

func (q *search) wholeHash(l *level, at *location) (*value.Hash, error) {
	if parserOf(l.function) != nil && at.option == "path" && l.options.Len() == 0 {
		return q.readData(l.function, at.found, l.module)
	}
	v, err := q.callBackend(l, at)
	if v == nil {
		return nil, err
	}
	data, ok := v.(*value.Hash)
	if !ok {
		return nil, fmt.Errorf("the data_hash function %s must return a hash, not %s", l.function, types.Label(v))
	}
	for _, warning := range foreignKeys(data, l.module) {
		q.scope.Warn(warning)
	}
	return data, nil
}

func (q *search) fromFunction(l *level, at *location, k *key) (v value.Value, err error) {
	name := k.root
	if l.kind == dataDig {
		name = k.text
	}
	if v, known := at.answers[name]; known {
		return v, nil
	}
	switch {
	case l.kind == dataDig:
		if v, err = q.callBackend(l, at, append(value.Array{value.String(k.root)}, k.segments...)); v != nil {
			v, err = k.bury(v)
		}
	case l.function == eyamlFunction && at.option == "path":
		v, err = q.fromEyaml(at, name, l.options)
	default:
		v, err = q.callBackend(l, at, value.String(name))
	}
	if v == nil || err != nil {
		return nil, err
	}
	if err := checkValue(v); err != nil {
		return nil, at.blame(name, err)
	}
	if at.answers == nil {
		at.answers = map[string]value.Value{}
	}
	at.answers[name] = v
	return v, nil
}

func (q *search) callBackend(l *level, at *location, args ...value.Value) (value.Value, error) {
	if at.cache == nil {
		at.cache = &Cache{}
		if at.arguments = l.options.Merge(nil); at.option != "" {
			at.arguments = l.options.With(value.String(at.option), value.String(at.found))
		}
	}
	context := &Context{Module: l.module, Cache: at.cache, search: *q}
	if l.kind != oldFunction {
		args = append(args, at.arguments, context)
	}
	v, err := q.scope.Call(l.function, args)
	q.files = context.search.files
	if err != nil && (context.notFound || errors.Is(err, ErrNotFound)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return v, nil
}
