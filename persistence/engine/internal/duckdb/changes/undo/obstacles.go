package undo

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// refusal turns an obstacle into the undo's error. The error lists every later change that must be
// undone first, not only the one that was met.
func (u *Undo) refusal(c *Obstacle) error {
	name := c.path[0]
	if len(c.path) > 1 {
		name = u.conn.Name(c.path)
	}
	queryErr := &op.QueryError{Type: op.UndoConflict, Table: name,
		Message: fmt.Sprintf("The undo would lose later work on %s: %s. Nothing was changed.", name, c.What)}
	if c.IsRefusal {
		queryErr.Message = fmt.Sprintf("Later work on %s, or on what it relies on, is in the way of the undo. "+
			"Nothing was changed.\n%s", name, c.What)
	}
	conn := u.conn.Connect() // the undo's own transaction may have failed
	defer conn.Close()
	keys, _ := conn.ListKeys() // without them, more changes are named than need be
	later := u.obstacles(newRequirements(conn, keys))
	if len(later) == 0 && (c.IsRefusal || c.ambiguous) {
		// The cause is one that the records do not show, such as a clash in a unique index.
		wide := newRequirements(conn, keys)
		wide.watchAll(c.path)
		later = u.obstacles(wide)
	}
	if err := u.recorder.Stopped(); err != nil {
		return err
	}
	// An empty list tells the client that no change explains the difference, so another program has
	// written the data.
	if len(later) > 0 || !c.IsRefusal {
		queryErr.Later = &later
	}
	return queryErr
}

// obstacles returns the later changes that block the undo, or block the undo of one that does,
// oldest first. Undoing them from the newest to the oldest clears the way.
func (u *Undo) obstacles(r *requirements) []op.ID {
	log, found := u.recorder.Log, []op.ID{}
	r.add(u.past)
	seen := map[op.ID]bool{}
	for waiting := u.later(r.marks()...); len(waiting) > 0 && u.recorder.Stopped() == nil; {
		id, marks := waiting[0], len(r.marked)
		waiting, seen[id] = waiting[1:], true
		c, err := log.Load(id)
		if err != nil {
			continue // the history names those that cannot be undone
		}
		if r.isBlockedBy(c) {
			r.add(c)
			found = append(found, id)
		}
		c.Close()
		if len(r.marked) > marks {
			waiting = u.later(r.marks()...)
			waiting = waiting[slices.Index(waiting, id)+1:]
			waiting = slices.DeleteFunc(waiting, func(id op.ID) bool { return seen[id] })
		}
	}
	return found
}

// requirements is everything that must still be as a set of changes left it, if they are to be
// undone.
type requirements struct {
	conn   inspect.Conn
	keys   inspect.Keys
	marked map[stored.Mark]bool

	// These are indexed by the keys of paths. edited has the objects whose definitions the changes
	// edited, and written the tables whose rows they wrote. whole has the tables and files where
	// any later write is a conflict.
	edited, written, whole map[string]bool
	// vague has the tables whose rows cannot be compared one by one. within has the schemas of all
	// the objects above.
	vague, within map[string]bool
	// names maps a name to the changed objects that have it. needs maps a name to the objects that
	// an undo would create and whose SQL mentions it.
	names map[string][]stored.Path
	needs map[string][]*stored.Object
	// made has the rows that the changes wrote, and taken those of them that have since been
	// removed or changed.
	made, taken map[tableRow]bool
	// freed and used have the key values that the changes removed and added. referred has the
	// foreign key values that they removed.
	freed, used, referred map[uint64]bool
}

// tableRow identifies a row by its table's key and the hash of its values.
type tableRow struct {
	table string
	hash  uint64
}

func newRequirements(conn inspect.Conn, keys inspect.Keys) *requirements {
	return &requirements{
		conn: conn, keys: keys, marked: map[stored.Mark]bool{},
		edited: map[string]bool{}, written: map[string]bool{}, whole: map[string]bool{}, vague: map[string]bool{},
		within: map[string]bool{}, names: map[string][]stored.Path{}, needs: map[string][]*stored.Object{},
		made: map[tableRow]bool{}, taken: map[tableRow]bool{},
		freed: map[uint64]bool{}, used: map[uint64]bool{}, referred: map[uint64]bool{},
	}
}

