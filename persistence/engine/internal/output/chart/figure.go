package chart

import (
	"cmp"
	"image"
	"math"
	"slices"
	"strconv"

	"github.com/duckherd/duckherd/actors/op"
)

// The picture's size, its margin, and the space between things, in pixels.
const (
	pictureWidth, pictureHeight = 1200, 720
	margin, space               = 32, 10
	swatch                      = 14
)

// figure is data being drawn.
type figure struct {
	*data
	canvas
	// x is the axis of the places, and y that of the values.
	x, y axis
}

func (d *data) draw(fonts *fonts) *image.RGBA {
	f := &figure{data: d, canvas: canvas{fonts: fonts}}
	switch d.kind {
	case op.Pie:
		f.drawPie()
	case op.Bar:
		f.drawBars()
	default:
		f.drawPoints()
	}
	return f.image
}

// drawHeader starts the picture with its title and legend, and returns the y at which they end.
func (f *figure) drawHeader(height int) (bottom float64) {
	const room = pictureWidth - 2*margin
	f.begin(pictureWidth, height)
	bottom = margin - space
	lines, _ := f.wrap(titleStyle, cmp.Or(oneLine(f.title), f.subject()), room, 2)
	for _, line := range lines {
		f.write(titleStyle, line, xy{margin, bottom + titleStyle.lineHeight()/2}, left)
		bottom += titleStyle.lineHeight()
	}
	if len(f.series) == 1 && f.splitName == "" {
		return bottom + 2*space
	}
	at := xy{margin, bottom + 2*space}
	if f.splitName != "" {
		name := f.shorten(labelStyle, f.splitName, room/4)
		f.write(labelStyle, name, at, left)
		at.x += f.width(labelStyle, name) + 2*space
	}
	for i, s := range f.series {
		name := f.shorten(nameStyle, s.name, room/3-4*space)
		width := swatch + space + f.width(nameStyle, name)
		if at.x+width > margin+room {
			at = xy{margin, at.y + nameStyle.lineHeight() + space/2}
		}
		f.legendEntry(i, name, at)
		at.x += width + 2*space
	}
	return at.y + 3*space
}

func (f *figure) legendEntry(index int, name string, at xy) {
	f.box(xy{at.x, at.y - swatch/2}, xy{at.x + swatch, at.y + swatch/2}, palette[index])
	f.write(nameStyle, name, xy{at.x + swatch + space*0.7, at.y}, left)
}

// wholeValues reports whether every y is a whole number, so that no tick should lie between two.
func (f *figure) wholeValues() bool {
	return !slices.ContainsFunc(f.dots, func(p dot) bool { return p.y != math.Trunc(p.y) })
}

// frame draws the axes. The y axis runs from lo to hi, and the x axis has pad of extra room on each side.
func (f *figure) frame(lo, hi, pad float64) {
	top := f.drawHeader(pictureHeight) + space
	f.y = valueAxis(lo, hi, 8, f.wholeValues())
	widest := 0.0
	for _, t := range f.y.ticks {
		widest = max(widest, f.width(labelStyle, t.lines...))
	}
	f.x = axis{
		lo: f.places[0].at - pad, hi: f.places[len(f.places)-1].at + pad,
		start: math.Round(margin + nameStyle.lineHeight() + 2*space + widest), end: pictureWidth - margin - 2*space,
	}
	f.x.lo, f.x.hi = widen(f.x.lo, f.x.hi)
	f.x.ticks = f.placeTicks()
	lines := 1
	for _, t := range f.x.ticks {
		lines = max(lines, len(t.lines))
	}
	f.y.start, f.y.end = pictureHeight-margin-3*space-float64(lines)*labelStyle.lineHeight(), top

	for _, t := range f.y.ticks {
		y := f.y.pixel(t.at)
		f.box(xy{f.x.start, y}, xy{f.x.end, y}, grid)
		f.write(labelStyle, t.lines[0], xy{f.x.start - space, y}, right)
	}
	for _, t := range f.x.ticks {
		x := f.x.pixel(t.at)
		f.box(xy{x, f.y.start}, xy{x, f.y.start + space/2}, rule)
		for i, line := range t.lines {
			half := f.width(labelStyle, line)/2 + space/2
			y := f.y.start + 0.8*space + (float64(i)+0.5)*labelStyle.lineHeight()
			at := xy{min(max(x, half), pictureWidth-half), y}
			f.write(labelStyle, line, at, centre)
		}
	}
	f.nameAxes(f.xName, f.yName, xy{f.x.start, top}, xy{f.x.end, f.y.start})
}

