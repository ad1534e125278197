package mcp

import (
	"context"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"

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
	Meta toolMeta `json:"_meta"`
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
	for _, tool := range r.tools.List() {
		listed := listedTool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema(), Meta: toolMetaFor(r.tools.MaxChars())}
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

// AnnounceTools tells a client that has sent initialize that its tools have changed.
func (s *Session) AnnounceTools() { s.news.Notify("notifications/tools/list_changed", nil) }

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
