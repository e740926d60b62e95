package datacenter

import (
	"context"
	"testing"
	"time"

	"bunraku/events/link"
)

func TestOnlyASlowPeerIsGivenLongerForItsInventory(t *testing.T) {
	var patience time.Duration
	for range 10 {
		patience = nextPatience(patience, context.DeadlineExceeded)
	}
	if patience != mostPatience || nextPatience(patience, link.ErrDown) != 0 || nextPatience(patience, nil) != 0 {
		t.Errorf("after ten timeouts the wait is %s, and a cut or an answer must end it", patience)
	}
}
