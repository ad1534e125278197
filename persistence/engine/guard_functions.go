package engine

import (
	"slices"

	"github.com/duckherd/duckherd/actors/task"
)

// forbiddenFunctions run SQL on a connection of their own, where neither the
// interrupt nor the commit gate reaches, or they write files and change
// settings for every client. DuckDB has no way to remove a function.
var forbiddenFunctions = []string{
	"json_execute_serialized_sql",
	"create_external_resource", "destroy_external_resource", "duckdb_external_resources",
	"register_external_resource", "register_external_resource_type", "deregister_external_resource",
	"enable_logging", "disable_logging", "truncate_duckdb_logs", "enable_profiling", "force_checkpoint",
}

func forbidden(function string) error {
	return refuse("%s cannot be used, because it acts outside the call's own connection and transaction. "+
		"Run the SQL directly, use EXPLAIN ANALYZE to profile, or set up logging in --init-sql.", function)
}

// vetFunctions refuses a forbidden function by name, and the ways to call one
// that no plan would show.
func (g *guard) vetFunctions(s statement) error {
	for i, t := range s.tokens {
		if t.text == "(" && slices.Contains(forbiddenFunctions, s.name(i-1)) {
			return forbidden(s.name(i - 1))
		}
	}
	if s.calls("checkpoint") && !g.ownsDatabase() {
		return g.needsReadWrite("CHECKPOINT")
	}
	if !s.calls("query") {
		return g.vetPivots(s)
	}
	if s.has("pivot", "pivot_wider") {
		return refuse("query() cannot be used together with PIVOT. Write the inner query in its place.")
	}
	if s.verb() == "create" && !s.is(s.object(), "table") && g.query.Access != task.ReadWrite {
		return g.needsReadWrite("Storing a call to query() in a view or macro")
	}
	return nil
}
