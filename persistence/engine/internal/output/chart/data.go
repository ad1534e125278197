package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/actors/op"
)

// data is the rows as series along one axis.
type data struct {
	kind                           op.ChartKind
	title, xName, yName, splitName string
	// scale is the scale of the x axis. On a Category axis, the nth category is at n.
	scale Scale
	// places are the distinct values of x, from left to right.
	places []place
	series []series
	// dots are the points that have a y, series by series. There is at least one.
	dots []dot
	// stacked puts each series on top of those before it.
	stacked  bool
	warnings []string
}

type place struct {
	value value
	label string
	at    float64
}

type series struct {
	name string
	// points are in the order of their places.
	points []point
}

// point has a y of NaN where its row has none.
type point struct {
	place int
	y     float64
}

// dot is a point that is drawn, and the index of its series.
type dot struct {
	point
	series int
}

func (d *data) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// Fractions of a second need no layout of their own.
var layouts = map[Scale][]string{
	Moment: {time.DateOnly, time.DateTime, "2006-01"},
	Clock:  {time.TimeOnly},
}

// position returns where a value lies on an axis, or NaN if it cannot be placed. A time is in seconds
// of local time, ignoring its zone.
func position(scale Scale, text string) float64 {
	if scale == Number {
		const largest = 1e300 // so that sums and differences stay finite
		if n, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(n) <= largest {
			return n
		}
	}
	if zone := strings.LastIndexAny(text, "+-"); strings.Contains(text[:max(zone, 0)], ":") {
		text = text[:zone]
	}
	for _, layout := range layouts[scale] {
		if t, err := time.Parse(layout, text); err == nil {
			return seconds(t)
		}
	}
	return math.NaN()
}

func seconds(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }

func (c *Chart) arrange() (*data, error) {
	if len(c.rows) == 0 {
		return nil, chartError("The result has no rows, so there is nothing to draw.")
	}
	d := &data{kind: c.kind, title: c.title, xName: c.columns[c.x].Name}
	var names []string
	for _, y := range c.ys {
		names = append(names, c.columns[y].Name)
	}
	d.yName = strings.Join(names, ", ")
	if c.color >= 0 && c.color != c.x {
		d.splitName = c.columns[c.color].Name
	}
	d.place(c.rows, c.columns[c.x].Scale)
	if err := d.split(c.rows, names); err != nil {
		return nil, err
	}
	if d.splitName != "" && c.columns[c.color].Scale != Category {
		scale := c.columns[c.color].Scale
		slices.SortStableFunc(d.series, func(a, b series) int {
			return cmp.Compare(position(scale, a.name), position(scale, b.name))
		})
	}
	for i, s := range d.series {
		for _, p := range s.points {
			if !math.IsNaN(p.y) {
				d.dots = append(d.dots, dot{p, i})
			}
		}
	}
	return d, d.check()
}

// place lays the distinct values of x along the axis.
func (d *data) place(rows []row, scale Scale) {
	seen := map[value]bool{}
	for _, r := range rows {
		if !seen[r.x] {
			seen[r.x], d.places = true, append(d.places, place{value: r.x, label: r.x.String()})
		}
	}
	isNoDate := func(p place) bool { return math.IsNaN(position(Moment, p.value.text)) }
	d.scale = scale
	if scale == Category && !slices.ContainsFunc(d.places, isNoDate) {
		d.scale = Moment // the text holds dates, as from strftime or a file
	}
	for i, p := range d.places {
		d.places[i].at = position(d.scale, p.value.text)
	}
	if d.scale == Moment {
		d.dropMidnights()
	}
	ranking := (d.kind == op.Bar || d.kind == op.Pie) && isRanking(rows)
	if d.scale != Category && !ranking {
		slices.SortStableFunc(d.places, func(a, b place) int { return cmp.Compare(a.at, b.at) })
	}
	if d.scale == Category || d.kind == op.Pie || (d.kind == op.Bar && (ranking || !d.suitsBarsOnAxis())) {
		d.scale = Category
		for i := range d.places {
			d.places[i].at = float64(i)
		}
	}
	d.places = slices.DeleteFunc(d.places, func(p place) bool { return math.IsNaN(p.at) })
}

// dropMidnights labels timestamps as dates if that is all they are, as after date_trunc.
func (d *data) dropMidnights() {
	if slices.ContainsFunc(d.places, func(p place) bool { return math.Abs(math.Mod(p.at, day.Seconds())) > 0 }) {
		return
	}
	for i, p := range d.places {
		d.places[i].label, _, _ = strings.Cut(p.label, " 00:00:00")
	}
}

