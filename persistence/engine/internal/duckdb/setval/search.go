// Package setval finds the sequences that a statement may move with setval.
//
// setval takes effect at once, outside the transaction, and may do so while its statement is only being
// bound. Asking DuckDB for a plan is therefore not safe. This package follows the statement's names through
// the SQL of views, macros, tables and prepared statements, and errs towards finding a call.
package setval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxUses bounds the search, since a macro can call itself with ever longer arguments.
const maxUses = 64

// definition is SQL that runs when its name is used.
type definition struct {
	// kind is "macro", "table", or "view" for anything else.
	kind       string
	sql        sqltext.Statement
	parameters []string
}

const definitionsSQL = `
	SELECT lower(function_name), 'macro', macro_definition, lower(array_to_string(parameters, ','))
		FROM system.main.duckdb_functions() WHERE NOT internal
	UNION ALL SELECT lower(view_name), 'view', sql, '' FROM system.main.duckdb_views() WHERE NOT internal
	UNION ALL SELECT lower(name), 'view', statement, '' FROM system.main.duckdb_prepared_statements()
	UNION ALL SELECT lower(table_name), 'table', sql, '' FROM system.main.duckdb_tables()
	UNION ALL SELECT lower(table_name), 'table', sql, '' FROM system.main.duckdb_triggers()`

// Search visits all the SQL that a statement may run.
type Search struct {
	setters     *Setters
	definitions map[string][]definition
	// evaluate computes the arguments of query() and query_table(). try does so too, but its failure
	// does not abort the call's transaction.
	evaluate, try func(expression string) (string, error)
	// changesRows is set if a table's defaults, checks and triggers may run.
	changesRows bool
	// uses has, for each name, the ways in which its definitions have been followed.
	uses map[string][]string
	// computed are the arguments of query() and query_table() that have yet to be evaluated.
	computed []computedSQL

	// Named has the sequences that are passed to setval. Unknown is set if any other may be.
	Named   []string
	Unknown bool
}

// use is how some SQL is reached.
type use struct {
	// runs is false if the SQL is only bound, which evaluates only the arguments of its table
	// functions.
	runs bool
	// stored is set for a definition. arguments are then the arguments of its macro.
	stored    bool
	arguments map[string]string
}

// computedSQL is an expression that gives a query or the names of tables.
type computedSQL struct {
	function, expression string
	use                  use
}

// Found reports whether the statement may call setval.
func (search *Search) Found() bool { return search.Unknown || search.Named != nil }

// NewSearch starts a search over the definitions that c sees.
func (s *Setters) NewSearch(c duck.Conn, evaluate, try func(string) (string, error)) (*Search, error) {
	search := &Search{
		setters: s, definitions: map[string][]definition{}, uses: map[string][]string{}, evaluate: evaluate, try: try,
	}
	listed, err := c.Texts(definitionsSQL)
	for _, row := range listed {
		d := definition{row[1], sqltext.One(row[2]), strings.FieldsFunc(row[3], func(r rune) bool { return r == ',' })}
		search.definitions[row[0]] = append(search.definitions[row[0]], d)
	}
	search.setters.learn(search.definitions)
	return search, err
}

// Statement searches a statement that is about to be bound and run.
func (search *Search) Statement(s sqltext.Statement) error {
	search.changesRows = s.Targets() != nil && Evaluates(s)
	search.follow(s, use{runs: Evaluates(s)})
	return search.followComputed()
}

// Definition searches the SQL that a CREATE or an ALTER stores, as if it were run.
func (search *Search) Definition(s sqltext.Statement) error {
	search.changesRows = s.Is(s.Object(), "trigger")
	search.follow(s, use{runs: true, stored: true})
	return search.followComputed()
}

