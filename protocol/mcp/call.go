package mcp

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// toolCall is a request that is a tools/call.
type toolCall struct {
	*request
	tool       *tools.Tool
	invocation tools.Invocation
	// queryErr is what is wrong with the arguments, or nil.
	queryErr *op.QueryError
	handling handling
	// recovering is set if the call already ran on a daemon that died, and only its answer is wanted.
	recovering bool
	// ttl is how long the client asked to keep its task, in milliseconds, or zero.
	ttl float64
	// watch is set once the call has been submitted, or found again.
	watch *task.Watch
}

func (s *Session) prepareCall(r *request) error {
	tool, err := r.tools.Find(r.params.Name)
	if err != nil {
		// The original error is kept, because HTTP chooses its status code from it.
		return errors.Join(&jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: err.Error()}, err)
	}
	c := &toolCall{request: r, tool: tool}
	c.invocation, c.queryErr = tool.Invoke(r.params.Arguments)
	r.call = c
	r.answersWhenStopped = c.invocation.History == nil
	r.timeouts.argument = c.invocation.Timeout
	if tool.Timeout > 0 {
		r.timeouts.tool = &tool.Timeout
	}
	c.handling, err = c.chooseHandling()
	return err
}

// runsQuery reports whether the request is a tool call that gets a task actor.
func (r *request) runsQuery() bool {
	c := r.call
	switch {
	case c == nil || c.recovering || c.isRetry():
		return false
	case c.handling == legacyTask: // such a call becomes a task even if its arguments are wrong
		return true
	}
	return c.queryErr == nil && !c.invocation.AboutTask && c.invocation.History == nil
}

func (s *Session) submit(c *toolCall) {
	call := task.Call{
		Request: c.invocation.Request, Text: c.invocation.Text, QueryError: c.queryErr,
		Tool: c.tool.Name, Principal: c.principal, Trace: c.trace(), Approval: c.approval(),
		Arrived: c.arrived, Timeout: c.timeout(), Margin: c.margin(),
	}
	call.Request.Caps.Brief = call.Request.Caps.Brief && s.options.Brief
	isAwaited := c.handling == inline || c.handling == promotable // a task's result may never be fetched
	call.Request.WarnOnce = call.Request.WarnOnce && s.options.WarnOnce && isAwaited
	call.Request.Longest, call.Request.Caps.Chars = call.Timeout, c.fitHost(call.Request.Caps.Chars)
	if c.handling != inline {
		call.Request.Longest = max(call.Timeout, c.taskTimeout())
	}
	if c.handling != inline && c.handling != promotable {
		call.Background = new(c.keep())
	}
	if forwarder, ok := c.to.(*connResponder); ok && s.options.Forwarded {
		call.ID = op.NewID()
		call.OnCommit = forwarder.onCommit(call.ID)
	}
	c.watch = s.client.Submit(c.ctx, call)
	if !c.modern && c.elicits() {
		go s.elicitUntilEnd(c)
	}
}

func (c *toolCall) keep() task.Keep {
	keep := task.Keep{TTL: c.session.options.TaskTTL, Timeout: c.taskTimeout()}
	if c.ttl > 0 {
		keep.TTL, keep.FromCreation = min(keep.TTL, task.Milliseconds(max(c.ttl, 1))), true
	}
	return keep
}

func (s *Session) callTool(r *request) (json.RawMessage, error) {
	switch c := r.call; {
	case c.watch != nil:
		return s.followCall(c)
	case c.isRetry():
		return s.retry(c)
	case c.queryErr != nil:
		return c.refuse(c.queryErr), nil
	case c.invocation.History != nil:
		return s.listHistory(c)
	default:
		return s.callTaskTool(c)
	}
}

// followCall waits until the call ends or becomes a task. It does not watch the request's context: the
// call's actor does that, because only it knows whether a stopped call committed.
func (s *Session) followCall(c *toolCall) (json.RawMessage, error) {
	var promote <-chan time.Time
	if c.handling == promotable {
		promote = time.After(s.options.TaskAfter - time.Since(c.arrived))
	}
	progress := newProgress(c)
	for {
		select {
		case <-promote:
			s.client.Keep(c.watch.Record().ID, c.keep())
		case <-c.asked():
			return s.suspend(c)
		case <-progress.due:
			progress.report()
		case <-c.watch.Stored():
			return s.returnHandle(c, progress), nil
		case <-c.watch.Ended():
			if c.watch.IsStored() {
				return s.returnHandle(c, progress), nil
			}
			return c.finalAnswer(c.watch.Record())
		}
	}
}

func (c *toolCall) finalAnswer(record task.Record) (json.RawMessage, error) {
	if queryErr := record.End.QueryError; queryErr != nil && c.handling == legacyTask {
		return nil, queryErr // a client that asked for a task cannot read a tool result here
	}
	if record.End.Result != nil && c.invocation.Bare {
		return c.complete(objectResult(record.End.Result)), nil
	}
	result, err := resultOf(record, c.takesLinks())
	if err != nil {
		return nil, err
	}
	return c.complete(result), nil
}

// returnHandle returns the handle of a task that is on disk.
func (s *Session) returnHandle(c *toolCall, progress *progress) json.RawMessage {
	record := c.watch.Record()
	record.End = nil // a new task is reported as working, even if it has already ended
	c.afterAnswer = func(sent bool) {
		switch {
		case !sent: // the client never got the handle, so nobody could follow the task
			_, _ = s.client.Cancel(s.ctx, record.ID)
		case c.handling == legacyTask:
			s.reportUntilEnd(c, progress)
		}
	}
	switch c.handling {
	case legacyTask:
		return wire.Marshal(struct {
			Task legacyView `json:"task"`
			Meta meta       `json:"_meta"`
		}{viewLegacy(record), relatedTo(record.ID)})
	case backgroundTask:
		return c.complete(objectResult(wire.Marshal(toolView{Success: true, TaskID: record.ID, Status: task.Working})))
	}
	return c.typed("task", viewExtension(record))
}
