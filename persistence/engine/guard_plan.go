package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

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
	if !v.hasPlan() {
		return nil
	}
	operators, err := g.explain(v.statement)
	if err != nil {
		return err
	}
	copies := 0
	for _, name := range operators {
		if slices.Contains(forbiddenFunctions, name) {
			return forbidden(name)
		}
		if strings.HasSuffix(name, "copy_to_file") {
			copies++
		}
	}
	if copies > v.copies {
		return refuse("The statement writes a file whose name cannot be checked. Write it as COPY (…) TO 'file'.")
	}
	return nil
}

// hasPlan reports whether EXPLAIN takes the statement.
func (s statement) hasPlan() bool {
	if s.is(0, "prepare") {
		return false
	}
	switch s.class() {
	case read, copying:
		return true
	case write:
		return s.is(s.body, "create", "delete", "insert", "merge", "update")
	}
	return s.is(0, "set") && s.is(1, "variable")
}

// explain returns the names of a statement's operators, in lower case.
func (g *guard) explain(s statement) ([]string, error) {
	p, err := g.conn.prepare("EXPLAIN (FORMAT JSON) " + s.plain + s.text(s.body, len(s.tokens)))
	if err != nil {
		return nil, err
	}
	defer p.close()
	if err := p.bind(g.query.Params); err != nil {
		return nil, err
	}
	plans, err := p.texts()
	if err != nil {
		return nil, withoutExplain(err)
	}
	var nodes []planNode
	if err := json.Unmarshal([]byte(plans[len(plans)-1][1]), &nodes); err != nil {
		return nil, fmt.Errorf("cannot read the statement's plan: %w", err)
	}
	var names []string
	for ; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Children...) {
		names = append(names, strings.ToLower(strings.TrimSpace(nodes[0].Name)))
	}
	return names, nil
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
		side, err := g.db.borrow(placeOf(g.query))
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
