// Package encode reads a result's chunks in place, and spells their values as exact JSON.
package encode

import (
	"cmp"
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

// Column is a column's name, and its type as DuckDB spells it.
type Column struct {
	Name, Type string
	// Layout is how its vectors hold the values.
	Layout *duck.Type
}

// Table is rows that have yet to be read.
type Table struct {
	duck.Chunks
	Columns []Column
}

// Pack returns the rows as blocks, and the columns that those unpack to.
func (t Table) Pack() (*duck.Packer, []Column) {
	packed := slices.Clone(t.Columns)
	for i := range packed {
		packed[i].Layout = packed[i].Layout.Packed()
	}
	return duck.NewPacker(t, Layouts(t.Columns)), packed
}

// Layouts returns that of each column.
func Layouts(columns []Column) []*duck.Type {
	layouts := make([]*duck.Type, len(columns))
	for i, column := range columns {
		layouts[i] = column.Layout
	}
	return layouts
}

// Watched is chunks that are counted, and that end once a check fails.
type Watched struct {
	duck.Chunks
	// Check is called before each chunk is read.
	Check func() error
	// Rows counts those that have been read.
	Rows int64

	err error
}

// Next implements [duck.Chunks].
func (w *Watched) Next() bool {
	if w.err = w.Check(); w.err != nil || !w.Chunks.Next() {
		return false
	}
	w.Rows += int64(w.Size())
	return true
}

// Err implements [duck.Chunks].
func (w *Watched) Err() error { return cmp.Or(w.err, w.Chunks.Err()) }

// Table names the columns of a result, and their types.
func (c *Caster) Table(r *duck.Rows) (Table, error) {
	columns := make([]Column, r.Width())
	for i := range columns {
		t := r.Type(i)
		if columns[i] = (Column{r.Name(i), t.Name(), t}); columns[i].Type == "" {
			columns[i].Type = c.typeName(r, i)
		}
	}
	return Table{r, columns}, c.err
}

// Stream reads a result until it ends, or res is full.
func (c *Caster) Stream(r *duck.Rows, res *Result) error {
	table, err := c.Table(r)
	if err != nil {
		return err
	}
	return c.Pour(table, res)
}

// Pour is [Caster.Stream] for rows from anywhere.
func (c *Caster) Pour(t Table, res *Result) error {
	t.Columns = t.Columns[:res.Begin(t.Columns)]
	return c.EachChunk(t, res.Add)
}

// EachRow gives each row of a table to take, until that fails.
func (c *Caster) EachRow(t Table, take func(cells []Cell, row int) error) error {
	return c.EachChunk(t, func(cells []Cell, rows int) (more bool, err error) {
		for row := 0; row < rows && err == nil; row++ {
			err = take(cells, row)
		}
		return true, err
	})
}

// EachChunk gives each chunk of a table to take, while that wants more. The cells are valid until it returns.
func (c *Caster) EachChunk(t Table, take func(cells []Cell, rows int) (more bool, err error)) error {
	cells := make([]Cell, len(t.Columns))
	for more := true; more && c.err == nil && t.Next(); {
		for i := range cells {
			cells[i] = c.encoder(t.Column(i), t.Columns[i].Layout, t.Size())
		}
		var err error
		if more, err = take(cells, t.Size()); err != nil {
			return err
		}
	}
	return cmp.Or(t.Err(), c.err)
}
