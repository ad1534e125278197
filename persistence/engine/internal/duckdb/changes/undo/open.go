package undo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
)

// Open finds changes, given with the oldest first, and must come before the recorder's transaction begins.
// The caller closes the undo after the commit.
func Open(r *changes.Recorder, ids []op.ID) (*Undo, error) {
	parts, err := load(r.Log, ids, r.Stopped)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		part.Steps = stored.Undone(part.Steps)
	}
	release, err := r.Undoes(ids)
	if err != nil {
		return nil, err
	}
	u := newUndo(r, r.Log.Join(parts))
	u.parts, u.isPart, u.release = parts, map[op.ID]bool{}, release
	for _, part := range parts {
		u.isPart[part.ID] = true
		err = cmp.Or(err, r.Log.CheckInForce(part))
	}
	if err = cmp.Or(err, u.checkOneDatabase(), u.defineValueFunctions()); err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

// Imagined returns the undo of a change that is in no log of the recorder's, which is a way to reach the state
// before it from the state after it. It looks for later work only in the data.
func Imagined(r *changes.Recorder, change *stored.Change) (*Undo, error) {
	u := newUndo(r, change)
	return u, u.defineValueFunctions()
}

// Load returns changes of a log as one, with only what they did to one database. The caller closes it.
func Load(log *stored.Log, ids []op.ID, database string, stopped func() error) (*stored.Change, error) {
	parts, err := load(log, ids, stopped)
	if err != nil {
		return nil, err
	}
	joined := log.Join(parts)
	joined.Steps = slices.DeleteFunc(joined.Steps, func(s stored.Step) bool {
		return !strings.EqualFold(s.Database.Name, database)
	})
	return joined, nil
}

func load(log *stored.Log, ids []op.ID, stopped func() error) (parts []*stored.Change, _ error) {
	for _, id := range ids {
		part, err := log.Load(id)
		if err != nil {
			return nil, err
		}
		part.Close()
		if err := stopped(); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func newUndo(r *changes.Recorder, past *stored.Change) *Undo {
	return &Undo{
		recorder: r, conn: r.Conn, past: past, net: stored.NetOf(past.Steps), release: func() {},
		files: map[string]stored.FileState{}, inverseEdits: map[*stored.Edit]stored.Edit{},
		inverseCells: map[*stored.RowStep]*stored.RowStep{},
	}
}

func (u *Undo) checkOneDatabase() error {
	databases := stored.Databases(u.past.Steps)
	if len(databases) < 2 {
		return nil
	}
	return op.Errorf(op.NotUndoable,
		"Those changes wrote to both %s and %s, which no one transaction can. Undo those of each by themselves.",
		databases[0].Name, databases[1].Name)
}

// checkUnbroken fails if another change has defined an object between two edits of it that are to be undone.
func (u *Undo) checkUnbroken() error {
	left := map[string]*stored.Object{}
	for _, part := range u.parts {
		for _, change := range stored.NetOf(part.Steps).Objects {
			o := cmp.Or(change.Before, change.After)
			if o == nil {
				continue
			}
			was, edited := left[o.Key()]
			if edited && ((was == nil) != (change.Before == nil) ||
				(was != nil && was.Definition() != o.Definition())) {
				return differs(o.Path, "other work has altered it between two of the changes")
			}
			left[o.Key()] = change.After
		}
	}
	return nil
}
