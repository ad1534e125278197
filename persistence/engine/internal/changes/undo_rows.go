package changes

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// rowUndo takes back steps that wrote the rows of one table.
type rowUndo struct {
	*Undo
	table
	name string
	// records is a TEMP table of their rows: had and has say whether there is
	// one before, in b0, b1 and so on, and one after, in a0, a1 and so on.
	records                 string
	removed, added, changed int64
}

// undoRows takes back the first of some steps, and those after it that can go with it, and counts them.
func (u *Undo) undoRows(steps []step) (taken int, err error) {
	first := steps[0].Rows
	w := &rowUndo{Undo: u, name: first.Change.Table}
	if w.table, err = u.lookUp(first.Path.sql()); err != nil {
		return 0, err
	}
	if taken, err = u.batch(steps); err != nil {
		return 0, err
	}
	var sets []*rowSet
	for _, s := range steps[:taken] {
		sets = append(sets, &s.Rows.rowSet)
		w.removed, w.added, w.changed = w.removed+s.Rows.Removed, w.added+s.Rows.Added, w.changed+s.Rows.Changed
	}
	switch {
	case w.removed+w.added+w.changed == 0:
	case w.Path.key() != first.Path.key():
		return 0, conflict(w.name, "it has been dropped or renamed since")
	case !sameColumns(w.table, first.table):
		return 0, conflict(w.name, "its columns have been altered since")
	default:
		if w.records, err = u.loadRecords(w.table, sets); err == nil {
			err = u.withoutTriggers(w.Path, w.apply)
		}
	}
	for i := 0; i < taken && err == nil; i++ {
		err = u.recordInverse(steps[i])
	}
	return taken, err
}

func sameColumns(a, b table) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y column) bool { return x.Name == y.Name && x.Type == y.Type })
}

// batch counts the leading steps that only added rows to one table, or only
// removed some. Their order matters only if the table refers to itself.
func (u *Undo) batch(steps []step) (int, error) {
	first, n := steps[0].Rows, 1
	alike := func(s *rowStep) bool {
		return s != nil && s.Path.key() == first.Path.key() && sameColumns(s.table, first.table) &&
			s.Changed+first.Changed == 0 && (s.Removed+first.Removed == 0 || s.Added+first.Added == 0) && first.Added+first.Removed > 0
	}
	for n < len(steps) && alike(steps[n].Rows) {
		n++
	}
	if n == 1 {
		return 1, nil
	}
	keys, err := u.keysWithin(first.Path)
	if keys != nil {
		n = 1
	}
	return n, err
}

// loadRecords puts records in a TEMP table. See [rowUndo.records].
func (u *Undo) loadRecords(t table, sets []*rowSet) (string, error) {
	query := "SELECT true AS had, true AS has, " + strings.Join(slices.Concat(t.nulls("b"), t.nulls("a")), ", ")
	columns := []string{"had BOOLEAN", "has BOOLEAN"}
	for _, prefix := range []string{"b", "a"} {
		for i, c := range t.Columns {
			columns = append(columns, fmt.Sprintf("%s%d %s", prefix, i, c.Type))
		}
	}
	name := u.tempName() // made from the query, it would be hollow
	if err := u.exec("CREATE TEMP TABLE %s (%s)", name, strings.Join(columns, ", ")); err != nil {
		return "", err
	}
	chunk, err := u.conn.NewChunk(query)
	if err != nil {
		return "", bare(err)
	}
	defer chunk.Close()
	return name, u.conn.AppendToTemp(strings.TrimPrefix(name, "temp.main."), func(add func(duck.Chunk) error) error {
		filler := chunkFiller{chunk: chunk, add: add}
		for _, set := range slices.Backward(sets) { // in the order in which they were written
			err := u.past.read(set, func(next record) error {
				if err := filler.put(next); err != nil || filler.rows > 0 {
					return err
				}
				return u.stopped()
			})
			if err != nil {
				return err
			}
		}
		return filler.flush()
	})
}

// chunkFiller decodes records into a chunk, and passes that on when it is full.
type chunkFiller struct {
	chunk         duck.Chunk
	add           func(duck.Chunk) error
	had, has      duck.Vector
	before, after *rowcode.Decoder
	rows, bytes   int
}

