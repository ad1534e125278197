package chart

import (
	"math"
	"slices"
)

// barShare is the share of the width at each x that its bars fill.
const barShare = 0.78

func (f *figure) drawBars() {
	pieces, lo, hi := f.pieces()
	if f.scale == Category && !f.namesFitBelow() {
		f.drawHorizontalBars(pieces, lo, hi)
		return
	}
	gap := f.gap()
	if math.IsInf(gap, 1) {
		gap = 1
	}
	const fewest = 3 // the axis has room for at least this many bars, or a single one would fill the picture
	span := f.places[len(f.places)-1].at - f.places[0].at
	headroom := 0.05 * (hi - lo)
	f.frame(lo-headroom*nonZero(lo), hi+headroom*nonZero(hi), max(0.6*gap, (fewest*gap-span)/2))

	band := f.x.pixel(f.x.lo+gap) - f.x.start
	labelled := f.hasValueLabels(func(text string) bool {
		return f.width(valueStyle, text) <= f.thickness(band)+0.6*space
	})
	for _, p := range pieces {
		x0, x1 := f.across(p.series, f.x.pixel(f.places[p.place].at), band)
		f.box(xy{x0, f.y.pixel(p.from)}, xy{x1, f.y.pixel(p.to)}, palette[p.series])
		if labelled {
			f.write(valueStyle, formatValue(p.to),
				xy{(x0 + x1) / 2, f.y.pixel(p.to) - math.Copysign(1.1*space, p.to)}, centre)
		}
	}
	f.baseline()
}

// nonZero is 0 for 0, and else 1.
func nonZero(n float64) float64 { return math.Ceil(min(math.Abs(n), 1)) }

func (f *figure) namesFitBelow() bool {
	room := (pictureWidth-220)/float64(len(f.places)) - space
	return !slices.ContainsFunc(f.places, func(p place) bool {
		_, whole := f.wrap(labelStyle, p.label, min(room, 300), 2)
		return !whole
	})
}

// barsPerPlace counts the bars that stand side by side at a place.
func (f *figure) barsPerPlace() int {
	if f.stacked {
		return 1
	}
	return len(f.series)
}

func (f *figure) thickness(band float64) float64 { return band * barShare / float64(f.barsPerPlace()) }

// across returns the two edges of a series' bar, in the group that is centred on the pixel middle.
func (f *figure) across(series int, middle, band float64) (from, to float64) {
	thickness := f.thickness(band)
	from = middle - band*barShare/2 + float64(series%f.barsPerPlace())*thickness
	if f.barsPerPlace() > 1 && thickness > 6 {
		return from + 1, from + thickness - 1
	}
	return from, from + thickness
}

// hasValueLabels reports whether each bar can have its value at its end.
func (f *figure) hasValueLabels(fits func(text string) bool) bool {
	if f.stacked && !f.oneSeriesAtEachPlace() {
		return false
	}
	return !slices.ContainsFunc(f.dots, func(p dot) bool { return !fits(formatValue(p.y)) })
}

// drawHorizontalBars gives each name a line of its own, and makes the picture as tall as they need.
func (f *figure) drawHorizontalBars(pieces []piece, lo, hi float64) {
	const nameRoom, valueRoom, headAndFoot = 400, 70, 240
	leastBand := max(labelStyle.lineHeight()+4, 12*float64(f.barsPerPlace()))
	height := max(pictureHeight, headAndFoot+int(leastBand)*len(f.places))
	top := f.drawHeader(height) + space
	foot := float64(height) - margin - 3*space - labelStyle.lineHeight()
	band := (foot - top) / float64(len(f.places))

	names, widest := make([][]string, len(f.places)), 0.0
	for i, p := range f.places {
		names[i], _ = f.wrap(labelStyle, p.label, nameRoom, min(max(int(band/labelStyle.lineHeight()), 1), 3))
		widest = max(widest, f.width(labelStyle, names[i]...))
	}
	nameEnd := math.Round(margin + nameStyle.lineHeight() + space + widest)
	values := valueAxis(lo, hi, 6, f.wholeValues())
	values.start, values.end = nameEnd+space+valueRoom*nonZero(lo), pictureWidth-margin-valueRoom
	for _, t := range values.ticks {
		x := values.pixel(t.at)
		f.box(xy{x, top}, xy{x, foot}, grid)
		f.write(labelStyle, t.lines[0], xy{x, foot + 0.8*space + labelStyle.lineHeight()/2}, centre)
	}
	middle := func(place int) float64 { return top + (float64(place)+0.5)*band }
	for place, lines := range names {
		for i, line := range lines {
			offset := (float64(i) - float64(len(lines)-1)/2) * labelStyle.lineHeight()
			f.write(labelStyle, line, xy{nameEnd, middle(place) + offset}, right)
		}
	}
	thick := min(band, 60*float64(f.barsPerPlace()))
	labelled := f.hasValueLabels(func(string) bool { return f.thickness(thick) >= valueStyle.size })
	for _, p := range pieces {
		y0, y1 := f.across(p.series, middle(p.place), thick)
		f.box(xy{values.pixel(p.from), y0}, xy{values.pixel(p.to), y1}, palette[p.series])
		if along := 0.5 - math.Copysign(0.5, p.to); labelled {
			f.write(valueStyle, formatValue(p.to),
				xy{values.pixel(p.to) + math.Copysign(0.6*space, p.to), (y0 + y1) / 2}, along)
		}
	}
	f.box(xy{values.pixel(0), top}, xy{values.pixel(0), foot}, rule)
	f.nameAxes(f.yName, f.xName, xy{values.start, top}, xy{values.end, foot})
}
