package undo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/races"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// The most records of an update of cells that are in memory at a time, and their size.
const windowRows, windowBytes = 1 << 20, 32 << 20

// cellPass takes back an update of cells, a window of its records at a time. It pairs
// records and rows itself, and gives DuckDB each old value through a function of the rowid.
// That takes a fraction of the time and memory of an UPDATE that joins.
type cellPass struct {
	rowTarget
	step, inverse *stored.RowStep
	// used has the rows that have been paired with records. resume is the rowid after the last of
	// them.
	used   races.Rows
	resume int64

	window []cellRecord
	values []byte
}

// cellRecord is a record in the window.
type cellRecord struct {
	fingerprint uint64
	// id is the rowid that the row had, and once it is found the one that it has.
	id int64
	// The old values are values[start:middle] of the pass, and the new ones values[middle:end].
	start, middle, end uint32
	found              bool
}

// defineValueFunctions defines the SQL functions that supply old values. It must run before the
// undo's transaction begins.
func (u *Undo) defineValueFunctions() error {
	for _, s := range u.past.Steps {
		if s.Rows == nil || s.Rows.Cells == nil {
			continue
		}
		for _, n := range s.Rows.Cells.Set {
			if _, err := u.conn.ValueFunction(s.Rows.Columns[n].Type); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t rowTarget) takeBackCells(step *stored.RowStep) error {
	inverse := &stored.RowStep{RowSet: stored.RowSet{Table: step.Table, Cells: step.Cells}}
	w := &cellPass{rowTarget: t, step: step, inverse: inverse}
	err := t.past.Read(&step.RowSet, func(r stored.Record) error {
		c, start := r.Cells(), len(w.values)
		w.values = append(append(w.values, c.Old...), c.New...)
		w.window = append(w.window, cellRecord{
			fingerprint: c.Fingerprint, id: c.RowID, start: uint32(start), middle: uint32(start + len(c.Old)),
			end: uint32(len(w.values)),
		})
		if len(w.window) < windowRows && len(w.values) < windowBytes {
			return nil
		}
		return w.flush()
	})
	if err == nil {
		err = w.flush()
	}
	t.recorder.Cut(&inverse.RowSet)
	if err != nil {
		return err
	}
	inverse.Preview = &stored.RowSet{Table: step.Preview.Table, Partial: true}
	t.inverseCells[step] = inverse
	return t.keepInverse(inverse.Preview, step.Preview)
}

func (w *cellPass) oldValues(r *cellRecord) []byte { return w.values[r.start:r.middle] }

func (w *cellPass) newValues(r *cellRecord) []byte { return w.values[r.middle:r.end] }

func (w *cellPass) sort() {
	slices.SortFunc(w.window, func(a, b cellRecord) int { return cmp.Compare(a.id, b.id) })
}

// flush takes back the records of the window.
func (w *cellPass) flush() error {
	if len(w.window) == 0 {
		return nil
	}
	w.sort()
	if err := w.findRows(); err != nil {
		return err
	}
	w.sort()
	var buffer []byte
	for i := range w.window {
		r := &w.window[i]
		w.touch.Updated.AddShared(r.id)
		turned := stored.CellRecord{Fingerprint: r.fingerprint, RowID: r.id, Old: w.newValues(r), New: w.oldValues(r)}
		w.recorder.Keep(&w.inverse.RowSet, turned.Record(&buffer))
	}
	err := w.update()
	w.resume, w.window, w.values = w.window[len(w.window)-1].id+1, w.window[:0], w.values[:0]
	return err
}

// errAllFound ends a scan.
var errAllFound = errors.New("every row has been found")

// scan calls use for each row that meets a condition and has not been paired yet.
func (w *cellPass) scan(condition string, use func(id int64, fingerprint uint64, values []byte) error) error {
	cells := w.step.Cells
	query := fmt.Sprintf("SELECT rowid, %s, %s FROM %s WHERE %s", inspect.Fingerprint(cells.Key),
		stored.Each(cells.Set, "c%d"), w.From(), condition)
	var values []byte
	return w.conn.Scan(query, 2, func(chunk *duck.Rows, encode rowcode.Encoder) error {
		ids, fingerprints := chunk.Column(0), chunk.Column(1)
		for row := range chunk.Size() {
			if id := duck.Cell[int64](ids, row); !w.used.Has(id) {
				values = encode(values[:0], row)
				if err := use(id, duck.Cell[uint64](fingerprints, row), values); err != nil {
					return err
				}
			}
		}
		return w.recorder.Stopped()
	})
}

func (w *cellPass) pair(r *cellRecord, id int64) {
	r.id, r.found = id, true
	w.used.Add(id)
}

// findRows pairs each record with a row. It looks first where the row was.
func (w *cellPass) findRows() error {
	next, missing := 0, len(w.window)
	// A fingerprint that leaves out columns was unique when it was taken, but only a scan of the
	// whole table shows whether it still is.
	isWhole := len(w.step.Cells.Key)+len(w.step.Cells.Set) == len(w.Columns)
	if isWhole {
		where := fmt.Sprintf("rowid BETWEEN %d AND %d", w.window[0].id, w.window[len(w.window)-1].id)
		err := w.scan(where, func(id int64, fingerprint uint64, values []byte) error {
			for next < len(w.window)-1 && w.window[next].id < id {
				next++
			}
			if r := &w.window[next]; r.id == id && r.fingerprint == fingerprint && bytes.Equal(w.newValues(r), values) {
				w.pair(r, id)
				missing--
			}
			return nil
		})
		if err != nil || missing == 0 {
			return err
		}
	}
	return w.findByValue(missing, isWhole)
}

// findByValue looks for rows that have moved. They have most likely kept their order, so it goes
// on from the last window.
func (w *cellPass) findByValue(missing int, isWhole bool) error {
	// first maps a hash to one more than the index of an unpaired record with that hash. next
	// chains the other records with the same hash.
	first, next := make(map[uint64]int32, missing), make([]int32, len(w.window))
	for i := len(w.window) - 1; i >= 0; i-- {
		if r := &w.window[i]; !r.found {
			hash := xxh3.HashSeed(w.newValues(r), r.fingerprint)
			next[i], first[hash] = first[hash], int32(i+1)
		}
	}
	use := func(id int64, fingerprint uint64, values []byte) error {
		hash := xxh3.HashSeed(values, fingerprint)
		switch at, wanted := first[hash]; {
		case at > 0:
			w.pair(&w.window[at-1], id)
			first[hash], missing = next[at-1], missing-1
		case wanted && !isWhole:
			return w.rowsAlike()
		}
		if missing == 0 && isWhole {
			return errAllFound
		}
		return nil
	}
	err := w.scan(fmt.Sprint("rowid >= ", w.resume), use)
	if err == nil && w.resume > 0 {
		err = w.scan(fmt.Sprint("rowid < ", w.resume), use)
	}
	switch {
	case errors.Is(err, errAllFound):
		return nil
	case err == nil && missing > 0:
		return w.rowsMissing(int64(missing))
	}
	return err
}

// update gives the rows of the window their old values.
func (w *cellPass) update() error {
	set := w.step.Only(w.step.Cells.Set)
	splitter, err := w.conn.Splitter(set)
	if err != nil {
		return err
	}
	types, err := w.conn.ChunkOf(set)
	if err != nil {
		return err
	}
	defer types.Close()
	var assignments []string
	for i, n := range w.step.Cells.Set {
		function, err := w.conn.ValueFunction(set.Columns[i].Type)
		if err != nil {
			return err
		}
		token, stop := w.conn.Listen(w.supply(types.Type(i), func(row []byte) []byte { return splitter.Value(row, i) }))
		defer stop()
		assignments = append(assignments,
			fmt.Sprintf("%s = %s(%s, rowid)", sqltext.Identifier(w.Columns[n].Name), function, token))
	}
	token, stop := w.conn.Listen(func(arguments duck.Chunk, result duck.Vector) error {
		w.eachRow(arguments, func(row int, r *cellRecord) { duck.SetCell(result, row, r != nil) })
		return nil
	})
	defer stop()
	return w.conn.Run("UPDATE %s SET %s WHERE rowid BETWEEN %d AND %d AND %s(%s, rowid)",
		w.Path.SQL(), strings.Join(assignments, ", "), w.window[0].id, w.window[len(w.window)-1].id,
		inspect.WatchFunction, token)
}

// supply returns the function that gives one column its old values.
func (w *cellPass) supply(t *duck.Type, pick func(row []byte) []byte) duck.Scalar {
	return func(arguments duck.Chunk, result duck.Vector) error {
		decoder, err := rowcode.NewVectorDecoder(result, t)
		if err != nil {
			return err
		}
		w.eachRow(arguments, func(row int, r *cellRecord) {
			if err == nil && r != nil {
				err = decoder.Set(row, pick(w.oldValues(r)))
			} else if err == nil {
				err = decoder.Set(row, nil)
			}
		})
		decoder.Finish()
		return err
	}
}

// eachRow calls use for each rowid among a function's arguments, with its record or nil.
func (w *cellPass) eachRow(arguments duck.Chunk, use func(row int, r *cellRecord)) {
	ids, at := arguments.Column(1), 0
	for row := range arguments.Size() {
		id := duck.Cell[int64](ids, row)
		if (at > 0 && w.window[at-1].id >= id) || (at < len(w.window) && w.window[at].id < id) {
			at, _ = slices.BinarySearchFunc(w.window, id, func(r cellRecord, id int64) int {
				return cmp.Compare(r.id, id)
			})
		}
		if at < len(w.window) && w.window[at].id == id {
			use(row, &w.window[at])
			at++
		} else {
			use(row, nil)
		}
	}
}
