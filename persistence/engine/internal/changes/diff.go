package changes

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
)

// finish compares the table with what was handed over, and adds the step.
func (w *rowWatch) finish(count int64) error {
	r := w.recorder
	r.touched = true
	found := &rowStep{rowSet: rowSet{table: w.table}}
	exact := w.follows
	if w.Path == nil {
		r.cannotUndo("%s is not in a DuckDB database.", w.name)
	}
	if w.old != nil && w.old.err != nil {
		if r.options.Digest || !w.counted && !w.incidental && w.old.limit == 0 {
			return fmt.Errorf("cannot keep the rows that the statement changes: %w", w.old.err)
		}
		r.explainFailure(w.old.err)
		exact, w.nextRow = false, 0
	}
	if exact {
		if err := w.diff(&found.rowSet, count); err != nil {
			return err
		}
		exact = r.wantsRows() || !w.counted
	}
	found.Section = r.log.Cut()

	overwrote := found.Removed+found.Changed > 0
	switch {
	case !w.counted && !exact && w.old != nil:
		count = w.old.rows
	case !w.counted && (w.verb == task.Merge || w.upsert) && found.Changed > 0:
		count = found.Changed + found.Removed + found.Added
	case !w.counted:
		count = found.Changed + max(found.Removed, found.Added)
	}
	if !exact {
		overwrote = count > 0 && (w.verb != task.Insert || w.upsert)
		r.footprint.touch(w.Path, w.name).updated.all = overwrote
	}
	w.noteHollow(count)
	if w.upsert && (overwrote || count > found.Added) {
		w.verb = task.Merge
	}
	if count == 0 && w.incidental {
		return nil
	}
	r.footprint.touch(w.Path, w.name)
	found.Change = task.Change{Table: w.name, Action: w.verb, Rows: count}
	r.account.steps = append(r.account.steps, step{Database: w.database, Rows: found})
	r.account.destructive = r.account.destructive || overwrote || (count > 0 && w.verb == task.Update)
	return nil
}

// errEnough ends a comparison whose rows can no longer be saved.
var errEnough = errors.New("the rows are no longer wanted")

func (w *rowWatch) diff(set *rowSet, count int64) error {
	r := w.recorder
	proceed := func() error {
		if !r.wantsRows() && w.counted {
			return errEnough
		}
		return r.stopped()
	}
	var err error
	if w.old != nil {
		allGone := w.counted && w.verb == task.Delete && count == w.old.rows
		err = w.old.batches(func(b *batch) error { return cmp.Or(w.compare(set, b, allGone), proceed()) })
	}
	// DuckDB updates a list or an indexed column by removing the row and adding another.
	mayAdd := w.verb != task.Delete && (w.verb != task.Update || set.Removed > 0) && (!w.counted || count > set.Changed)
	if err == nil && mayAdd {
		var encoded []byte
		query := fmt.Sprintf("SELECT rowid, %s FROM %s WHERE rowid >= %d", w.each("c%d"), w.from(), w.nextRow)
		err = r.scan(query, 1, func(chunk *duck.Rows, encode rowcode.Encoder) error {
			ids := chunk.Column(0)
			for row := range chunk.Size() {
				encoded = encode(encoded[:0], row)
				r.keep(set, record{after: encoded})
				w.nextRow = max(w.nextRow, duck.Cell[int64](ids, row)+1)
			}
			return proceed()
		})
		if err == nil && set.Added == 0 {
			err = w.checkHollow(count)
		}
	}
	if errors.Is(err, errEnough) {
		w.nextRow = 0
		return nil
	}
	return err
}

// compare keeps the rows of a batch that have changed or gone.
func (w *rowWatch) compare(set *rowSet, b *batch, allGone bool) error {
	r := w.recorder
	if !allGone {
		var (
			encoded []byte
			next    int
			updated = &r.footprint.touch(w.Path, w.name).updated
		)
		query := fmt.Sprintf("SELECT rowid, %s FROM %s WHERE %s", w.each("c%d"), w.from(), b.condition())
		err := r.scan(query, 1, func(chunk *duck.Rows, encode rowcode.Encoder) error {
			ids := chunk.Column(0)
			for row := range chunk.Size() {
				id := duck.Cell[int64](ids, row)
				if next = b.seek(next, id); next == len(b.rows) || b.rows[next].id != id {
					continue
				}
				old := &b.rows[next]
				next, old.found, encoded = next+1, true, encode(encoded[:0], row)
				if before := b.bytes[old.start:old.end]; !bytes.Equal(before, encoded) {
					r.keep(set, record{before, encoded})
					updated.add(before)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, old := range b.rows {
		if !old.found {
			r.keep(set, record{before: b.bytes[old.start:old.end]})
		}
	}
	return nil
}

// seek returns the place of the first row whose id is not below one. It is quick if that is the guess.
func (b *batch) seek(guess int, id int64) int {
	if (guess == 0 || b.rows[guess-1].id < id) && (guess == len(b.rows) || b.rows[guess].id >= id) {
		return guess
	}
	at, _ := slices.BinarySearchFunc(b.rows, id, func(old oldRow, id int64) int { return cmp.Compare(old.id, id) })
	return at
}

// condition selects a batch's rows, and perhaps some between them. DuckDB skips
// straight to a few ranges of rowids. Many are picked by a bitmap, which wraps round if they are far apart.
func (b *batch) condition() string {
	const maxRanges, maxGap, bitsForRow, leastBits = 64, 256, 64, 1 << 19
	var ranges []string
	for first, i := 0, 1; i <= len(b.rows) && len(ranges) <= maxRanges; i++ {
		if i == len(b.rows) || b.rows[i].id-b.rows[i-1].id > maxGap {
			ranges, first = append(ranges, fmt.Sprintf("rowid BETWEEN %d AND %d", b.rows[first].id, b.rows[i-1].id)), i
		}
	}
	count, least, most := int64(len(b.rows)), b.rows[0].id, b.rows[len(b.rows)-1].id
	if len(ranges) <= maxRanges && (count <= duck.ChunkRows || most-least < 2*count) {
		return strings.Join(ranges, " OR ")
	}
	bits := min(most-least+1, max(bitsForRow*count, leastBits)) | 1
	bitmap := make([]byte, bits/8+1)
	for _, old := range b.rows {
		bitmap[old.id%bits/8] |= 0x80 >> (old.id % bits % 8)
	}
	return fmt.Sprintf("rowid BETWEEN %d AND %d AND system.main.get_bit(system.main.unhex('%x')::BIT, (rowid %% %d)::INTEGER) = 1", least, most, bitmap, bits)
}
