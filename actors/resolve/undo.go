package resolve

import (
	"errors"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

func (s *resolution) undo(asked op.Undo) error {
	s.atEnd = append(s.atEnd, func(record task.Record) {
		if w := record.Write; w != nil && s.HistoryTTL == 0 {
			s.noteUndone(op.JoinUndone(w.Undoes, w.AlsoUndoes))
		}
	})
	if asked.Since != "" {
		return s.undoSince(asked)
	}
	if len(asked.Changes) == 0 || asked.Client != "" {
		return op.Errorf("InvalidArguments", "Give the ids of changes, or since. Only since takes a client.")
	}
	var changes []task.Entry
	for _, id := range asked.Changes {
		entry, err := s.findChange(id)
		if err != nil {
			return err
		}
		if !slices.Contains(idsOf(changes), entry.ID) {
			changes = append(changes, entry)
		}
	}
	if err := s.followToBranch(changes); err != nil {
		return err
	}
	return s.undoAll(s.inOrder(changes))
}

func (s *resolution) undoSince(asked op.Undo) error {
	if err := s.enterBranch(); err != nil {
		return err
	}
	since, err := s.spanSince(asked.Since, asked.Client, false)
	if shown := only(since.standing, asked.Changes); asked.Changes != nil && len(shown) < len(since.standing) {
		since.standing, since.isWhole = shown, false
	}
	switch {
	case err != nil:
		return err
	case len(since.standing) == 0:
		return op.Errorf(op.UnknownChange, "No change since %s is in force, so there is nothing to undo.",
			since.start.Format(time.RFC3339))
	case len(since.standing) > 1 && slices.ContainsFunc(since.standing, task.Entry.IsLoan):
		of, err := s.snapshotPast(since, true)
		s.Request.Op = op.Merge{
			Undoes: idsOf(since.standing),
			Of:     op.Comparison{Before: of.After, After: of.Before},
		}
		return err
	}
	for _, entry := range since.standing {
		if err := checkUndoable(entry); err != nil {
			return err
		}
	}
	return s.undoAll(since.standing)
}

// undoAll makes the request one for some changes, the oldest first.
func (s *resolution) undoAll(changes []task.Entry) error {
	if slices.ContainsFunc(changes, task.Entry.IsLoan) {
		if len(changes) > 1 {
			return op.Errorf(op.NotUndoable,
				"A loan is taken back by itself, or with --since together with all that came after it.")
		}
		loan := s.Store.Loan(changes[0].ID)
		s.Request.Op = op.Merge{
			Undoes: idsOf(changes),
			Of:     op.Comparison{Before: string(loan.After()), After: string(loan.Before())},
		}
		return s.checkNotUndone(changes[0].ID, s.caller)
	}
	undo := op.Undo{Changes: idsOf(changes)}
	for _, entry := range changes {
		undo.Sequences = append(undo.Sequences,
			slices.DeleteFunc(slices.Clone(entry.Changes), func(c op.Change) bool { return !c.MovesSequence() })...)
	}
	s.Request.Op = undo
	s.Explain = func(refusal op.QueryError) *op.QueryError { return s.explainRefusal(refusal, undo.Changes, s.caller) }
	return nil
}

// findChange expands the start of an id, and keeps a user to their own changes.
func (s *resolution) findChange(id op.ID) (task.Entry, error) {
	s.awaitEntry(id)
	switch entry, err := s.History.Find(string(id), s.caller); {
	case err != nil && len(id) == op.IDLength && s.caller.Oversees():
		return task.Entry{ID: id}, nil // the engine may have what the history has not
	case err != nil:
		return entry, unknownChange(id, err)
	case entry.ChangeID == "":
		return entry, op.Errorf(op.UnknownChange, "The call %s changed nothing, so there is nothing to undo.", entry.ID)
	case entry.RedoneBy != "": // it is in force through that change
		redo, err := s.findChange(entry.RedoneBy)
		if err == nil && s.bringsBackSeveral(redo) {
			err = op.Errorf(op.NotUndoable,
				"The change %s was brought back together with others, by %s. Only that can be undone.", entry.ID,
				redo.ID)
		}
		return redo, err
	default:
		return entry, checkUndoable(entry)
	}
}

func (s *resolution) bringsBackSeveral(redo task.Entry) bool {
	for redo.Undoes != "" && redo.AlsoUndoes == nil {
		redo, _ = s.History.Find(string(redo.Undoes), identity.Principal{}) // one that has expired ends the chain
	}
	return redo.AlsoUndoes != nil
}

// checkUndoable lets a change pass that has been undone, as only the engine knows whether its file
// is a backup from before that.
func checkUndoable(entry task.Entry) error {
	if entry.UndoneBy == "" && !entry.CanUndo() && entry.Warning != "" && entry.Outcome != op.Unknown {
		return op.Errorf(op.NotUndoable, "The change %s cannot be undone. %s", entry.ID, entry.Warning)
	}
	return nil
}

// checkNotUndone refuses a change that the history knows to have been undone.
func (r *Resolver) checkNotUndone(change op.ID, caller identity.Principal) error {
	if entry, err := r.History.Find(string(change), caller); err == nil && entry.UndoneBy != "" {
		return op.Errorf(op.NotUndoable,
			"The change %s has already been undone, by %s. To bring it back, undo that one.", entry.ID, entry.UndoneBy)
	}
	return nil
}

func unknownChange(id op.ID, cause error) error {
	if !errors.Is(cause, task.ErrNoEntry) {
		return op.Errorf(op.UnknownChange, "%v", cause)
	}
	return op.Errorf(op.UnknownChange,
		"No change has the id %.64q: it is wrong, or the change has expired. list_history shows the changes.", id)
}

// followToBranch has an undo run where its changes were made, unless the client's calls all run on one branch.
func (s *resolution) followToBranch(changes []task.Entry) error {
	first := changes[0]
	if slices.ContainsFunc(changes, func(e task.Entry) bool { return e.BranchID != first.BranchID }) {
		return op.Errorf(op.NotUndoable,
			"Those changes were made on different branches, so no one transaction can undo them.")
	}
	if s.Request.Branch.Name == "" && first.BranchID != "" {
		if !s.Store.IsPublished(first.BranchID) {
			return op.Errorf(op.UnknownBranch, "The change %s was made on the branch %q, which has been dropped.",
				first.ID, first.Branch)
		}
		s.Request.Branch = op.Target{Name: first.Branch, ID: first.BranchID}
	}
	if err := s.enterBranch(); err != nil {
		return err
	}
	if first.ChangeID != "" && first.BranchID != s.Request.Branch.ID {
		return op.Errorf(op.UnknownChange, "The change %s was not made on the branch %q.", first.ID,
			s.Request.Branch.Name)
	}
	return nil
}

// inOrder sorts changes as the history has them, since two may have ended within one millisecond.
func (s *resolution) inOrder(changes []task.Entry) []task.Entry {
	slices.SortStableFunc(changes, func(a, b task.Entry) int { return a.Time.Compare(b.Time) })
	if len(changes) == 1 {
		return changes
	}
	all, _ := s.writes(task.HistoryFilter{
		BranchID: changes[0].BranchID, Since: changes[0].Time, Until: changes[len(changes)-1].Time,
	})
	if listed := only(all, idsOf(changes)); len(listed) == len(changes) {
		return listed
	}
	return changes
}
