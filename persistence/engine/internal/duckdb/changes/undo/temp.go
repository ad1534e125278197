package undo

import (
	"cmp"
	"fmt"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// tempPath names a new TEMP table. The table ends with the undo's connection, which is not reused.
func (u *Undo) tempPath() stored.Path {
	u.temps++
	return stored.Path{"temp", "main", fmt.Sprint("herd_undo_", u.temps)}
}

// newTemp makes a TEMP table from a query, and returns its name.
func (u *Undo) newTemp(format string, args ...any) (string, error) {
	name := u.tempPath().SQL()
	return name, u.conn.Run("CREATE TEMP TABLE %s AS %s", name, fmt.Sprintf(format, args...))
}

// newTable makes an empty TEMP table.
func (u *Undo) newTable(columns []stored.Column) (stored.Table, error) {
	t := stored.Table{Path: u.tempPath(), Columns: columns}
	define := func(c stored.Column) string { return c.Name + " " + c.Type }
	return t, u.conn.Run("CREATE TEMP TABLE %s (%s)", t.Path.SQL(), sqltext.List(columns, define))
}

// numbered returns columns with the types of a table's, named by a prefix and their numbers.
func numbered(prefix string, t stored.Table) []stored.Column {
	columns := make([]stored.Column, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = stored.Column{Name: fmt.Sprint(prefix, i), Type: c.Type}
	}
	return columns
}

// insert inserts the rows of a query, if it has any. An insert of no rows would make DuckDB lose
// those of a later large one.
func (u *Undo) insert(into stored.Table, rows string) error {
	if some, err := u.conn.Count("(FROM (" + rows + ") LIMIT 1)"); err != nil || some == 0 {
		return err
	}
	return u.conn.Run("INSERT INTO %s (%s) %s", into.Path.SQL(), into.ColumnList(), rows)
}

// loadTable puts the saved rows of a whole table in a TEMP table.
func (u *Undo) loadTable(saved *stored.RowSet) (stored.Table, error) {
	t, err := u.newTable(numbered("c", saved.Table))
	if err != nil {
		return t, err
	}
	return t, u.load(t, func(put func(row []byte) error) error {
		return u.past.Read(saved, func(r stored.Record) error { return put(r.Before) })
	})
}

// load appends rows to a TEMP table. fill calls put with each row, encoded by rowcode.
func (u *Undo) load(into stored.Table, fill func(put func(row []byte) error) error) error {
	return u.conn.AppendToTemp(into.Path.Last(), func(add func(duck.Chunk) error) error {
		use := func(chunk duck.Chunk) error { return cmp.Or(add(chunk), u.recorder.Stopped()) }
		return u.conn.Decode(into, fill, use)
	})
}
