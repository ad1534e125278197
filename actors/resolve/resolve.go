// Package resolve looks up what a request names before a back end is given it: a branch,
// a past change, or a time. It turns those into ids and snapshots, which it has the
// engines make through calls of its own. It runs off the actors, and so may block.
package resolve

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/branches"
)

// Herd is the tree in which the resolver's own calls run.
type Herd interface {
	Submit(context.Context, task.Call) *task.Watch
	Watch(op.ID) (*task.Watch, bool)
	// StopBranch returns once a branch that has been dropped has no call and no engine.
	StopBranch(op.ID)
}

// History is the past calls.
type History interface {
	List(task.HistoryFilter) ([]task.Entry, error)
	Find(prefix string, caller identity.Principal) (task.Entry, error)
	// Began is when the first call was recorded.
	Began() time.Time
}

// Resolver is safe for concurrent use.
type Resolver struct {
	Herd    Herd
	History History
	Store   branches.Store
	Backend op.Capabilities
	// Lookup finds out what became of a merge whose daemon died.
	Lookup task.Lookup
	// WorkDir returns the work folder of a branch's engine.
	WorkDir func(branch op.ID) string
	// InMemory says that the main database is :memory:, which any client may write.
	InMemory bool
	// HistoryTTL is how long calls are kept, and so how far back the past is known.
	HistoryTTL time.Duration
}

// resolution is one request as it is being resolved.
type resolution struct {
	*Resolver
	task.Resolution
	ctx    context.Context
	caller identity.Principal
	// atEnd has what is done once the call is over, the last first.
	atEnd []func(task.Record)
}

// Resolve returns a request as its engine must be given it, or the end that its call gets instead.
func (r *Resolver) Resolve(ctx context.Context, request op.Request) task.Resolution {
	s := &resolution{Resolver: r, ctx: ctx, caller: request.Rights.Caller}
	s.Request = request
	if err := s.resolve(); err != nil {
		s.End = endOf(err)
	}
	if s.atEnd != nil {
		s.Done = func(record task.Record) {
			for _, do := range slices.Backward(s.atEnd) {
				do(record)
			}
		}
	}
	return s.Resolution
}

func (s *resolution) resolve() error {
	if refusal := s.Backend.Refusal(s.Request); refusal != nil {
		return refusal
	}
	switch operation := s.Request.Op.(type) {
	case op.CreateBranch:
		return s.create(operation)
	case op.DropBranch:
		return s.drop(operation)
	case op.ListBranches:
		return s.list()
	case op.Merge:
		return s.merge(operation)
	case op.Diff:
		return s.diff(operation)
	case op.Undo:
		return s.undo(operation)
	}
	return s.enterBranch()
}

// answer ends the call with a result.
func (s *resolution) answer(result any) error {
	encoded, err := json.Marshal(result)
	s.End = &task.End{Result: encoded, Effects: op.Effects{Outcome: op.Committed}}
	return err
}

// stopped is the error of a call of the resolver's own that was stopped.
type stopped struct{ end task.End }

func (s stopped) Error() string { return string(s.end.Reason) }

func endOf(err error) *task.End {
	if stop, ok := errors.AsType[stopped](err); ok {
		return &task.End{Reason: stop.end.Reason, Detail: stop.end.Detail}
	}
	if own, ok := errors.AsType[*op.QueryError](err); ok {
		return &task.End{QueryError: own}
	}
	return &task.End{QueryError: &op.QueryError{Type: "IOException", Message: err.Error()}}
}

// run makes a call of the resolver's own, with the caller's rights, and waits until it has ended.
func (s *resolution) run(operation op.Operation, on op.Target) error {
	const longest = 24 * time.Hour // it is stopped with the call that it serves
	watch := s.Herd.Submit(s.ctx, task.Call{
		Request: op.Request{Op: operation, Rights: s.Request.Rights, Branch: on}, Tool: "branch",
		Principal: s.caller, Arrived: time.Now(), Timeout: longest,
	})
	<-watch.Ended()
	switch end := watch.Record().End; {
	case end.QueryError != nil:
		return end.QueryError
	case end.Reason != "":
		return stopped{*end}
	}
	return nil
}

// draft returns the place of a snapshot that lasts as long as the call.
func (s *resolution) draft() (branches.Snapshot, error) {
	dir, release, err := s.Store.Draft(s.ctx)
	if err == nil {
		s.atEnd = append(s.atEnd, func(task.Record) { release() })
	}
	return branches.Snapshot(dir), err
}