func (search *Search) follow(s sqltext.Statement, outer use) {
	tableCallEnd := 0
	for i := range s.Len() {
		name, here := s.Name(i), outer
		here.runs = outer.runs || i < tableCallEnd
		switch isCall := s.Is(i+1, "("); {
		case isCall && name == "setval" && here.runs:
			sequence, isConstant := constant(firstArgument(s, i+1, outer))
			search.Unknown = search.Unknown || !isConstant
			if isConstant {
				search.Named = append(search.Named, sequence)
			}
		case isCall && (name == "query" || name == "query_table") && !s.Is(i-1, "as", ")", "with", "into", "view"):
			argument := firstArgument(s, i+1, outer)
			if text, isConstant := constant(argument); isConstant {
				search.followText(name, text, here)
			} else {
				search.computed = append(search.computed, computedSQL{name, argument.SQL(), here})
			}
		}
		search.followName(s, i, here)
		if !here.runs && s.Is(i+1, "(") && isTableCall(s, i) {
			tableCallEnd = s.After(i + 1)
		}
	}
}

// followName follows the definitions that a token may mean.
func (search *Search) followName(s sqltext.Statement, i int, outer use) {
	name := s.Name(i)
	if _, leadsThere := search.setters.names.Load(name); !leadsThere {
		return
	}
	for n, d := range search.definitions[name] {
		if (d.kind == "macro" && !s.Is(i+1, "(")) || (d.kind == "table" && !search.changesRows) {
			continue
		}
		inner := use{runs: outer.runs, stored: true}
		// With fewer arguments the call may be x.f(y), in which they have other positions.
		if given := s.Arguments(i+1, d.parameters); d.kind == "macro" &&
			(len(given) == len(d.parameters) || !s.Is(i-1, ".")) {
			for parameter, value := range given {
				given[parameter] = sqltext.One(value).WithArguments(outer.arguments).SQL()
			}
			inner.arguments = given
		}
		switch way := fmt.Sprint(n, inner); {
		case slices.Contains(search.uses[name], way):
		case len(search.uses[name]) == maxUses || len(way) > 1<<20:
			search.Unknown = true
		default:
			search.uses[name] = append(search.uses[name], way)
			search.follow(d.sql, inner)
		}
	}
}

// followText follows what query() or query_table() is given.
func (search *Search) followText(function, text string, outer use) {
	if function == "query_table" { // the text of a list has some names in quotes
		text = strings.ReplaceAll(text, "'", " ")
	}
	search.follow(sqltext.One(text), use{runs: outer.runs, stored: outer.stored})
}

// followComputed evaluates the pending arguments of query() and query_table(), and follows the
// results. It evaluates none that might itself call setval.
func (search *Search) followComputed() error {
	for done := 0; len(search.computed) > 0; done++ {
		next := search.computed[0]
		search.computed = search.computed[1:]
		search.follow(sqltext.One(next.expression), use{runs: true})
		if search.Found() || done == maxUses*maxUses {
			search.Unknown = true
			return nil
		}
		if next.use.stored || !next.use.runs {
			if _, err := search.try(next.expression); err != nil {
				search.Unknown = next.use.runs
				continue
			}
		}
		text, err := search.evaluate(next.expression)
		if err != nil {
			return err
		}
		search.followText(next.function, text, next.use)
	}
	return nil
}

// isTableCall reports whether the function whose name ends at a token stands where a table does.
func isTableCall(s sqltext.Statement, i int) bool {
	for s.Is(i-1, ".") {
		i -= 2
	}
	return s.Is(i-1, "call", "lateral", "table") || s.StandsAsTable(i)
}

// firstArgument returns the first argument of the call that opens at a token, without the parameters of a macro.
func firstArgument(s sqltext.Statement, open int, outer use) sqltext.Statement {
	return sqltext.One(s.Text(open+1, s.EndOfValue(open+1))).WithArguments(outer.arguments)
}

// constant returns the value of an expression that is one string, in any number of parentheses.
func constant(expression sqltext.Statement) (string, bool) {
	at := expression.Skip(0, "(")
	text, isString := expression.String(at)
	return text, isString && expression.Len() == 2*at+1
}
