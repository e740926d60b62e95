package regex

import (
	"fmt"
	"time"
)

// seriesTimeout is how long all the searches of one operation may take.
const seriesTimeout = 30 * time.Second

// Deadline bounds a series of searches, each of which may stay just below
// MatchTimeout. The zero value starts at the first call of Check.
type Deadline struct{ start time.Time }

// Check returns an error once seriesTimeout has elapsed. Call it before each search.
func (d *Deadline) Check() error {
	if d.start.IsZero() {
		d.start = time.Now()
	} else if time.Since(d.start) > seriesTimeout {
		return fmt.Errorf("the regular expression searches of one operation took over %s", seriesTimeout)
	}
	return nil
}
