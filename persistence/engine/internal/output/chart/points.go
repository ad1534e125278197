package chart

import (
	"math"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
)

// drawPoints draws a line, area or scatter chart.
func (f *figure) drawPoints() {
	lowest, highest := f.extremes()
	lo, hi := lowest.y, highest.y
	pieces, floor, ceiling := f.pieces()
	// An area stands on zero, and so does a line that comes near it.
	if f.kind == op.Area || (f.kind == op.Line && ceiling-floor < 1.5*(hi-lo)) {
		lo, hi = floor, ceiling
	}
	span := f.places[len(f.places)-1].at - f.places[0].at
	pad := 0.015 * span
	switch {
	case f.scale == Category || span == 0:
		pad = 0.5
	case f.kind == op.Area:
		pad = 0
	}
	f.frame(lo, hi, pad)
	f.baseline()
	switch {
	case f.kind == op.Scatter:
		f.drawScatter()
	case f.stacked:
		f.drawStackedAreas(pieces)
	default:
		f.drawLines()
	}
}

func (f *figure) at(place int, y float64) xy { return xy{f.x.pixel(f.places[place].at), f.y.pixel(y)} }

// drawScatter makes crowded points smaller and fainter, and lets no series cover the others.
func (f *figure) drawScatter() {
	crowding := min(max(math.Log10(float64(len(f.dots)))-2, 0)/2, 1)
	fromLeft := func(a, b dot) int { return int(f.at(a.place, a.y).x) - int(f.at(b.place, b.y).x) }
	for _, d := range slices.SortedStableFunc(slices.Values(f.dots), fromLeft) {
		f.fill(translucent(palette[d.series], 0.85-0.5*crowding), circle(f.at(d.place, d.y), 5-3*crowding))
	}
}

func (f *figure) drawLines() {
	const fewPoints, manyPoints = 40, 400
	for i, s := range f.series {
		width := 2.5
		if len(s.points) > manyPoints {
			width = 1.4
		}
		for _, line := range f.unbroken(s) {
			if f.kind == op.Area {
				zero := f.y.pixel(0)
				opacity := 0.1 + 0.25/float64(len(f.series))
				f.fill(translucent(palette[i], opacity),
					append([]xy{{line[len(line)-1].x, zero}, {line[0].x, zero}}, line...))
			}
			f.stroke(palette[i], width, line...)
			for _, p := range line {
				if len(line) == 1 || len(f.places) <= fewPoints {
					f.fill(palette[i], circle(p, 1.5*width))
				}
			}
		}
	}
}

// unbroken returns the stretches of a series between its NULLs.
func (f *figure) unbroken(s series) (lines [][]xy) {
	broken := true
	for _, p := range s.points {
		if math.IsNaN(p.y) {
			broken = true
			continue
		}
		if broken {
			lines, broken = append(lines, nil), false
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], f.at(p.place, p.y))
	}
	return lines
}

// drawStackedAreas draws the series on top of each other. A missing value counts as zero.
func (f *figure) drawStackedAreas(pieces []piece) {
	edge := make([]xy, len(f.places))
	for place := range edge {
		edge[place] = f.at(place, 0)
	}
	for i := range f.series {
		below := slices.Clone(edge)
		slices.Reverse(below)
		for _, p := range pieces {
			if p.series == i {
				edge[p.place] = f.at(p.place, p.to)
			}
		}
		f.fill(translucent(palette[i], 0.9), append(below, edge...))
		if len(edge) == 1 {
			f.stroke(palette[i], swatch, below[0], edge[0])
		}
	}
}
