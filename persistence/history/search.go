package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// List returns the entries that filter selects. If its Before is not in the
// history, the error is [task.ErrNoEntry].
func (s *Store) List(filter task.HistoryFilter) (entries []task.Entry, err error) {
	s.flush()
	if filter.Before != "" && len(filter.Before) < op.IDLength {
		entry, err := s.Find(filter.Before, filter.Caller)
		if err != nil {
			return nil, err
		}
		filter.Before = string(entry.ID)
	}
	begun := false
	err = s.search(func(c *cursor) {
		wanted, sifted := newSieve(filter), newSifter(filter)
		wanted.followRenames(c)
		entries, begun = []task.Entry{}, filter.Before == "" || find(c, filter.Before, filter.Caller) != nil
		if filter.Limit <= 0 {
			return
		}
		mayMatch := func(r *row) bool { return wanted.mayMatch(r) && sifted.mayMatch(c, r) }
		for entry := range c.scan(withShape(wanted.mayMatch), mayMatch) {
			if wanted.matches(&entry) && sifted.matches(&entry) {
				entries = append(entries, entry)
			}
			if len(entries) == filter.Limit {
				break
			}
		}
		s.update(c, entries, filter.Caller)
	})
	if err == nil && !begun {
		err = task.ErrNoEntry
	}
	return entries, err
}

// Find returns the one entry whose id starts with prefix, among those that
// caller may touch, or [task.ErrNoEntry].
func (s *Store) Find(prefix string, caller identity.Principal) (task.Entry, error) {
	s.flush()
	var found []task.Entry
	err := s.search(func(c *cursor) {
		found = find(c, prefix, caller)
		s.update(c, found, caller)
	})
	switch {
	case err != nil:
		return task.Entry{}, err
	case len(found) == 0 || prefix == "":
		return task.Entry{}, task.ErrNoEntry
	case len(found) > 1:
		return task.Entry{}, fmt.Errorf("%q is ambiguous: more than one call starts with it, among them %s and %s",
			prefix, found[0].ID, found[1].ID)
	}
	return found[0], nil
}

// find returns up to two entries whose ids start with prefix. It leaves the
// cursor on the entry of a whole id.
func find(c *cursor, prefix string, caller identity.Principal) (found []task.Entry) {
	bits, known := idBits(prefix)
	own := newSieve(task.HistoryFilter{Caller: caller})
	mayMatch := func(r *row) bool { return r.id()&known == bits && own.mayMatch(r) }
	for entry := range c.scan(func(in summary) bool { return in.hasID(bits, known) }, mayMatch) {
		if strings.HasPrefix(string(entry.ID), prefix) && own.matches(&entry) {
			if found = append(found, entry); len(found) > 1 || string(entry.ID) == prefix {
				break
			}
		}
	}
	return found
}

// sieve is a filter, with what it means for rows.
type sieve struct {
	task.HistoryFilter
	seconds int64
	// tables has the filter's table, and the names that it had before.
	tables                 []tableName
	name, clientID, caller uint16
	ownOnly                bool
}

func newSieve(filter task.HistoryFilter) *sieve {
	s := &sieve{
		HistoryFilter: filter, seconds: filter.Since.Unix(), name: hash(filter.Client),
		clientID: hashClientID(filter.Client),
		caller:   hash(filter.Caller.User), ownOnly: !filter.Caller.Oversees(),
	}
	if filter.Table != "" {
		s.tables = []tableName{{name: filter.Table, bits: targetBits(filter.Table)}}
	}
	return s
}

// tableName is a name that a table had until a time, or still has if that is zero.
type tableName struct {
	name  string
	bits  uint32
	until time.Time
}

// followRenames adds the names that the filter's table had before, and leaves the cursor at its start.
func (s *sieve) followRenames(c *cursor) {
	if s.tables == nil {
		return
	}
	mayRename := func(r *row) bool { return r.kind() == writeRow && r.targets()&renameBits == renameBits }
	for entry := range c.scan(withShape(mayRename), func(r *row) bool { return mayRename(r) && s.mayTouch(r) }) {
		for _, change := range slices.Backward(entry.Changes) {
			if change.RenamedFrom != "" &&
				slices.ContainsFunc(s.tables, func(t tableName) bool { return change.Names(t.name) }) {
				s.tables = append(s.tables, tableName{change.RenamedFrom, targetBits(change.RenamedFrom), entry.Time})
			}
		}
	}
	c.restart(c.all)
}

func (s *sieve) mayTouch(r *row) bool {
	return s.tables == nil || slices.ContainsFunc(s.tables, func(t tableName) bool {
		return r.targets()&t.bits == t.bits
	})
}

func (s *sieve) touches(entry *task.Entry) bool {
	return s.tables == nil || slices.ContainsFunc(s.tables, func(t tableName) bool {
		return entry.Touches(t.name) && (t.until.IsZero() || !entry.Time.After(t.until))
	})
}

func (s *sieve) mayMatch(r *row) bool {
	return s.mayTouch(r) && r.seconds() >= s.seconds && (r.kind() == writeRow || (r.kind() == readRow && !s.Writes)) &&
		(s.Client == "" || r.name() == s.name || r.user() == s.name || r.client() == s.clientID) &&
		(!s.ownOnly || r.user() == s.caller)
}

func (s *sieve) matches(entry *task.Entry) bool {
	client := entry.Client
	return s.Caller.MayTouch(client) && !entry.Time.Before(s.Since) && s.touches(entry) &&
		(s.Client == "" || strings.EqualFold(s.Client, client.Name) || strings.EqualFold(s.Client, client.User) ||
			(len(s.Client) >= shortClientID && strings.HasPrefix(client.ID, s.Client)))
}
