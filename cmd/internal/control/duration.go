package control

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration is a time.Duration that may also be given in days, as 7d. It is a flag value.
type Duration time.Duration

const day = 24 * time.Hour

// Set reads a duration that is not negative. As in Puppet, a bare number is seconds and a year has 365 days.
func (d *Duration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	for suffix, unit := range map[string]time.Duration{"": time.Second, "d": day, "y": 365 * day} {
		digits, ends := strings.CutSuffix(text, suffix)
		if count, failure := strconv.ParseUint(digits, 10, 63); ends && failure == nil && count <= uint64(math.MaxInt64/unit) {
			parsed, err = time.Duration(count)*unit, nil
		}
	}
	if err != nil || parsed < 0 {
		return errors.New("expected a duration such as 90s, 30m, 12h or 7d")
	}
	*d = Duration(parsed)
	return nil
}

func (d *Duration) String() string {
	if length := time.Duration(*d); length == 0 || length%day != 0 {
		return length.String()
	}
	return strconv.Itoa(int(time.Duration(*d)/day)) + "d"
}

// Type names the flag's argument in help.
func (*Duration) Type() string { return "duration" }
