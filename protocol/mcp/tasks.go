package mcp

import (
	"context"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// pollInterval is what clients are asked to keep between polls, in milliseconds.
const pollInterval = 500

// findTask returns the task that a request names. These are reported as not found: a plain call,
// another user's task, and, for a sandboxed client, a task that ran without a sandbox.
func (r *request) findTask(id op.ID) (task.Record, error) {
	record, err := r.session.client.Task(id)
	outOfReach := record.Unconfined && !r.tools.Reach.Everywhere
	if err == nil && (!record.IsTask() || outOfReach || !r.principal.MayTouch(record.Principal)) {
		return task.Record{}, task.ErrNotFound
	}
	return record, err
}

// waitFunc is [Client.Await] or [Client.Cancel].
type waitFunc func(context.Context, op.ID) (task.Record, error)

// endOfTask finds a task, and calls wait unless the task has already ended.
func (r *request) endOfTask(ctx context.Context, id op.ID, wait waitFunc) (task.Record, error) {
	record, err := r.findTask(id)
	if err != nil || record.End != nil {
		return record, err
	}
	return wait(ctx, id)
}

// commonView has the fields of a task that both families of versions share.
type commonView struct {
	TaskID        op.ID       `json:"taskId"`
	Status        task.Status `json:"status"`
	StatusMessage string      `json:"statusMessage"`
	CreatedAt     string      `json:"createdAt"`
	LastUpdatedAt string      `json:"lastUpdatedAt"`
}

func viewCommon(record task.Record) commonView {
	stamp := func(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }
	message := record.Explain()
	if record.End != nil && record.End.QueryError != nil { // some hosts never ask for the result of a failed task
		message = "error: " + record.End.QueryError.Message
	}
	return commonView{record.ID, record.Status(), message, stamp(record.Created), stamp(record.Updated)}
}