// isRanking reports whether there are few rows, ordered by y and not by x, as in a top ten.
func isRanking(rows []row) bool {
	byY := func(a, b row) int { return cmp.Compare(b.ys[0], a.ys[0]) }
	byX := func(a, b row) int { // shorter first, so that whole numbers sort numerically
		return cmp.Or(cmp.Compare(len(a.x.text), len(b.x.text)), cmp.Compare(a.x.text, b.x.text))
	}
	return len(rows) > 2 && len(rows) <= maxNamedBars && slices.IsSortedFunc(rows, byY) &&
		!slices.IsSortedFunc(rows, byX)
}

// suitsBarsOnAxis reports whether bars should be placed by their x values and not as categories. They
// must be wide enough there. A few numbers are more likely ids than measures, so they are categories.
func (d *data) suitsBarsOnAxis() bool {
	const few = 12
	if len(d.places) > maxNamedBars {
		return true
	}
	// NaN if an x is NULL, which makes them categories
	slots := (d.places[len(d.places)-1].at - d.places[0].at) / d.gap()
	return slots <= 4*float64(len(d.places)) && (d.scale != Number || len(d.places) > few)
}

// gap is the least distance between two places, or +Inf.
func (d *data) gap() float64 {
	gap := math.Inf(1)
	for i := 1; i < len(d.places); i++ {
		if step := d.places[i].at - d.places[i-1].at; step > 0 {
			gap = min(gap, step)
		}
	}
	return gap
}

// split makes a series of each y, or of each color.
func (d *data) split(rows []row, yNames []string) error {
	placeOf, seriesOf := map[value]int{}, map[value]int{}
	for i, p := range d.places {
		placeOf[p.value] = i
	}
	if d.splitName == "" {
		for _, name := range yNames {
			d.series = append(d.series, series{name: name})
		}
	}
	noX, noY := 0, 0
	for _, r := range rows {
		at, placed := placeOf[r.x]
		if !placed {
			noX++
			continue
		}
		first, known := seriesOf[r.color]
		if !known && d.splitName != "" {
			first, seriesOf[r.color] = len(d.series), len(d.series)
			d.series = append(d.series, series{name: r.color.String()})
		}
		for i, y := range r.ys {
			d.series[first+i].points = append(d.series[first+i].points, point{at, y})
			if math.IsNaN(y) {
				noY++
			}
		}
	}
	for _, s := range d.series {
		slices.SortStableFunc(s.points, func(a, b point) int { return a.place - b.place })
	}
	if noY == (len(rows)-noX)*len(yNames) {
		return chartError("Every row has a NULL, or no finite value, in %.80s or %.80s, so there is nothing to draw.",
			d.xName, d.yName)
	}
	if noX > 0 {
		d.warn("Left out: %s whose %.80s is NULL or beyond the axis.", english.Plural(noX, "row", ""), d.xName)
	}
	if noY > 0 {
		d.warn("Not drawn, as NULL or not finite: %s of %.80s.", english.Plural(noY, "value", ""), d.yName)
	}
	return nil
}