func (f *chunkFiller) put(next record) (err error) {
	if f.rows == 0 {
		f.chunk.Reset()
		middle := 1 + f.chunk.Width()/2
		f.had, f.has = f.chunk.Column(0), f.chunk.Column(1)
		if f.before, err = rowcode.NewDecoder(f.chunk, 2, middle); err != nil {
			return err
		}
		if f.after, err = rowcode.NewDecoder(f.chunk, middle, f.chunk.Width()); err != nil {
			return err
		}
	}
	*(*bool)(f.had.At(f.rows, 1)), *(*bool)(f.has.At(f.rows, 1)) = next.before != nil, next.after != nil
	if err := f.before.Set(f.rows, next.before); err != nil {
		return err
	}
	if err := f.after.Set(f.rows, next.after); err != nil {
		return err
	}
	if f.rows, f.bytes = f.rows+1, f.bytes+len(next.before)+len(next.after); f.rows < duck.ChunkRows && f.bytes < batchBytes {
		return nil
	}
	return f.flush()
}

func (f *chunkFiller) flush() error {
	if f.rows == 0 {
		return nil
	}
	f.before.Finish()
	f.after.Finish()
	f.chunk.SetSize(f.rows)
	f.rows, f.bytes = 0, 0
	return f.add(f.chunk)
}

func (w *rowUndo) apply() error {
	restored := "had AND NOT has"
	if w.added+w.changed > 0 {
		if err := w.refreshReferrers(w.Path); err != nil {
			return err
		}
		matches, err := w.match()
		if err != nil {
			return err
		}
		if w.emptied[w.Path.key()] = !w.rebuilt[w.Path.key()]; w.HidesRowID {
			restored, err = "had", w.deleteByValue(matches)
		} else {
			err = w.deleteAndUpdate(matches)
		}
		if err != nil {
			return err
		}
	}
	if w.removed > 0 || restored == "had" {
		if err := w.fill(w.table, fmt.Sprintf("SELECT %s FROM %s WHERE %s", w.each("b%[1]d AS c%[1]d"), w.records, restored)); err != nil {
			return err
		}
	}
	return w.exec("DROP TABLE %s", w.records)
}

