package functions

import (
	"errors"
	"strings"
	"testing"

	"bunraku/compiler/inputs"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// What each function gives is tested against Puppet's recorded answers, in
// test/differential. These tests cover what a catalog does not show.

type testContext struct {
	Context
	reader *inputs.Reader
	logged []string
}

func newContext(world inputs.World) *testContext {
	return &testContext{reader: inputs.NewReader(inputs.Node{}, nil, world)}
}

func (c *testContext) Reader() *inputs.Reader   { return c.reader }
func (*testContext) Position() (string, int)    { return "site.pp", 7 }
func (c *testContext) Log(l Level, text string) { c.logged = append(c.logged, l.String()+": "+text) }

func (c *testContext) call(name string, args ...value.Value) (value.Value, error) {
	function, _ := Lookup(name)
	return function(c, args, nil)
}

// recorded is a world that answers every volatile call from its record.
type recorded struct {
	inputs.Alone
	result value.Value
}

func (r recorded) Outcome(inputs.Call, func() inputs.Outcome) (inputs.Outcome, error) {
	return inputs.Outcome{Result: value.Data{Value: r.result}}, nil
}

func TestEverySignatureParses(t *testing.T) {
	for name, overloads := range table() {
		for _, o := range overloads {
			err := func() (err error) {
				defer types.Recover(&err)
				o.signature.Accepts(nil)
				return nil
			}()
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestVolatileCallsAreRecordedAndRepeatable(t *testing.T) {
	c := newContext(inputs.Alone{})
	output, err := c.call("generate", value.String("/usr/bin/printf"), value.String(`a\377`))
	if err != nil || output != value.String("a\xff") {
		t.Fatalf("generate gave %q, %v", output, err)
	}
	if _, err := c.call("strftime", value.String("%C")); err != nil {
		t.Fatal(err)
	}
	calls := c.reader.Reads().Calls
	if len(calls) != 2 {
		t.Fatalf("recorded %v", calls)
	}
	for _, read := range calls {
		again, known := Repeat(read.Call, nil)
		if _, err := read.Outcome.Result.MarshalJSON(); err != nil || !known || read.Call.Line != 7 || !value.Equal(again.Result.Value, read.Outcome.Result.Value) {
			t.Errorf("%+v repeats as %+v, %v", read, again, err)
		}
	}
}

func TestTheClockComesFromTheRecord(t *testing.T) {
	timestamp, _ := types.Core("Timestamp")
	c := newContext(recorded{result: value.String("2001-02-03T04:05:06+01:00")})
	now, err := c.call("new", timestamp)
	if err != nil {
		t.Fatal(err)
	}
	if text, err := c.call("strftime", now, value.String("%F %T %z"), value.String("current")); text != value.String("2001-02-03 04:05:06 +0100") {
		t.Errorf("got %v, %v", text, err)
	}
}

func TestLoggingHidesSecrets(t *testing.T) {
	c := newContext(nil)
	secret := &value.Sensitive{Secret: value.String("hunter2")}
	_, _ = c.call("warning", value.String("a"), value.Array{secret})
	_, err := c.call("fail", value.Array{secret})
	if _, failed := errors.AsType[*Failure](err); !failed || strings.Contains(err.Error(), "hunter2") || c.logged[0] != "warning: a [Sensitive [value redacted]]" {
		t.Errorf("logged %q and failed with %v", c.logged, err)
	}
}

func TestWrongCallsSayWhatIsWrong(t *testing.T) {
	for want, args := range map[string]value.Array{
		"join() expects between 1 and 2 arguments, got 0":           {},
		"join() argument 2 expects a String value, got Integer":     {value.Array{}, value.Int(1)},
		"keys() expects 1 argument, got 2":                          {value.Undef, value.Undef},
		"each() expects a block":                                    {value.Array{}},
		"compare() argument 2 expects a String value, got Integer":  {value.String("a"), value.Int(1)},
		"lest() expects 1 argument, got 0":                          {},
		"sprintf() expects at least 1 argument, got 0":              {},
		"versioncmp() argument 1 expects a String value, got Undef": {value.Undef, value.String("1")},
	} {
		name, _, _ := strings.Cut(want, "(")
		if _, err := newContext(nil).call(name, args...); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEndlessResultsAreRefused(t *testing.T) {
	endless := value.Int(1 << 60)
	for name, args := range map[string]value.Array{
		"unique": {endless}, "slice": {endless, value.Int(2)},
	} {
		if _, err := newContext(nil).call(name, args...); !errors.Is(err, types.ErrTooManyItems) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
