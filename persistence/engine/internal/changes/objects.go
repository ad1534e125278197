package changes

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// previewRows is how many rows of a table that loses none are kept to be shown.
const previewRows = 20

// catalogWatch follows what one statement does to the catalog.
type catalogWatch struct {
	recorder *Recorder
	scope    scope
	before   catalog
	// target is the table that the statement names, which may change although its definition does not.
	target *object
	// alters says that an object that is there before and after was altered, and
	// not replaced. inPlace says that no value is lost by that.
	alters, inPlace bool
	// replaces is the kind of object that a CREATE OR REPLACE names.
	replaces kind
	// foreseen, if set, are the statement's edits, and empty says that it creates a table without rows.
	foreseen []edit
	empty    bool
	// selects says that it is a CREATE with a query.
	selects bool
}

func defines(s sqltext.Statement) bool {
	return s.Kind == sqltext.Write && s.Is(s.Body, "create", "drop", "alter", "comment") && !s.CreatesTemporary()
}

// watchCatalogFor returns nil for a statement that leaves the catalog alone.
func (r *Recorder) watchCatalogFor(s sqltext.Statement) (*catalogWatch, error) {
	w := &catalogWatch{recorder: r, scope: everything}
	switch {
	case defines(s):
		w.selects = s.Is(s.Body, "create") && s.Is(s.Object(), "table") && s.Find(s.Body, "as") > 0
		if err := w.foresee(s); err != nil || w.foreseen != nil {
			return w, err
		}
	case loadsDatabase(s) || s.Is(s.Body, "call") || (s.Kind == sqltext.Pragma && s.Writes()):
		return w, w.start()
	default:
		return nil, nil
	}
	what, name := s.Word(s.Object()), s.Targets()[0]
	if s.Is(s.Body, "comment") {
		what = s.Word(s.Body + 2)
	}
	orReplace, cascades := s.Is(s.Body+1, "or"), s.Is(s.Body, "drop") && s.Is(s.Len()-1, "cascade")
	if w.alters = s.Is(s.Body, "alter", "comment"); orReplace {
		w.replaces = kind(strings.Replace(what, "function", "macro", 1))
	}
	if !cascades && !slices.Contains([]string{"type", "macro", "function"}, what) {
		if w.scope = withComments; s.Is(s.Body, "create") && !orReplace {
			w.scope = plainObjects
		}
	}
	if err := w.start(); err != nil || (s.Is(s.Body, "create") && !orReplace) {
		return w, err
	}
	if w.inPlace = s.Is(s.Body, "comment") || (w.alters && losesNothing(s)); what == "table" && !s.Is(s.Body, "comment") {
		if err := w.saveTarget(name, orReplace); err != nil {
			return nil, err
		}
	}
	if cascades {
		return w, w.saveDependents(name[len(name)-1], what == "schema")
	}
	return w, nil
}

// losesNothing reports whether an ALTER is one that another ALTER takes back.
func losesNothing(s sqltext.Statement) bool {
	_, at := s.QualifiedName(s.Skip(s.Object()+1, "if", "exists"))
	if s.Is(at, "rename") || s.Is(at, "add") {
		name := s.Skip(at+1, "column", "if", "not", "exists")
		return !s.Is(name+1, ".") && !s.Is(at+1, "constraint", "primary", "unique", "check", "foreign") // a field of a struct has a dot
	}
	action := s.Skip(at+1, "column") + 1
	return s.Is(at, "alter") && s.Is(action, "set", "drop") && s.Is(action+1, "default", "not")
}

func (w *catalogWatch) start() (err error) {
	r := w.recorder
	if w.before, err = r.list(w.scope); err == nil {
		r.known = nil
		r.define(w.before)
	}
	return err
}

// saveTarget saves the table that a name means, if there is one.
func (w *catalogWatch) saveTarget(name path, creates bool) error {
	place, err := w.recorder.locate(name, creates)
	if err != nil || place == nil {
		return err
	}
	if w.target = w.before.table(place); w.target == nil {
		return nil
	}
	return w.save(w.target)
}

