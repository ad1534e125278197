package chart

import (
	"fmt"
	"math"
)

// drawPie lists the slices beside the pie, where even the thinnest has room for its name.
func (f *figure) drawPie() {
	const listAt, nameRoom, valueRoom, shareRoom, leastLabelled = 650, 330, 100, 80, 0.04
	top := f.drawHeader(pictureHeight)
	radius := min((pictureHeight-margin-top)/2, 285)
	middle := xy{margin + space + 285, (top + pictureHeight - margin) / 2}
	points, total := f.series[0].points, 0.0
	for _, p := range f.dots {
		total += p.y
	}
	var (
		rowHeight = nameStyle.lineHeight() + 1.5*space
		turn      float64
		edges     []float64
	)
	for i, p := range points {
		at := xy{listAt, middle.y + (float64(i)-float64(len(points)-1)/2)*rowHeight}
		f.legendEntry(i, f.shorten(nameStyle, f.places[p.place].label, nameRoom-space), at)
		at.x += nameRoom + valueRoom
		if math.IsNaN(p.y) {
			f.write(labelStyle, "NULL", at, right)
			continue
		}
		share := p.y / total
		percent := fmt.Sprintf("%.1f%%", 100*share)
		f.write(labelStyle, formatValue(p.y), at, right)
		f.write(labelStyle, percent, xy{at.x + shareRoom, at.y}, right)
		f.fill(palette[i], append(arc(middle, radius, turn, turn+share), middle))
		if share >= leastLabelled {
			f.write(onColor(i), percent, around(middle, 0.75*radius, turn+share/2), centre)
		}
		if share > 0 && share < 1 {
			edges = append(edges, turn)
		}
		turn += share
	}
	for _, edge := range edges {
		f.stroke(paper, 2, middle, around(middle, radius, edge))
	}
}

// onColor returns a style that can be read on a color of the palette.
func onColor(index int) style {
	s, c := style{size: 16, bold: true, paint: paper}, palette[index]
	if 299*int(c.R)+587*int(c.G)+114*int(c.B) > 150_000 {
		s.paint = ink
	}
	return s
}
