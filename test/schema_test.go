package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/duckherd/duckherd/test/drive"
)

// schemaDir, if set, holds MCP's official schemas. Every message that any test
// receives is then checked against the definition of its kind.
var schemaDir = os.Getenv("DUCKHERD_TEST_SCHEMAS")

const (
	legacySchema    = "mcp-2025-11-25.schema.json"
	modernSchema    = "mcp-2026-07-28.schema.json"
	extensionSchema = "ext-tasks.schema.json"
)

type definition struct{ file, name string }

// definitions maps a request's or a notification's method to its result or itself.
var definitions = map[bool]map[string]definition{
	false: {
		"resources/list":                       {legacySchema, "ListResourcesResult"},
		"resources/templates/list":             {legacySchema, "ListResourceTemplatesResult"},
		"resources/read":                       {legacySchema, "ReadResourceResult"},
		"prompts/list":                         {legacySchema, "ListPromptsResult"},
		"prompts/get":                          {legacySchema, "GetPromptResult"},
		"completion/complete":                  {legacySchema, "CompleteResult"},
		"notifications/prompts/list_changed":   {legacySchema, "PromptListChangedNotification"},
		"notifications/resources/list_changed": {legacySchema, "ResourceListChangedNotification"},

		"initialize":                       {legacySchema, "InitializeResult"},
		"ping":                             {legacySchema, "EmptyResult"},
		"tools/list":                       {legacySchema, "ListToolsResult"},
		"tools/call":                       {legacySchema, "CallToolResult"},
		"task":                             {legacySchema, "CreateTaskResult"},
		"tasks/get":                        {legacySchema, "GetTaskResult"},
		"tasks/result":                     {legacySchema, "CallToolResult"},
		"tasks/list":                       {legacySchema, "ListTasksResult"},
		"tasks/cancel":                     {legacySchema, "CancelTaskResult"},
		"elicitation/create":               {legacySchema, "ElicitRequest"},
		"notifications/cancelled":          {legacySchema, "CancelledNotification"},
		"notifications/progress":           {legacySchema, "ProgressNotification"},
		"notifications/tasks/status":       {legacySchema, "TaskStatusNotification"},
		"notifications/tools/list_changed": {legacySchema, "ToolListChangedNotification"},
		"error":                            {legacySchema, "JSONRPCErrorResponse"},
	},
	true: {
		"resources/list":                       {modernSchema, "ListResourcesResult"},
		"resources/templates/list":             {modernSchema, "ListResourceTemplatesResult"},
		"resources/read":                       {modernSchema, "ReadResourceResult"},
		"prompts/list":                         {modernSchema, "ListPromptsResult"},
		"prompts/get":                          {modernSchema, "GetPromptResult"},
		"completion/complete":                  {modernSchema, "CompleteResult"},
		"notifications/prompts/list_changed":   {modernSchema, "PromptListChangedNotification"},
		"notifications/resources/list_changed": {modernSchema, "ResourceListChangedNotification"},

		"server/discover":                  {modernSchema, "DiscoverResult"},
		"ping":                             {modernSchema, "Result"},
		"tools/list":                       {modernSchema, "ListToolsResult"},
		"tools/call":                       {modernSchema, "CallToolResult"},
		"subscriptions/listen":             {modernSchema, "SubscriptionsListenResult"},
		"input_required":                   {modernSchema, "InputRequiredResult"},
		"task":                             {extensionSchema, "CreateTaskResult"},
		"tasks/get":                        {extensionSchema, "GetTaskResult"},
		"tasks/update":                     {extensionSchema, "UpdateTaskResult"},
		"tasks/cancel":                     {extensionSchema, "CancelTaskResult"},
		"notifications/cancelled":          {modernSchema, "CancelledNotification"},
		"notifications/tasks":              {extensionSchema, "TaskStatusNotification"},
		"notifications/progress":           {modernSchema, "ProgressNotification"},
		"notifications/tools/list_changed": {modernSchema, "ToolListChangedNotification"},
		"notifications/subscriptions/acknowledged": {modernSchema, "SubscriptionsAcknowledgedNotification"},
		"error":        {modernSchema, "JSONRPCErrorResponse"},
		"error -32021": {modernSchema, "MissingRequiredClientCapabilityError"},
		"error -32022": {modernSchema, "UnsupportedProtocolVersionError"},
	},
}

var resolved sync.Map // definition → *jsonschema.Resolved

func checkSchema(modern bool, method string, message drive.Message) error {
	if schemaDir == "" || len(message.Line) > 64<<10 {
		return nil
	}
	kind, subject := method, []byte(message.Result)
	var created struct {
		Task       json.RawMessage
		ResultType string
	}
	switch {
	case message.Error != nil:
		kind, subject = "error", message.Line
		if special := fmt.Sprint("error ", message.Error.Code); definitions[true][special].name != "" {
			kind, modern = special, true
		}
	case message.Method != "":
		kind, subject = message.Method, message.Line
	case method == "":
		kind = "ping" // the answer to a line that a test wrote by hand
	case json.Unmarshal(subject, &created) == nil && (created.Task != nil || created.ResultType == "task"):
		kind = "task"
	case created.ResultType == "input_required":
		kind = created.ResultType
	}
	d, known := definitions[modern][kind]
	if !known {
		return fmt.Errorf("no schema is known for %s", message.Line)
	}
	schema, err := d.resolve()
	if err != nil {
		return err
	}
	var instance any
	if err := json.Unmarshal(subject, &instance); err != nil {
		return err
	}
	if err := schema.Validate(instance); err != nil {
		return fmt.Errorf("not a %s: %w\n%s", d.name, err, message.Line)
	}
	return nil
}

func (d definition) resolve() (*jsonschema.Resolved, error) {
	if schema, ok := resolved.Load(d); ok {
		return schema.(*jsonschema.Resolved), nil
	}
	content, err := os.ReadFile(filepath.Join(schemaDir, d.file))
	if err != nil {
		return nil, err
	}
	var whole jsonschema.Schema
	if err := json.Unmarshal(content, &whole); err != nil {
		return nil, err
	}
	schema, err := (&jsonschema.Schema{Defs: whole.Defs, Ref: "#/$defs/" + d.name}).Resolve(nil)
	if err == nil {
		resolved.Store(d, schema)
	}
	return schema, err
}