func (r *requirements) marks() []stored.Mark { return slices.Collect(maps.Keys(r.marked)) }

// related returns an object's path, and those of the tables at the other ends of its foreign keys.
func (r *requirements) related(path stored.Path) []stored.Path {
	paths := []stored.Path{path}
	for _, key := range slices.Concat(r.keys.To(path), r.keys.From(path)) {
		paths = append(paths, key.Table, key.To)
	}
	return paths
}

func (r *requirements) watch(path stored.Path) {
	for _, other := range r.related(path) {
		r.marked[stored.Wrote(other)] = true
	}
	for schema := path.Parent(); len(schema) > 1; schema = schema.Parent() {
		r.within[schema.Key()] = true
	}
}

// watchAll makes any write to an object, or to a table related to it, a conflict.
func (r *requirements) watchAll(path stored.Path) {
	r.watch(path)
	for _, other := range r.related(path) {
		r.whole[other.Key()], r.edited[other.Key()] = true, true
	}
}

// add adds the requirements of a change.
func (r *requirements) add(c *stored.Change) {
	for _, s := range stored.Undone(c.Steps) {
		for i := 0; s.Files != nil && i < len(s.Files.Edits); i++ {
			r.watchAll(stored.Path{s.Files.Edits[i].Path})
		}
		for _, e := range s.Objects {
			r.addEdit(e)
		}
		if s.Rows != nil && s.Rows.Count() > 0 {
			r.addRows(c, s.Rows)
		}
	}
}

func (r *requirements) addEdit(e stored.Edit) {
	r.marked[stored.EditedAny()] = true
	for _, o := range e.Sides() {
		r.watch(o.Path)
		r.edited[o.Path.Key()] = true
		r.whole[o.Path.Key()] = r.whole[o.Path.Key()] || !e.InPlace || e.AddsColumn()
		if !e.OnlyComments() {
			name := sqltext.Fold(o.Path.Last())
			r.names[name] = append(r.names[name], o.Path)
		}
		if o.Owner() != nil {
			r.watch(o.Owner())
			r.written[o.Owner().Key()] = true
		}
	}
	if e.Before == nil || e.InPlace || e.Before.Kind.CanBreak() {
		return
	}
	for name := range e.Before.Names() {
		r.needs[name] = append(r.needs[name], e.Before)
	}
	if s := e.Before.Statement(); s.Is(1, "unique") { // later rows may not fit a unique index
		r.whole[e.Before.Owner().Key()] = true
	} else if e.Before.Kind == stored.TableKind {
		for i := range s.Len() {
			if s.Is(i, "references") { // its rows need those of another table
				name, _ := s.QualifiedName(i + 1)
				parent := append(e.Before.Path.Parent(), stored.Path(name).Last())
				r.watch(parent)
				r.vague[parent.Key()] = true
			}
		}
	}
}

func (r *requirements) addRows(c *stored.Change, s *stored.RowStep) {
	table := s.Path.Key()
	r.watch(s.Path)
	r.written[table] = true
	if !s.IsExact() || len(r.made)+len(r.freed)+int(s.Count()) > mostCompared {
		r.vague[table] = true
		return
	}
	keys := r.keysOf(s.Table)
	_ = c.Read(&s.RowSet, func(record stored.Record) error { // a damaged change tells nothing
		if _, after := s.Hashes(record); after != 0 {
			r.made[tableRow{table, after}] = true
		}
		keys.eachDifference(record, func(value uint64, isForeign, isGained bool) {
			switch {
			case isForeign:
				r.referred[value] = r.referred[value] || !isGained
			case isGained:
				r.used[value] = true
			default:
				r.freed[value] = true
			}
		})
		return nil
	})
}

func (r *requirements) isBlockedBy(c *stored.Change) bool {
	return slices.ContainsFunc(c.Steps, func(s stored.Step) bool {
		switch {
		case s.Files != nil:
			return slices.ContainsFunc(s.Files.Edits, func(e stored.FileEdit) bool {
				return r.whole[stored.Path{e.Path}.Key()]
			})
		case s.Rows != nil:
			return r.isBlockedByRows(c, s.Rows)
		}
		return slices.ContainsFunc(s.Objects, r.isBlockedByEdit)
	})
}

