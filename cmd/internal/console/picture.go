package console

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"bunraku/cmd/internal/words"
)

// picture shows flows in three columns, laid out for SVG: exporters, types and collectors.
type picture struct {
	Width, Height int
	Headings      []label
	Boxes         []box
	Curves        []curve
}

type box struct {
	Name, Detail        string
	X, Y, Width, Height int
}

type curve struct {
	Path, Text string
	Width      int
	Remote     bool
}

const (
	boxWidth, boxHeight = 260, 46
	columnGap, rowGap   = 200, 12
	headingHeight       = 28
	// A column with more boxes than this gathers its smallest into one.
	mostBoxes = 14
)

// stop is a box before it has a place.
type stop struct{ name, detail string }

func stopsOf(row flowRow, local string) [3]stop {
	stops := [3]stop{{row.Exporters, "in " + row.Datacenter}, {row.Type, "resource type"}, {row.Collectors, "in " + local}}
	if row.Collectors == "" {
		stops[2] = stop{"nobody", "in " + local}
	}
	return stops
}

func draw(rows []flowRow, local string) picture {
	var weights [3]map[stop]int
	tallest := 0
	for column := range weights {
		weights[column] = map[stop]int{}
		for _, row := range rows {
			weights[column][stopsOf(row, local)[column]] += row.Resources
		}
		tallest = max(tallest, min(len(weights[column]), mostBoxes))
	}
	drawn := picture{Width: 3*boxWidth + 2*columnGap + 2, Height: headingHeight + tallest*(boxHeight+rowGap)}
	var places [3]map[stop]box
	for column, heading := range []string{"Exporters", "What they export", "Collectors"} {
		x := 1 + column*(boxWidth+columnGap)
		drawn.Headings = append(drawn.Headings, label{x, headingHeight / 2, heading})
		places[column] = drawn.stack(weights[column], x, tallest)
	}
	type hop struct {
		from, to box
		remote   bool
	}
	var order []hop
	resources := map[hop]int{}
	for _, row := range rows {
		stops := stopsOf(row, local)
		for column := range 2 {
			next := hop{places[column][stops[column]], places[column+1][stops[column+1]], row.Datacenter != local}
			if resources[next] == 0 {
				order = append(order, next)
			}
			resources[next] += row.Resources
		}
	}
	for _, h := range order {
		x1, y1, x2, y2 := h.from.X+boxWidth, h.from.Y+boxHeight/2, h.to.X, h.to.Y+boxHeight/2
		drawn.Curves = append(drawn.Curves, curve{
			Path: fmt.Sprintf("M%d %d C%d %[2]d %[3]d %d %d %[4]d", x1, y1, (x1+x2)/2, y2, x2),
			Text: h.from.Name + " → " + h.to.Name, Width: 1 + bits.Len(uint(resources[h])), Remote: h.remote,
		})
	}
	return drawn
}

// stack places one column's boxes, centred on the tallest column.
func (p *picture) stack(weights map[stop]int, x, tallest int) map[stop]box {
	byName := func(a, b stop) int { return cmp.Or(cmp.Compare(a.detail, b.detail), cmp.Compare(a.name, b.name)) }
	shown := slices.SortedFunc(maps.Keys(weights), func(a, b stop) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), byName(a, b)) })
	var gathered []stop
	if len(shown) > mostBoxes {
		shown, gathered = slices.Clone(shown[:mostBoxes-1]), shown[mostBoxes-1:]
	}
	slices.SortFunc(shown, byName)
	if gathered != nil {
		shown = append(shown, stop{fmt.Sprintf("%d others", len(gathered)), "listed below"})
	}
	places := map[stop]box{}
	for i, placed := range shown {
		y := headingHeight + (2*i+tallest-len(shown))*(boxHeight+rowGap)/2
		places[placed] = box{words.Clip(placed.name, 32), words.Clip(placed.detail, 36), x, y, boxWidth, boxHeight}
		p.Boxes = append(p.Boxes, places[placed])
	}
	for _, hidden := range gathered {
		places[hidden] = p.Boxes[len(p.Boxes)-1]
	}
	return places
}
