package changes

import (
	"fmt"

	"github.com/duckherd/duckherd/actors/task"
)

// In DuckDB 2.0.0 an insert of no rows leaves an empty row group in its
// transaction. A small insert fills that, but a large one is put behind it, where
// no scan goes, before the commit or after. A table with such a group is hollow.

// plug mends a table that a query has just created without rows, and so without constraints.
func (r *Recorder) plug(table path) error {
	return r.exec("INSERT INTO %[1]s DEFAULT VALUES; DELETE FROM %[1]s", table.sql())
}

// insert inserts the rows of a query, if it has any.
func (r *Recorder) insert(into table, rows string) error {
	if some, err := r.count("(FROM (" + rows + ") LIMIT 1)"); err != nil || some == 0 {
		return err
	}
	return r.exec("INSERT INTO %s (%s) %s", into.Path.sql(), into.columnList(), rows)
}

// checkHollow fails an insert whose rows cannot be seen, and notes a write that may have made its table hollow.
func (w *rowWatch) checkHollow(count, seen int64) error {
	plain := w.verb == task.Insert && !w.upsert
	if plain && w.follows && w.counted && count > 0 && seen == 0 {
		return &task.Mistake{Type: "TransactionException", Message: fmt.Sprintf("DuckDB would lose the rows of this large insert into %s, "+
			"because an insert of no rows came before it in the transaction. Leave that one out, or put COMMIT; between them.", w.name)}
	}
	if w.verb != task.Delete && w.verb != task.Update && w.Path != nil {
		w.recorder.hollow[w.Path.key()] = !plain || count == 0
	}
	return nil
}
