package control

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// patience bounds a cancel that waits for a commit, and the check of one tool.
const patience = time.Minute

// Backend is the daemon that is inspected.
type Backend interface {
	Tree() task.Node
	Live() []task.Record
	List(task.Listing) (task.Page, error)
	Resolve(prefix string) (task.ID, error)
	Task(task.ID) (task.Record, error)
	Cancel(context.Context, task.ID) (task.Record, error)
	Submit(context.Context, task.Call) *task.Watch
	Shutdown()
}

// Server serves the control methods on one connection.
type Server struct {
	Backend Backend
	Status  func() Status

	pending sync.WaitGroup
}

// Handle answers a request in the background.
func (s *Server) Handle(conn *wire.Conn, message wire.Message) {
	s.pending.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		result, err := s.serve(ctx, message)
		conn.Reply(message.ID, wire.Marshal(result), err)
		if message.Method == stopMethod { // after the answer, which the exit would otherwise race
			s.Backend.Shutdown()
		}
	})
}

// Wait returns once every request has been answered.
func (s *Server) Wait() { s.pending.Wait() }

func (s *Server) serve(ctx context.Context, message wire.Message) (any, error) {
	switch message.Method {
	case statusMethod, stopMethod:
		return s.Status(), nil
	case treeMethod:
		status := s.Status()
		return Tree{status.PID, status.Database, status.Socket, s.Backend.Tree()}, nil
	case tasksMethod:
		return with(ctx, message.Params, s.tasks)
	case taskMethod:
		return with(ctx, message.Params, s.task)
	case cancelMethod:
		return with(ctx, message.Params, s.cancel)
	case checkMethod:
		return with(ctx, message.Params, s.check)
	}
	return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "Method not found: " + message.Method}
}

func with[Params, Result any](ctx context.Context, raw json.RawMessage, serve func(context.Context, Params) (Result, error)) (any, error) {
	var params Params
	if err := json.Unmarshal(raw, &params); err != nil {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "Invalid params: " + err.Error()}
	}
	return serve(ctx, params)
}

// tasks puts the running calls that are not stored ahead of the first page.
func (s *Server) tasks(_ context.Context, listing task.Listing) (TaskPage, error) {
	listing.Limit = max(listing.Limit, 1)
	stored, err := s.Backend.List(listing)
	page := TaskPage{Tasks: []Task{}, Next: stored.Next}
	if listing.Cursor == "" && (listing.Status == "" || listing.Status == task.Working) {
		for _, record := range slices.Backward(s.Backend.Live()) {
			if record.End == nil && !record.IsTask() {
				page.Tasks = append(page.Tasks, describe(record))
			}
		}
	}
	for _, record := range stored.Records {
		page.Tasks = append(page.Tasks, describe(record))
	}
	return page, err
}

func (s *Server) find(prefix string) (task.Record, error) {
	prefix = strings.TrimPrefix(prefix, "task/") // as the tree names it
	if prefix == "" {
		return task.Record{}, errors.New("the task id is empty")
	}
	id, err := s.Backend.Resolve(prefix)
	if err != nil {
		return task.Record{}, err
	}
	return s.Backend.Task(id)
}

func (s *Server) task(_ context.Context, params byPrefix) (Task, error) {
	record, err := s.find(params.Prefix)
	t := describe(record)
	t.History = record.History
	if record.End != nil {
		t.Result = record.End.Result
	}
	return t, err
}

func (s *Server) cancel(ctx context.Context, params byPrefix) (Cancellation, error) {
	record, err := s.find(params.Prefix)
	late := record.End != nil
	if err == nil && !late {
		record, err = s.Backend.Cancel(ctx, record.ID)
	}
	return Cancellation{describe(record), late}, err
}

// check returns the mistake that DuckDB finds in SQL without running it, or nil.
func (s *Server) check(ctx context.Context, params checkParams) (*task.Mistake, error) {
	query := task.Query{SQL: params.SQL, Dir: params.Dir, PrepareOnly: true}
	if params.Writes {
		query.Access = task.ReadWrite
	}
	watch := s.Backend.Submit(ctx, task.Call{
		Query: query, Tool: "check", Client: "duckherd check", Arrived: time.Now(), Timeout: patience,
	})
	<-watch.Ended()
	record := watch.Record()
	if record.End.Reason != "" {
		return nil, errors.New(record.Explain())
	}
	return record.End.Mistake, nil
}

func describe(record task.Record) Task {
	t := Task{
		ID: record.ID, Status: record.Status(), StatusMessage: record.Explain(),
		Client: record.Client, Tool: record.Tool, SQL: record.Shown().SQL, CreatedAt: record.Created,
		ElapsedMS: record.Elapsed().Milliseconds(), DeadlineMS: record.Timeout.Milliseconds(), Progress: record.Progress,
	}
	if end := record.End; end != nil {
		t.Reason, t.Outcome, t.StatementsCommitted = end.Reason, end.Outcome, end.Statements
		if end.Mistake != nil {
			t.Error = end.Mistake.Message
		} else if end.Reason == "" {
			t.Progress = new(100.0)
		}
	}
	return t
}
