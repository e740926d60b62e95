package functions

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"bunraku/compiler/inputs"
	"bunraku/compiler/regex"
	"bunraku/compiler/sandbox"
	"bunraku/compiler/subprocess"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// The kinds of volatile call that built-in functions make.
const (
	// clockCall reads the time: as it is, or given a format and a zone, as strftime writes it.
	clockCall    = "clock"
	generateCall = "generate"
)

// GenerateTimeout is how long a program run by generate() may take.
const GenerateTimeout = time.Minute

// Repeat makes a recorded call of a built-in function again. It reports false for a call of another kind.
func Repeat(call inputs.Call, confinement *sandbox.Sandbox) (inputs.Outcome, bool) {
	list, _ := call.Arguments.Value.(value.Array)
	args := make([]string, len(list))
	for i, arg := range list {
		args[i] = types.Text(arg)
	}
	var result value.Value
	var err error
	switch {
	case call.Kind == clockCall:
		result, err = readClock(args)
	case call.Kind == generateCall && len(args) > 0:
		result, err = runGenerator(args, confinement)
	default:
		return inputs.Outcome{}, false
	}
	if err != nil {
		return inputs.Outcome{Failure: err.Error()}, true
	}
	return inputs.Outcome{Result: value.Data{Value: result}}, true
}

func volatile(c Context, kind string, args value.Array) (value.Value, error) {
	call := inputs.Call{Kind: kind, Arguments: value.Data{Value: args}}
	call.File, call.Line = c.Position()
	return c.Reader().Volatile(call, func() inputs.Outcome {
		outcome, _ := Repeat(call, c.Reader().Sandbox)
		return outcome
	})
}

// clock tells a compile the time, on the record.
type clock struct{ Context }

func (c clock) Now() (time.Time, error) {
	reading, err := volatile(c.Context, clockCall, value.Array{})
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, types.Text(reading))
}

// systemClock is the time itself.
type systemClock struct{ types.Loader }

func (systemClock) Now() (time.Time, error) { return time.Now(), nil }

// UnixTimeCall is the call that reads the time in whole seconds, as text.
func UnixTimeCall() inputs.Call {
	return inputs.Call{Kind: clockCall, Arguments: value.Data{Value: value.Strings([]string{"%s", ""})}}
}

func readClock(formatAndZone []string) (value.Value, error) {
	if len(formatAndZone) != 2 {
		return value.String(time.Now().Format(time.RFC3339Nano)), nil
	}
	formatted, err := types.TimestampOf(time.Now()).Format(formatAndZone[0], formatAndZone[1], systemClock{})
	return value.String(formatted), err
}

// formatNow records the text and not the instant, so that a catalog that shows the year stays good for a year.
func formatNow(c Context, args []value.Value, _ Block) (value.Value, error) {
	deprecated(c, "strftime() is given no Timestamp")
	return volatile(c, clockCall, value.Array{args[0], value.String(types.Text(types.Argument(args, 1)))})
}

func formatTimestamp(c Context, args []value.Value, _ Block) (value.Value, error) {
	formatted, err := args[0].(types.Timestamp).Format(text(args[1]), types.Text(types.Argument(args, 2)), clock{c})
	return value.String(formatted), err
}

func formatTimespan(_ Context, args []value.Value, _ Block) (value.Value, error) {
	formatted, err := args[0].(types.Timespan).Format(text(args[1]))
	return value.String(formatted), err
}

func generate(c Context, args []value.Value, _ Block) (value.Value, error) {
	items, err := types.Flatten(args)
	command := make(value.Array, len(items))
	for i, item := range items {
		command[i] = value.String(types.RubyText(item))
	}
	program := types.Text(args[0])
	safe, badText := regex.MustCompile(`\A/[-/\w.+]*\z`).Matches(program)
	if err = cmp.Or(err, badText); err != nil {
		return nil, err
	} else if !safe || strings.Contains(program, "..") {
		return nil, fmt.Errorf("generate() needs an absolute path of letters, digits and -/_.+ without '..', not %q", program)
	}
	output, err := volatile(c, generateCall, command)
	if err != nil {
		return nil, err
	}
	if encoded, ok := value.Dig(output, "base64").(value.String); ok {
		bytes, err := base64.StdEncoding.DecodeString(string(encoded))
		return value.String(bytes), err
	}
	return output, nil
}

func runGenerator(args []string, confinement *sandbox.Sandbox) (value.Value, error) {
	output, err := subprocess.Run(context.Background(), subprocess.Command{Args: args, Dir: path.Dir(args[0]), Timeout: GenerateTimeout, Combined: true, Sandbox: confinement})
	switch {
	case err != nil:
		return nil, fmt.Errorf("generate() failed: %w", err)
	case !utf8.Valid(output):
		// An outcome is stored as JSON.
		return value.HashOf(value.String("base64"), value.String(base64.StdEncoding.EncodeToString(output))), nil
	}
	return value.String(output), nil
}
