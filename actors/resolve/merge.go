package resolve

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/branches"
)

// A merge takes a snapshot of its branch, and while it is in force the objects that it took are compared with that.

func (s *resolution) diff(asked op.Diff) error {
	if err := s.enterBranch(); err != nil {
		return err
	}
	var err error
	switch on := s.Request.Branch; {
	case asked.Since != "":
		asked.Of, err = s.compareWithPast(asked.Since, asked.Client)
	case on.ID == "" || asked.Client != "":
		err = op.Errorf("InvalidArguments",
			"Give a branch, or with since a time or the id of a change. Only since takes a client.")
	default:
		folder := s.Store.Folder(on.ID)
		asked.Of, err = folder.Base(s.isInForce)
		asked.Of.Activity = folder.Activity()
	}
	s.Request.Op = asked
	return err
}

func (s *resolution) merge(asked op.Merge) error {
	if access := s.Request.Rights.Access; access != identity.ReadWrite && (access != identity.ReadOnly || !s.InMemory) {
		return op.Errorf("PermissionException", "This client is read-only, so it cannot merge. "+
			"A person can review the branch with duckherd diff %.80s, and merge it with duckherd merge %.80s.",
			asked.Branch, asked.Branch)
	}
	b, err := s.Store.Find(asked.Branch, s.caller)
	if err != nil {
		return err
	}
	if err := s.ready(b.ID); err != nil {
		return err
	}
	folder := s.Store.Folder(b.ID)
	taken, err := s.placeForMerge(b)
	if err != nil {
		return err
	}
	if asked.Of, err = folder.Base(s.isInForce); err != nil {
		return err
	}
	asked.Of.After, asked.Of.Activity, asked.Origin = string(taken), taken.Activity(), folder.Origin()
	s.Request.Op, s.Request.Branch = asked, op.Target{}
	return s.run(op.Snapshot{Dir: string(taken)}, op.Target{Name: b.Name, ID: b.ID})
}

// placeForMerge returns where the snapshot goes that is merged.
func (s *resolution) placeForMerge(b branches.Branch) (branches.Snapshot, error) {
	if s.Request.DryRun {
		return s.draft()
	}
	unlock, err := s.lockForMerge(b)
	if err != nil {
		return "", err
	}
	folder := s.Store.Folder(b.ID)
	folder.Prune(func(merge branches.Merge) bool { return merge.Landed || s.hasLanded(merge) }, s.isInForce)
	taken := folder.NextState()
	s.atEnd = append(s.atEnd, func(record task.Record) {
		defer unlock()
		if merge, noted := taken.Merge(); noted && record.End != nil && record.End.Outcome == op.Committed {
			merge.Landed = true
			_ = taken.NoteMerge(merge) // without the note, the ledger is asked
		} else if !noted || (record.End != nil && record.End.Outcome == op.RolledBack) {
			_ = os.RemoveAll(string(taken)) // or the next merge does
		}
	})
	return taken, nil
}

// lockForMerge keeps a branch from any other merge, which would bring in the same rows again, and from being dropped.
func (s *resolution) lockForMerge(b branches.Branch) (unlock func(), err error) {
	const tidyingUp = 2 * time.Second // as a call that has just been answered may be
	ctx, cancel := context.WithTimeout(s.ctx, tidyingUp)
	defer cancel()
	unlock, err = branches.Lock(ctx, string(s.Store.Folder(b.ID)))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, op.Errorf("TransactionException",
			"A merge of the branch %q is under way, or waits for approval. Try again once that has ended.", b.Name)
	}
	return unlock, err
}

func (s *resolution) isInForce(merge branches.Merge) bool {
	if !merge.Landed && !s.hasLanded(merge) {
		return false
	}
	if entry, err := s.History.Find(string(merge.Change), identity.Principal{}); err == nil {
		return entry.UndoneBy == ""
	}
	return !merge.Undone
}

func (s *resolution) hasLanded(merge branches.Merge) bool {
	if watch, isLive := s.Herd.Watch(merge.Change); isLive {
		end := watch.Record().End
		return end != nil && end.Outcome == op.Committed
	}
	return s.Lookup(merge.Change, merge.Asked).Outcome == op.Committed
}

// noteUndone tells the snapshots of merges that have just been undone, for when the history cannot.
func (s *resolution) noteUndone(changes []op.ID) {
	for _, b := range s.Store.List() {
		for _, state := range s.Store.Folder(b.ID).States() {
			if merge, noted := state.Merge(); noted && slices.Contains(changes, merge.Change) {
				merge.Undone = true
				_ = state.NoteMerge(merge) // as a rule the history knows too
			}
		}
	}
}
