package undo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
)

// checkLaterWork looks for later work that the undo would lose even though the data looks as the
// changes left it.
func (u *Undo) checkLaterWork() error {
	switch {
	case len(u.parts) == 0:
		return nil
	case len(u.parts) == 1:
		return u.checkAll((*Undo).checkIdentity, (*Undo).checkFilesRewritten, (*Undo).checkRowsRewritten,
			(*Undo).checkIsInFile)
	case !slices.ContainsFunc(u.recorder.Log.Store.After(u.past.ID), func(id op.ID) bool { return !u.isPart[id] }):
		return u.checkUnbroken() // a rewind of all changes, which saves a search after each
	}
	return cmp.Or(u.checkUnbroken(),
		u.checkAll((*Undo).checkIdentity, (*Undo).checkFilesRewritten, (*Undo).checkRowsRewritten))
}

// checkAll makes each check for each of the changes by itself, as what is later depends on the change.
func (u *Undo) checkAll(checks ...func(*Undo) error) error {
	past, net := u.past, u.net
	defer func() { u.past, u.net = past, net }()
	for _, part := range u.parts {
		if len(u.parts) > 1 {
			u.past, u.net = part, stored.NetOf(part.Steps)
		}
		for _, check := range checks {
			if err := cmp.Or(check(u), u.recorder.Stopped()); err != nil {
				return err
			}
		}
	}
	return nil
}

// later returns the changes after the oldest that stand, have any of the marks, and are not being undone.
func (u *Undo) later(marks ...stored.Mark) []op.ID {
	return slices.DeleteFunc(u.recorder.Log.Later(u.past.ID, marks...), func(id op.ID) bool { return u.isPart[id] })
}

