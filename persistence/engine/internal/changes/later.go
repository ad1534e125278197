package changes

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/actors/task"
)

// The checks here find the later work that an undo would lose although all looks as the change left it.

// laterChanges returns the saved changes that came after one and still stand.
// One that has been undone does not, and nor does its undo.
func (u *Undo) laterChanges() ([]*change, error) {
	var later []*change
	for _, id := range u.tracker.config.Store.After(u.past.id) {
		if err := u.stopped(); err != nil {
			return nil, err
		}
		next, err := u.tracker.load(id, 0)
		if err != nil {
			continue // then only the values can tell
		}
		next.saved.Close()
		if at := slices.IndexFunc(later, func(c *change) bool { return c.id == next.undoes }); next.undoes != "" && at >= 0 {
			later = slices.Delete(later, at, at+1)
		} else {
			later = append(later, next)
		}
	}
	return later, nil
}

// checkIdentity fails if a table that the change left has since given way to
// another of its name, which its values alone would not show.
func (u *Undo) checkIdentity() error {
	left := map[string]bool{}
	for _, s := range u.past.steps {
		if s.Rows != nil && s.Rows.Added+s.Rows.Removed+s.Rows.Changed > 0 {
			left[s.Rows.Path.key()] = true
		}
		for _, e := range s.Objects { // a table comes before its indexes
			if o := e.sides()[len(e.sides())-1]; o.Kind == tableKind {
				left[o.Path.key()] = e.After != nil
			} else if _, known := left[o.owner().key()]; !known && o.owner() != nil {
				left[o.owner().key()] = true
			}
		}
	}
	for _, c := range u.later {
		for _, s := range c.steps {
			for _, e := range s.Objects {
				if o := e.Before; o != nil && o.Kind == tableKind && left[o.Path.key()] && (!e.InPlace || e.After.Path.key() != o.Path.key()) {
					return conflict(u.tracker.name(o.Path), "it has been dropped, replaced, renamed or altered since")
				}
			}
		}
	}
	return nil
}

// checkFilesRewritten fails if a later change has written one of the change's files, be it with the same content.
func (u *Undo) checkFilesRewritten() error {
	ours := map[string]bool{}
	for _, file := range u.past.filesPut() {
		ours[file] = true
	}
	for _, c := range u.later {
		for _, file := range c.filesPut() {
			if ours[file] {
				return conflict(file, "the file has been written since")
			}
		}
	}
	return nil
}

func (c *change) filesPut() (paths []string) {
	for _, s := range c.steps {
		for i := 0; s.Files != nil && i < len(s.Files.Edits); i++ {
			if e := s.Files.Edits[i]; e.After.Hash != "" {
				paths = append(paths, e.Path)
			}
		}
	}
	return paths
}

// mostCompared is how many rows are compared with those of later changes. Past it, only the table tells.
const mostCompared = 1 << 20

// tableRow is a row by value, in the table that has a key.
type tableRow struct {
	table string
	hash  uint64
}

// checkRowsRewritten fails if later changes have removed or changed a row that
// the change wrote, and have then written one of the same values, which is theirs.
func (u *Undo) checkRowsRewritten() error {
	ours := map[string]bool{}
	for _, s := range u.past.steps {
		if s.Rows != nil && s.Rows.Added+s.Rows.Changed > 0 {
			ours[s.Rows.Path.key()] = true
		}
	}
	taken, rewritten := map[tableRow]bool{}, map[tableRow]bool{}
	matters := func(s *rowStep) bool { return ours[s.Path.key()] && (len(taken) > 0 || s.Removed+s.Changed > 0) }
	for _, c := range u.later {
		_ = u.eachRecord(c, matters, func(_ *rowStep, before, after tableRow) error { // a damaged change tells nothing
			if taken[after] {
				rewritten[after] = true
			}
			if before != (tableRow{}) && len(taken) < mostCompared {
				taken[before] = true
			}
			return nil
		})
	}
	if len(rewritten) == 0 {
		return u.stopped()
	}
	return u.eachRecord(u.past, nil, func(s *rowStep, _, after tableRow) error {
		if rewritten[after] {
			return u.rowConflict(s.Path, "a row that the change wrote has been written again since, with the same values")
		}
		return nil
	})
}

