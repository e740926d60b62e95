package console

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// chart is stacked bars of agent runs over time, laid out for SVG.
type chart struct {
	Span          string
	Width, Height int
	Bars          []bar
	Rules, Ticks  []label
}

type bar struct {
	Status, Text        string
	X, Y, Width, Height int
}

type label struct {
	X, Y int
	Text string
}

const (
	slots                            = 48
	slotWidth, plotHeight            = 24, 150
	plotLeft, plotTop, plotUnderline = 44, 8, 22
)

var runStatuses = [...]string{"failed", "changed", "unchanged"}

// spans are the chart's ranges. It takes the shortest that holds the last day's runs.
var spans = []struct {
	name string
	slot time.Duration
}{{"48 minutes", time.Minute}, {"4 hours", 5 * time.Minute}, {"24 hours", 30 * time.Minute}}

type runCounts [slots][len(runStatuses)]int

// countRuns counts for every span in one pass, and returns the one to show.
func (v *visit) countRuns() (counts runCounts, span int) {
	all := make([]runCounts, len(spans))
	for _, node := range v.fleet.Nodes() {
		for _, report := range slices.Backward(v.fleet.Reports(node)) {
			status, shortest := slices.Index(runStatuses[:], report.Status), len(spans)
			for i := len(spans) - 1; i >= 0 && status >= 0; i-- {
				slot := int64(spans[i].slot.Seconds())
				if back := v.now.Unix()/slot - report.Received.Unix()/slot; back < slots {
					all[i][slots-1-max(0, back)][status]++
					shortest = i
				}
			}
			if shortest < len(spans) {
				span = max(span, shortest)
			} else if status >= 0 {
				break
			}
		}
	}
	return all[span], span
}

func (v *visit) chart() chart {
	counts, span := v.countRuns()
	drawn := chart{Span: spans[span].name, Width: plotLeft + slots*slotWidth, Height: plotTop + plotHeight + plotUnderline}
	most := 0
	for _, slot := range counts {
		most = max(most, slot[0]+slot[1]+slot[2])
	}
	top, floor := roundUp(most), plotTop+plotHeight
	for _, runs := range []int{0, top / 2, top} {
		drawn.Rules = append(drawn.Rules, label{plotLeft, floor - runs*plotHeight/top, strconv.Itoa(runs)})
	}
	for i, slot := range counts {
		x, y := plotLeft+i*slotWidth, floor
		start := v.now.UTC().Truncate(spans[span].slot).Add(time.Duration(i+1-slots) * spans[span].slot).Format("15:04")
		if i%6 == 0 {
			drawn.Ticks = append(drawn.Ticks, label{x, floor + plotUnderline - 4, start})
		}
		for status, runs := range slot {
			if runs > 0 {
				// One failure among thousands of runs must still show.
				height := max(2, runs*plotHeight/top)
				y -= height
				drawn.Bars = append(drawn.Bars, bar{runStatuses[status], fmt.Sprintf("%s: %d %s", start, runs, runStatuses[status]), x + 2, y, slotWidth - 4, height})
			}
		}
	}
	return drawn
}

// roundUp returns a round, even number that is at least n.
func roundUp(n int) int {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{2, 4, 6, 10} {
			if step*scale >= n {
				return step * scale
			}
		}
	}
}
