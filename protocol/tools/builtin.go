package tools

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// The tools that ask about a task, and run no SQL.
const (
	GetTask    = "get_task"
	CancelTask = "cancel_task"
)

// reservedNames cannot be declared, even where --no-sql hides their tools.
var reservedNames = []string{"execute_query", "list_databases", "list_tables", "list_columns", GetTask, CancelTask}

// Arguments that a declared tool has as well.
var (
	timeoutParam = Param{Name: "timeout_ms", Type: task.Integer, Minimum: big.NewRat(-1, 1), optional: true,
		Description: "Deadline in milliseconds. At it the query is stopped and rolled back."}
	keyParam = Param{Name: "idempotency_key", Type: task.String, MaxLength: new(256), optional: true,
		Description: "A unique name for this write. Sent again with it, the write is not repeated."}
	backgroundParam = Param{Name: "background", Type: task.Boolean, optional: true,
		Description: "Return a taskId at once and keep running. For work that takes over a minute."}
)

func executeQuery(s Settings) *Tool {
	access, mode := task.ReadOnly, "Read-only, except for the database herd_scratch."
	switch {
	case s.Role == task.Reader:
		access = task.ScratchOnly
	case s.ReadWrite:
		access, mode = task.ReadWrite, "Tables and files may be written."
	case s.InMemory:
		mode = "The database is in memory and writable; files are read-only."
	}
	return &Tool{
		Name: "execute_query",
		Description: "Run DuckDB SQL and get the last statement's rows. A call is one transaction: all of it commits, or none. " +
			"Query files directly: FROM 'data/*.csv' (CSV, JSON, Parquet, xlsx, SQLite). " + mode,
		Destructive: true, // in any mode, since it can drop a table of herd_scratch
		Task:        Auto,
		params: append([]Param{
			{Name: "sql", Type: task.String, Description: "One statement, or several separated by semicolons."},
			{Name: "params", Type: values, optional: true, Description: `Values to bind: {"name": …} for $name, or {"1": …} for $1 and the first ?.`},
			timeoutParam,
			maxRowsParam,
			backgroundParam, dryRunParam, keyParam,
			sessionParam,
		}, s.keepParams()...),
		invoke: func(args arguments) Invocation {
			query := s.query(args.text("sql"), access)
			query.Params, query.Key = bindings(args.json("params")), args.text(keyParam.Name)
			query.Session, query.DryRun = task.ID(args.text(sessionParam.Name)), args.flag(dryRunParam.Name)
			s.chooseRows(&query, args)
			return Invocation{Query: query}
		},
	}
}

// bindings names the members of an array or object that was already checked.
func bindings(raw json.RawMessage) []task.Param {
	if raw == nil {
		return nil
	}
	var (
		params     []task.Param
		positional []json.RawMessage
		named      map[string]json.RawMessage
	)
	if json.Unmarshal(raw, &positional) != nil {
		_ = json.Unmarshal(raw, &named)
	}
	for i, value := range positional {
		params = append(params, task.Param{Name: strconv.Itoa(i + 1), Value: value})
	}
	for name, value := range named {
		params = append(params, task.Param{Name: strings.TrimPrefix(name, "$"), Value: value})
	}
	return params
}

func taskTools() []*Tool {
	id := Param{Name: "task_id", Type: task.String, Description: "The taskId that a background call returned."}
	wait := Param{Name: "wait_ms", Type: task.Integer, Minimum: new(big.Rat), optional: true,
		Description: "Wait up to this long for the task to end. Use 30000 in the place of polling."}
	return []*Tool{{
		Name:        GetTask,
		Description: "Get the status and progress of a background call, and its result or error once it has ended.",
		ReadOnly:    true, Task: Never, params: []Param{id, wait},
		invoke: func(args arguments) Invocation {
			return Invocation{AboutTask: true, Task: task.ID(args.text(id.Name)), Wait: args.milliseconds(wait.Name)}
		},
	}, {
		Name:        CancelTask,
		Description: "Stop a background call and roll it back. The outcome says truly whether it had already committed.",
		Task:        Never, params: []Param{id},
		invoke: func(args arguments) Invocation {
			return Invocation{AboutTask: true, Task: task.ID(args.text(id.Name)), Cancel: true}
		},
	}}
}