// saveDependents saves each table that a DROP … CASCADE of something of that name may take along.
func (w *catalogWatch) saveDependents(name string, isSchema bool) error {
	dependencies, err := w.recorder.texts("SELECT objid::VARCHAR, refobjid::VARCHAR FROM system.main.duckdb_dependencies()")
	if err != nil {
		return err
	}
	var doomed []string
	isNamed := func(part string) bool { return strings.EqualFold(part, name) }
	for _, o := range w.before {
		schemas := o.Path[1 : len(o.Path)-1]
		if o == w.target || (o.Kind != tableKind && isNamed(o.Path.last())) || (isSchema && slices.ContainsFunc(schemas, isNamed)) {
			doomed = append(doomed, o.oid)
		}
	}
	for i := 0; i < len(doomed); i++ {
		for _, dependency := range dependencies {
			if dependency[0] == doomed[i] && !slices.Contains(doomed, dependency[1]) {
				doomed = append(doomed, dependency[1])
			}
		}
	}
	for _, o := range w.before {
		if o.Kind == tableKind && o.Rows == nil && slices.Contains(doomed, o.oid) {
			if err := w.save(o); err != nil {
				return err
			}
		}
	}
	return nil
}

// save keeps the rows of a table as it is before the statement.
func (w *catalogWatch) save(o *object) error {
	if _, err := w.recorder.database(o.Path[0]); err != nil {
		return err
	}
	return w.recorder.readTable(o, !w.inPlace, func(row []byte) record { return record{before: row} })
}

