package changes

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// likeEdits returns the edits of the first of some steps, with those of the
// steps after it that, like it, only created objects or only dropped some.
func likeEdits(steps []step) (edits []edit, taken int) {
	creates, drops := true, true
	for _, s := range steps {
		for _, e := range s.Objects {
			creates, drops = creates && e.Before == nil, drops && e.After == nil
		}
		if s.Objects == nil || (taken > 0 && !creates && !drops) {
			break
		}
		edits, taken = append(edits, s.Objects...), taken+1
	}
	return edits, taken
}

// undoObjects takes back edits of the catalog, no two of which are of one object.
func (u *Undo) undoObjects(edits []edit) error {
	w := &catalogWatch{recorder: u.Recorder, scope: withComments, inPlace: true}
	for _, e := range edits {
		if k := e.sides()[0].Kind; k == typeKind || k == macroKind || k == tableMacroKind {
			w.scope = everything
		}
		w.alters = w.alters || (e.Change != nil && e.Change.Action == task.Alter)
		w.inPlace = w.inPlace && e.InPlace && !e.addsColumn()
	}
	if err := w.start(); err != nil {
		return err
	}
	work := &rebuilding{Undo: u, now: w.before, sources: map[*object]string{}}
	present := w.before.byKey()
	for _, e := range edits {
		if err := work.check(e, edits, present); err != nil {
			return err
		}
	}
	for _, e := range edits {
		var now *object
		if e.After != nil {
			now = present[e.After.key()]
		}
		if now != nil && now.Kind == tableKind && (!e.InPlace || e.Before.Rows != nil) {
			if e.Before != nil {
				w.target = now
			}
			if err := w.save(now); err != nil {
				return err
			}
		}
		if err := work.reverse(e, now); err != nil {
			return err
		}
	}
	if err := work.run(); err != nil {
		return err
	}
	return w.finish()
}

// check fails unless an object is as its edit left it.
func (b *rebuilding) check(e edit, edits []edit, present map[string]*object) error {
	left := func(o *object) bool {
		return slices.ContainsFunc(edits, func(other edit) bool { return other.After != nil && other.After.key() == o.key() })
	}
	if e.Before != nil && present[e.Before.key()] != nil && !left(e.Before) {
		return conflict(b.tracker.name(e.Before.Path), "another %s has been given that name since", e.Before.Kind)
	}
	if e.After == nil {
		return nil
	}
	name, now := b.tracker.name(e.After.Path), present[e.After.key()]
	switch {
	case now == nil:
		return conflict(name, "it has been dropped or renamed since")
	case now.definition() != e.After.definition():
		return conflict(name, "it has been altered or replaced since")
	}
	if e.After.Contents != "" {
		t, err := b.lookUp(now.Path.sql())
		if err != nil {
			return err
		}
		if e.InPlace { // with its default, which lookUp may have from another time
			t = e.After.Rows.table
		}
		if contents, err := b.contents(t, e.InPlace); err != nil {
			return err
		} else if contents != e.After.Contents && e.InPlace {
			return conflict(name, "the column %s has been written since", t.Columns[len(t.Columns)-1].Name)
		} else if contents != e.After.Contents {
			return conflict(name, "its rows have been written since")
		}
	}
	if e.After.Kind == tableKind && !e.InPlace {
		for _, o := range b.now.attachedTo(now.Path) {
			if !left(o) {
				return conflict(name, "the %s %s has been made on it since", o.Kind, o.Path.last())
			}
		}
	}
	return nil
}

// reverse takes back an edit of an object that is now as given, or plans to.
func (b *rebuilding) reverse(e edit, now *object) (err error) {
	if e.InPlace {
		if done, err := b.alterBack(e, now); done || err != nil {
			return err
		}
	}
	if now != nil {
		b.drops = append(b.drops, now)
	}
	if e.Before == nil {
		return nil
	}
	b.creates = append(b.creates, e.Before)
	switch {
	case e.Before.Kind != tableKind:
		return nil
	case e.InPlace: // its present rows stay, and the indexes and triggers that the statement left alone
		b.sources[e.Before], err = b.copyRows(now.Path, len(e.Before.Rows.Columns))
		b.keepers = append(b.keepers, now)
	default:
		var records string
		records, err = b.loadRecords(e.Before.Rows.table, []*rowSet{e.Before.Rows})
		b.sources[e.Before] = fmt.Sprintf("SELECT %s FROM %s", e.Before.Rows.each("b%[1]d AS c%[1]d"), records)
	}
	if now != nil {
		b.replaced = append(b.replaced, now)
	}
	return err
}

