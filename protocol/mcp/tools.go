package mcp

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

type listedTool struct {
	Name        string             `json:"name"`
	Description string             `json:"description,omitempty"`
	InputSchema *jsonschema.Schema `json:"inputSchema"`
	Annotations struct {
		ReadOnly    bool `json:"readOnlyHint"`
		Destructive bool `json:"destructiveHint"`
	} `json:"annotations"`
	Execution struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution,omitzero"`
}

var taskSupport = map[tools.TaskMode]string{
	tools.Never: "forbidden", tools.Auto: "optional", tools.Always: "optional", tools.Required: "required",
}

func (s *Session) listTools(r *request) (json.RawMessage, error) {
	if r.params.Cursor != "" {
		return nil, lookupError(task.ErrBadCursor)
	}
	var result struct {
		Tools []listedTool `json:"tools"`
		*cacheable
	}
	for _, tool := range s.options.Tools.List() {
		listed := listedTool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema()}
		listed.Annotations.ReadOnly, listed.Annotations.Destructive = tool.ReadOnly, tool.Destructive
		if r.hasLegacyTasks() {
			listed.Execution.TaskSupport = taskSupport[tool.Task]
		}
		result.Tools = append(result.Tools, listed)
	}
	if r.modern {
		result.cacheable = s.cacheable()
	}
	return r.complete(wire.Marshal(result)), nil
}

// followTools calls notify after each change of the tools, until ctx ends.
func (s *Session) followTools(ctx context.Context, changed <-chan struct{}, notify func()) {
	for {
		select {
		case <-changed:
			changed = s.options.Tools.Changed()
			notify()
		case <-ctx.Done():
			return
		}
	}
}

// handling is how a tool call is answered.
type handling int

const (
	inline handling = iota
	// promotable is inline, unless the call is slow: then as extensionTask.
	promotable
	extensionTask
	legacyTask
	// backgroundTask is a tool result that holds a task's id.
	backgroundTask
)

func (s *Session) prepareCall(r *request) (err error) {
	if r.tool, err = s.options.Tools.Find(r.params.Name); err != nil {
		return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: err.Error()}
	}
	if r.invocation, err = r.tool.Invoke(r.params.Arguments); err != nil && !errors.As(err, &r.mistake) {
		return err
	}
	r.timeouts.argument, r.answersStops = r.invocation.Timeout, true
	if r.tool.Timeout > 0 {
		r.timeouts.tool = &r.tool.Timeout
	}
	r.handling, err = r.chooseHandling()
	return err
}

func (r *request) chooseHandling() (handling, error) {
	mode, background := r.tool.Task, r.invocation.Background
	var asked *struct{ TTL float64 }
	if r.hasLegacyTasks() && r.params.Task != nil && json.Unmarshal(r.params.Task, &asked) != nil {
		return 0, invalidParams("task must be an object, and its ttl a number of milliseconds")
	}
	switch asksForTask := asked != nil; {
	case asksForTask && mode == tools.Never:
		return 0, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: r.tool.Name + " cannot run as a task: call it without the task parameter"}
	case asksForTask:
		r.ttl = asked.TTL
		return legacyTask, nil
	case mode == tools.Required && r.hasLegacyTasks():
		return 0, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: r.tool.Name + " runs only as a task: call it with the task parameter"}
	case mode == tools.Required && r.modern && !r.extension && !background:
		return 0, missingExtension()
	case mode == tools.Never || r.mistake != nil:
		return inline, nil
	case r.extension && mode == tools.Auto && !background:
		return promotable, nil
	case r.extension:
		return extensionTask, nil
	case background || mode == tools.Required:
		return backgroundTask, nil
	}
	return inline, nil
}

// runsQuery reports whether the request gets a task actor.
func (r *request) runsQuery() bool {
	return r.tool != nil && (r.handling == legacyTask || (r.mistake == nil && !r.invocation.AboutTask))
}

func (s *Session) callTool(r *request) (json.RawMessage, error) {
	switch {
	case r.watch != nil:
		return s.followCall(r)
	case r.mistake != nil:
		return r.complete(mistakeResult(r.mistake, task.Effects{Outcome: task.RolledBack})), nil
	}
	return s.callTaskTool(r)
}
