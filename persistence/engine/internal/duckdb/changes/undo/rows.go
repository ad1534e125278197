package undo

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/races"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// rowTarget is a table in which writes to rows are taken back: the user's own, or a TEMP copy of it.
type rowTarget struct {
	*Undo
	stored.Table
	// name is the path of the user's table.
	name  stored.Path
	touch *races.Touch
	// keys is nil for a copy.
	keys inspect.Keys
}

// The most records, and bytes of records, that are combined in memory.
const mostNetRows, mostNetBytes = 200_000, 32 << 20

// takeBack undoes the row writes among the events. Small writes are combined and undone as one.
func (t rowTarget) takeBack(events []stored.Event) error {
	var steps []*stored.RowStep
	for _, e := range events {
		if e.Rows != nil && !sameTypes(t.Table, e.Rows.Table) {
			return differs(t.name, "its columns have been altered since")
		} else if e.Rows != nil {
			steps = append(steps, e.Rows)
		}
	}
	for len(steps) > 0 {
		start := len(steps) - 1
		var err error
		if last := steps[start]; last.Cells != nil {
			err = t.takeBackCells(last)
		} else {
			start = startOfPass(steps)
			err = t.takeBackRecords(steps[start:])
		}
		if err != nil {
			return err
		}
		steps = steps[:start]
	}
	return nil
}

// startOfPass returns the index of the first step that can be combined with the last.
func startOfPass(steps []*stored.RowStep) int {
	last := steps[len(steps)-1]
	var rows, size int64
	for i, s := range slices.Backward(steps) {
		rows, size = rows+s.Count(), size+max(s.Bytes, s.Section.End-s.Section.Start)
		if s != last && (rows > mostNetRows || size > mostNetBytes || s.Cells != nil ||
			!slices.Equal(s.Ignored, last.Ignored)) {
			return i + 1
		}
	}
	return 0
}

// rowPass takes back records of which no two are of the same row.
type rowPass struct {
	rowTarget
	// records is a TEMP table of the records. The row before is in columns b0, b1 and so on, and
	// the row after in a0, a1 and so on. The columns had and has say whether each exists.
	records string
	counts  stored.RowSet
	// compared has the columns by which a row is found.
	compared []int
}

func (t rowTarget) takeBackRecords(steps []*stored.RowStep) error {
	w := &rowPass{rowTarget: t, compared: t.Others(steps[0].Ignored)}
	if err := w.loadRecords(steps); err != nil {
		return err
	}
	restored := "had AND NOT has"
	if w.counts.Makes() {
		matches, err := w.match()
		if err != nil {
			return err
		}
		if w.HidesRowID {
			restored, err = "had", w.deleteByValue(matches)
		} else {
			err = w.deleteAndUpdate(matches)
		}
		if err != nil {
			return err
		}
	}
	if w.counts.Removed > 0 || restored == "had" {
		rows := fmt.Sprintf("SELECT %s FROM %s WHERE %s", w.Each("b%[1]d AS c%[1]d"), w.records, restored)
		if err := w.fill(w.Table, w.keys, rows); err != nil {
			return err
		}
	}
	return w.conn.Run("DROP TABLE %s", w.records)
}

func (w *rowPass) loadRecords(steps []*stored.RowStep) error {
	flags := []stored.Column{{Name: "had", Type: "BOOLEAN"}, {Name: "has", Type: "BOOLEAN"}}
	records, err := w.newTable(slices.Concat(flags, numbered("b", w.Table), numbered("a", w.Table)))
	if err != nil {
		return err
	}
	w.records = records.Path.SQL()
	return w.load(records, func(put func([]byte) error) error {
		var row []byte
		nulls := rowcode.Nulls(len(w.Columns))
		return w.eachNetRecord(steps, func(r stored.Record) error {
			w.counts.Note(r)
			row = rowcode.AppendBool(rowcode.AppendBool(row[:0], r.Before != nil), r.After != nil)
			for _, side := range [][]byte{r.Before, r.After} {
				if side == nil {
					side = nulls
				}
				row = append(row, side...)
			}
			return put(row)
		})
	})
}

