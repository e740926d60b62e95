package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// clients is how many requests are in flight when a rate is measured.
const clients = 4

type unit struct {
	spell        func(float64) string
	moreIsBetter bool
}

var (
	perSecond = unit{func(rate float64) string { return rounded(rate) + "/s" }, true}
	megabytes = unit{spell: func(bytes float64) string { return rounded(bytes/1e6) + " MB" }}
	duration  = unit{spell: func(seconds float64) string {
		if seconds < 1 {
			return rounded(seconds*1000) + " ms"
		}
		return rounded(seconds) + " s"
	}}
)

// rounded keeps two or three figures.
func rounded(number float64) string {
	return strconv.FormatFloat(number, 'f', min(max(1-int(math.Floor(math.Log10(number))), 0), 3), 64)
}

// row measures each server in turn, while the other is idle.
func (r *race) row(label string, in unit, measure func(*server) float64) {
	var figures []float64
	for _, s := range r.servers {
		figures = append(figures, measure(s))
		s.drain()
	}
	printRow(label, in, figures)
}

func printRow(label string, in unit, figures []float64) {
	line := "| " + strings.ReplaceAll(label, "|", `\|`) + " |"
	for _, figure := range figures {
		line += " " + in.spell(figure) + " |"
	}
	if len(figures) == 2 {
		ratio := figures[0] / figures[1]
		if in.moreIsBetter {
			ratio = 1 / ratio
		}
		line += " " + rounded(ratio) + "× |"
	}
	fmt.Println(line)
}

func seconds(do func()) float64 {
	began := time.Now()
	do()
	return time.Since(began).Seconds()
}

func median(figures []float64) float64 {
	return slices.Sorted(slices.Values(figures))[len(figures)/2]
}

// typical returns the median of a measurement that is repeated for the budget, after as long to warm up.
func (r *race) typical(measure func() float64) float64 {
	var figures []float64
	for range 2 {
		figures = nil
		for began := time.Now(); figures == nil || time.Since(began) < r.budget; {
			figures = append(figures, measure())
		}
	}
	return median(figures)
}

// latency is typical for a job that is timed whole.
func (r *race) latency(do func()) float64 {
	return r.typical(func() float64 { return seconds(do) })
}

// rate does a job for each item, on all clients, and returns how many were done a second.
func rate[T any](items []T, do func(T)) float64 {
	return float64(len(items)) / seconds(func() {
		var next atomic.Int64
		var running sync.WaitGroup
		for range clients {
			running.Go(func() {
				for i := next.Add(1); i <= int64(len(items)); i = next.Add(1) {
					do(items[i-1])
				}
			})
		}
		running.Wait()
	})
}