// alterBack takes back an edit that lost nothing, if an ALTER or a COMMENT can.
func (b *rebuilding) alterBack(e edit, now *object) (done bool, err error) {
	was, altered := e.Before, "ALTER "+strings.ToUpper(string(now.Kind))+" "+now.Path.sql()+" "
	var clause string
	switch {
	case was.SQL == e.After.SQL || (was.Kind == sequenceKind && was.Path.last() == now.Path.last()):
		return true, b.comment(now, was)
	case was.Kind == tableKind:
		// DuckDB alters hardly any table that something depends on.
		keys, err := b.foreignKeys()
		if err != nil || b.now.attachedTo(now.Path) != nil ||
			slices.ContainsFunc(keys, func(k foreignKey) bool { return k.from.key() == now.Path.key() || k.to.key() == now.Path.key() }) {
			return false, err
		}
		b.footprint.touch(now.Path, b.tracker.name(now.Path)).dropped = e.addsColumn()
		clause = columnClause(e)
	}
	if was.Path.last() != now.Path.last() && (was.Kind == tableKind || was.Kind == viewKind) {
		clause = "RENAME TO " + sqltext.Identifier(was.Path.last())
		b.emptied[was.Path.key()] = b.emptied[now.Path.key()]
	}
	if clause == "" {
		return false, nil
	}
	if err := b.use(now); err != nil {
		return false, err
	}
	return true, b.exec("%s", altered+clause)
}

// columnClause returns the clause of an ALTER TABLE that takes back what one did to a column, or "".
func columnClause(e edit) string {
	before, after := e.Before.Rows.Columns, e.After.Rows.Columns
	if e.addsColumn() {
		if uniques := func(o *object) int { return strings.Count(o.SQL, "UNIQUE") + strings.Count(o.SQL, "PRIMARY KEY") }; uniques(e.After) > uniques(e.Before) {
			return "" // which may have come with the column, and then keeps it from being dropped
		}
		return "DROP COLUMN " + sqltext.Identifier(after[len(after)-1].Name)
	}
	for i, was := range before {
		switch name := sqltext.Identifier(after[i].Name); {
		case was.Name != after[i].Name:
			return "RENAME COLUMN " + name + " TO " + sqltext.Identifier(was.Name)
		case was.NotNull != after[i].NotNull && was.NotNull:
			return "ALTER COLUMN " + name + " SET NOT NULL"
		case was.NotNull != after[i].NotNull:
			return "ALTER COLUMN " + name + " DROP NOT NULL"
		case was.Default != after[i].Default && was.Default == "":
			return "ALTER COLUMN " + name + " DROP DEFAULT"
		case was.Default != after[i].Default:
			return "ALTER COLUMN " + name + " SET DEFAULT " + was.Default
		}
	}
	return ""
}

// comment turns the comments that an object has into those that another had.
func (u *Undo) comment(has, had *object) error {
	set := func(what string, text *string) error {
		if text == nil {
			return u.exec("COMMENT ON %s IS NULL", what)
		}
		return u.exec("COMMENT ON %s IS %s", what, sqltext.Literal(*text))
	}
	if (has.Comment == nil) != (had.Comment == nil) || (has.Comment != nil && *has.Comment != *had.Comment) {
		if err := set(string(had.Kind)+" "+had.Path.sql(), had.Comment); err != nil {
			return err
		}
	}
	columns := slices.AppendSeq(slices.Collect(maps.Keys(has.ColumnComments)), maps.Keys(had.ColumnComments))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(columns))) {
		var text *string
		if old, ok := had.ColumnComments[name]; ok {
			text = &old
		}
		if now, ok := has.ColumnComments[name]; ok && text != nil && now == *text {
			continue
		}
		if err := set("COLUMN "+append(slices.Clone(had.Path), name).sql(), text); err != nil {
			return err
		}
	}
	return nil
}