func (r *requirements) isBlockedByEdit(e stored.Edit) bool {
	for _, o := range e.Sides() {
		key, owner := o.Path.Key(), o.Owner().Key()
		switch {
		case r.edited[key]:
			return true
		case e.OnlyComments():
			return false
		case r.written[key], r.within[key], r.edited[o.Path.Parent().Key()]:
			return true
		case o.Owner() != nil &&
			(r.edited[owner] || (r.written[owner] && o == e.After && o.Statement().Is(1, "unique"))):
			return true
		case o == e.Before && o.Owner() == nil && o.Kind != stored.ViewKind && r.isNeeded(o.Path):
			return true
		}
	}
	if e.After == nil {
		return false
	}
	names := e.After.Names()
	for name := range names {
		if slices.ContainsFunc(r.names[name], func(path stored.Path) bool { return e.After.MayMean(names, path) }) {
			return true
		}
	}
	// A new table may refer to rows that the undos would remove.
	return names["references"] && slices.ContainsFunc(r.keys.From(e.After.Path), func(k inspect.Key) bool {
		return r.written[k.To.Key()]
	})
}

func (r *requirements) isNeeded(path stored.Path) bool {
	return slices.ContainsFunc(r.needs[sqltext.Fold(path.Last())], func(o *stored.Object) bool {
		return o.MayMean(o.Names(), path)
	})
}

func (r *requirements) isBlockedByRows(c *stored.Change, s *stored.RowStep) bool {
	table := s.Path.Key()
	switch {
	case s.Count() == 0:
		return false
	case r.whole[table], s.Takes() && (r.vague[table] || (r.written[table] && !s.IsExact())):
		return true
	case !s.IsExact():
		return false
	}
	blocks, keys := false, r.keysOf(s.Table)
	_ = c.Read(&s.RowSet, func(record stored.Record) error {
		before, after := s.Hashes(record)
		if r.made[tableRow{table, before}] {
			blocks, r.taken[tableRow{table, before}] = true, true
		}
		blocks = blocks || r.taken[tableRow{table, after}]
		keys.eachDifference(record, func(value uint64, isForeign, isGained bool) {
			switch {
			case isForeign:
				blocks = blocks || (isGained && r.used[value])
			case isGained:
				blocks = blocks || r.freed[value]
			default:
				blocks = blocks || r.referred[value]
			}
		})
		return nil
	})
	return blocks
}

// tableKeys reads the values of a table's keys from its rows.
type tableKeys struct {
	splitter rowcode.Splitter
	keys     []tableKey
}

type tableKey struct {
	columns   []int
	isForeign bool
	// seed is the same for a foreign key and the key that it refers to.
	seed uint64
}

func (r *requirements) keysOf(t stored.Table) (found tableKeys) {
	for _, key := range r.keys {
		if key.Table.Key() != t.Path.Key() {
			continue
		}
		own, identity := tableKey{isForeign: key.To != nil}, slices.Concat(key.Table, key.Columns)
		if own.isForeign {
			identity = slices.Concat(key.To, key.Targets)
		}
		own.seed = xxh3.HashString(identity.Key())
		for _, name := range key.Columns {
			own.columns = append(own.columns, t.Number(name))
		}
		if !slices.Contains(own.columns, -1) {
			found.keys = append(found.keys, own)
		}
	}
	if found.keys != nil {
		found.splitter, _ = r.conn.Splitter(t)
	}
	return found
}

// eachDifference calls use for each key value that a record gained or lost.
func (t tableKeys) eachDifference(record stored.Record, use func(value uint64, isForeign, isGained bool)) {
	for i := 0; i < len(t.keys) && t.splitter != nil; i++ {
		key := t.keys[i]
		before, after := t.value(key, record.Before), t.value(key, record.After)
		if before != after && before != 0 {
			use(before, key.isForeign, false)
		}
		if before != after && after != 0 {
			use(after, key.isForeign, true)
		}
	}
}

// value hashes a row's key. It is zero if there is no row, or the key has a NULL.
func (t tableKeys) value(key tableKey, row []byte) uint64 {
	if row == nil {
		return 0
	}
	hash := key.seed
	for _, n := range key.columns {
		value := t.splitter.Value(row, n)
		if rowcode.IsNull(value) {
			return 0
		}
		hash = xxh3.HashSeed(value, hash)
	}
	return hash
}
