package changes

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/undolog"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Where an undo needs no rows, the first few are still saved for display, within these limits.
const previewRows, previewBytes = 20, 32 << 10

// errEnough ends the reading of rows that are no longer wanted.
var errEnough = errors.New("the rows are no longer wanted")

func (r *Recorder) cannotUndo(format string, args ...any) {
	if r.account.whyNot == "" && !r.unsaved {
		r.account.whyNot = fmt.Sprintf(format, args...)
	}
}

func (r *Recorder) explainFailure(err error) {
	switch limit := r.Log.Store.Limit(); {
	case err == nil:
	case limit == 0:
		r.account.whyNot = "--undo-limit is 0."
	case errors.Is(err, undolog.ErrTooLarge):
		r.cannotUndo("What would undo it is larger than --undo-limit (%s).", humanize.IBytes(uint64(limit)))
	default:
		r.cannotUndo("What would undo it could not be saved: %v.", err)
	}
}

// saves reports whether what the current statement writes can still be undone.
func (r *Recorder) saves() bool { return r.account.whyNot == "" && !r.unsaved && r.writer.Err() == nil }

func (r *Recorder) samples() bool { return r.DryRun || r.Digest }

// wantsRows reports whether there is any use for the rows that change.
func (r *Recorder) wantsRows() bool { return r.saves() || r.samples() }

// wantsMore is [Recorder.wantsRows] for the next row of a set.
func (r *Recorder) wantsMore(set *stored.RowSet) bool {
	return r.samples() || (r.saves() && (!set.Partial || set.Count() < previewRows))
}

// Database identifies a database that is about to be written. If it is not a DuckDB database, the
// change is marked as impossible to undo.
func (r *Recorder) Database(name string) (stored.Database, error) {
	db := stored.Database{Name: name}
	if name == "temp" {
		return db, nil
	}
	r.writesTo(db)
	if r.Conn.IsFixed(name) || name == r.Scratch {
		return db, nil
	}
	rows, err := r.Conn.Table("SELECT path, type FROM system.main.duckdb_databases() WHERE database_name = %s",
		sqltext.Literal(name))
	if len(rows) == 0 {
		return stored.Database{}, err
	}
	if rows[0][1] != "duckdb" {
		r.cannotUndo("%s is not a DuckDB database.", name)
	}
	db.File = rows[0][0]
	return db, nil
}

// writesTo decides whether the current statement is saved. The zero database stands for a file.
//
// Once a change writes outside herd_scratch, its undo leaves herd_scratch alone. From then on
// nothing of herd_scratch is saved, and an earlier failure to save it no longer matters.
func (r *Recorder) writesTo(db stored.Database) {
	if db.IsScratch() {
		r.unsaved = r.account.lasts
		if db.Name == r.Scratch {
			r.cannotUndo("Over the network, nothing is saved of writes to herd_scratch.")
		}
		return
	}
	if a := &r.account; !a.leftScratch && r.writer.Err() == nil {
		a.leftScratch, a.scratchWhyNot, a.whyNot = true, a.whyNot, ""
	}
	r.unsaved = false
}

// save appends to the open section of the undo file. The writer remembers any error, and the change
// is then marked as impossible to undo.
func (r *Recorder) save(data []byte) {
	if r.saves() {
		_, _ = r.writer.Write(data)
	}
}

// Keep adds a record to a set. Call [Recorder.Cut] before adding to another set.
func (r *Recorder) Keep(set *stored.RowSet, next stored.Record) {
	set.Note(next)
	r.buffer = next.AppendTo(r.buffer[:0])
	if !set.Partial || (set.Count() <= previewRows && set.Bytes <= previewBytes) {
		r.save(r.buffer)
	}
	if len(next.After) >= inspect.LargeValue {
		r.tx.grows = true
	}
	if r.samples() {
		set.Head.Add(next, op.SampleRows)
	}
	if !r.Digest {
		return
	}
	if next.Before != nil {
		set.Lost.Add(next.Before)
	}
	if set.Cells != nil { // without the rowid, which a checkpoint changes
		r.buffer = append(append(r.buffer[:0], next.Before...), next.Cells().New...)
	}
	set.All.Add(r.buffer)
}

// Cut ends a set, and records where in the undo file its records lie.
func (r *Recorder) Cut(set *stored.RowSet) { set.Section = r.writer.Cut() }

// Use is what the rows of a table are read for.
type Use int

const (
	// Lost rows are saved whole.
	Lost Use = iota
	// LostOwn rows are those of a table that the change has made, and an undo does not need them.
	LostOwn
	// ShownBefore rows are only the first few, from before a statement.
	ShownBefore
	// ShownAfter rows are the first few from after it.
	ShownAfter
)

// KeepTable counts the rows of a table and saves them in o.Rows, which already describes its
// columns. It reads them from the table from, which is either o itself or a copy with the same
// types.
func (r *Recorder) KeepTable(o *stored.Object, from stored.Table, use Use) (err error) {
	set := o.Rows
	set.Partial = use != Lost
	o.Count, err = r.Conn.Count(from.Path.SQL())
	if err != nil || o.Count == 0 || !r.wantsRows() {
		return err
	}
	query := fmt.Sprintf("SELECT %s FROM %s", set.Each("c%d"), from.From())
	if use != Lost && (use != LostOwn || !r.Digest) {
		query += fmt.Sprint(" LIMIT ", previewRows)
	}
	var encoded []byte
	err = r.Conn.Scan(query, 0, func(chunk *duck.Rows, encode rowcode.Encoder) error {
		for row := range chunk.Size() {
			encoded = encode(encoded[:0], row)
			r.Keep(set, recordOf(encoded, use))
		}
		if !r.saves() && !r.Digest {
			return errEnough
		}
		return r.Stopped()
	})
	r.Cut(set)
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func recordOf(row []byte, use Use) stored.Record {
	if use == ShownAfter {
		return stored.Record{After: row}
	}
	return stored.Record{Before: row}
}

// Contents returns the checksum of a table's rows, or "" if there will be neither an undo nor a
// digest.
func (r *Recorder) Contents(t stored.Table) (string, error) {
	if !r.saves() && !r.Digest {
		return "", nil
	}
	return r.Conn.Contents(t)
}
