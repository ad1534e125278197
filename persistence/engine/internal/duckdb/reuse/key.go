package reuse

import (
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// looksUpKey reports whether a read only computes columns from the rows of one table that pass a filter, and that
// filter sets each column of the table's primary key equal to a constant.
func looksUpKey(conn duck.Conn, s sqltext.Statement) bool {
	bound, err := plan.Binder{Query: conn.Probe}.Bind(s)
	if err != nil {
		return false
	}
	filter := bound.Roots[0]
	for filter.Kind == plan.Project {
		filter = filter.Inputs[0]
	}
	if filter.Kind != plan.Filter || filter.Inputs[0].Kind != plan.Scan || filter.Inputs[0].Path == nil {
		return false
	}
	var fixed []string
	for _, condition := range filter.Conditions {
		// A column that is cast or collated is no Ref, and several of its values may be equal to one constant.
		if condition.Op == plan.Compare && condition.Name == "=" && condition.Args[0].Op == plan.Ref &&
			condition.Args[1].IsConstant() {
			fixed = append(fixed, condition.Args[0].Column.Name)
		}
	}
	if fixed == nil {
		return false
	}
	table := sqltext.Literal(sqltext.Identifier(filter.Inputs[0].Path...))
	key, err := conn.Probe("SELECT name FROM system.main.pragma_table_info(" + table + ") WHERE pk")
	isFree := func(column []string) bool { return !slices.Contains(fixed, column[0]) }
	return err == nil && len(key) > 0 && !slices.ContainsFunc(key, isFree)
}