// nameAxes writes the names below and beside the plot that lies between two corners.
func (f *figure) nameAxes(below, beside string, from, to xy) {
	upright := nameStyle
	upright.upright = true
	f.write(upright, f.shorten(nameStyle, beside, to.y-from.y), xy{margin + space/2, (from.y + to.y) / 2}, centre)
	f.write(nameStyle, f.shorten(nameStyle, below, to.x-from.x),
		xy{(from.x + to.x) / 2, float64(f.image.Rect.Dy() - margin)}, centre)
}

// baseline draws the line at y = 0, or at the bottom if the axis does not include zero.
func (f *figure) baseline() {
	y := f.y.start
	if f.y.lo < 0 && f.y.hi >= 0 {
		y = f.y.pixel(0)
	}
	f.box(xy{f.x.start, y}, xy{f.x.end, y}, rule)
}

// placeTicks returns as many ticks along the bottom as can be read.
func (f *figure) placeTicks() []tick {
	const most = 16
	span, first := f.x.hi-f.x.lo, f.places[0].at
	switch {
	case f.scale == Category:
		return f.categoryTicks()
	case len(f.places) == 1:
		return []tick{{first, []string{f.places[0].label}}}
	case f.scale == Number:
		whole := !slices.ContainsFunc(f.places, func(p place) bool { return p.at != math.Trunc(p.at) })
		years := whole && first >= 1000 && f.places[len(f.places)-1].at < 3000
		for step := roundStep(span / most); ; step = roundStep(step * 1.5) {
			ticks := numberTicks(f.x.lo, f.x.hi, step)
			for i := 0; years && i < len(ticks); i++ {
				ticks[i].lines = []string{strconv.Itoa(int(math.Round(ticks[i].at)))}
			}
			if (step >= 1 || !whole) && f.labelsFit(ticks) {
				return ticks
			}
		}
	}
	var ticks []tick
	for p := range periods {
		if span/p.seconds() > most || (p.seconds() < 0.9*f.gap() && span/p.seconds() > 4) {
			continue // too fine for the available room, or for the data
		}
		if f.scale == Clock {
			p.context = ""
		}
		ticks = p.ticks(f.x.lo, f.x.hi, first)
		if f.labelsFit(ticks) {
			break
		}
	}
	return ticks
}

// labelsFit reports whether the labels along the bottom have enough space between them.
func (f *figure) labelsFit(ticks []tick) bool {
	for i := 1; i < len(ticks); i++ {
		a, b := ticks[i-1], ticks[i]
		if f.x.pixel(b.at)-f.x.pixel(a.at) < (f.width(labelStyle, a.lines[0])+f.width(labelStyle, b.lines[0]))/2+
			2*space {
			return false
		}
	}
	return true
}

// categoryTicks labels every place, or else every nth.
func (f *figure) categoryTicks() (ticks []tick) {
	const ample = 150
	band := f.x.pixel(1) - f.x.pixel(0)
	for n := int(math.Ceil(2 * space / band)); ; n += 1 + n/8 {
		room, whole := float64(n)*band-space, true
		ticks = nil
		for i := 0; i < len(f.places) && (whole || room >= ample); i += n {
			lines, fits := f.wrap(labelStyle, f.places[i].label, min(room, 2*ample), 3)
			ticks, whole = append(ticks, tick{float64(i), lines}), whole && fits
		}
		if whole || room >= ample {
			return ticks
		}
	}
}
