package engine

import (
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// conn is a DuckDB connection. It goes through the driver's mapping package,
// as database/sql would hold whole results in memory and hide progress.
type conn struct{ raw mapping.Connection }

func (c conn) close() { mapping.Disconnect(&c.raw) }

// exec runs SQL of the engine's own, and drops the result.
func (c conn) exec(sql string) error {
	var result mapping.Result
	defer mapping.DestroyResult(&result)
	if bindings.Query(c.raw, sql, &result) == mapping.StateError {
		return duckError(mapping.ResultError(&result))
	}
	return nil
}

// parse checks the syntax of a whole script.
func (c conn) parse(sql string) error {
	var statements mapping.ExtractedStatements
	defer mapping.DestroyExtracted(&statements)
	if mapping.ExtractStatements(c.raw, sql, &statements) > 0 {
		return nil
	}
	if message := mapping.ExtractStatementsError(statements); strings.HasPrefix(message, "Parser Error") {
		return duckError(message)
	}
	return nil
}

// texts runs a query whose columns are all VARCHAR. It consumes args.
func (c conn) texts(sql string, args ...mapping.Value) ([][]string, error) {
	defer destroyValues(args)
	p, err := c.prepare(sql)
	if err != nil {
		return nil, err
	}
	defer p.close()
	for i, arg := range args {
		mapping.BindValue(p.raw, mapping.IdxT(i+1), arg)
	}
	return p.texts()
}

// prepared is one bound statement.
type prepared struct{ raw mapping.PreparedStatement }

// prepare fails on more than one statement, so none can slip past the guard.
func (c conn) prepare(sql string) (prepared, error) {
	var p prepared
	if mapping.Prepare(c.raw, sql, &p.raw) == mapping.StateError {
		defer p.close()
		return prepared{}, duckError(mapping.PrepareError(p.raw))
	}
	return p, nil
}

func (p prepared) close() { mapping.DestroyPrepare(&p.raw) }

func (p prepared) kind() mapping.StatementType { return mapping.PreparedStatementType(p.raw) }

// bindsLate reports whether DuckDB put off binding until it has the parameters.
func (p prepared) bindsLate() bool {
	return mapping.NParams(p.raw) > 0 && mapping.PreparedStatementColumnType(p.raw, 0) == mapping.TypeInvalid
}

// stream starts the statement. It is the one user of the deprecated streaming
// call, for which the C API has no successor.
func (p prepared) stream() (*rows, error) {
	var pending mapping.PendingResult
	defer mapping.DestroyPending(&pending)
	if bindings.PendingPreparedStreaming(p.raw, &pending) == mapping.StateError {
		return nil, duckError(mapping.PendingError(pending))
	}
	r := new(rows)
	if mapping.ExecutePending(pending, &r.raw) == mapping.StateError {
		defer r.close()
		return nil, duckError(mapping.ResultError(&r.raw))
	}
	return r, nil
}

func (p prepared) texts() ([][]string, error) {
	r, err := p.stream()
	if err != nil {
		return nil, err
	}
	defer r.close()
	var table [][]string
	for r.next() {
		columns := make([]vector, mapping.ColumnCount(&r.raw))
		for i := range columns {
			columns[i] = r.column(i)
		}
		for row := range r.size {
			cells := make([]string, len(columns))
			for i, column := range columns {
				if column.valid(row) {
					cells[i] = string(column.bytes(row))
				}
			}
			table = append(table, cells)
		}
	}
	return table, r.err
}

// rows is a result, read a chunk at a time.
type rows struct {
	raw   mapping.Result
	chunk mapping.DataChunk
	size  int
	ended bool
	err   error
}

// next moves to the next chunk. After false, check err: DuckDB reports the
// end and a failure alike.
func (r *rows) next() bool {
	mapping.DestroyDataChunk(&r.chunk)
	if r.ended {
		return false
	}
	r.chunk = bindings.FetchChunk(r.raw)
	if r.chunk.Ptr == nil {
		r.ended = true
		if message := mapping.ResultError(&r.raw); message != "" {
			r.err = duckError(message)
		}
		return false
	}
	r.size = int(mapping.DataChunkGetSize(r.chunk))
	return true
}

func (r *rows) drain() error {
	for r.next() {
	}
	return r.err
}

func (r *rows) column(i int) vector {
	return newVector(mapping.DataChunkGetVector(r.chunk, mapping.IdxT(i)))
}

func (r *rows) close() {
	mapping.DestroyDataChunk(&r.chunk)
	mapping.DestroyResult(&r.raw)
}

func destroyValues(values []mapping.Value) {
	for i := range values {
		mapping.DestroyValue(&values[i])
	}
}

func varchar(s string) mapping.Value { return bindings.CreateVarcharLength(s, mapping.IdxT(len(s))) }
