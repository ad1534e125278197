package lens

import (
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file writes the shadows into a query as WITH queries. DuckDB then plans it with the statistics of all rows,
// hidden or not, and may test its conditions on hidden rows. A caller could tell that in three ways, each closed here:
//
//   - By an error that a hidden row raises. A query that fails is run again through the secure views, and only that
//     outcome counts.
//   - By an error that fails to come, because statistics let DuckDB skip a part. No part that could be skipped may be
//     able to fail: see [audit].
//   - By the order of rows, or by which of them a LIMIT takes. The rows are sorted by all their columns.

// inline returns a query with the shadows written into it, or an empty statement if its caller could tell.
// serialized is the plan of sql, which is the query with its parameters' values.
func (v *viewpoint) inline(s sqltext.Statement, serialized []byte, sql string) (inlined sqltext.Statement) {
	p, err := plan.Read(serialized, sql)
	if err != nil || len(p.Roots) > 1 || !s.Is(0, "select", "from", "with") || s.Is(1, "recursive") {
		return inlined
	}
	sorted, below := sortWholly(s, p.Roots[0])
	if below == nil || !v.hidesItsPlan(below) {
		return inlined
	}
	w := withClause{viewpoint: v, has: map[string]bool{}}
	body := w.take(sorted)
	with := "WITH " + strings.Join(w.queries, ", ") + " "
	if body.Is(0, "with") {
		body.Replace(0, 1, with+",")
	} else {
		body.Wrap(sqltext.Span{To: 1}, with, "")
	}
	return body.Reread()
}

// sortWholly leaves no two different rows of a query tied. It also returns the part of the plan that gives the rows
// to be sorted, or nil if the query is to keep the order of its tables.
func sortWholly(s sqltext.Statement, root *plan.Node) (sorted sqltext.Statement, below *plan.Node) {
	order, end := clause(s, "order"), clause(s, "limit", "offset", "fetch")
	below = root
	switch {
	case end < 0:
		end = s.Len()
	case root.Kind == plan.Limit:
		below = root.Inputs[0]
	default:
		return s, nil
	}
	grouping := below
	for grouping.Kind == plan.Project || grouping.Kind == plan.Filter {
		grouping = grouping.Inputs[0]
	}

	var keys string
	switch {
	case order < 0 && grouping.Kind != plan.Aggregate && grouping.Kind != plan.Distinct:
		return s, nil
	case order < 0:
		keys = " ORDER BY ALL"
	case !s.Is(order+2, "all"):
		for i := range root.Columns {
			keys += ", " + strconv.Itoa(i+1)
		}
	}
	sorted = s.Clone()
	sorted.Wrap(sqltext.Span{To: end}, "", keys)
	return sorted.Reread(), below
}

// clause returns the token that starts one of a query's own clauses, or -1. After a dot or AS, a keyword is a name.
func clause(s sqltext.Statement, keywords ...string) int {
	i := s.Find(0, keywords...)
	for i > 0 && s.Is(i-1, ".", "as") {
		i = s.Find(i+1, keywords...)
	}
	return i
}

// withClause collects the shadows that some SQL names, each after those that it names itself.
type withClause struct {
	*viewpoint
	queries []string
	has     map[string]bool
}

// take adds the shadows that a query names, and returns it with the names that they have in the clause.
func (w *withClause) take(s sqltext.Statement) sqltext.Statement {
	out := s.Clone()
	for i := 0; i < s.Len(); i++ {
		path, next := s.QualifiedName(i)
		name := sqltext.Fold(path[len(path)-1])
		isQualified := len(path) == 3 && slices.Equal(path[:2], []string{temp, "main"})
		if shadow := w.shadows[name]; shadow != nil && shadow.query != "" && (isQualified || len(path) == 1) &&
			!s.DefinesCTE(name) {
			if isQualified {
				out.Replace(i, next, sqltext.Identifier(name))
			}
			w.add(name, shadow.query)
		}
		i = next - 1
	}
	return out.Reread()
}

func (w *withClause) add(name, query string) {
	if w.has[name] {
		return
	}
	w.has[name] = true
	if !w.shadows[name].isSecure { // a stored view, which reads shadows
		query = w.take(sqltext.One(query)).SQL()
	}
	w.queries = append(w.queries, sqltext.Identifier(name)+" AS NOT MATERIALIZED ("+query+")")
}
