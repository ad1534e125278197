package tools

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// reservedNames cannot be declared, even where --no-sql hides their tools.
var reservedNames = []string{"execute_query", "list_databases", "list_tables", "list_columns", "get_task", "cancel_task"}

// Arguments that a declared tool has as well.
var (
	timeoutParam = Param{Name: "timeout_ms", Type: task.Integer, Minimum: big.NewRat(-1, 1), optional: true,
		Description: "Deadline in milliseconds. At it the query is stopped and rolled back."}
	backgroundParam = Param{Name: "background", Type: task.Boolean, optional: true,
		Description: "Return a taskId at once and keep running. For work that takes over a minute."}
)

func executeQuery(s Settings) *Tool {
	access, mode := task.ReadOnly, "Read-only, except for the database herd_scratch."
	switch {
	case s.ReadWrite:
		access, mode = task.ReadWrite, "Tables and files may be written."
	case s.InMemory:
		mode = "The database is in memory and writable; files are read-only."
	}
	writes := s.ReadWrite || s.InMemory
	return &Tool{
		Name: "execute_query",
		Description: "Run DuckDB SQL and get the last statement's rows. A call is one transaction: all of it commits, or none. " +
			"Query files directly: FROM 'data/*.csv' (CSV, JSON, Parquet). " + mode,
		ReadOnly: !writes, Destructive: writes, Task: Auto,
		params: []Param{
			{Name: "sql", Type: task.String, Description: "One statement, or several separated by semicolons."},
			{Name: "params", Type: values, optional: true, Description: "Values to bind: an array for ? and $1, or an object for $name."},
			timeoutParam,
			{Name: "max_rows", Type: task.Integer, Minimum: big.NewRat(1, 1), optional: true, Description: "Return fewer rows than the server's cap."},
			backgroundParam,
		},
		invoke: func(args arguments) Invocation {
			query := s.query(args.text("sql"), access)
			query.Params = bindings(args["params"])
			if limit := int(args.integer("max_rows")); limit > 0 && (query.MaxRows == 0 || limit < query.MaxRows) {
				query.MaxRows = limit
			}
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
		Name:        "get_task",
		Description: "Get the status and progress of a background call, and its result or error once it has ended.",
		ReadOnly:    true, Task: Never, params: []Param{id, wait},
		invoke: func(args arguments) Invocation {
			return Invocation{AboutTask: true, Task: task.ID(args.text(id.Name)), Wait: args.milliseconds(wait.Name)}
		},
	}, {
		Name:        "cancel_task",
		Description: "Stop a background call and roll it back. The outcome says truly whether it had already committed.",
		Task:        Never, params: []Param{id},
		invoke: func(args arguments) Invocation {
			return Invocation{AboutTask: true, Task: task.ID(args.text(id.Name)), Cancel: true}
		},
	}}
}

// Instructions tells a model how to use this client's tools well.
func (b *Box) Instructions() string {
	const afterStops = "A stopped call's error has an outcome: rolled_back means that nothing was written, so it is safe to try again. " +
		"After a timeout, narrow the query, or pass background: true and follow it with get_task. " +
		"A result with truncated: true is incomplete, so draw no totals from it."
	if b.settings.NoSQL {
		return "These tools run reviewed queries on DuckDB. " + afterStops
	}
	return "DuckDB, with its PostgreSQL-like dialect: also FROM first, GROUP BY ALL, SELECT * EXCLUDE (c), QUALIFY, PIVOT, DESCRIBE and SUMMARIZE. " +
		"Find names with list_tables and list_columns, and quote them with \"double quotes\".\n" +
		"Each call is one transaction on its own connection: TEMP objects, SET, USE and variables end with it. " +
		"Keep intermediate results in herd_scratch, which is always writable: CREATE TABLE herd_scratch.t AS …\n" +
		afterStops + " Aggregate in SQL. Decimals, dates and integers beyond 2^53 come as exact strings.\n" +
		"Before you trust a CSV or JSON file, DESCRIBE it and look at its first lines with read_text; DuckDB can misread one in silence. " +
		"Numbers typed VARCHAR have units, thousands marks or a decimal comma (read_csv(f, decimal_separator=',', thousands='.')), and 1.234 may mean 1234. " +
		"In dates like 01/02/2024, day and month are guessed: set dateformat. " +
		"Names like column0, or a single column, mean a title above the header, another separator or a blank row: set skip, header, delim or null_padding. " +
		"Empty, unit and total rows count as data. A JSON array read as one row needs read_json(f, format='array')."
}
