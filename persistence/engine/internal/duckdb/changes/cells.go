package changes

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/spool"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// On a large table, an UPDATE captures only the columns that it sets. The other columns do not
// change, so they can be read afterwards, once the number of changed rows is known. If there are
// few, they are saved whole. If there are many, or they hold large values, only the old and new
// cells are saved, with a fingerprint by which to find each row.

// manyRows is the number from which rows are not worth saving whole.
const manyRows = 20_000

// cellUpdate is an UPDATE that captures only the columns that it sets.
type cellUpdate struct {
	set []int
	// large has the other columns that hold large values.
	large []int
}

// assignedColumns returns the numbers of the columns that an UPDATE sets. It may include a few that
// it does not.
func assignedColumns(s sqltext.Statement, write sqltext.RowWrite, t stored.Table) (numbers []int) {
	add := func(i int) {
		if n := t.Number(sqltext.Unquote(s.Token(i))); n >= 0 && !slices.Contains(numbers, n) {
			numbers = append(numbers, n)
		}
	}
	for at := s.Find(write.Table.To, "set") + 1; at > 0 && at < s.Len(); at = s.EndOfValue(at) + 1 {
		add(at)
		for i := at + 1; s.Is(at, "(") && i < s.After(at); i++ {
			add(i)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// capturedColumns returns the columns that the statement captures beside the rowid. alone is true
// if the statement makes no other write.
func (w *rowWatch) capturedColumns(alone bool) ([]stored.Column, error) {
	if w.unsaved && alone && (w.verb == op.Update || w.verb == op.Delete) {
		triggers, err := w.recorder.triggersOf(w.Path)
		if w.onlyIDs = triggers == nil; err != nil || w.onlyIDs {
			return nil, err
		}
	}
	if err := w.chooseCells(); err != nil || w.cells == nil {
		return w.Columns, err
	}
	return w.Only(w.cells.set).Columns, nil
}

// chooseCells decides whether a lone UPDATE captures only the columns that it sets.
func (w *rowWatch) chooseCells() error {
	r := w.recorder
	if w.assigned == nil || !w.counted || w.HidesRowID || w.own != nil {
		return nil
	}
	size, err := r.Conn.SizeOf(w.Table)
	if err != nil || (size.Rows < manyRows && size.Large == nil) {
		return err
	}
	if triggers, err := r.triggersOf(w.Path); err != nil || triggers != nil {
		return err
	}
	assign := func(n int) string { return fmt.Sprintf("%s = %[1]s", sqltext.Identifier(w.Columns[n].Name)) }
	probe := "UPDATE " + w.Path.SQL() + " SET " + sqltext.List(w.assigned, assign)
	inPlace, known := w.inPlace[probe]
	if !known {
		p, err := r.Conn.Plan(probe)
		if err != nil {
			return err
		}
		inPlace = len(p.Plans) == 1 && p.Plans[0].Type == "LOGICAL_UPDATE" && !p.Plans[0].Reinserts
		w.inPlace[probe] = inPlace
	}
	if inPlace {
		large := slices.DeleteFunc(slices.Clone(size.Large), func(n int) bool { return slices.Contains(w.assigned, n) })
		w.cells = &cellUpdate{set: w.assigned, large: large}
	}
	return nil
}

var errRowMoved = errors.New("DuckDB has moved a row that it was to update in place")

// diffCells keeps what an update of cells has changed.
func (w *rowWatch) diffCells(step *stored.RowStep, proceed func() error) error {
	if w.old.Count() < manyRows && len(w.cells.large) == 0 {
		return w.old.Batches(func(b *spool.Batch) error {
			return errors.Join(w.keepWhole(&step.RowSet, b, w.Others(nil)), proceed())
		})
	}
	r := w.recorder
	key := w.Others(slices.Concat(w.cells.set, w.cells.large))
	if len(w.cells.large) > 0 {
		if unique, err := r.Conn.AreUnique(w.Table, w.Others(w.cells.large)); err != nil {
			return err
		} else if !unique {
			key = w.Others(w.cells.set)
		}
	}
	step.Cells = &stored.Cells{Set: w.cells.set, Key: key}
	var (
		first   spool.Batch
		buffer  []byte
		updated = &r.Touch(w.Path).Updated
	)
	err := w.old.Batches(func(b *spool.Batch) error {
		found, err := w.reread(b, inspect.Fingerprint(key), w.cells.set,
			func(old *spool.Row, fingerprint uint64, now []byte) {
				was := b.Values(old)
				if bytes.Equal(was, now) {
					return
				}
				updated.AddShared(old.ID)
				r.Keep(&step.RowSet, stored.CellRecord{
					Fingerprint: fingerprint, RowID: old.ID, Old: was, New: now,
				}.Record(&buffer))
				if len(first.Rows) < previewRows {
					first.Add(old.ID, was)
				}
			})
		if err == nil && found < len(b.Rows) {
			return errRowMoved
		}
		return errors.Join(err, proceed())
	})
	r.Cut(&step.RowSet)
	shown := w.Others(w.cells.large)
	step.Preview = &stored.RowSet{Table: w.Only(shown), Partial: true}
	if err != nil || first.Rows == nil {
		return err
	}
	first.Sort()
	err = w.keepWhole(step.Preview, &first, shown)
	r.Cut(step.Preview)
	return err
}

// keepWhole saves the given columns of the rows in a batch that have changed. The columns must
// include all that the UPDATE set.
func (w *rowWatch) keepWhole(set *stored.RowSet, b *spool.Batch, columns []int) (err error) {
	r := w.recorder
	if b.Rows == nil {
		return nil
	}
	if w.split == nil {
		if w.split, err = r.Conn.Splitter(w.Table); err != nil {
			return err
		}
	}
	only := func(numbers []int) (part rowcode.Splitter) {
		for _, n := range numbers {
			part = append(part, w.split[n])
		}
		return part
	}
	splitNow, splitOld, updated := only(columns), only(w.cells.set), &r.Touch(w.Path).Updated
	found, err := w.reread(b, "", columns, func(old *spool.Row, _ uint64, now []byte) {
		values := splitNow.Split(now)
		for i, value := range splitOld.Split(b.Values(old)) {
			values[slices.Index(columns, w.cells.set[i])] = value
		}
		if was := bytes.Join(values, nil); !bytes.Equal(was, now) {
			updated.AddShared(old.ID)
			r.Keep(set, stored.Record{Before: was, After: now})
		}
	})
	if err == nil && found < len(b.Rows) {
		return errRowMoved
	}
	return err
}
