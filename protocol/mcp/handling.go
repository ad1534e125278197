package mcp

import (
	"encoding/json"

	"github.com/duckherd/duckherd/protocol/tools"
)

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

func (r *request) chooseHandling() (handling, error) {
	mode, background := r.tool.Task, r.invocation.Background
	var asked *struct{ TTL float64 }
	if r.hasLegacyTasks() && r.params.Task != nil && json.Unmarshal(r.params.Task, &asked) != nil {
		return 0, invalidParams("task must be an object, and its ttl a number of milliseconds")
	}
	switch asksForTask := asked != nil; {
	case asksForTask && mode == tools.Never:
		return 0, methodNotFound("%s cannot run as a task: call it without the task parameter", r.tool.Name)
	case asksForTask:
		r.ttl = asked.TTL
		return legacyTask, nil
	case mode == tools.Required && r.hasLegacyTasks():
		return 0, methodNotFound("%s runs only as a task: call it with the task parameter", r.tool.Name)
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
