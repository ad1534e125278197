package changes

import (
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
)

// This file works around a bug in DuckDB 2.0.0. An insert of no rows leaves an empty row group in
// the transaction. A small insert fills that group, but a large one is placed after it, where no
// scan finds the rows, either before the commit or after.

// fillEmptyGroup inserts and deletes a row in a table that CREATE TABLE AS has just left empty.
// Such a table has no constraints that could refuse the row.
func (r *Recorder) fillEmptyGroup(table stored.Path) error {
	return r.Conn.Run("INSERT INTO %[1]s DEFAULT VALUES; DELETE FROM %[1]s", table.SQL())
}

// noteEmptyGroup remembers whether a write may have left an empty row group.
func (w *rowWatch) noteEmptyGroup(count int64) {
	if w.Path != nil && (w.verb == op.Insert || w.verb == op.MergeRows) {
		w.recorder.tx.emptyGroups[w.Path.Key()] = count == 0 || w.old != nil
	}
}

// checkEmptyGroup is called when a scan has found no new rows. It fails if the statement claims to
// have inserted some, since they would be lost.
func (w *rowWatch) checkEmptyGroup(count int64) error {
	if w.old != nil {
		count -= w.old.Count()
	}
	if !w.counted || count <= 0 || !w.recorder.tx.emptyGroups[w.Path.Key()] {
		return nil
	}
	return op.Errorf("TransactionException", "DuckDB would lose the rows of this large insert into %s, "+
		"because an insert of no rows came before it in the transaction. "+
		"Leave that one out, or put COMMIT; between them.", w.name)
}