// eachLater calls use for each later change that has not been undone and has any of the marks,
// oldest first. It skips a change that cannot be read; only the rows' values can then show a
// conflict.
func (u *Undo) eachLater(marks []stored.Mark, use func(*stored.Change) error) error {
	if marks == nil {
		return nil
	}
	for _, id := range u.later(marks...) {
		c, err := u.recorder.Log.Load(id)
		if err != nil {
			continue
		}
		err = cmp.Or(use(c), u.recorder.Stopped())
		c.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// checkIdentity fails if a table of the change has since been replaced by another of the same name.
// The rows alone would not show that.
func (u *Undo) checkIdentity() error {
	var (
		left  = map[string]bool{}
		marks []stored.Mark
	)
	add := func(table stored.Path) {
		if table != nil {
			left[table.Key()], marks = true, append(marks, stored.Edited(table))
		}
	}
	for _, t := range u.net.Tables {
		add(t.After)
	}
	for _, change := range u.net.Objects {
		if change.After != nil {
			add(change.After.Owner())
		}
	}
	return u.eachLater(marks, func(c *stored.Change) error {
		for _, s := range c.Steps {
			for _, e := range s.Objects {
				o := e.Before
				if o != nil && o.Kind == stored.TableKind && left[o.Path.Key()] &&
					(!e.InPlace || e.After.Path.Key() != o.Path.Key()) {
					return differs(o.Path, "it has been dropped, replaced, renamed or altered since")
				}
			}
		}
		return nil
	})
}

// checkFilesRewritten fails if a later change has written one of the change's files, even with the
// same content.
func (u *Undo) checkFilesRewritten() error {
	var (
		ours  = map[string]bool{}
		marks []stored.Mark
	)
	for _, file := range filesPut(u.past) {
		ours[file], marks = true, append(marks, stored.Wrote(stored.Path{file}))
	}
	return u.eachLater(marks, func(c *stored.Change) error {
		for _, file := range filesPut(c) {
			if ours[file] {
				return fileWritten(file)
			}
		}
		return nil
	})
}

func fileWritten(file string) error {
	return differs(stored.Path{file}, "the file has been written since")
}

func filesPut(c *stored.Change) (paths []string) {
	for _, s := range c.Steps {
		for i := 0; s.Files != nil && i < len(s.Files.Edits); i++ {
			if e := s.Files.Edits[i]; e.After.Hash != "" {
				paths = append(paths, e.Path)
			}
		}
	}
	return paths
}

// mostCompared limits how many rows are compared with those of later changes. Past it, only the
// table's present rows are checked.
const mostCompared = 1 << 20

// eachRow calls use with the hashes, before and after, of each row that a change wrote in a table.
// An absent row is zero.
func eachRow(c *stored.Change, table stored.Path, use func(before, after uint64)) error {
	key := table.Key()
	for _, s := range c.Steps {
		if s.Rows == nil || s.Rows.Path.Key() != key {
			continue
		}
		err := c.Read(&s.Rows.RowSet, func(r stored.Record) error {
			use(s.Rows.Hashes(r))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRowsRewritten fails if later changes removed or changed a row that the change wrote, and
// then wrote an identical row. That row is their work, and the undo must not take it.
func (u *Undo) checkRowsRewritten() error {
	for _, history := range u.net.Tables {
		if history.After == nil || !slices.ContainsFunc(history.Events, makesRows) {
			continue
		}
		marks, err := u.marksOfTaking(history)
		if err != nil {
			return err
		}
		if len(u.later(marks...)) == 0 {
			continue
		}
		if err := u.checkTableRewritten(history.After, marks); err != nil {
			return err
		}
	}
	return nil
}

// marksOfTaking returns marks that find every change that removed or changed a row which this one
// wrote.
func (u *Undo) marksOfTaking(history *stored.TableHistory) ([]stored.Mark, error) {
	const few = 1000
	var rows int64
	for _, e := range history.Events {
		if e.Rows != nil {
			rows += e.Rows.Count()
		}
	}
	if rows > few {
		return []stored.Mark{stored.Took(history.After)}, nil
	}
	marks := []stored.Mark{stored.TookUnlisted(history.After)}
	err := eachRow(u.past, history.After, func(_, after uint64) {
		marks = append(marks, stored.TookRow(history.After, after))
	})
	return marks, err
}

func (u *Undo) checkTableRewritten(table stored.Path, taking []stored.Mark) error {
	ours, taken := map[uint64]bool{}, map[uint64]bool{}
	err := eachRow(u.past, table, func(_, after uint64) {
		if after != 0 && len(ours) < mostCompared {
			ours[after] = true
		}
	})
	if err != nil {
		return err
	}
	rewritten := false
	follow := func(c *stored.Change) error {
		_ = eachRow(c, table, func(before, after uint64) { // a damaged change tells nothing
			rewritten = rewritten || taken[after]
			if ours[before] {
				taken[before] = true
			}
		})
		return nil
	}
	// Usually no row was taken, and the few changes with those marks are enough to show that.
	if err := u.eachLater(taking, follow); err != nil || len(taken) == 0 {
		return err
	}
	clear(taken)
	if err := u.eachLater([]stored.Mark{stored.Wrote(table)}, follow); err != nil || !rewritten {
		return err
	}
	return differs(table, "a row that the change wrote has been written again since, with the same values")
}

// checkIsInFile detects a restored backup that the lineage does not know, because another program
// made or wrote it. The sign is a table whose row count the log cannot account for, and which has
// its rows from before the change.
func (u *Undo) checkIsInFile() error {
	if u.past.Sealed.After(u.recorder.Log.Opened) {
		return nil
	}
	for _, history := range u.net.Tables {
		growth, onlyRows := history.Growth()
		if !onlyRows || history.Events[len(history.Events)-1].Rows.Left == nil {
			continue
		}
		last := history.Events[len(history.Events)-1].Rows
		now, err := u.conn.LookUp(last.Path.SQL())
		if err != nil {
			return err
		}
		if now.Path.Key() != last.Path.Key() || !now.SameColumns(last.Table) {
			continue // the undo is refused later anyway
		}
		count, err := u.conn.Count(now.Path.SQL())
		if err != nil {
			return err
		}
		if count == *last.Left {
			continue
		}
		surplus, err := u.unexplained(now.Path, count-*last.Left)
		missing := err == nil && surplus == -growth
		if err == nil && growth < 0 && surplus > 0 {
			missing, err = u.hasRemovedRows(now, history.Events)
		}
		if err != nil {
			return err
		}
		if missing {
			return stored.NotUndoable(u.past.ID,
				fmt.Sprintf("That change is not in this file: %s has the rows that it had before. "+
					"The database has been restored from a backup, or another program has put them back.",
					u.conn.Name(now.Path)))
		}
	}
	return nil
}

// unexplained returns how many of the rows that a table has gained since the change are not
// accounted for by later changes.
func (u *Undo) unexplained(table stored.Path, gained int64) (int64, error) {
	err := u.eachLater([]stored.Mark{stored.Wrote(table)}, func(c *stored.Change) error {
		for _, s := range c.Steps {
			if s.Rows != nil && s.Rows.Path.Key() == table.Key() {
				gained -= s.Rows.Added - s.Rows.Removed
			}
		}
		return nil
	})
	return gained, err
}

// hasRemovedRows reports whether a table has any of the rows that some events removed for good.
func (u *Undo) hasRemovedRows(t stored.Table, events []stored.Event) (bool, error) {
	if slices.ContainsFunc(events, makesRows) {
		return false, nil // the undo will fail to find the rows that they made
	}
	for _, e := range events {
		removed, err := u.loadTable(&e.Rows.RowSet)
		if err != nil {
			return false, err
		}
		key := inspect.ExactKey(t.Others(nil), "c")
		back, err := u.conn.Count(fmt.Sprintf("%s WHERE %s IN (SELECT %[2]s FROM %s)", t.From(), key,
			removed.Path.SQL()))
		if err != nil || back > 0 {
			return back > 0, err
		}
	}
	return false, nil
}

// sparingViews runs undo, and fails if that breaks a view or macro which a later change made.
// DuckDB itself would allow it.
func (u *Undo) sparingViews(undo func() error) error {
	if u.net.Objects == nil || u.parts == nil {
		return undo()
	}
	var made []*stored.Object
	err := u.eachLater([]stored.Mark{stored.EditedAny()}, func(c *stored.Change) error {
		for _, change := range stored.NetOf(c.Steps).Objects {
			if o := change.After; o != nil && o.Kind.CanBreak() && !change.OnlyComments && c.Undoes == nil {
				if works, _ := u.conn.Works(o); works {
					made = append(made, o)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := undo(); err != nil {
		return err
	}
	for _, o := range made {
		if works, err := u.conn.Works(o); !works {
			return cmp.Or(u.recorder.Stopped(), err, differs(o.Path, "this %s needs what the change made", o.Kind))
		}
	}
	return nil
}
