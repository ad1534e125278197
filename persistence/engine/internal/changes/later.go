package changes

import (
	"slices"
)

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
func (u *Undo) checkIdentity(later []*change) error {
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
	for _, c := range later {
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
