package mcp

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"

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
	Meta map[string]int `json:"_meta"`
}

var taskSupport = map[tools.TaskMode]string{
	tools.Never: "forbidden", tools.Auto: "optional", tools.Always: "optional", tools.Required: "required",
}

func (s *Session) listTools(r *request) (json.RawMessage, error) {
	var list []listedTool
	for _, tool := range r.tools.List() {
		listed := listedTool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema(),
			Meta: toolMeta(r.tools.MaxChars),
		}
		listed.Annotations.ReadOnly, listed.Annotations.Destructive = tool.ReadOnly, tool.Destructive
		if r.hasLegacyTasks() {
			listed.Execution.TaskSupport = taskSupport[tool.Task]
		}
		list = append(list, listed)
	}
	return r.listing("tools", wire.Marshal(list), s.cacheable())
}

// AnnounceTools tells a client that has sent initialize that its tools file has changed.
func (s *Session) AnnounceTools() {
	for _, list := range []tools.List{tools.ToolList, tools.PromptList, tools.ResourceList} {
		s.notifier.Notify(listChanged(list), nil)
	}
}

func listChanged(list tools.List) string { return "notifications/" + string(list) + "/list_changed" }
