package upkeep

import (
	"context"
	"fmt"
	"time"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/words"
	"bunraku/events/store"
	"bunraku/projections"
	"bunraku/projections/live"
)

const maxExcessBytes = 2 << 30

// Quota limits what one account may store beyond projections.DailyStorageBytes.
type Quota struct {
	Store *store.Store
	View  *live.View
}

// Measure implements web.StorageQuota.
func (q Quota) Measure(account string) (limitBytes, excessBytes int64, err error) {
	limitBytes, err = q.computeLimit()
	return limitBytes, q.View.State().Usage.Get(account).At(time.Now()).ExcessBytes, err
}

// computeLimit falls as the disk fills, so one account takes at most a third of the space that it found.
func (q Quota) computeLimit() (int64, error) {
	space, err := q.Store.DiskSpace()
	return min(maxExcessBytes, space.AvailableBytes/2), err
}

// QuotaStatus lists the accounts that have used over half of a limit.
type QuotaStatus struct {
	LimitBytes  int64            `json:"limit_bytes"`
	ExcessBytes map[string]int64 `json:"excess_bytes"`
	BucketBytes map[string]int64 `json:"bucket_bytes"`
}

// Section reports the accounts that are near their storage quota or their filebucket's limit.
func (q Quota) Section() control.Section {
	return control.NewSection("quota", func(context.Context) (status QuotaStatus, lines []string, err error) {
		status = QuotaStatus{ExcessBytes: map[string]int64{}, BucketBytes: map[string]int64{}}
		if status.LimitBytes, err = q.computeLimit(); err != nil {
			return status, nil, err
		}
		state, now := q.View.State(), time.Now()
		for account, usage := range state.Usage.All() {
			if excessBytes := usage.At(now).ExcessBytes; status.LimitBytes > 0 && excessBytes > status.LimitBytes/2 {
				status.ExcessBytes[account] = excessBytes
				lines = append(lines, fmt.Sprintf("%s has stored an excess of %d MiB; it is refused at %d MiB", account, excessBytes>>20, status.LimitBytes>>20))
			}
		}
		for certname := range state.BucketUsage.Batches.All() {
			if usedBytes := state.UsedBucketBytes(certname); usedBytes > projections.BucketBytes/2 {
				status.BucketBytes[certname] = usedBytes
				lines = append(lines, fmt.Sprintf("the filebucket of %s holds %d of %d MiB", certname, usedBytes>>20, projections.BucketBytes>>20))
			}
		}
		return status, words.Abridge(lines), nil
	})
}
