// Package chart draws rows as a PNG picture that can go into a report. It refuses a chart that would
// be unreadable, with advice on how to change the query.
//
// It does its own drawing because go-analyze/charts 0.6 drew all five kinds worse from the same rows.
// That library spaces x evenly, whatever its values, so uneven dates make a false trend and a scatter
// of y = 2x comes out as a curve. It also sets Arabic and Hebrew from left to right, and lets long
// names leave the picture.
package chart

import (
	"bytes"
	"fmt"
	"image/png"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Scale says how the values of a column lie along an axis.
type Scale int

// The scales. Values of every scale arrive as DuckDB's text.
const (
	Category Scale = iota
	Number
	Moment // a date or a timestamp
	Clock  // a time of day
)

// Column is a column of the rows to draw.
type Column struct {
	Name  string
	Scale Scale
}

// The limits beyond which a picture is unreadable.
const (
	maxRows   = 20_000
	maxSeries = len(palette)
	// maxNamedBars is the limit for bars that each have a label, and maxBars for bars on an axis of numbers or dates.
	maxNamedBars, maxBars = 60, 400
	// maxSwings is how often lines may cross the full height of the plot before they fill it.
	maxSwings = 700
)

// Chart gathers rows, and draws them.
type Chart struct {
	kind    op.ChartKind
	title   string
	columns []Column
	// x, ys and color are indexes into columns. color is -1 if there is none.
	x, color int
	ys       []int
	rows     []row
}

// row holds the text of one row's x and color, and its value for each y.
type row struct {
	x, color value
	ys       []float64
}

// value is a cell as text. NULL differs from the text "NULL".
type value struct {
	text string
	null bool
}

func (v value) String() string {
	switch {
	case v.null:
		return "NULL"
	case oneLine(v.text) == "":
		return "(empty)"
	}
	return v.text
}

// Picture is a finished chart.
type Picture struct {
	PNG []byte
	// Summary says in a sentence or two what it shows.
	Summary string
	// Warnings say what it leaves out, and Rows counts those that it was made from.
	Warnings []string
	Rows     int
}

func chartError(format string, args ...any) error {
	return op.Errorf("ChartError", format, args...)
}

// New picks the columns that a request names, and guesses those that it leaves out.
func New(request op.Chart, columns []Column) (_ *Chart, err error) {
	c := &Chart{
		kind: request.Kind, title: fmt.Sprintf("%.*s", 2*maxText, request.Title), columns: columns, x: -1, color: -1,
	}
	if request.Color != "" {
		if c.color, err = c.find("color", request.Color); err != nil {
			return nil, err
		}
	}
	if request.X != "" {
		if c.x, err = c.find("x", request.X); err != nil {
			return nil, err
		}
	}
	if err := c.findYs(request.Y); err != nil {
		return nil, err
	}
	if err := c.guessColumns(); err != nil {
		return nil, err
	}
	if c.kind == "" {
		c.kind = [...]op.ChartKind{
			Category: op.Bar, Number: op.Scatter, Moment: op.Line, Clock: op.Line,
		}[columns[c.x].Scale]
	}
	switch {
	case len(c.ys) > maxSeries:
		return nil, chartError("%d columns of numbers are too many series to tell apart. Name up to %d in y.",
			len(c.ys), maxSeries)
	case len(c.ys) > 1 && c.color >= 0:
		return nil, chartError("Give either several columns in y or a color, since each makes the series.")
	case c.kind == op.Pie && (len(c.ys) > 1 || (c.color >= 0 && c.color != c.x)):
		return nil, chartError("A pie shows one series. Name one column in y and leave out color, or draw bars.")
	}
	return c, nil
}

func (c *Chart) find(argument, name string) (int, error) {
	names := make([]string, len(c.columns))
	for i, column := range c.columns {
		names[i] = column.Name
	}
	if i := sqltext.IndexOfName(names, name); i >= 0 {
		return i, nil
	}
	return 0, chartError("%s: the result has no column %.80q. It has: %.600s", argument, name,
		strings.Join(names, ", "))
}

// findYs finds the y columns. y is one column's name, or several separated by commas.
func (c *Chart) findYs(y string) error {
	if y == "" {
		return nil
	}
	names := []string{y}
	if _, err := c.find("y", y); err != nil {
		names = strings.Split(y, ",")
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
	}
	for _, name := range names {
		i, err := c.find("y", name)
		if err != nil {
			return err
		}
		if c.columns[i].Scale != Number {
			return chartError("y must be a column of numbers, and %.80q is not. Cast it, count it, or swap x and y.",
				name)
		}
		c.ys = append(c.ys, i)
	}
	return nil
}

// guessColumns fills in x and y if they were not named. x is the first column that is not a number, or
// else the first column. y is the remaining numbers.
func (c *Chart) guessColumns() error {
	var numbers, others []int
	for i, column := range c.columns {
		switch {
		case i == c.x || i == c.color || slices.Contains(c.ys, i):
		case column.Scale == Number:
			numbers = append(numbers, i)
		default:
			others = append(others, i)
		}
	}
	if c.x < 0 {
		switch {
		case len(numbers) > 0 && (len(others) == 0 || (c.kind == op.Scatter && len(numbers)+len(c.ys) > 1)):
			c.x, numbers = numbers[0], numbers[1:]
		case len(others) > 0:
			c.x = others[0]
		default:
			c.x = c.color
		}
	}
	if c.ys == nil {
		c.ys = numbers
		if c.color >= 0 || c.kind == op.Pie {
			c.ys = numbers[:min(len(numbers), 1)]
		}
	}
	if c.x < 0 || len(c.ys) == 0 {
		return chartError("A chart needs a column for x, and another of numbers for y, such as: " +
			"SELECT region, count(*) FROM t GROUP BY ALL")
	}
	return nil
}

// Add adds a row. cell returns the value of each column.
func (c *Chart) Add(cell func(column int) (text string, null bool)) error {
	if len(c.rows) == maxRows {
		return chartError("The result has over %s rows, too many points to tell apart. "+
			"Aggregate them (GROUP BY date_trunc or time_bucket, or round x into bins), filter, "+
			"or take USING SAMPLE 5000.",
			humanize.Comma(maxRows))
	}
	r := row{ys: make([]float64, len(c.ys))}
	r.x.text, r.x.null = cell(c.x)
	if c.color >= 0 {
		r.color.text, r.color.null = cell(c.color)
	}
	for i, column := range c.ys {
		text, _ := cell(column)
		r.ys[i] = position(Number, text)
	}
	c.rows = append(c.rows, r)
	return nil
}

// Draw draws the rows that were added.
func (c *Chart) Draw() (Picture, error) {
	d, err := c.arrange()
	if err != nil {
		return Picture{}, err
	}
	fonts, err := loadFonts()
	if err != nil {
		return Picture{}, err
	}
	var out bytes.Buffer
	if err := png.Encode(&out, d.draw(fonts)); err != nil {
		return Picture{}, err
	}
	if len(fonts.missing) > 0 {
		d.warn("No font on the server has the characters %q, so they show as boxes. Install one that does, "+
			"such as Noto Sans.",
			string(fonts.missing[:min(len(fonts.missing), 12)]))
	}
	return Picture{PNG: out.Bytes(), Summary: d.summary(), Warnings: d.warnings, Rows: len(c.rows)}, nil
}
