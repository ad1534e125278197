package mcp

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// This file is get_task and cancel_task, for clients that support neither form of tasks.

type toolView struct {
	Success bool        `json:"success"`
	TaskID  op.ID       `json:"taskId"`
	Status  task.Status `json:"status"`
}

func (s *Session) callTaskTool(c *toolCall) (json.RawMessage, error) {
	ctx, wait, view := c.ctx, s.client.Cancel, viewCancelled
	if !c.invocation.Cancel {
		waiting, stop := context.WithTimeout(ctx, c.invocation.Wait)
		defer stop()
		ctx, wait, view = waiting, s.client.Await, viewFollowed
	}
	record, err := c.endOfTask(ctx, c.invocation.Task, wait)
	if err != nil {
		return c.refuse(&op.QueryError{Type: "TaskError", Message: "task_id: " + err.Error()}), nil
	}
	return c.complete(objectResult(view(record))), nil
}

func viewCancelled(record task.Record) json.RawMessage {
	effects := op.Effects{Outcome: op.Unknown} // reported if the deadline passed before the task ended
	if record.End != nil {
		effects = record.End.Effects
	}
	return wire.Marshal(struct {
		toolView
		op.Effects
		StatusMessage string `json:"statusMessage"`
	}{toolView{true, record.ID, record.Status()}, effects, record.Explain()})
}

func viewFollowed(record task.Record) json.RawMessage {
	progress := record.Progress
	if record.Status() == task.Completed {
		progress = new(100.0)
	} else if progress != nil {
		progress = new(math.Round(*progress*1000) / 1000)
	}
	view := wire.Marshal(struct {
		toolView
		StatusMessage string   `json:"statusMessage"`
		ElapsedMS     int64    `json:"elapsedMs"`
		Progress      *float64 `json:"progress"`
		RemoteID      string   `json:"remote_id,omitempty"`
	}{
		toolView{true, record.ID, record.Status()}, record.Explain(),
		record.Elapsed().Milliseconds(), progress, record.RemoteID,
	})

	switch end := record.End; {
	case end == nil:
		return view
	case end.QueryError != nil:
		return withMember(view, "error", wire.Marshal(struct {
			Message string `json:"message"`
			Type    string `json:"errorType"`
			op.Effects
		}{end.QueryError.Message, end.QueryError.Type, end.Effects}))
	case end.Reason != "":
		return withMember(view, "error", wire.Marshal(struct {
			Message string `json:"message"`
			stopData
		}{record.Explain(), stopDataOf(record)}))
	}
	return withMember(view, "result", slices.Concat(resultObject(record)...))
}
