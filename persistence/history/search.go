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
	if filter.Before != "" && len(filter.Before) < wholeID {
		entry, err := s.Find(filter.Before, filter.Caller)
		if err != nil {
			return nil, err
		}
		filter.Before = string(entry.ID)
	}
	begun := false
	err = s.search(func(c *cursor) {
		var (
			wanted    = newSieve(filter)
			before, _ = idBits(filter.Before)
			undos     = undos{}
		)
		entries, begun = []task.Entry{}, filter.Before == ""
		for r := c.next(); r != nil && len(entries) < filter.Limit; r = c.next() {
			switch {
			case r.kind() == undoRow:
				undos.note(c)
			case !begun:
				if r.id() == before {
					entry, ok := c.read(c.here())
					begun = ok && string(entry.ID) == filter.Before && filter.Caller.MayTouch(entry.Client)
				}
			case wanted.mayMatch(r):
				if entry, ok := c.read(c.here()); ok && wanted.matches(&entry) {
					entries = append(entries, s.updated(entry, undos.of(c, entry)))
				}
			}
		}
	})
	if err == nil && !begun {
		err = task.ErrNoEntry
	}
	return entries, err
}

// wholeID is the length of an id, which no other entry can start with.
const wholeID = 32

// Find returns the one entry whose id starts with prefix, among those that
// caller may touch, or [task.ErrNoEntry].
func (s *Store) Find(prefix string, caller task.Principal) (task.Entry, error) {
	s.flush()
	var found []task.Entry
	err := s.search(func(c *cursor) {
		var (
			bits, known = idBits(prefix)
			owner       = newSieve(task.HistoryFilter{Caller: caller})
			undos       = undos{}
		)
		found = nil
		for r := c.next(); r != nil; r = c.next() {
			if r.id()&known != bits {
				continue
			} else if r.kind() == undoRow {
				undos.note(c)
				continue
			} else if !owner.mayMatch(r) {
				continue
			}
			if entry, ok := c.read(c.here()); ok && strings.HasPrefix(string(entry.ID), prefix) && owner.matches(&entry) {
				if found = append(found, s.updated(entry, undos.of(c, entry))); len(found) > 1 || len(prefix) == wholeID {
					return
				}
			}
		}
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

// updated adds to a change what has happened to it since.
func (s *Store) updated(entry task.Entry, undoneBy task.ID) task.Entry {
	switch entry.UndoneBy = undoneBy; {
	case undoneBy != "":
		entry.Undoable = new(false)
	case entry.CanUndo() && !s.options.Undoable(entry.ID):
		entry.Undoable, entry.Warning = new(false), "What would undo it is no longer kept, as --undo-limit drops the oldest."
	}
	return entry
}

// undos has the undos that a cursor has passed, by the start of the id that each undid.
type undos map[uint32][]place

func (u undos) note(c *cursor) { u[c.row.id()] = append(u[c.row.id()], c.here()) }

func (u undos) of(c *cursor, entry task.Entry) task.ID {
	start, _ := idBits(string(entry.ID))
	for _, at := range u[start] {
		if undo, _ := c.read(at); undo.Undoes == entry.ID {
			return undo.ID
		}
	}
	return ""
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
	return r.targets()&s.targets == s.targets && r.seconds() >= s.seconds && (!s.Writes || r.kind() == writeRow) &&
		(s.Client == "" || r.name() == s.name || r.user() == s.name || r.client() == s.clientID) &&
		(!s.ownOnly || r.user() == s.caller)
}

func (s *sieve) matches(entry *task.Entry) bool {
	client := entry.Client
	return s.Caller.MayTouch(client) && !entry.Time.Before(s.Since) && (s.Table == "" || entry.Touches(s.Table)) &&
		(s.Client == "" || strings.EqualFold(s.Client, client.Name) || strings.EqualFold(s.Client, client.User) ||
			(len(s.Client) >= shortClientID && strings.HasPrefix(client.ID, s.Client)))
}
