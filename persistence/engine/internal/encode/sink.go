// Package encode reads a result's chunks in place, and gives their values to a
// sink as exact JSON.
package encode

import "github.com/duckherd/duckherd/persistence/engine/internal/duck"

// Column is a column's name, and its type as DuckDB spells it.
type Column struct{ Name, Type string }

// Sink is where the rows of a query go.
type Sink interface {
	// Begin returns how many of the columns it wants, from the first.
	Begin([]Column) (kept int)
	// Add takes a chunk, whose cells are valid until it returns.
	Add(cells []Cell, rows int) (more bool, err error)
}

// Stream reads rows until they end, or the sink has had enough.
func (c *Caster) Stream(r *duck.Rows, sink Sink) error {
	types, columns := make([]*duck.Type, r.Width()), make([]Column, r.Width())
	for i := range types {
		types[i] = r.Type(i)
		if columns[i] = (Column{r.Name(i), types[i].Name()}); columns[i].Type == "" {
			columns[i].Type = c.typeName(r, i)
		}
	}
	cells := make([]Cell, sink.Begin(columns))
	for more := true; more && c.err == nil && r.Next(); {
		for i := range cells {
			cells[i] = c.encoder(r.Column(i), types[i], r.Size())
		}
		var err error
		if more, err = sink.Add(cells, r.Size()); err != nil {
			return err
		}
	}
	if r.Err() != nil {
		return r.Err()
	}
	return c.err
}