// rowConflict is a conflict that names the later changes that took a row of a
// table that the change wrote, or one that they wrote in turn.
func (u *Undo) rowConflict(table path, format string, args ...any) error {
	var (
		mistake = conflict(u.tracker.name(table), format, args...)
		causes  = []task.ID{}
		wanted  = map[tableRow]bool{}
		matters = func(s *rowStep) bool { return s.Path.key() == table.key() }
	)
	want := func(_ *rowStep, _, after tableRow) error {
		if wanted[after] = after != (tableRow{}); len(wanted) > mostCompared {
			return errEnough
		}
		return nil
	}
	err := u.eachRecord(u.past, matters, want)
	for i, gone := 0, map[tableRow]bool{}; i < len(u.later) && err == nil; i++ {
		isCause := false
		err = u.eachRecord(u.later[i], matters, func(_ *rowStep, before, after tableRow) error {
			if wanted[before] {
				gone[before] = true
			}
			isCause = isCause || wanted[before] || gone[after]
			return nil
		})
		if isCause && err == nil {
			causes, err = append(causes, u.later[i].id), u.eachRecord(u.later[i], matters, want)
		}
	}
	if err == nil {
		mistake.Later = &causes
	}
	return mistake
}

// eachRecord passes to use the records of the steps that matter, or with nil of all. A row that is absent is zero.
func (u *Undo) eachRecord(c *change, matters func(*rowStep) bool, use func(s *rowStep, before, after tableRow) error) (err error) {
	var opened *change
	for _, s := range c.steps {
		if s.Rows == nil || (matters != nil && !matters(s.Rows)) {
			continue
		}
		if opened == nil {
			if opened, err = u.tracker.load(c.id, len(c.saved.Manifests)); err != nil {
				return err
			}
			defer opened.saved.Close()
		}
		table := s.Rows.Path.key()
		byValue := func(row []byte) tableRow {
			if row == nil {
				return tableRow{}
			}
			return tableRow{table, xxh3.Hash(row)}
		}
		err := opened.read(&s.Rows.rowSet, func(r record) error {
			return cmp.Or(use(s.Rows, byValue(r.before), byValue(r.after)), u.stopped())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sparingViews fails if undo breaks a view that a later change made. DuckDB would not mind.
func (u *Undo) sparingViews(undo func() error) error {
	if !slices.ContainsFunc(u.past.steps, func(s step) bool { return s.Objects != nil }) {
		return undo()
	}
	var views []path
	for _, c := range u.later {
		for _, s := range c.steps {
			for _, e := range s.Objects {
				if e.After != nil && e.After.Kind == viewKind && !e.InPlace && c.undoes == "" && u.binds(e.After.Path) {
					views = append(views, e.After.Path)
				}
			}
		}
	}
	if err := undo(); err != nil {
		return err
	}
	if at := slices.IndexFunc(views, func(view path) bool { return !u.binds(view) }); at >= 0 {
		return cmp.Or[error](u.stopped(), conflict(u.tracker.name(views[at]), "this view needs what the change made"))
	}
	return nil
}

func (u *Undo) binds(view path) bool {
	p, err := u.plan("FROM " + view.sql())
	return err == nil && p.binds()
}

// obstacle returns the table on which later work has most likely kept DuckDB from
// restoring an object: that itself, or one at the other end of a foreign key.
func (u *Undo) obstacle(object path, stillReferenced bool) path {
	written := func(table path) bool {
		return slices.ContainsFunc(u.later, func(c *change) bool {
			return slices.ContainsFunc(c.steps, func(s step) bool { return s.writes(table) })
		})
	}
	if u.keys == nil || (written(object) && !stillReferenced) {
		return object
	}
	for _, key := range *u.keys {
		switch {
		case key.to.key() == object.key() && written(key.from):
			return key.from
		case key.from.key() == object.key() && written(key.to) && !stillReferenced:
			return key.to
		}
	}
	return object
}

func (s step) writes(table path) bool {
	return (s.Rows != nil && s.Rows.Path.key() == table.key()) || slices.ContainsFunc(s.Objects, func(e edit) bool { return e.concerns(table) })
}
