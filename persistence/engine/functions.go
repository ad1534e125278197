package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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

// mayHideWork reports whether a statement may do more than its tokens show.
func (v vetted) mayHideWork() bool {
	if v.tokens == nil {
		return false
	}
	mentions := strings.Count(strings.ToLower(v.sql()), "copy")
	return v.calls("query") || v.verb() == "execute" || (mentions > v.copies && v.has("with"))
}

// planNode is one operator in the output of EXPLAIN (FORMAT JSON).
type planNode struct {
	Name     string     `json:"name"`
	Children []planNode `json:"children"`
}

// vetPlan looks at a statement's plan, in which views, macros and query() are
// expanded. That binds it a second time, so it is done only on suspicion: the
// worst function gives itself away by opening a connection as it is bound.
func (g *guard) vetPlan(v vetted) error {
	explainable := v.class() == read || v.class() == copying || v.is(v.body, "create", "delete", "insert", "merge", "update") && v.class() == write ||
		v.is(0, "set") && v.is(1, "variable")
	if !explainable || v.word(0) == "prepare" {
		return nil
	}
	p, err := g.conn.prepare("EXPLAIN (FORMAT JSON) " + v.plain + v.text(v.body, len(v.tokens)))
	if err != nil {
		return err
	}
	defer p.close()
	if err := p.bind(g.query.Params); err != nil {
		return err
	}
	plans, err := p.texts()
	if err != nil {
		return withoutExplain(err)
	}
	var operators []planNode
	if err := json.Unmarshal([]byte(plans[len(plans)-1][1]), &operators); err != nil {
		return fmt.Errorf("cannot read the statement's plan: %w", err)
	}
	for copies := 0; len(operators) > 0; operators = append(operators[1:], operators[0].Children...) {
		name := strings.ToLower(strings.TrimSpace(operators[0].Name))
		if slices.Contains(forbiddenFunctions, name) {
			return forbidden(name)
		}
		if strings.HasSuffix(name, "copy_to_file") {
			if copies++; copies > v.copies {
				return refuse("The statement writes a file whose name cannot be checked. Write it as COPY (…) TO 'file'.")
			}
		}
	}
	return nil
}

// vetPivots looks into what each PIVOT reads, since DuckDB binds none of such
// a statement until it runs. It asks on another connection, where a source that
// does not stand alone cannot abort the call's transaction.
func (g *guard) vetPivots(s statement) error {
	for i := range s.tokens {
		if !s.is(i, "pivot", "pivot_wider") {
			continue
		}
		end := s.find(i+1, "on")
		if end < 0 {
			continue
		}
		side, err := g.db.borrow(g.query.Dir)
		if err != nil {
			return err
		}
		source := statement{tokens: slices.Concat([]token{{text: "FROM"}, {text: " "}}, s.tokens[i+1:end])}
		p, err := (&guard{db: g.db, conn: side.conn, query: g.query}).prepare(vetted{statement: source})
		if err == nil {
			p.close()
		}
		g.db.pool.giveBack(side)
		if err != nil && asMistake(err).Type == permissionError {
			return err
		}
	}
	return nil
}

// withoutExplain drops the excerpt of an error that quotes SQL the user did not write.
func withoutExplain(err error) error {
	mistake := asMistake(err)
	if before, excerpt, found := strings.Cut(mistake.Message, "\n\nLINE 1: "); found && strings.Contains(excerpt, "JSON) ") {
		mistake.Message = before
	}
	return mistake
}