// hashable are the types whose equal values DuckDB is sure to hash alike.
var hashable = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|UUID|DATE|TIMESTAMP|DECIMAL\([\d,]+\)|VARCHAR)$`)

// roughKey hashes a few columns, named by a prefix, far faster than the exact key does all.
func (w *rowUndo) roughKey(prefix string) string {
	const most = 4
	parts := []string{"0"}
	for i, c := range w.Columns {
		if part := fmt.Sprint(prefix, i); len(parts) <= most && hashable.MatchString(c.Type) {
			if c.Type == "VARCHAR" { // without its collation
				part = "system.main.encode(" + part + ")"
			}
			parts = append(parts, part)
		}
	}
	return "system.main.hash(" + strings.Join(parts, ", ") + ")"
}

// match gives each record that has a row after a row of the table with exactly
// those values. It returns a TEMP table of the record's rowid n and the row's id.
func (w *rowUndo) match() (string, error) {
	matches, err := w.newTemp(`WITH
		wanted AS MATERIALIZED (SELECT rowid AS n, had, %[1]s(%[2]s) AS key, %[3]s AS rough FROM %[4]s WHERE has),
		present AS MATERIALIZED (SELECT rowid AS id, %[1]s(%[5]s) AS key FROM %[7]s WHERE %[6]s IN (SELECT rough FROM wanted))
		SELECT n, had, id, key
		FROM (SELECT *, row_number() OVER (PARTITION BY key ORDER BY n DESC) AS copy FROM wanted)
		JOIN (SELECT *, row_number() OVER (PARTITION BY key ORDER BY id DESC) AS copy FROM present) USING (key, copy)`,
		keyFunction, w.each("a%d"), w.roughKey("a"), w.records, w.each("c%d"), w.roughKey("c"), w.from())
	if err != nil {
		return "", err
	}
	found, err := w.count(matches)
	if missing := w.added + w.changed - found; err == nil && missing > 0 {
		return "", w.rowConflict(w.Path, "%s of the rows that the change wrote %s been changed or deleted since",
			humanize.Comma(missing), english.PluralWord(int(missing), "has", "have"))
	}
	return matches, err
}

// deleteAndUpdate joins on negated rowids. On plain ones DuckDB 2.0.0 may give the
// scan a Bloom filter, which writes past its buffer where rows have been deleted.
func (w *rowUndo) deleteAndUpdate(matches string) error {
	if w.added > 0 {
		if err := w.exec("DELETE FROM %s WHERE -rowid IN (SELECT -id FROM %s WHERE NOT had)", w.Path.sql(), matches); err != nil {
			return err
		}
	}
	if w.changed == 0 {
		return nil
	}
	// To set a column of an index, even to its own value, would make DuckDB delete the row and add another.
	differ, err := w.texts("SELECT %s FROM %s WHERE had AND has",
		w.each("system.main.bool_or("+keyFunction+"(b%[1]d) <> "+keyFunction+"(a%[1]d))::VARCHAR"), w.records)
	if err != nil {
		return err
	}
	var assignments []string
	for i, c := range w.Columns {
		if differ[0][i] == "true" {
			assignments = append(assignments, fmt.Sprintf("%s = saved.b%d", sqltext.Identifier(c.Name), i))
		}
	}
	if assignments == nil {
		return nil
	}
	return w.exec("UPDATE %s AS t SET %s FROM (SELECT id, %s FROM %s m JOIN %s r ON -r.rowid = -m.n WHERE m.had) saved WHERE -t.rowid = -saved.id",
		w.Path.sql(), strings.Join(assignments, ", "), w.each("b%d"), matches, w.records)
}

// deleteByValue serves a table whose rowids a DELETE cannot name. It deletes
// every copy of the rows, and puts back those that were not matched.
func (w *rowUndo) deleteByValue(matches string) error {
	others, err := w.newTemp("SELECT %[1]s FROM %[2]s WHERE %[3]s(%[1]s) IN (SELECT key FROM %[4]s) AND rowid NOT IN (SELECT id FROM %[4]s)",
		w.each("c%d"), w.from(), keyFunction, matches)
	if err != nil {
		return err
	}
	if err := w.exec("DELETE FROM %s WHERE %s(%s) IN (SELECT key FROM %s)", w.Path.sql(), keyFunction, w.columnList(), matches); err != nil {
		return err
	}
	return w.fill(w.table, "FROM "+others)
}

// withoutTriggers keeps a table's triggers from firing. What they did is undone by steps of its own.
func (u *Undo) withoutTriggers(table path, write func() error) error {
	if !u.mayHaveTriggers(table) {
		return write()
	}
	objects, err := u.list(triggersOnly)
	if err != nil {
		return err
	}
	triggers := objects.attachedTo(table)
	if err := u.drop(triggers); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	return u.create(triggers, nil)
}

// recordInverse adds the step that an undo of a step amounts to.
func (u *Undo) recordInverse(undone step) error {
	was := undone.Rows
	inverse := &rowStep{Change: was.Change, rowSet: rowSet{table: was.table}}
	touched := u.footprint.touch(was.Path, was.Change.Table)
	err := u.past.read(&was.rowSet, func(old record) error {
		if u.keep(&inverse.rowSet, record{before: old.after, after: old.before}); old.before == nil {
			touched.removed.add(old.after)
		} else if old.after != nil {
			touched.updated.add(old.after)
		}
		return u.stopped()
	})
	inverse.Section = u.log.Cut()
	switch was.Change.Action {
	case task.Insert:
		inverse.Change.Action = task.Delete
	case task.Delete:
		inverse.Change.Action = task.Insert
	}
	inverse.Change.Rows = min(was.Change.Rows, was.Changed+was.Added+was.Removed)
	if was.Change.Action == task.Update {
		inverse.Change.Rows = was.Changed + max(was.Added, was.Removed)
	}
	u.account.steps = append(u.account.steps, step{Database: undone.Database, Rows: inverse})
	u.account.destructive = u.account.destructive || was.Added+was.Changed > 0
	return err
}
