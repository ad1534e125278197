package resolve

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/history"
)

// maxSpan is the most changes that are taken back as one.
const maxSpan = 100_000

// span is the writes since a moment.
type span struct {
	start time.Time
	// all are the oldest first, and standing are those of them that no other has undone.
	all, standing []task.Entry
	// isWhole says that no client's changes are left out.
	isWhole bool
}

var changeID = regexp.MustCompile(`^[0-9a-f]{4,32}$`)

// spanSince returns the writes on the request's database after a time or a change: all that the
// caller may touch, or one client's. With needsWhole it is an error if that leaves any out.
func (s *resolution) spanSince(moment, client string, needsWhole bool) (found span, err error) {
	if s.HistoryTTL == 0 {
		return found, op.Errorf(op.UnknownChange, "Nothing is known of the past, as --history-ttl is 0.")
	}
	var after op.ID
	if found.start, after, err = s.readMoment(strings.TrimSpace(moment)); err != nil {
		return found, err
	}
	// The changes since any earlier time are still known if none can have expired, but not that state.
	if reach := time.Now().Add(-s.HistoryTTL); found.start.Before(reach) &&
		(needsWhole || s.History.Began().Before(reach)) {
		return found, op.Errorf(op.UnknownChange,
			"The history reaches back only to %s, by --history-ttl. Choose a later moment.",
			reach.Format(time.RFC3339))
	}
	filter := task.HistoryFilter{BranchID: s.Request.Branch.ID, Since: found.start}
	everybody, err := s.writes(filter)
	if err != nil {
		return found, err
	}
	everybody = everybody[slices.IndexFunc(everybody, func(e task.Entry) bool { return e.ID == after })+1:]
	found.all = everybody
	if client != "" || !s.caller.Oversees() {
		filter.Client, filter.Caller = client, s.caller
		own, err := s.writes(filter)
		if err != nil {
			return found, err
		}
		found.all = only(everybody, idsOf(own))
	}
	// Another client's undo takes a change out of force too.
	found.standing = only(standing(everybody), idsOf(found.all))
	found.isWhole = client == "" && len(found.all) == len(everybody)
	if needsWhole && !found.isWhole {
		return found, op.Errorf("PermissionException",
			"Other users have changed the database since then, so only an admin can open that state.")
	}
	return found, nil
}

// readMoment returns a time, and the change that ended then if it was that which was named.
func (s *resolution) readMoment(text string) (time.Time, op.ID, error) {
	if changeID.MatchString(text) {
		s.awaitEntry(op.ID(text))
		entry, err := s.History.Find(text, s.caller)
		if err == nil {
			return entry.Time, entry.ID, nil
		}
		if len(text) >= 8 || !errors.Is(err, task.ErrNoEntry) { // a shorter one may be an age, such as 100d
			return time.Time{}, "", unknownChange(op.ID(text), err)
		}
	}
	at, err := task.ParseTime(text, time.Now())
	switch {
	case err != nil || text == "":
		return at, "", op.Errorf("InvalidArguments",
			"%.80q is no change id, age or time: write one as 3f2a91c0, 2h, 14:30 or 2026-03-01T14:30:00Z.", text)
	case at.After(time.Now().Add(time.Second)):
		return at, "", op.Errorf("InvalidArguments", "%s is in the future.", at.Format(time.RFC3339))
	}
	return at, "", nil
}

// writes returns all that a filter selects and that last, the oldest first.
func (s *resolution) writes(filter task.HistoryFilter) (all []task.Entry, err error) {
	filter.Writes, filter.Limit = true, task.MaxEntries
	for len(all) <= maxSpan {
		page, err := s.History.List(filter)
		if all = append(all, page...); err != nil || len(page) < filter.Limit {
			slices.Reverse(all)
			return slices.DeleteFunc(all, func(e task.Entry) bool { return !lasts(e) }), err
		}
		filter.Before = string(page[len(page)-1].ID)
	}
	return nil, op.Errorf(op.NotUndoable, "There have been over %s changes since then. Choose a later moment.",
		humanize.Comma(maxSpan))
}

// lasts is false of a write that changed only herd_scratch, or only added to the instance, as a
// new database's ATTACH does.
func lasts(e task.Entry) bool {
	return slices.ContainsFunc(e.Changes, func(c op.Change) bool {
		return !c.Scratch && (!c.Immediate || c.Action != op.Create)
	})
}

func standing(entries []task.Entry) []task.Entry {
	links := make([]history.Link, len(entries))
	for i, e := range entries {
		links[i] = history.Link{ID: e.ID, Undoes: e.Undone()}
	}
	return only(entries, history.Standing(links))
}

func idsOf(entries []task.Entry) (ids []op.ID) {
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return ids
}

func only(entries []task.Entry, ids []op.ID) []task.Entry {
	wanted := make(map[op.ID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e task.Entry) bool { return !wanted[e.ID] })
}

// wayBack returns how an engine gets to the state at the start of a span. What another
// program did is known only as a whole, so the way starts from before the first loan.
func (s *resolution) wayBack(since span) (*op.Past, error) {
	past, changes := new(op.Past), since.standing
	if first := slices.IndexFunc(since.standing, task.Entry.IsLoan); first >= 0 {
		loan := since.standing[first]
		if err := checkUndoable(loan); err != nil {
			return nil, err
		}
		if !since.isWhole {
			return nil, op.Errorf(op.NotUndoable,
				"The loan %s can be taken back by itself or with all that came after it, but not with some.", loan.ID)
		}
		past.From = string(s.Store.Loan(loan.ID).Before())
		changes = standing(since.all[:slices.IndexFunc(since.all, func(e task.Entry) bool { return e.ID == loan.ID })])
	} else if since.isWhole {
		past.Since, past.Seen = since.start, idsOf(since.all)
	}
	for _, e := range changes {
		if !slices.ContainsFunc(e.Changes, func(c op.Change) bool { return c.File == "" && !c.Immediate }) {
			continue // it has changed no table
		}
		if err := checkUndoable(e); err != nil {
			return nil, err
		}
		past.Changes = append(past.Changes, e.ID)
	}
	return past, nil
}

// compareWithPast has snapshots made that differ by the changes since a moment.
func (s *resolution) compareWithPast(moment, client string) (op.Comparison, error) {
	since, err := s.spanSince(moment, client, false)
	if err != nil {
		return op.Comparison{}, err
	}
	if len(since.standing) == 1 && since.standing[0].IsLoan() {
		loan := s.Store.Loan(since.standing[0].ID)
		return op.Comparison{Before: string(loan.Before()), After: string(loan.After())},
			checkUndoable(since.standing[0])
	}
	return s.snapshotPast(since, !since.isWhole)
}

// snapshotPast has the start of a span made, and with needsPresent a snapshot of its end too.
func (s *resolution) snapshotPast(since span, needsPresent bool) (of op.Comparison, err error) {
	past, err := s.wayBack(since)
	if err != nil {
		return of, err
	}
	before, err := s.draft()
	if err != nil {
		return of, err
	}
	of.Before = string(before)
	if past.From == "" {
		of.Activity = before.Undone()
	}
	if needsPresent {
		after, err := s.draft()
		if err != nil {
			return of, err
		}
		of.After = string(after)
	}
	return of, s.run(op.Snapshot{Dir: string(before), Past: past, Present: of.After}, s.Request.Branch)
}
