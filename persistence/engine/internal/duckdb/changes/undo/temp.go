package undo

import (
	"fmt"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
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

// newTable makes an empty TEMP table with the types of another, in columns named c0, c1 and so on.
func (u *Undo) newTable(like stored.Table) (stored.Table, error) {
	return u.createTemp(stored.Table{Columns: numbered("c", like)})
}

func numbered(prefix string, t stored.Table) []stored.Column {
	columns := make([]stored.Column, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = stored.Column{Name: fmt.Sprint(prefix, i), Type: c.Type}
	}
	return columns
}

func (u *Undo) createTemp(t stored.Table) (stored.Table, error) {
	definitions := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		definitions[i] = c.Name + " " + c.Type
	}
	t.Path = u.tempPath()
	return t, u.conn.Run("CREATE TEMP TABLE %s (%s)", t.Path.SQL(), strings.Join(definitions, ", "))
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
	t, err := u.newTable(saved.Table)
	if err != nil {
		return t, err
	}
	return t, u.load(t, func(put func(row []byte) error) error {
		return u.past.Read(saved, func(r stored.Record) error { return put(r.Before) })
	})
}

// chunkBytes is the size from which a chunk is passed on before it is full.
const chunkBytes = 16 << 20

// load appends rows to a TEMP table. fill calls put with each row, encoded by rowcode.
func (u *Undo) load(into stored.Table, fill func(put func(row []byte) error) error) error {
	chunk, err := u.conn.ChunkOf(into.Nulls("c"))
	if err != nil {
		return err
	}
	defer chunk.Close()
	return u.conn.AppendToTemp(into.Path.Last(), func(add func(duck.Chunk) error) error {
		filler := chunkFiller{chunk: chunk, add: add}
		err := fill(func(row []byte) error {
			if err := filler.put(row); err != nil || filler.rows > 0 {
				return err
			}
			return u.recorder.Stopped()
		})
		if err != nil {
			return err
		}
		return filler.flush()
	})
}

// chunkFiller decodes rows into a chunk, and passes that on when it is full.
type chunkFiller struct {
	chunk       duck.Chunk
	add         func(duck.Chunk) error
	decoder     *rowcode.Decoder
	rows, bytes int
}

func (f *chunkFiller) put(row []byte) (err error) {
	if f.rows == 0 {
		f.chunk.Reset()
		if f.decoder, err = rowcode.NewDecoder(f.chunk); err != nil {
			return err
		}
	}
	if err := f.decoder.Set(f.rows, row); err != nil {
		return err
	}
	f.rows, f.bytes = f.rows+1, f.bytes+len(row)
	if f.rows < duck.ChunkRows && f.bytes < chunkBytes {
		return nil
	}
	return f.flush()
}

func (f *chunkFiller) flush() error {
	if f.rows == 0 {
		return nil
	}
	f.decoder.Finish()
	f.chunk.SetSize(f.rows)
	f.rows, f.bytes = 0, 0
	return f.add(f.chunk)
}
