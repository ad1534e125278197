package duck

import (
	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Conn is a connection. Only Interrupt and Progress may be called while it is in use.
type Conn struct{ raw mapping.Connection }

// Close disconnects, which rolls back whatever is open.
func (c Conn) Close() { mapping.Disconnect(&c.raw) }

// Interrupt asks the running query to stop. DuckDB forgets that as each stage
// of a query begins, so it must be repeated until the query has stopped.
func (c Conn) Interrupt() { mapping.Interrupt(c.raw) }

// Progress is DuckDB's estimate for the running query in percent, or not above 0 if it has none.
func (c Conn) Progress() float64 {
	progress := mapping.QueryProgress(c.raw)
	percent, _, _ := mapping.QueryProgressTypeMembers(&progress)
	return percent
}

// Exec runs one statement or several, and drops the result.
func (c Conn) Exec(sql string) error {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if bindings.Query(c.raw, sql, &result) == mapping.StateError {
		return newError(mapping.ResultError(&result), sql)
	}
	return nil
}

// Query runs a statement to its end, and holds all its rows in memory.
func (c Conn) Query(sql string) (*Rows, error) {
	r := &Rows{sql: sql, whole: true}
	return r.unless(bindings.Query(c.raw, sql, &r.raw))
}

// Parse checks the syntax of a whole script.
func (c Conn) Parse(sql string) error {
	var statements mapping.ExtractedStatements
	defer mapping.DestroyExtracted(&statements)
	if mapping.ExtractStatements(c.raw, sql, &statements) > 0 {
		return nil
	}
	// DuckDB also looks up PRAGMAs here, which may need what the script has yet to do.
	if err := newError(mapping.ExtractStatementsError(statements), sql); err.Class == Parser {
		return err
	}
	return nil
}

// Texts runs a query whose columns are all VARCHAR. NULL is "". It consumes args.
func (c Conn) Texts(sql string, args ...Value) ([][]string, error) {
	p, err := c.Prepare(sql)
	if err != nil {
		destroy(args)
		return nil, err
	}
	defer p.Close()
	p.BindAll(args)
	return p.Texts()
}

// Text is [Conn.Texts] for a query of one cell. Without a row it is "".
func (c Conn) Text(sql string, args ...Value) (string, error) {
	rows, err := c.Texts(sql, args...)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}
