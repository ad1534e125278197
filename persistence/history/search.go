package history

import (
	"fmt"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// List returns the entries that filter selects. If its Before is not in the
// history, the error is [task.ErrNoEntry].
func (s *Store) List(filter task.HistoryFilter) (entries []task.Entry, err error) {
	s.flush()
	if filter.Before != "" && len(filter.Before) < task.IDLength {
		entry, err := s.Find(filter.Before, filter.Caller)
		if err != nil {
			return nil, err
		}
		filter.Before = string(entry.ID)
	}
	begun := false
	err = s.search(func(c *cursor) {
		entries, begun = []task.Entry{}, filter.Before == "" || find(c, filter.Before, filter.Caller) != nil
		wanted, sifted := newSieve(filter), newSifter(filter)
		c.wants = func(in summary) bool { return in.hasShape(wanted.mayMatch) }
		for len(entries) < filter.Limit && c.next() != nil {
			if wanted.mayMatch(c.row) && sifted.mayMatch(c) {
				if entry, ok := c.read(); ok && wanted.matches(&entry) && sifted.matches(&entry) {
					entries = append(entries, entry)
				}
			}
		}
		s.update(c, entries)
	})
	if err == nil && !begun {
		err = task.ErrNoEntry
	}
	return entries, err
}

// Find returns the one entry whose id starts with prefix, among those that
// caller may touch, or [task.ErrNoEntry].
func (s *Store) Find(prefix string, caller task.Principal) (task.Entry, error) {
	s.flush()
	var found []task.Entry
	err := s.search(func(c *cursor) {
		found = find(c, prefix, caller)
		s.update(c, found)
	})
	switch {
	case err != nil:
		return task.Entry{}, err
	case len(found) == 0 || prefix == "":
		return task.Entry{}, task.ErrNoEntry
	case len(found) > 1:
		return task.Entry{}, fmt.Errorf("%q is ambiguous: more than one call starts with it, among them %s and %s", prefix, found[0].ID, found[1].ID)
	}
	return found[0], nil
}

// find returns up to two entries whose ids start with prefix. It leaves the
// cursor on the entry of a whole id.
func find(c *cursor, prefix string, caller task.Principal) (found []task.Entry) {
	bits, known := idBits(prefix)
	own := newSieve(task.HistoryFilter{Caller: caller})
	c.wants = func(in summary) bool { return in.hasID(bits, known) }
	for r := c.next(); r != nil; r = c.next() {
		if r.id()&known != bits || !own.mayMatch(r) {
			continue
		}
		if entry, ok := c.read(); ok && strings.HasPrefix(string(entry.ID), prefix) && own.matches(&entry) {
			if found = append(found, entry); len(found) > 1 || string(entry.ID) == prefix {
				break
			}
		}
	}
	return found
}

// update adds to the changes that a cursor has passed what has happened to them since.
func (s *Store) update(c *cursor, entries []task.Entry) {
	starts, undoneBy := map[uint32]bool{}, map[task.ID]task.ID{}
	for _, entry := range entries {
		if start, _ := idBits(string(entry.ID)); isWrite(&entry) {
			starts[start] = true
		}
	}
	if len(starts) == 0 {
		return
	}
	c.rewind()
	c.wants = func(in summary) bool { return in.hasShape((*row).isUndo) && in.hasAnyID(starts) }
	for r := c.next(); r != nil; r = c.next() {
		if r.isUndo() && starts[r.id()] {
			undo, _ := c.read()
			undoneBy[undo.Undoes] = undo.ID
		}
	}
	for i := range entries {
		e := &entries[i]
		if e.UndoneBy = undoneBy[e.ID]; e.UndoneBy != "" {
			e.Undoable = new(false)
		} else if e.CanUndo() && !s.options.Undoable(e.ID) {
			e.Undoable, e.Warning = new(false), "What would undo it has expired: the oldest changes are dropped to stay within --undo-limit."
		}
	}
}

// sieve is a filter, with what it means for rows.
type sieve struct {
	task.HistoryFilter
	seconds                int64
	targets                uint32
	name, clientID, caller uint16
	ownOnly                bool
}

func newSieve(filter task.HistoryFilter) *sieve {
	s := &sieve{
		HistoryFilter: filter, seconds: filter.Since.Unix(), name: hash(filter.Client), clientID: hashClientID(filter.Client),
		caller: hash(filter.Caller.User), ownOnly: !filter.Caller.Oversees(),
	}
	if filter.Table != "" {
		s.targets = targetBits(filter.Table)
	}
	return s
}

func (s *sieve) mayMatch(r *row) bool {
	return r.targets()&s.targets == s.targets && r.seconds() >= s.seconds && (r.kind() == writeRow || (r.kind() == readRow && !s.Writes)) &&

		(s.Client == "" || r.name() == s.name || r.user() == s.name || r.client() == s.clientID) &&
		(!s.ownOnly || r.user() == s.caller)
}

func (s *sieve) matches(entry *task.Entry) bool {
	client := entry.Client
	return s.Caller.MayTouch(client) && !entry.Time.Before(s.Since) && (s.Table == "" || entry.Touches(s.Table)) &&
		(s.Client == "" || strings.EqualFold(s.Client, client.Name) || strings.EqualFold(s.Client, client.User) ||
			(len(s.Client) >= shortClientID && strings.HasPrefix(client.ID, s.Client)))
}
