package tools

import (
	"cmp"
	"slices"
	"strings"
)

// What a Trino cluster cannot promise is not offered. A client that asks for it
// all the same gets the engine's refusal, which has the reason.
var (
	notOnCluster       = []string{"undo"}
	notOnClusterParams = []string{"dry_run", "idempotency_key"}
)

// clusterWords replaces the descriptions, of tools and of arguments, that hold only for DuckDB.
var clusterWords = map[string]string{
	"cancel_task":    "Stop a background call on the cluster. The outcome says whether it had committed, or that this is unknown.",
	"close_session":  "End a session.",
	"list_databases": "List the catalogs of the cluster.",
	"describe":       "Get a table's columns, statistics and first rows, without scanning it. With no name, the tables of the current schema.",
	"search_catalog": "Find tables and columns in every catalog, by words in their names or comments. Forgives spelling.",
	"list_history":   "List past calls of all clients, newest first: who ran what, and what it changed.",
	"describe.name":  "A table or view, as in catalog.schema.table.",
	"timeout_ms":     "Deadline in milliseconds. At it the query is stopped on the cluster.",
	"session":        `"new", or a sessionId. In a session USE, SET SESSION and PREPARE last.`,
}

// adapt returns a tool as the back end has it. own names the arguments that a tools file gave it.
func (s Settings) adapt(t *Tool, own []Param) *Tool {
	if !s.Cluster {
		return t
	}
	t.params = slices.Clone(t.params)
	for i, p := range t.params {
		if slices.ContainsFunc(own, func(declared Param) bool { return declared.Name == p.Name }) {
			continue
		}
		t.params[i].withheld = slices.Contains(notOnClusterParams, p.Name)
		if words := cmp.Or(clusterWords[t.Name+"."+p.Name], clusterWords[p.Name]); words != "" && p.Description != "" && p.optional {
			t.params[i].Description = words
		}
	}
	return t
}

// adaptBuiltIn has the built-in tools speak of the cluster, if that is the back end.
func (b *Box) adaptBuiltIn() {
	s := b.settings
	if !s.Cluster {
		return
	}
	for _, t := range b.builtIn {
		if words := clusterWords[s.adapt(t, nil).Name]; words != "" {
			t.Description = words
		} else if t.Name == "execute_query" {
			t.Description, t.Destructive, t.ReadOnly = "Run Trino SQL on a cluster and get the last statement's rows. Read-only.", s.ReadWrite, !s.ReadWrite
			if s.ReadWrite {
				t.Description = strings.TrimSuffix(t.Description, "Read-only.") + "Each write commits by itself, and cannot be undone."
			}
		}
	}
}

func (s Settings) withholds(t *Tool) bool { return s.Cluster && slices.Contains(notOnCluster, t.Name) }

func (s Settings) clusterInstructions() string {
	const afterStops = "A stopped call's error has an outcome. rolled_back means that nothing was written, so it is safe to try again. " +
		"unknown means that the write may have committed: look at the table before you send it again. " +
		"After a timeout, narrow the query, or pass background: true and follow it with get_task. " +
		"A result with truncated: true is incomplete, so draw no totals from it."
	if s.NoSQL {
		return "These tools run reviewed queries on a Trino cluster. " + afterStops
	}
	return "A Trino cluster, with Trino's SQL and not DuckDB's. Tables are named catalog.schema.table, and the tools call a catalog a database. " +
		"Find names with list_databases, list_tables and describe, and quote them with \"double quotes\".\n" +
		"Tables may be huge and the cluster is shared: filter on partition columns, and aggregate in SQL. " +
		"There are no transactions, local files or TEMP tables. USE and SET SESSION end with the call, unless it has a session.\n" +
		afterStops + " Decimals, dates and integers beyond 2^53 come as exact strings."
}
