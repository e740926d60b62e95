package types

import "fmt"

// Limits on what one operation may produce, far above real use.
const (
	// MaxText is the most bytes in a string, or in all the strings of a value.
	MaxText = 128 << 20
	// MaxItems is the most items in a value, at any depth.
	MaxItems = 5_000_000
)

// The errors for results beyond those limits.
var (
	ErrTextTooLong  = fmt.Errorf("the text would be longer than %d MiB", MaxText>>20)
	ErrTooManyItems = fmt.Errorf("the array would have more than %d elements", MaxItems)
)

// Abort is the panic of an operation that has no error to return, such as an
// instance check whose pattern timed out. Whoever runs code recovers it, and
// fails the run.
type Abort struct{ Err error }

func (a *Abort) Error() string { return a.Err.Error() }
func (a *Abort) Unwrap() error { return a.Err }

// Recover, when deferred, turns an Abort into the function's error.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Abort:
		*err = cause.Err
	default:
		panic(cause)
	}
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(&Abort{err})
	}
	return result
}

func checkText(out []byte) { checkLength(len(out)) }

func checkLength(textLength int) {
	if textLength > MaxText {
		panic(&Abort{ErrTextTooLong})
	}
}
