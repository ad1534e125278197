// Package undo puts back the state from before a change.
//
// It does not replay the change's steps backwards, since constraints and dependencies would refuse
// many of the states on the way. It takes their net effect, checks that everything is as the change
// left it, and goes straight to the old state:
//   - open.go finds the changes, and joins several into one.
//   - tables.go works out each table's old rows, in TEMP tables without constraints.
//   - plan.go decides what is dropped and created again, and what is restored in place.
//   - catalog.go drops and creates objects in the order of their dependencies.
//   - rows.go and cells.go take back writes to rows, which they find by value.
//   - later.go finds later work that the values do not show.
//   - obstacles.go names every change that blocks the undo.
//
// An undo is itself recorded, as the inverse of the change's steps.
package undo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
)

// Undo is past changes that are being taken back.
type Undo struct {
	recorder *changes.Recorder
	conn     inspect.Conn
	past     *stored.Change
	net      *stored.Net
	release  func()
	// parts are the changes that past is made of, the oldest first, and isPart has their ids.
	parts  []*stored.Change
	isPart map[op.ID]bool

	// keys has the database's keys from before the undo.
	keys inspect.Keys
	// inverseEdits and inverseCells hold the inverses of steps that are worked out while the undo
	// runs, until they are recorded.
	inverseEdits map[*stored.Edit]stored.Edit
	inverseCells map[*stored.RowStep]*stored.RowStep
	// temps counts its TEMP tables.
	temps int
	// files has the state that it gives each path.
	files map[string]stored.FileState
}

// Close releases the change, so that another call may try to undo it.
func (u *Undo) Close() {
	u.past.Close()
	u.release()
}

// Writes returns the database that the change wrote to, or "", and whether it wrote files.
func (u *Undo) Writes() (database string, files bool) {
	for _, s := range u.past.Steps {
		database, files = cmp.Or(s.Database.Name, database), files || s.Files != nil
	}
	return database, files
}

// Apply takes the change back within the open transaction.
func (u *Undo) Apply() error {
	err := u.apply()
	if o, ok := errors.AsType[*Obstacle](err); ok && u.parts == nil {
		o.Name = u.conn.Name(o.path)
		return o
	} else if ok {
		return u.refusal(o)
	}
	return u.past.Explain(err)
}

func (u *Undo) apply() error {
	for _, was := range stored.Databases(u.past.Steps) {
		now, err := u.recorder.Database(was.Name)
		if err != nil {
			return err
		}
		if now != was {
			return stored.NotUndoable(u.past.ID,
				fmt.Sprintf("It wrote to %s, which is not attached as %s now.", cmp.Or(was.File, "a database"),
					was.Name))
		}
		if err := u.conn.PinRows(was.Name); err != nil {
			return err
		}
	}
	if err := u.checkLaterWork(); err != nil {
		return err
	}
	if err := u.sparingViews(u.restore); err != nil {
		return err
	}
	for _, step := range slices.Backward(u.past.Steps) {
		if err := cmp.Or(u.recorder.Stopped(), u.recordInverse(step)); err != nil {
			return err
		}
	}
	return nil
}

// recordInverse records the inverse of a step. For files, that is also what puts them back.
func (u *Undo) recordInverse(step stored.Step) error {
	switch {
	case step.Files != nil:
		return u.undoFiles(step.Files)
	case step.Rows != nil:
		return u.recordRows(step)
	}
	edits, reported, alters := make([]stored.Edit, len(step.Objects)), false, false
	for i := range step.Objects {
		e := &step.Objects[i]
		inverse, known := u.inverseEdits[e]
		if !known {
			inverse = stored.Edit{Before: e.After.Bare(), After: e.Before.Bare(), InPlace: e.InPlace}
		}
		edits[i] = inverse
		reported = reported || e.Change != nil
		alters = alters || (e.Change != nil && e.Change.Action == op.Alter)
	}
	if reported {
		u.recorder.AddEdits(step.Database, edits, alters)
	} else {
		u.recorder.Add(stored.Step{Database: step.Database, Objects: edits}, false)
	}
	return nil
}

func (u *Undo) recordRows(step stored.Step) error {
	was := step.Rows
	if was.Partial || was.Path == nil { // its rows go with their table, or are those of another step
		return nil
	}
	inverse := u.inverseCells[was]
	if inverse == nil {
		inverse = &stored.RowStep{RowSet: stored.RowSet{Table: was.Table, Ignored: was.Ignored}}
		if err := u.keepInverse(&inverse.RowSet, &was.RowSet); err != nil {
			return err
		}
	}
	inverse.Change = op.Change{
		Table: was.Change.Table, Action: was.Change.Action, Rows: min(was.Change.Rows, was.Count()),
	}
	switch was.Change.Action {
	case op.Insert:
		inverse.Change.Action, inverse.Change.Rows = op.Delete, was.Added
	case op.Delete:
		inverse.Change.Action, inverse.Change.Rows = op.Insert, was.Removed
	case op.Update:
		inverse.Change.Rows = was.Changed + max(was.Added, was.Removed)
	}
	u.recorder.Add(stored.Step{Database: step.Database, Rows: inverse}, was.Makes())
	return nil
}

// keepInverse saves the records of a set with their two sides swapped.
func (u *Undo) keepInverse(inverse, set *stored.RowSet) error {
	err := u.past.Read(set, func(r stored.Record) error {
		u.recorder.Keep(inverse, stored.Record{Before: r.After, After: r.Before})
		return u.recorder.Stopped()
	})
	u.recorder.Cut(inverse)
	return err
}

// Obstacle is the first thing that an undo finds in its way. It is the error of an undo from [Imagined].
type Obstacle struct {
	// Name is that of the object, and What says what is wrong with it.
	Name, What string
	// IsRefusal says that DuckDB refused the old state. Otherwise the object is not as the change left it.
	IsRefusal bool

	// path is that of the object, or has one element for a file.
	path stored.Path
	// ambiguous is set if the obstacle is a new row that cannot be told from one of the change's.
	ambiguous bool
}

func (o *Obstacle) Error() string { return o.Name + ": " + o.What }

func differs(path stored.Path, format string, args ...any) error {
	return &Obstacle{path: path, What: fmt.Sprintf(format, args...)}
}

// blocked turns DuckDB's refusal of something that an undo must do to an object into an [Obstacle].
func blocked(path stored.Path, err error) error {
	switch e := duck.AsError(err); e.Class {
	case duck.Constraint, duck.Catalog, duck.Binder, duck.Dependency, duck.Conversion, duck.Transaction:
		return &Obstacle{path: path, What: e.Summary(), IsRefusal: true}
	}
	return err
}