// check refuses a chart that would be unreadable or misleading, and decides whether the series are stacked.
func (d *data) check() error {
	const keepTheLargest = "Keep the largest with ORDER BY … DESC LIMIT, or gather the small ones under 'Other'."
	lowest, highest := d.extremes()
	places, bars := len(d.places), len(d.places)*len(d.series)
	d.stacked = d.splitName != "" && len(d.series) > 1 &&
		((d.kind == op.Area && lowest.y >= 0) ||
			(d.kind == op.Bar && (bars > maxNamedBars || d.oneSeriesAtEachPlace())))
	switch {
	case len(d.series) > maxSeries:
		return chartError("%.80s has %d values, too many series to tell apart: %d is the most. %s",
			d.splitName, len(d.series), maxSeries, keepTheLargest)
	case d.kind == op.Pie && places > maxSeries:
		return chartError("%d slices are too many to tell apart: %d is the most. Draw bars. %s",
			places, maxSeries, keepTheLargest)
	case d.kind == op.Pie && (lowest.y < 0 || highest.y == 0):
		return chartError("A pie shows shares of a whole, and %.80s is negative or all zero. Draw bars.", d.yName)
	case d.kind != op.Line && d.kind != op.Area && d.scale == Category && places > maxNamedBars:
		return chartError("%.80s has %d values, too many to label: %d is the most. %s",
			d.xName, places, maxNamedBars, keepTheLargest)
	case d.kind == op.Bar && (places > maxBars || (!d.stacked && len(d.series) > 1 && bars > 2*maxNamedBars)):
		return chartError("%d bars are too many to tell apart. Draw a line, or aggregate %.80s into fewer groups.",
			bars, d.xName)
	case d.kind == op.Scatter:
		return nil
	}
	for _, s := range d.series {
		for i := 1; i < len(s.points); i++ {
			if at := s.points[i].place; at == s.points[i-1].place {
				return chartError("Several rows have the %.80s %.80q, and a %s chart has one value for each. "+
					"Aggregate with GROUP BY, name the column that tells them apart as color, or draw a scatter.",
					d.xName, d.places[at].label, d.kind)
			}
		}
	}
	if d.kind != op.Bar && d.travel() > maxSwings*(highest.y-lowest.y) {
		return chartError("The %d points swing so often that their line would fill the picture. "+
			"Average them over longer stretches of %.80s (date_trunc, time_bucket), or draw a scatter.",
			len(d.dots), d.xName)
	}
	return nil
}

// travel sums the rises and falls of all the series.
func (d *data) travel() (sum float64) {
	for _, s := range d.series {
		for i := 1; i < len(s.points); i++ {
			if step := math.Abs(s.points[i].y - s.points[i-1].y); !math.IsNaN(step) {
				sum += step
			}
		}
	}
	return sum
}

// oneSeriesAtEachPlace reports whether each x has one value, so that color only colours the bars and splits none.
func (d *data) oneSeriesAtEachPlace() bool { return len(d.dots) == len(d.places) }

func (d *data) extremes() (lowest, highest dot) {
	byY := func(a, b dot) int { return cmp.Compare(a.y, b.y) }
	return slices.MinFunc(d.dots, byY), slices.MaxFunc(d.dots, byY)
}

// piece is the range of the y axis that one value covers.
type piece struct {
	dot
	from, to float64
}

// pieces returns the range of each value, which starts at zero or, if stacked, at the end of the series before.
func (d *data) pieces() (all []piece, lowest, highest float64) {
	above, below := make([]float64, len(d.places)), make([]float64, len(d.places))
	for _, p := range d.dots {
		base := &above[p.place]
		if p.y < 0 {
			base = &below[p.place]
		}
		all = append(all, piece{p, *base, *base + p.y})
		lowest, highest = min(lowest, *base+p.y), max(highest, *base+p.y)
		if d.stacked {
			*base += p.y
		}
	}
	return all, lowest, highest
}

func (d *data) subject() string {
	subject := fmt.Sprintf("%.120s by %.80s", d.yName, d.xName)
	if d.splitName != "" {
		subject += fmt.Sprintf(" and %.80s", d.splitName)
	}
	return subject
}

// summary tells a reader who cannot see the picture what it shows.
func (d *data) summary() string {
	mark := cmp.Or(map[op.ChartKind]string{op.Bar: "bar", op.Pie: "slice"}[d.kind], "point")
	text := fmt.Sprintf("%s%s chart of %s", strings.ToUpper(string(d.kind[:1])), d.kind[1:], d.subject())
	if d.title != "" {
		text += fmt.Sprintf(", titled %.200q", d.title)
	}
	text += ": " + english.Plural(len(d.dots), mark, "")
	if len(d.series) > 1 {
		text += fmt.Sprintf(" in %d series", len(d.series))
	}
	if d.stacked && !d.oneSeriesAtEachPlace() {
		text += ", stacked"
	}
	if d.scale != Category && len(d.places) > 1 {
		text += fmt.Sprintf(", from %s to %s", d.places[0].label, d.places[len(d.places)-1].label)
	}
	where := func(e dot) string {
		if len(d.series) > 1 {
			return fmt.Sprintf("%s (%.60s, %.60s)", formatValue(e.y), d.places[e.place].label, d.series[e.series].name)
		}
		return fmt.Sprintf("%s (%.60s)", formatValue(e.y), d.places[e.place].label)
	}
	lowest, highest := d.extremes()
	return oneLine(fmt.Sprintf("%s. Lowest %s, highest %s.", text, where(lowest), where(highest)))
}
