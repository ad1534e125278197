// Package tools is the tools that a client sees, built in and declared: their
// schemas, and how their arguments become a query.
package tools

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/duckherd/duckherd/actors/task"
)

// Settings are one client's mode and caps.
type Settings struct {
	ReadWrite bool
	// InMemory says that the database is :memory:, which is always writable.
	InMemory bool
	NoSQL    bool
	// MaxRows and MaxChars cap a result. Zero is no cap.
	MaxRows, MaxChars int
	// Dir is the client's working directory.
	Dir string
}

// TaskMode says when a call of a tool becomes a task.
type TaskMode string

// Auto is when the client asks for it, or the call is slow and the client can
// follow a task. Always is whenever the client can.
const (
	Never    TaskMode = "never"
	Auto     TaskMode = "auto"
	Always   TaskMode = "always"
	Required TaskMode = "required"
)

// Tool is one tool, as one client sees it.
type Tool struct {
	Name, Description     string
	ReadOnly, Destructive bool
	Task                  TaskMode
	// Timeout is the tool's own deadline, or zero.
	Timeout time.Duration

	params []Param
	invoke func(arguments) Invocation
}

// Invocation is what a call asks for: a query, or something about a task.
type Invocation struct {
	Query task.Query
	// Text asks for the first cell in the place of the result object.
	Text bool
	// Shape, if set, makes the tool's result object out of the query's.
	Shape func(json.RawMessage) (json.RawMessage, error)
	// Timeout is the timeout_ms argument, if it was given.
	Timeout    *time.Duration
	Background bool

	// AboutTask asks in the place of a query to get Task, or to cancel it.
	AboutTask bool
	Task      task.ID
	Cancel    bool
	Wait      time.Duration
}

// Invoke checks a call's arguments. Its error is a [*task.Mistake].
func (t *Tool) Invoke(raw json.RawMessage) (Invocation, error) {
	args, err := readArguments(t.params, raw)
	if err != nil {
		return Invocation{}, &task.Mistake{Type: "InvalidArguments", Message: fmt.Sprintf("%s: %v", t.Name, err)}
	}
	invocation := t.invoke(args)
	invocation.Background = args.flag(backgroundParam.Name)
	if _, given := args[timeoutParam.Name]; given {
		invocation.Timeout = new(args.milliseconds(timeoutParam.Name))
	}
	return invocation, nil
}

// InputSchema returns the JSON Schema of the tool's arguments.
func (t *Tool) InputSchema() *jsonschema.Schema {
	schema := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, p := range t.params {
		schema.Properties[p.Name], schema.PropertyOrder = p.schema(), append(schema.PropertyOrder, p.Name)
		if p.required() {
			schema.Required = append(schema.Required, p.Name)
		}
	}
	return schema
}

// Box is the tools of one client.
type Box struct {
	settings Settings
	builtIn  []*Tool
	file     *File
}

// NewBox returns the built-in tools, and those of file if it is not nil.
func NewBox(settings Settings, file *File) *Box {
	b := &Box{settings: settings, file: file, builtIn: taskTools()}
	if !settings.NoSQL {
		b.builtIn = slices.Concat([]*Tool{executeQuery(settings)}, catalogTools(settings), b.builtIn)
	}
	return b
}

// List returns the declared tools in the file's order, and then the built-in ones.
func (b *Box) List() []*Tool {
	var list []*Tool
	for _, d := range b.declared() {
		if b.mayUse(d) {
			list = append(list, d.tool(b.settings))
		}
	}
	return append(list, b.builtIn...)
}

// Find returns the tool of that name, or an error that suggests one.
func (b *Box) Find(name string) (*Tool, error) {
	if i := slices.IndexFunc(b.builtIn, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return b.builtIn[i], nil
	}
	for _, d := range b.declared() {
		if d.Name == name && b.mayUse(d) {
			return d.tool(b.settings), nil
		}
	}
	var names []string
	for _, t := range b.List() {
		names = append(names, t.Name)
	}
	return nil, fmt.Errorf("Unknown tool %.80q.%s", name, suggest(name, names)) //nolint:staticcheck // a sentence for the client
}

// mayUse hides a writing tool from a read-only client that inherited its file.
func (b *Box) mayUse(d Declared) bool { return !d.Writes || b.settings.ReadWrite }

func (b *Box) declared() []Declared {
	if b.file == nil {
		return nil
	}
	return b.file.Tools()
}

// Changed returns a channel that is closed when the list next changes. It is
// nil if the list never does.
func (b *Box) Changed() <-chan struct{} {
	if b.file == nil {
		return nil
	}
	return b.file.Changed()
}

func (s Settings) query(sql string, access task.Access) task.Query {
	return task.Query{SQL: sql, Access: access, Dir: s.Dir, MaxRows: s.MaxRows, MaxChars: s.MaxChars}
}
