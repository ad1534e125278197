package mcp

import (
	"encoding/json"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// This file is the tasks of protocol version 2025-11-25.

const pageSize = 100

type legacyView struct {
	commonView
	TTL          int64 `json:"ttl"`
	PollInterval int   `json:"pollInterval"`
}

func viewLegacy(record task.Record) legacyView {
	return legacyView{viewCommon(record), record.Lifetime().Milliseconds(), pollInterval}
}

func relatedTo(id op.ID) meta { return meta{RelatedTask: map[string]op.ID{"taskId": id}} }

// reportUntilEnd keeps reporting a task's progress, and then notifies the client of its end.
func (s *Session) reportUntilEnd(c *toolCall, progress *progress) {
	for {
		select {
		case <-progress.due:
			progress.report()
		case <-c.watch.Ended():
			s.notifier.Notify("notifications/tasks/status", viewLegacy(c.watch.Record()))
			return
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *Session) getTask(r *request) (json.RawMessage, error) {
	record, err := r.findTask(r.params.TaskID)
	if err != nil {
		return nil, lookupError(err)
	}
	view := viewLegacy(record)
	if record.Question != nil && r.elicits() {
		view.Status = inputRequired
	}
	return wire.Marshal(view), nil
}

func (s *Session) taskResult(r *request) (json.RawMessage, error) {
	record, err := r.endOfTask(r.ctx, r.params.TaskID, s.client.Await)
	if err != nil || record.End == nil {
		return nil, lookupError(err) // if the task has not ended, this request was stopped
	}
	result, err := resultOf(record, r.takesLinks())
	if err != nil {
		return nil, err
	}
	return withMember(result, "_meta", wire.Marshal(relatedTo(record.ID))), nil
}

func (s *Session) listTasks(r *request) (json.RawMessage, error) {
	page, err := s.client.List(task.Listing{Cursor: r.params.Cursor, Limit: pageSize, Viewer: r.principal})
	if err != nil {
		return nil, lookupError(err)
	}
	views := make([]legacyView, len(page.Records))
	for i, record := range page.Records {
		views[i] = viewLegacy(record)
	}
	return wire.Marshal(struct {
		Tasks      []legacyView `json:"tasks"`
		NextCursor string       `json:"nextCursor,omitempty"`
	}{views, page.Next}), nil
}

// cancelTask answers only once the cancellation is on disk. If the task commits first, the answer is
// the same error as for any task that has already ended.
func (s *Session) cancelTask(r *request) (json.RawMessage, error) {
	record, err := r.findTask(r.params.TaskID)
	if err != nil {
		return nil, lookupError(err)
	}
	if record.End == nil {
		if record, err = s.client.Cancel(r.ctx, record.ID); err != nil {
			return nil, lookupError(err)
		}
		if record.Status() == task.StatusCancelled {
			return wire.Marshal(viewLegacy(record)), nil
		}
	}
	return nil, invalidParams("the task cannot be cancelled: it is already in the terminal status %q", record.Status())
}