// readTable counts a table's rows, and keeps them all or the first few.
func (r *Recorder) readTable(o *object, whole bool, asRecord func([]byte) record) error {
	t, err := r.describe(o.Path.sql())
	if err != nil {
		return err
	}
	t.Path = o.Path
	o.Rows = &rowSet{table: t}
	if o.count, err = r.count(o.Path.sql()); err != nil || o.count == 0 || !r.wantsRows() {
		return err
	}
	query := fmt.Sprintf("SELECT %s FROM %s", t.each("c%d"), t.from())
	if !whole {
		query += fmt.Sprint(" LIMIT ", previewRows)
	}
	var encoded []byte
	err = r.scan(query, 0, func(chunk *duck.Rows, encode rowcode.Encoder) error {
		for row := range chunk.Size() {
			encoded = encode(encoded[:0], row)
			r.keep(o.Rows, asRecord(encoded))
		}
		if !r.saves() && !r.options.Digest {
			return errEnough
		}
		return r.stopped()
	})
	if o.Rows.Section = r.log.Cut(); errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// contents sums the rows of a table, or the distinct values of the last column, which an ALTER added.
func (r *Recorder) contents(t table, addedColumn bool) (string, error) {
	if addedColumn {
		last := len(t.Columns) - 1
		// Rows that are inserted later hold nothing in it, if it has no default.
		return r.conn.Text(fmt.Sprintf("SELECT coalesce(system.main.bit_xor(DISTINCT %s(c%d)), 0)::VARCHAR FROM %s WHERE %t OR c%[2]d IS NOT NULL",
			keyFunction, last, t.from(), t.Columns[last].Default != ""))
	}
	var (
		mu    sync.Mutex
		total sum
	)
	token, stop := r.tracker.listen(func(chunk duck.Chunk) error {
		encode, err := rowcode.NewComparer(chunk, 1)
		var (
			part    sum
			encoded []byte
		)
		for row := 0; row < chunk.Size() && err == nil; row++ {
			encoded = encode(encoded[:0], row)
			part.add(encoded)
		}
		mu.Lock()
		defer mu.Unlock()
		total.merge(part)
		return err
	})
	defer stop()
	_, err := r.count(fmt.Sprintf("%s WHERE system.main.%s(%s, %s)", t.from(), watchFunction, token, t.each("c%d")))
	return total.String(), err
}

// finish compares the catalog with what it was, and adds the step.
func (w *catalogWatch) finish() error {
	r := w.recorder
	r.touched, r.tables = true, nil
	edits := w.foreseen
	if r.noteForeseen(edits); edits == nil {
		after, err := r.list(w.scope)
		if err != nil {
			return err
		}
		edits = w.compare(after)
	}
	if len(edits) == 0 {
		return nil
	}
	db, err := r.database(edits[0].sides()[0].Path[0])
	for i := 0; i < len(edits) && err == nil; i++ {
		err = w.complete(&edits[i])
	}
	if err != nil {
		return err
	}
	for i, e := range edits {
		owner := e.sides()[0].owner()
		if owner != nil && slices.ContainsFunc(edits, func(other edit) bool { return other.concerns(owner) && other.sides()[0].Kind == tableKind }) {
			edits[i].Change = nil
		}
	}
	r.account.steps = append(r.account.steps, step{Database: db, Objects: edits})
	return nil
}

// concerns reports whether the edit is of a table, or of one of its indexes or triggers.
func (e edit) concerns(table path) bool {
	return slices.ContainsFunc(e.sides(), func(o *object) bool {
		return o.owner().key() == table.key() || (o.Kind == tableKind && o.Path.key() == table.key())
	})
}

func (w *catalogWatch) compare(after catalog) (edits []edit) {
	now, was := after.byKey(), w.before.byKey()
	rebuilt := w.target != nil && !w.inPlace
	for _, o := range w.before {
		next := now[o.key()]
		switch {
		case next == nil:
		case o.definition() != next.definition():
		case rebuilt && (o == w.target || o.owner().key() == w.target.Path.key()):
		case o.Kind != tableKind && w.replaces != "" && strings.HasPrefix(string(o.Kind), string(w.replaces)) && o.oid != next.oid:
		default:
			continue
		}
		edits = append(edits, edit{Before: o, After: next, InPlace: w.inPlace && next != nil})
	}
	for _, o := range after {
		if was[o.key()] != nil {
			continue
		}
		renamed := slices.IndexFunc(edits, func(e edit) bool { return w.alters && e.After == nil && e.Before.Kind == o.Kind })
		if renamed >= 0 {
			edits[renamed].After, edits[renamed].InPlace = o, w.inPlace
		} else {
			edits = append(edits, edit{After: o})
		}
	}
	return edits
}

// complete says what an edit did, and notes what it left in a table.
func (w *catalogWatch) complete(e *edit) error {
	r, o := w.recorder, e.sides()[len(e.sides())-1]
	e.Change = &task.Change{Table: r.tracker.name(o.Path), Action: task.Replace}
	switch {
	case e.Before == nil:
		e.Change.Action = task.Create
	case e.After == nil:
		e.Change.Action = task.Drop
	case w.alters:
		e.Change.Action = task.Alter
	}
	if loses := e.Before != nil && !e.InPlace; loses {
		r.account.destructive, e.Change.Rows = true, e.Before.count
		if e.Before.SQL == "" || (o.Kind == tableKind && (e.Before.Rows == nil || w.inPlace)) {
			r.cannotUndo("DuckDB gave no notice that %s would go, or no definition of it.", e.Change.Table)
		}
	}
	if o.Kind != tableKind {
		e.Change.Object = strings.TrimSuffix(string(o.Kind), " table")
		if o.Kind == triggerKind {
			r.tracker.hasTriggers.Store(true)
		}
		return nil
	}
	r.footprint.touch(o.Path, e.Change.Table)
	if e.After == nil || (e.InPlace && e.Before.Rows == nil) {
		return nil
	}
	if w.empty && !r.samples() {
		e.After.Contents = sum{}.String()
		return nil
	}
	err := r.readTable(e.After, false, func(row []byte) record { return record{after: row} })
	if e.Before == nil {
		e.Change.Rows = e.After.count
	}
	if err == nil && w.selects && e.After.count == 0 && e.After.Rows.Columns != nil {
		err = r.plug(o.Path)
	}
	if err == nil && (r.saves() || r.options.Digest) && (!e.InPlace || e.addsColumn()) {
		e.After.Contents, err = r.contents(e.After.Rows.table, e.InPlace)
	}
	return err
}

func (e edit) addsColumn() bool {
	return e.InPlace && e.Before.Rows != nil && len(e.After.Rows.Columns) > len(e.Before.Rows.Columns)
}
