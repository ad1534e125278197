package history

import (
	"cmp"
	"fmt"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// update adds to the changes that a cursor has passed what has happened to them since, and to the
// undos what they undid.
func (s *Store) update(c *cursor, entries []task.Entry, caller identity.Principal) {
	undoneBy := findUndos(c, entries)
	for i := range entries {
		e := &entries[i]
		last, inForce := e.ID, true
		for undoneBy[last] != "" { // an undo takes it out of force, and the undo of that brings it back
			last, inForce = undoneBy[last], !inForce
		}
		if !inForce {
			e.UndoneBy, e.Undoable = last, new(false)
		} else if last != e.ID {
			e.RedoneBy = last
		}
		if e.CanUndo() && !s.options.Undoable(e.BranchID, cmp.Or(e.RedoneBy, e.ID)) {
			e.Undoable, e.Warning = new(false),
				"What would undo it has expired: the oldest changes are dropped to stay within --undo-limit."
		}
	}
	describeUndos(c, entries, caller)
}

// findUndos returns the undo of each of some entries that has one, the undo of that, and so on.
func findUndos(c *cursor, entries []task.Entry) map[op.ID]op.ID {
	wanted, undoneBy := idStarts{}, map[op.ID]op.ID{}
	for _, entry := range entries {
		if isWrite(&entry) {
			wanted[startOf(entry.ID)] = true
		}
	}
	for len(wanted) > 0 {
		next := idStarts{}
		c.restart(c.segments[c.at:]) // an undo is newer than its change
		hasUndo := func(in summary) bool { return withShape((*row).isUndo)(in) && wanted.areIn(in) }
		for undo := range c.scan(hasUndo, func(r *row) bool { return r.isUndo() && wanted[r.id()] }) {
			for _, undone := range undo.Undone() {
				if undoneBy[undone] == "" {
					undoneBy[undone], next[startOf(undo.ID)] = undo.ID, true
				}
			}
		}
		wanted = next
	}
	return undoneBy
}

// describeUndos gives each undo the SQL of the change that it took back.
func describeUndos(c *cursor, entries []task.Entry, caller identity.Principal) {
	wanted, undos := idStarts{}, map[op.ID]*task.Entry{}
	for i, entry := range entries {
		if entry.Undoes != "" {
			wanted[startOf(entry.Undoes)], undos[entry.Undoes] = true, &entries[i]
		}
	}
	if len(undos) == 0 {
		return
	}
	c.restart(c.all)
	for undone := range c.scan(wanted.areIn, func(r *row) bool { return r.kind() == writeRow && wanted[r.id()] }) {
		if undo := undos[undone.ID]; undo != nil && caller.MayTouch(undone.Client) {
			undo.UndoesSQL = fmt.Sprintf("%.200s", undone.SQL)
		}
		delete(undos, undone.ID)
		if len(undos) == 0 {
			break
		}
	}
}

func startOf(id op.ID) uint32 {
	start, _ := idBits(string(id))
	return start
}
