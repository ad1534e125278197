package changes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// written is a table that the open transaction writes.
type written struct {
	table
	database database
	// nextRow is the least rowid that its next new row can have, or 0 if that is not known.
	nextRow int64
}

// rowWatch follows what one statement does to the rows of one table.
type rowWatch struct {
	recorder *Recorder
	*written
	name string
	verb task.Verb
	// upsert is an Insert until it proves to have changed rows.
	upsert bool
	// counted says that the statement's result is the count of its rows, and
	// incidental that it is reported only if there are any.
	counted, incidental bool
	// follows says that the rows themselves are read.
	follows bool
	// old collects the rows that may change, if any may, under token.
	old   *spool
	token string
	stop  func()
	whole bool
}

var verbs = map[string]task.Verb{
	"insert": task.Insert, "copy": task.Insert, "update": task.Update, "delete": task.Delete, "truncate": task.Delete, "merge": task.Merge,
}

func (w *Watch) watchRows(writes []sqltext.RowWrite) error {
	r, s, runs := w.recorder, w.original, w.original
	if s.Is(s.Body, "execute") {
		sql, err := r.conn.Text("SELECT statement FROM system.main.duckdb_prepared_statements() WHERE lower(name) = $1", duck.Text(s.Name(s.Body+1)))
		if err != nil {
			return err
		}
		runs = sqltext.One(strings.TrimSuffix(strings.TrimSpace(sql), ";"))
		writes = runs.RowWrites()
	}
	for _, write := range writes {
		rows, err := w.watchTable(runs.Text(write.Table.From, write.Table.To), write, write.Counts && s.Body == 0)
		if err == nil && rows != nil && rows.old != nil && mayChangeRows(write) {
			if s.Is(s.Body, "execute") {
				err = rows.readWhole()
			} else {
				err = rows.narrow(s, w.Statement, write)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := w.watchTriggers(); err != nil {
		return err
	}
	return w.watchLoads(s)
}

func mayChangeRows(write sqltext.RowWrite) bool {
	return verbs[write.Verb] != task.Insert || write.Overwrites
}

// watchTable returns nil for a TEMP table, which is no part of any database.
func (w *Watch) watchTable(name string, write sqltext.RowWrite, counted bool) (*rowWatch, error) {
	r := w.recorder
	target, err := r.written(name)
	if err != nil || (target.Path != nil && target.Path[0] == "temp") {
		return nil, err
	}
	at := slices.IndexFunc(w.rows, func(other *rowWatch) bool { return other.written == target })
	if at < 0 {
		at, w.rows = len(w.rows), append(w.rows, &rowWatch{
			recorder: r, written: target, name: name, verb: verbs[write.Verb], upsert: write.Overwrites, counted: counted,
		})
	} else if w.rows[at].counted = false; w.rows[at].verb != verbs[write.Verb] || write.Overwrites {
		w.rows[at].verb = task.Merge
	}
	rows := w.rows[at]
	if target.Path == nil {
		return rows, nil
	}
	rows.name = r.tracker.name(target.Path)
	if rows.follows = r.wantsRows() || !rows.counted || r.hollow[target.Path.key()]; !rows.follows {
		target.nextRow = 0
		return rows, nil
	}
	if rows.old == nil && mayChangeRows(write) {
		rows.old = r.newSpool()
		rows.token, rows.stop = r.tracker.listen(rows.old.add)
	}
	if target.nextRow == 0 {
		last, err := r.number("SELECT system.main.max(rowid) FROM %s WHERE rowid >= %d", target.from(), firstNewRow)
		target.nextRow = max(last+1, firstNewRow)
		return rows, err
	}
	return rows, nil
}

// written returns the same value for every name of a table.
func (r *Recorder) written(name string) (*written, error) {
	if known := r.tables[name]; known != nil {
		return known, nil
	}
	t, err := r.lookUp(name)
	if err != nil {
		return nil, err
	}
	target := &written{table: t}
	if t.Path != nil {
		if known := r.tables[t.Path.sql()]; known != nil {
			r.tables[name] = known
			return known, nil
		}
		if target.database, err = r.database(t.Path[0]); err != nil {
			return nil, err
		}
	}
	if !r.touched {
		target.nextRow = firstNewRow
	}
	if r.tables == nil {
		r.tables = map[string]*written{}
	}
	if r.tables[name] = target; t.Path != nil {
		r.tables[t.Path.sql()] = target
	}
	return target, nil
}

// narrow rewrites the statement to hand over the rows that it may change, or
// else reads them all.
func (w *rowWatch) narrow(s, rewritten sqltext.Statement, write sqltext.RowWrite) error {
	if w.HidesRowID {
		return w.readWhole()
	}
	r, token, qualifier := w.recorder, w.token, ""
	isPlain := !write.Joins && !write.Overwrites && write.Verb != "merge"
	if !isPlain {
		qualifier = write.Alias + "."
	}
	if write.Filters && write.Verb != "merge" && write.Verb != "insert" {
		// A subquery makes the condition that of a last join. Otherwise DuckDB may
		// evaluate it before the statement's own, and so hand over every row.
		token = "(SELECT " + token + ")"
	}
	var condition strings.Builder
	fmt.Fprintf(&condition, "system.main.%s(%s, %srowid", watchFunction, token, qualifier)
	for _, c := range w.Columns {
		condition.WriteString(", " + qualifier + sqltext.Identifier(c.Name))
	}
	condition.WriteString(")")

	replaced, err := r.replacedColumns(s, write)
	if err != nil {
		return err
	}
	trial := s.Clone()
	fits := trial.Watch(write, condition.String(), replaced)
	if fits && !isPlain { // another table may have the same name
		p, err := r.plan(trial.SQL())
		if err != nil {
			return err
		}
		fits = p.binds()
	}
	if !fits {
		return w.readWhole()
	}
	rewritten.Watch(write, condition.String(), replaced)
	return nil
}

// replacedColumns asks DuckDB which columns an INSERT OR REPLACE sets.
func (r *Recorder) replacedColumns(s sqltext.Statement, write sqltext.RowWrite) ([]string, error) {
	if !write.OrReplace {
		return nil, nil
	}
	// A plan cannot be shown with parameters in it, so the values are left out where they do not matter.
	sql := s.Text(s.Body, s.Len())
	if list, count, byName := s.InsertedColumns(write); !byName {
		sql = "INSERT OR REPLACE INTO " + s.Text(write.Table.From, write.Table.To) + " DEFAULT VALUES"
		if count > 0 {
			sql = strings.TrimSuffix(sql, "DEFAULT VALUES") + list + " VALUES (NULL" + strings.Repeat(", NULL", count-1) + ")"
		}
	}
	p, err := r.plan(sql)
	if err != nil || len(p.Plans) == 0 {
		return nil, err
	}
	var stored, replaced []string
	for _, c := range p.Plans[0].TableInfo.Columns.Columns {
		if c.Category != "GENERATED" {
			stored = append(stored, c.Name)
		}
	}
	for _, action := range p.Plans[0].Actions {
		if action.Key == "WHEN_MATCHED" && len(action.Value) == 1 {
			for _, n := range action.Value[0].Columns {
				replaced = append(replaced, stored[n])
			}
		}
	}
	return replaced, nil
}

// readWhole takes every row of the table for one that may change.
func (w *rowWatch) readWhole() error {
	if w.whole {
		return nil
	}
	w.whole = true
	if err := w.recorder.pinRows(w.Path[0]); err != nil {
		return err
	}
	_, err := w.recorder.count(fmt.Sprintf("%s WHERE system.main.%s(%s, rowid, %s)", w.from(), watchFunction, w.token, w.each("c%d")))
	return err
}

// pinRows keeps a checkpoint from renumbering rows, which it may until the
// transaction has written. This write changes nothing.
func (r *Recorder) pinRows(database string) error {
	return r.exec("CREATE SCHEMA IF NOT EXISTS %s.main", sqltext.Identifier(database))
}

// watchTriggers adds the tables that the triggers of the watched ones write.
func (w *Watch) watchTriggers() error {
	r := w.recorder
	if !slices.ContainsFunc(w.rows, func(rows *rowWatch) bool { return r.mayHaveTriggers(rows.Path) }) {
		return nil
	}
	objects, err := r.list(triggersOnly)
	for i := 0; i < len(w.rows) && err == nil; i++ { // it grows as triggers set off others
		for _, trigger := range objects.attachedTo(w.rows[i].Path) {
			if err == nil && trigger.Kind == triggerKind {
				err = w.watchTrigger(trigger)
			}
		}
	}
	return err
}

func (r *Recorder) mayHaveTriggers(table path) bool {
	return table != nil && (r.tracker.hasTriggers.Load() || !r.tracker.isFixed(table[0]))
}

func (w *Watch) watchTrigger(trigger *object) error {
	s := sqltext.One(trigger.SQL)
	body := sqltext.One(strings.TrimSuffix(s.Text(s.Find(0, "each")+2, s.Len()), ";"))
	for _, write := range body.RowWrites() {
		name, _ := body.QualifiedName(write.Table.From)
		target, err := w.recorder.findFrom(trigger.Path, name)
		if err != nil {
			return err
		}
		watched := len(w.rows)
		if target == nil {
			continue // the statement would not bind if this trigger were its own
		}
		rows, err := w.watchTable(target.sql(), write, false)
		if err == nil && rows != nil && rows.old != nil && mayChangeRows(write) {
			err = rows.readWhole()
		}
		if err != nil {
			return err
		}
		if len(w.rows) > watched {
			rows.incidental = true
		}
	}
	return nil
}

// findFrom returns the table that a name means in the definition of an object, or nil.
func (r *Recorder) findFrom(object path, name []string) (path, error) {
	for _, within := range []path{object[:len(object)-1], object[:1], nil} {
		p, err := r.plan("FROM " + slices.Concat(within, name).sql())
		if err != nil || p.target() != nil {
			return p.target(), err
		}
	}
	return nil, nil
}

// watchLoads adds every table that a statement may add rows to without naming it.
func (w *Watch) watchLoads(s sqltext.Statement) error {
	if !loadsDatabase(s) {
		return nil
	}
	objects, err := w.recorder.list(plainObjects)
	for _, o := range objects {
		if err == nil && o.Kind == tableKind && (s.Kind != sqltext.Copy || strings.EqualFold(o.Path[0], s.Name(s.Body+5))) {
			var rows *rowWatch
			if rows, err = w.watchTable(o.Path.sql(), sqltext.RowWrite{Verb: "insert"}, false); rows != nil {
				rows.incidental = true
			}
		}
	}
	return err
}

// loadsDatabase is true of IMPORT DATABASE, COPY FROM DATABASE and the generators of TPC data.
func loadsDatabase(s sqltext.Statement) bool {
	return s.Kind == sqltext.Import || (s.Kind == sqltext.Copy && s.Is(s.Body+1, "from")) || (!defines(s) && (s.Calls("dbgen") || s.Calls("dsdgen")))
}

func (w *rowWatch) close() {
	if w.old != nil {
		w.stop()
		w.old.close()
	}
}
