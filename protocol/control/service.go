package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// patience bounds the wait for a cancellation, a decision, or a call that a command makes for itself.
const patience = time.Minute

// Daemon is the daemon that is inspected.
type Daemon interface {
	Status() Status
	Tree() task.Node
	Pulse(since int64) task.Pulse
	// Changed returns a channel that is closed once [task.Pulse.Notices] differs from notices.
	Changed(notices uint64) <-chan struct{}

	Submit(context.Context, task.Call) *task.Watch
	Live() []task.Record
	List(task.Listing) (task.Page, error)
	Resolve(prefix string) (op.ID, error)
	Task(op.ID) (task.Record, error)
	Cancel(context.Context, op.ID) (task.Record, error)
	Decide(context.Context, op.ID, task.Decided) (task.Record, error)

	History(task.HistoryFilter) ([]task.Entry, error)
	Entry(prefix string, caller identity.Principal) (task.Entry, error)

	// Lend returns once the database file is free, and leaves it so until ctx ends.
	// kept is the folder in which it has kept the state from before the loan, if there was room.
	Lend(context.Context, task.Loan) (kept string, _ error)
	Shutdown()
}

// Service inspects and steers a daemon for one caller, over any transport.
type Service struct {
	Daemon Daemon
	Caller identity.Principal
	// Reach is the files that the caller's undos may put back.
	Reach identity.Reach
}

// callerAs returns the caller, under the name of a command if it has none of its own.
func (s Service) callerAs(command string) identity.Principal {
	caller := s.Caller
	caller.Name = cmp.Or(caller.Name, "duckherd "+command)
	return caller
}

// Stop starts the daemon's shutdown, if the caller may do that. It does not wait for the exit.
func (s Service) Stop() {
	if s.Caller.Oversees() {
		s.Daemon.Shutdown()
	}
}

func (s Service) status() Status { return s.Daemon.Status() }

// Tree returns the supervision tree, with the calls and clients that the caller may touch.
func (s Service) Tree() Tree {
	status := s.status()
	return Tree{status.PID, status.Database, status.Socket, s.Daemon.Tree().SeenBy(s.Caller)}
}

// Tasks returns a page of tasks, newest first. The running calls that are not
// stored come ahead of the first page.
func (s Service) Tasks(_ context.Context, listing task.Listing) (TaskPage, error) {
	listing.Limit, listing.Viewer = max(listing.Limit, 1), s.Caller
	stored, err := s.Daemon.List(listing)
	page := TaskPage{Tasks: []Task{}, Next: stored.Next}
	if listing.Cursor == "" && (listing.Status == "" || listing.Status == task.Working) {
		for _, record := range slices.Backward(s.Daemon.Live()) {
			if record.End == nil && !record.IsTask() && s.Caller.MayTouch(record.Principal) {
				page.Tasks = append(page.Tasks, describe(record))
			}
		}
	}
	for _, record := range stored.Records {
		page.Tasks = append(page.Tasks, describe(record))
	}
	return page, err
}

func (s Service) find(prefix string) (task.Record, error) {
	prefix = strings.TrimPrefix(prefix, "task/") // as the tree names it
	if prefix == "" {
		return task.Record{}, errors.New("the task id is empty")
	}
	id, err := s.Daemon.Resolve(prefix)
	var record task.Record
	if err == nil {
		record, err = s.Daemon.Task(id)
	}
	if !s.Caller.MayTouch(record.Principal) { // this also hides an error about an ambiguous id
		return task.Record{}, task.ErrNotFound
	}
	return record, err
}

// Task returns a task with its history and result.
func (s Service) Task(_ context.Context, asked byPrefix) (Task, error) {
	record, err := s.find(asked.Prefix)
	t := describe(record)
	t.History = record.History
	if record.End != nil {
		t.Result = record.End.Result
	}
	return t, err
}

// Cancel cancels a call or a task.
func (s Service) Cancel(ctx context.Context, asked byPrefix) (Cancellation, error) {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	record, err := s.find(asked.Prefix)
	late := record.End != nil
	if err == nil && !late {
		record, err = s.Daemon.Cancel(ctx, record.ID)
	}
	return Cancellation{describe(record), late}, err
}

func describe(record task.Record) Task {
	t := Task{
		ID: record.ID, Status: record.Status(), StatusMessage: record.Explain(),
		Client: record.Client, Caller: record.Principal, Tool: record.Tool,
		SQL: record.Shown().SQL, CreatedAt: record.Created,
		ElapsedMS: record.Elapsed().Milliseconds(), DeadlineMS: record.Deadline().Milliseconds(),
		Progress: record.Progress, RemoteID: record.RemoteID,
	}
	if end := record.End; end != nil {
		t.Reason, t.Outcome, t.StatementsCommitted = end.Reason, end.Outcome, end.Statements
		if end.QueryError != nil {
			t.Error = end.QueryError.Message
		} else if end.Reason == "" {
			t.Progress = new(100.0)
		}
	}
	return t
}

// request returns an operation that reads, with the caller's rights.
func (s Service) request(operation op.Operation) op.Request {
	return op.Request{Op: operation, Rights: identity.Rights{Dir: s.Caller.Cwd, Reach: s.Reach}}
}

// write returns an operation that may write all that the daemon allows.
func (s Service) write(operation op.Operation, dryRun bool) op.Request {
	request := s.request(operation)
	request.Rights.Access, request.Rights.WritesBranches, request.DryRun = identity.ReadWrite, true, dryRun
	if s.status().ReadOnly {
		request.Rights.Access = identity.ReadOnly
	}
	return request
}

// run makes a call for the caller, under the name of a command, and waits for its end.
func (s Service) run(ctx context.Context, command string, timeout time.Duration, request op.Request) task.Record {
	return s.runCall(ctx, task.Call{Request: request, Tool: command, Timeout: timeout})
}

func (s Service) runCall(ctx context.Context, call task.Call) task.Record {
	call.Principal, call.Arrived = s.callerAs(call.Tool), time.Now()
	watch := s.Daemon.Submit(ctx, call)
	<-watch.Ended()
	return watch.Record()
}

func failureOf(record task.Record) error {
	switch {
	case record.End.QueryError != nil:
		return record.End.QueryError
	case record.End.Reason != "":
		return errors.New(record.Explain())
	}
	return nil
}

// personsTimeout bounds work that a person has asked for, and can cancel.
const personsTimeout = time.Hour

// resultOf decodes the result of a call, or returns why it has none.
func resultOf[Result any](record task.Record) (result Result, err error) {
	if err = failureOf(record); err == nil {
		err = json.Unmarshal(record.End.Result, &result)
	}
	return result, err
}
