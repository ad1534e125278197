package mcp

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/duckherd/duckherd/actors/task"
)

// Writes is the part of a daemon that keeps the history, and takes approvals.
type Writes interface {
	History(task.HistoryFilter) ([]task.Entry, error)
	// Watch finds a call for as long as it is live.
	Watch(task.ID) (*task.Watch, bool)
	// Decide answers a call's question, and waits for what comes of it.
	Decide(context.Context, task.ID, task.Decided) (task.Record, error)
}

func (s *Session) listHistory(r *request) (json.RawMessage, error) {
	var (
		filter  = *r.invocation.History
		entries []task.Entry
		err     error
	)
	if filter.Caller = r.principal; s.options.Writes != nil {
		entries, err = s.options.Writes.History(filter)
	}
	if err == nil {
		return r.complete(objectResult(r.tools.HistoryPage(entries))), nil
	}
	mistake := &task.Mistake{Type: task.HistoryError, Message: err.Error()}
	if errors.Is(err, task.ErrNoEntry) {
		mistake.Message = "before: " + mistake.Message
	}
	return r.complete(mistakeResult(mistake, task.NothingWritten)), nil
}
