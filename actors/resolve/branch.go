package resolve

import (
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/branches"
)

// FindBranch returns the id of the branch that a caller means by a name, or "" for the main database.
func (r *Resolver) FindBranch(name string, caller identity.Principal) (op.ID, error) {
	if strings.EqualFold(name, branches.Main) {
		return "", nil
	}
	b, err := r.Store.Find(name, caller)
	return b.ID, err
}

// Branches describes every branch as a node of the tree, in the state of one that has no engine.
func (r *Resolver) Branches() map[op.ID]task.Node {
	nodes := map[op.ID]task.Node{}
	for _, b := range r.Store.List() {
		nodes[b.ID] = task.Node{Name: "branch/" + b.Name, State: "released", Children: []task.Node{}}.OwnedBy(b.Owner)
	}
	return nodes
}

// enterBranch readies the request's branch, if it has one, for a call on its engine.
func (s *resolution) enterBranch() error {
	target := &s.Request.Branch
	if !target.Fixed && strings.EqualFold(target.Name, branches.Main) {
		*target = op.Target{}
	}
	if target.Name == "" {
		return nil
	}
	if target.ID == "" {
		b, err := s.findOrMake(*target)
		if err != nil {
			return err
		}
		target.Name, target.ID = b.Name, b.ID
	}
	return s.ready(target.ID)
}

func (s *resolution) findOrMake(target op.Target) (branches.Branch, error) {
	b, err := s.Store.Find(target.Name, s.caller)
	if !target.Fixed || !isType(err, op.UnknownBranch) {
		return b, err
	}
	unlock, err := branches.Lock(s.ctx, s.Store.Dir) // so that calls which come together make one copy
	if err != nil {
		return b, err
	}
	defer unlock()
	if err := s.run(op.CreateBranch{Name: target.Name}, op.Target{}); err != nil && !isType(err, op.BranchExists) {
		return b, err
	}
	return s.Store.Find(target.Name, s.caller)
}

func isType(err error, kind string) bool {
	own, ok := errors.AsType[*op.QueryError](err)
	return ok && own.Type == kind
}

// ready gives a branch its database, and in each daemon its copies of herd_scratch and of attached databases.
func (s *resolution) ready(id op.ID) error {
	if err := s.Store.Folder(id).Use(s.ctx); err != nil {
		return err
	}
	work := s.WorkDir(id)
	if _, err := os.Stat(work); err == nil {
		return nil
	}
	unlock, err := branches.Lock(s.ctx, string(s.Store.Folder(id).Data()))
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(work); err == nil {
		return nil
	}
	// A branch is of use even while the main database cannot be opened.
	if err := s.run(op.Snapshot{Companions: work}, op.Target{}); s.ctx.Err() != nil {
		return err
	}
	return os.MkdirAll(work, 0o700)
}

func (s *resolution) create(asked op.CreateBranch) error {
	b, err := branches.New(asked.Name, s.caller)
	if err != nil {
		return err
	}
	if _, err := s.Store.Own(b.Name, s.caller); err == nil {
		return branches.Exists(b.Name)
	}
	snapshot := op.Snapshot{Companions: s.WorkDir(b.ID)}
	s.Request.Branch = op.Target{}
	if asked.At != "" {
		past, err := s.spanSince(asked.At, "", true)
		if err != nil {
			return err
		}
		if snapshot.Past, err = s.wayBack(past); err != nil {
			return err
		}
		b.At = past.start.UTC()
	}
	s.Store.Sweep()
	folder := s.Store.Folder(b.ID)
	unlock, err := branches.Lock(s.ctx, string(folder))
	if err != nil {
		return err
	}
	s.atEnd = append(s.atEnd, func(task.Record) {
		unlock()
		if !s.Store.IsPublished(b.ID) {
			s.remove(b.ID)
		}
	})
	snapshot.Dir, snapshot.Origin = string(folder.NextState()), folder.Origin()
	snapshot.Publish, err = json.Marshal(b)
	s.Request.Op = snapshot
	return err
}

// remove frees the room of a branch that does not exist.
func (s *resolution) remove(id op.ID) {
	_ = os.RemoveAll(s.WorkDir(id)) // or it goes with the daemon
	s.Store.Sweep()
}

func (s *resolution) drop(asked op.DropBranch) error {
	b, err := s.Store.Find(asked.Name, s.caller)
	if err != nil {
		return err
	}
	described := s.describe(b)
	isOwn := !s.caller.IsLocal() || b.Owner.Name == s.caller.Name
	if !isOwn && s.Request.Rights.Access != identity.ReadWrite && (described.Changes > 0 || s.HistoryTTL == 0) {
		return op.Errorf("PermissionException", "The branch %q has the work of %.80q, and this client is read-only. "+
			"A person can drop it with duckherd branch drop.", b.Name, b.Owner.Name)
	}
	unlock, err := s.lockForMerge(b)
	if err != nil {
		return err
	}
	err = s.Store.Unpublish(b)
	if err == nil {
		s.Herd.StopBranch(b.ID)
	}
	unlock()
	if err != nil {
		return err
	}
	s.remove(b.ID)
	return s.answer(op.BranchAnswer{Success: true, Branch: described, Dropped: true})
}

func (s *resolution) list() error {
	list := op.BranchList{Success: true, Branches: []op.Branch{}}
	for _, b := range s.Store.List() {
		if s.caller.MayTouch(b.Owner) {
			list.Branches = append(list.Branches, s.describe(b))
		}
	}
	return s.answer(list)
}

func (s *resolution) describe(b branches.Branch) op.Branch {
	folder, described := s.Store.Folder(b.ID), b.Describe(s.caller)
	described.Bytes = folder.Size()
	if folder.IsInUse() {
		writes, _ := s.writes(task.HistoryFilter{BranchID: b.ID, Since: b.Created}) // it is worth showing without
		described.Changes = len(standing(writes))
	}
	for _, state := range folder.States() {
		if merge, noted := state.Merge(); noted && s.isInForce(merge) {
			described.Merged = merge.Change
		}
	}
	return described
}