func (u *Undo) eachNetRecord(steps []*stored.RowStep, use func(stored.Record) error) error {
	if len(steps) == 1 {
		return u.past.Read(&steps[0].RowSet, use)
	}
	var net stored.NetRows
	for _, s := range steps {
		err := u.past.Read(&s.RowSet, func(r stored.Record) error {
			net.Add(r)
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, r := range net.Records() {
		if err := use(r); err != nil {
			return err
		}
	}
	return nil
}

// hashable are the types whose equal values DuckDB is sure to hash alike.
var hashable = regexp.MustCompile(
	`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|UUID|DATE|TIMESTAMP|DECIMAL\([\d,]+\)|VARCHAR)$`)

// roughKey returns SQL that hashes a few columns, named by prefix and number. It is far faster than
// the exact key, and serves as a first filter.
func roughKey(t stored.Table, columns []int, prefix string) string {
	const most = 4
	parts := []string{"0"}
	for _, n := range columns {
		if part := fmt.Sprint(prefix, n); len(parts) <= most && hashable.MatchString(t.Columns[n].Type) {
			if t.Columns[n].Type == "VARCHAR" { // without its collation
				part = "system.main.encode(" + part + ")"
			}
			parts = append(parts, part)
		}
	}
	return "system.main.hash(" + strings.Join(parts, ", ") + ")"
}

// match pairs each record that has a row after with a table row of exactly those values. It returns
// a TEMP table of the record's rowid, n, and the row's, id.
func (w *rowPass) match() (string, error) {
	matches, err := w.newTemp(`WITH
		wanted AS MATERIALIZED (SELECT rowid AS n, had, %s AS key, %s AS rough FROM %s WHERE has),
		present AS MATERIALIZED (SELECT rowid AS id, %s AS key FROM %s WHERE %s IN (SELECT rough FROM wanted))
		SELECT n, had, id, key
		FROM (SELECT *, row_number() OVER (PARTITION BY key ORDER BY n DESC) AS copy FROM wanted)
		JOIN (SELECT *, row_number() OVER (PARTITION BY key ORDER BY id DESC) AS copy FROM present) USING (key, copy)`,
		inspect.ExactKey(w.compared, "a"), roughKey(w.Table, w.compared, "a"), w.records,
		inspect.ExactKey(w.compared, "c"), w.From(), roughKey(w.Table, w.compared, "c"))
	if err != nil {
		return "", err
	}
	var found int64
	err = w.conn.Scan("SELECT id, had FROM "+matches, 0, func(chunk *duck.Rows, _ rowcode.Encoder) error {
		ids, had := chunk.Column(0), chunk.Column(1)
		for row := range chunk.Size() {
			if duck.Cell[bool](had, row) {
				w.touch.Updated.AddShared(duck.Cell[int64](ids, row))
			} else {
				w.touch.Removed.AddShared(duck.Cell[int64](ids, row))
			}
		}
		found += int64(chunk.Size())
		return nil
	})
	if missing := w.counts.Added + w.counts.Changed - found; err == nil && missing > 0 {
		return "", w.rowsMissing(missing)
	}
	if err != nil || len(w.compared) == len(w.Columns) {
		return matches, err
	}
	alike, err := w.conn.Count(fmt.Sprintf("%s WHERE %s IN (SELECT key FROM %s)", w.From(),
		inspect.ExactKey(w.compared, "c"),
		matches))
	if err == nil && alike > found {
		return "", w.rowsAlike()
	}
	return matches, err
}

func (t rowTarget) rowsMissing(count int64) error {
	return differs(t.name, "%s of the rows that the change wrote %s been changed or deleted since",
		humanize.Comma(count), english.PluralWord(int(count), "has", "have"))
}

func (t rowTarget) rowsAlike() error {
	return &Obstacle{
		path: t.name, What: "a row that the change wrote can no longer be told from another", ambiguous: true,
	}
}

// deleteAndUpdate joins on negated rowids. On plain ones DuckDB 2.0.0 may give the
// scan a Bloom filter, which writes past its buffer where rows have been deleted.
func (w *rowPass) deleteAndUpdate(matches string) error {
	if w.counts.Added > 0 {
		if err := w.conn.Run("DELETE FROM %s WHERE -rowid IN (SELECT -id FROM %s WHERE NOT had)", w.Path.SQL(),
			matches); err != nil {
			return err
		}
	}
	if w.counts.Changed == 0 {
		return nil
	}
	// To set a column of an index, even to its own value, would make DuckDB delete the row and add another.
	differ, err := w.conn.Table("SELECT %s FROM %s WHERE had AND has",
		w.Each("system.main.bool_or("+inspect.KeyFunction+"(b%[1]d) <> "+inspect.KeyFunction+"(a%[1]d))::VARCHAR"),
		w.records)
	if err != nil {
		return err
	}
	var (
		assigned    []int
		assignments []string
	)
	for i, c := range w.Columns {
		if differ[0][i] == "true" {
			assigned = append(assigned, i)
			assignments = append(assignments, fmt.Sprintf("%s = saved.b%d", sqltext.Identifier(c.Name), i))
		}
	}
	if assigned == nil {
		return nil
	}
	return w.conn.Run(`UPDATE %s AS t SET %s
		FROM (SELECT id, %s FROM %s m JOIN %s r ON -r.rowid = -m.n WHERE m.had) saved
		WHERE -t.rowid = -saved.id`, w.Path.SQL(), strings.Join(assignments, ", "), stored.Each(assigned, "b%d"),
		matches, w.records)
}

// deleteByValue is for a table with a column named rowid, whose real rowids a DELETE cannot name.
// It deletes every copy of the rows, and puts back those that were not matched.
func (w *rowPass) deleteByValue(matches string) error {
	if len(w.compared) < len(w.Columns) {
		return w.rowsAlike()
	}
	w.touch.Removed.All = true
	others, err := w.newTemp(
		"SELECT %s FROM %s WHERE %s IN (SELECT key FROM %[4]s) AND rowid NOT IN (SELECT id FROM %[4]s)",
		w.Each("c%d"), w.From(), inspect.ExactKey(w.compared, "c"), matches)
	if err != nil {
		return err
	}
	err = w.conn.Run("DELETE FROM %s WHERE %s(%s) IN (SELECT key FROM %s)", w.Path.SQL(), inspect.KeyFunction,
		w.ColumnList(), matches)
	if err != nil {
		return err
	}
	return w.fill(w.Table, w.keys, "FROM "+others)
}

// fill inserts the rows of a query whose columns are c0, c1 and so on. DuckDB accepts a row that
// refers to its own table only if an earlier statement inserted the parent row, so such rows go in
// one generation at a time.
func (u *Undo) fill(t stored.Table, keys inspect.Keys, rows string) error {
	var conditions []string
	for _, key := range keys.From(t.Path).To(t.Path) {
		conditions = append(conditions, parentExists(key, t))
	}
	if conditions == nil {
		return u.insert(t, rows)
	}
	waiting, err := u.newTemp("SELECT *, false AS ready FROM (%s)", rows)
	if err != nil {
		return err
	}
	left := fmt.Sprintf("SELECT %s FROM %s", t.Each("c%d"), waiting)
	for {
		if err := u.conn.Run("UPDATE %s AS w SET ready = true WHERE %s", waiting,
			strings.Join(conditions, " AND ")); err != nil {
			return err
		}
		if ready, err := u.conn.Count(waiting + " WHERE ready"); err != nil {
			return err
		} else if ready == 0 { // DuckDB says what is wrong with any that are left
			return u.insert(t, left)
		}
		if err := u.insert(t, left+" WHERE ready"); err != nil {
			return err
		}
		if err := u.conn.Run("DELETE FROM %s WHERE ready", waiting); err != nil {
			return err
		}
	}
}

// parentExists returns the SQL condition that a waiting row w satisfies a foreign key to its own
// table.
func parentExists(key inspect.Key, t stored.Table) string {
	var unset, equal []string
	for i, name := range key.Columns {
		unset = append(unset, fmt.Sprintf("w.c%d IS NULL", t.Number(name)))
		equal = append(equal, fmt.Sprintf("t.c%d = w.c%d", t.Number(key.Targets[i]), t.Number(name)))
	}
	return fmt.Sprintf("(%s OR EXISTS (FROM %s WHERE %s))", strings.Join(unset, " OR "), t.From(),
		strings.Join(equal, " AND "))
}
