package undo

import (
	"cmp"
	"errors"
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/races"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
)

// rowSource is a table's rows as they were at one point in a change.
type rowSource struct {
	// shape is the table as it was then.
	shape stored.Table
	// in holds the rows in its first columns. It is the table itself until the rows differ from the
	// table's, and then a TEMP table. It has no Path if the change made the table, and so saved no
	// rows.
	in stored.Table
	// shown has the last known rows, for display, and count their number.
	shown *stored.RowSet
	count int64
}

func (s *rowSource) isKnown() bool { return s.in.Path != nil }

// walkBack follows a table back through its edits. At each it checks that the rows are those that
// the edit left, and saves what is needed to redo it. For a rebuilt table, it ends with the old
// rows in t.old.
func (p *plan) walkBack(t *table) (err error) {
	if !t.rebuilt && !t.has(func(e stored.Event) bool { return e.Edit != nil }) {
		return nil
	}
	rows, name := &rowSource{}, t.Before
	if t.After != nil {
		if rows.in, err = p.describe(t); err != nil {
			return err
		}
		rows.shape, name = rows.in, t.After
	}
	for events := t.Events; len(events) > 0 && err == nil; {
		start := len(events) - 1
		if e := events[start].Edit; e != nil {
			err = p.walkEdit(rows, e)
		} else if t.rebuilt {
			for start > 0 && events[start-1].Rows != nil {
				start--
			}
			err = p.walkRows(rows, name, events[start:])
		}
		events, err = events[:start], cmp.Or(err, p.recorder.Stopped())
	}
	if err != nil || !t.rebuilt || t.Before == nil {
		return err
	}
	t.old = rows
	return p.detach(rows)
}

var errNotSaved = errors.New("the undo file lacks rows that the change lost")

// detach gives the rows a TEMP table of their own, with no other columns.
func (u *Undo) detach(rows *rowSource) error {
	if !rows.isKnown() {
		return errNotSaved
	}
	if rows.in.Path[0] == "temp" && len(rows.in.Columns) == len(rows.shape.Columns) {
		return nil
	}
	copied, err := u.newTable(numbered("c", rows.shape))
	if err == nil {
		err = u.insert(copied, "SELECT "+copied.Each("c%d")+" FROM "+rows.in.From())
	}
	rows.in = copied
	return err
}

func (p *plan) walkRows(rows *rowSource, name stored.Path, events []stored.Event) error {
	if err := p.detach(rows); err != nil {
		return err
	}
	target := rowTarget{Undo: p.Undo, Table: rows.in, name: name, touch: &races.Touch{}}
	return target.takeBack(events)
}

func (p *plan) walkEdit(rows *rowSource, e *stored.Edit) error {
	if e.InPlace && e.Before.Rows == nil { // a comment
		return nil
	}
	inverse := stored.Edit{Before: e.After.Bare(), After: e.Before.Bare(), InPlace: e.InPlace && !e.AddsColumn()}
	if e.After != nil {
		if err := p.checkLeft(rows, e); err != nil {
			return err
		}
		if err := p.keepLeft(rows, inverse); err != nil {
			return err
		}
	}
	after := *rows
	if e.Before != nil {
		if err := p.stepBefore(rows, e); err != nil {
			return err
		}
		if err := p.keepRestored(rows, inverse); err != nil {
			return err
		}
	}
	if replaces(stored.Event{Edit: e}) && after.isKnown() && rows.isKnown() {
		if err := p.recorder.CompareRows(&inverse, after.in, rows.in); err != nil {
			return err
		}
	}
	p.inverseEdits[e] = inverse
	return nil
}

// checkLeft fails unless the rows are those that an edit left.
func (p *plan) checkLeft(rows *rowSource, e *stored.Edit) error {
	left := e.After
	if left.Rows != nil {
		if rows.isKnown() && !sameTypes(rows.shape, left.Rows.Table) {
			return differs(left.Path, "its columns have been altered since")
		}
		rows.shape = left.Rows.Table
	}
	if left.Contents == "" || !rows.isKnown() {
		return nil
	}
	if e.InPlace {
		last := len(rows.shape.Columns) - 1
		contents, err := p.conn.AddedContents(rows.in, last, rows.shape.Columns[last].Default != "")
		// A checksum of "0" means that the table is empty, so no later work can be lost.
		if err == nil && contents != left.Contents && contents != "0" {
			return differs(left.Path, "the column %s has been written since", rows.shape.Columns[last].Name)
		}
		return err
	}
	contents, err := p.contents(rows, p.conn.Contents)
	if err == nil && contents != left.Contents {
		return differs(left.Path, "its rows have been written since")
	}
	return err
}

func (p *plan) contents(rows *rowSource, sum func(stored.Table) (string, error)) (string, error) {
	if len(rows.in.Columns) != len(rows.shape.Columns) {
		if err := p.detach(rows); err != nil {
			return "", err
		}
	}
	return sum(rows.in)
}

func sameTypes(a, b stored.Table) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y stored.Column) bool { return x.Type == y.Type })
}

// keepLeft saves the rows that the inverse of an edit starts from.
func (p *plan) keepLeft(rows *rowSource, inverse stored.Edit) error {
	o, use := inverse.Before, changes.Lost
	o.Rows = &stored.RowSet{Table: rows.shape, Partial: true}
	if !rows.isKnown() {
		o.Count = rows.count
		if rows.shown != nil && rows.shown.SameColumns(rows.shape) {
			*o.Rows = *rows.shown
			o.Rows.Partial = true
		}
		return nil
	}
	if inverse.InPlace {
		use = changes.ShownBefore
	}
	err := p.recorder.KeepTable(o, rows.in, use)
	rows.shown, rows.count = o.Rows, o.Count
	return err
}

// stepBefore turns the rows into those from before an edit.
func (p *plan) stepBefore(rows *rowSource, e *stored.Edit) (err error) {
	saved := e.Before.Rows
	if saved != nil {
		rows.shape = saved.Table
	}
	switch {
	case e.InPlace:
	case saved != nil && !saved.Partial:
		rows.in, err = p.loadTable(saved)
	default:
		rows.in = stored.Table{}
		if e.Change != nil {
			rows.count = e.Change.Rows
		}
	}
	return err
}

// keepRestored notes the rows that the inverse of an edit leaves.
func (p *plan) keepRestored(rows *rowSource, inverse stored.Edit) (err error) {
	o := inverse.After
	o.Rows, o.Count = &stored.RowSet{Table: rows.shape, Partial: true}, rows.count
	if !rows.isKnown() {
		return nil
	}
	if err = p.recorder.KeepTable(o, rows.in, changes.ShownAfter); err == nil && !inverse.InPlace {
		o.Contents, err = p.contents(rows, p.recorder.Contents)
	}
	return err
}
