package tools

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// The tools that ask about a task, and run no SQL.
const (
	GetTask    = "get_task"
	CancelTask = "cancel_task"
)

// ReservedName reports whether a tool of that name cannot be declared, even where --no-sql hides the built-in one.
func ReservedName(name string) bool {
	return slices.Contains(
		[]string{"execute_query", "list_databases", "list_tables", "list_columns", GetTask, CancelTask}, name)
}

// Arguments that a declared tool has as well.
var (
	timeoutParam = atLeast(-1, "timeout_ms", "Stop and roll back after this long.")
	keyParam     = Param{Name: "idempotency_key", Type: op.String, MaxLength: new(256), optional: true,
		needs:       op.IdempotencyKeys,
		Description: "A write sent again with the same key is not repeated."}
	backgroundParam = optional("background", op.Boolean, "Return a taskId at once, for work of over a minute.")
)

func executeQuery(s Settings) *Tool {
	writes := s.mayWrite() || s.Backend.Has(op.Scratch) // a table of herd_scratch can be dropped
	return &Tool{
		Name: "execute_query",
		Description: "Run DuckDB SQL and get the last statement's rows. " +
			"A call is one transaction: all of it commits, or none. " +
			"Query files directly: FROM 'data/*.csv' (CSV, JSON, Parquet, xlsx, SQLite).",
		mode: s.mode(), Destructive: writes, ReadOnly: !writes, Task: Auto,
		params: append([]Param{
			{Name: "sql", Type: op.String, Description: "One statement or several."},
			optional("params", values,
				`Values to bind: {"name": …} for $name, or {"1": …} for $1 and the first ?.`),
			timeoutParam,
			maxRowsParam,
			backgroundParam, dryRunParam, keyParam,
			sessionParam,
		}, s.keepParams()...),
		invoke: func(args arguments) (Invocation, error) {
			request := s.ownRequest(op.SQL{
				Text: args.text("sql"), Params: withoutEmptySample(args.text("sql"), bindings(args.json("params"))),
				Session: op.ID(args.text(sessionParam.Name)), Output: op.Output{Keep: args.flag("keep")},
			})
			request.Key, request.DryRun = args.text(keyParam.Name), args.flag(dryRunParam.Name)
			request.Caps.Rest, request.Notes.Deliver = s.howToGetTheRest(), s.deliversNotes()
			request.Caps.Brief, request.WarnOnce = true, true
			lowerMaxRows(&request.Caps, args)
			return Invocation{Request: request}, nil
		},
	}
}

// mode says what the client's SQL may write.
func (s Settings) mode() string {
	switch wording := s.Backend.Wording; {
	case s.policy != nil && s.mayWrite():
		return "Tables may be written, except those that the policy restricts."
	case s.policy != nil:
		return "Read-only, except for the database herd_scratch."
	case s.Branch != "":
		return "It runs on a branch, whose tables may be written; files are read-only."
	case s.access() == identity.ReadWrite && wording != nil:
		return wording.Writes
	case s.access() == identity.ReadWrite:
		return "Tables and files may be written."
	case s.mayWrite():
		return "The database is in memory and writable; files are read-only."
	case s.Backend.Has(op.Scratch):
		return "Read-only, except for the database herd_scratch and for branches."
	}
	return "Read-only."
}

// sampleValue is the one member of params that its schema lists.
const sampleValue = "text"

// withoutEmptySample drops that member if a model has filled it in only because it is listed.
func withoutEmptySample(sql string, params []op.Param) []op.Param {
	return slices.DeleteFunc(params, func(p op.Param) bool {
		return p.Name == sampleValue && (string(p.Value) == `""` || string(p.Value) == "null") &&
			!strings.Contains(strings.ToLower(sql), "$"+sampleValue)
	})
}

// bindings names the members of an array or object that was already checked.
func bindings(raw json.RawMessage) []op.Param {
	if raw == nil {
		return nil
	}
	var (
		params     []op.Param
		positional []json.RawMessage
		named      map[string]json.RawMessage
	)
	if json.Unmarshal(raw, &positional) != nil {
		_ = json.Unmarshal(raw, &named)
	}
	for i, value := range positional {
		params = append(params, op.Param{Name: strconv.Itoa(i + 1), Value: value})
	}
	for name, value := range named {
		params = append(params, op.Param{Name: strings.TrimPrefix(name, "$"), Value: value})
	}
	return params
}

func taskTools() []*Tool {
	id := Param{Name: "task_id", Type: op.String}
	wait := atLeast(0, "wait_ms", "Wait this long for its end. Use 30000, and do not poll.")
	return []*Tool{{
		Name:        GetTask,
		Description: "Get a background call's progress, or its result or error.",
		ReadOnly:    true, Task: Never, params: []Param{id, wait},
		invoke: func(args arguments) (Invocation, error) {
			return Invocation{AboutTask: true, Task: op.ID(args.text(id.Name)), Wait: args.milliseconds(wait.Name)}, nil
		},
	}, {
		Name:        CancelTask,
		Description: "Stop a background call and roll it back. The outcome says whether it had committed.",
		Task:        Never, params: []Param{id},
		invoke: func(args arguments) (Invocation, error) {
			return Invocation{AboutTask: true, Task: op.ID(args.text(id.Name)), Cancel: true}, nil
		},
	}}
}

// ReservedParam reports whether every declared tool already has an argument of that name.
func ReservedParam(name string) bool {
	return name == timeoutParam.Name || name == backgroundParam.Name
}

var sessionParam = optional("session", op.String,
	`"new", or a sessionId. TEMP objects, SET and an open BEGIN then last across calls.`)

func closeSession() *Tool {
	id := Param{Name: sessionParam.Name, Type: op.String}
	return &Tool{
		Name:        "close_session",
		Description: "End a session, and roll back its open transaction.",
		Task:        Never, params: []Param{id},
		invoke: func(args arguments) (Invocation, error) {
			session := op.ID(cmp.Or(args.text(id.Name), " ")) // an empty id would name no session at all
			return Invocation{Request: op.Request{Op: op.CloseSession{Session: session}}}, nil
		},
	}
}
