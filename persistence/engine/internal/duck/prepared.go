package duck

import (
	"fmt"
	"slices"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/duckherd/duckherd/actors/op"
)

// StatementType is what DuckDB's parser made of a statement.
type StatementType = mapping.StatementType

// The types of statement that duckherd runs.
const (
	AlterStatement        = mapping.StatementTypeAlter
	AnalyzeStatement      = mapping.StatementTypeAnalyze
	AttachStatement       = mapping.StatementTypeAttach
	CallStatement         = mapping.StatementTypeCall
	CopyStatement         = mapping.StatementTypeCopy
	CopyDatabaseStatement = bindings.StatementTypeCopyDatabase
	CreateStatement       = mapping.StatementTypeCreate
	DeleteStatement       = mapping.StatementTypeDelete
	DetachStatement       = mapping.StatementTypeDetach
	DropStatement         = mapping.StatementTypeDrop
	ExecuteStatement      = mapping.StatementTypeExecute
	ExplainStatement      = mapping.StatementTypeExplain
	ExportStatement       = mapping.StatementTypeExport
	InsertStatement       = mapping.StatementTypeInsert
	LoadStatement         = mapping.StatementTypeLoad
	MergeStatement        = bindings.StatementTypeMergeInto
	MultiStatement        = mapping.StatementTypeMulti
	PragmaStatement       = mapping.StatementTypePragma
	PrepareStatement      = mapping.StatementTypePrepare
	SelectStatement       = mapping.StatementTypeSelect
	SetStatement          = mapping.StatementTypeSet
	UpdateStatement       = mapping.StatementTypeUpdate
	VacuumStatement       = mapping.StatementTypeVacuum
)

// Prepared is one bound statement.
type Prepared struct {
	raw  mapping.PreparedStatement
	conn Conn
	sql  string
}

// Prepare fails on more than one statement, so none can slip in behind another.
func (c Conn) Prepare(sql string) (Prepared, error) {
	p := Prepared{conn: c, sql: sql}
	if mapping.Prepare(c.raw, sql, &p.raw) == mapping.StateError {
		defer p.Close()
		return Prepared{}, newError(mapping.PrepareError(p.raw), sql)
	}
	return p, nil
}

// Close frees the statement.
func (p Prepared) Close() { mapping.DestroyPrepare(&p.raw) }

// Type says what kind of statement it is.
func (p Prepared) Type() StatementType { return mapping.PreparedStatementType(p.raw) }

// BindsLate reports whether DuckDB put off binding until it has the parameters.
func (p Prepared) BindsLate() bool {
	return mapping.NParams(p.raw) > 0 && mapping.PreparedStatementColumnType(p.raw, 0) == mapping.TypeInvalid
}

// BindAll gives the statement the values of $1, $2 and so on. It consumes them.
func (p Prepared) BindAll(values []Value) {
	defer destroy(values)
	for i, value := range values {
		mapping.BindValue(p.raw, mapping.IdxT(i+1), value.raw)
	}
}

// Bind gives the statement those of params that it names. One that has no value is the variable of its name.
func (p Prepared) Bind(params []op.Param) error {
	mapping.ClearBindings(p.raw)
	for i := range mapping.NParams(p.raw) {
		name := mapping.ParameterName(p.raw, i+1)
		if name == "" {
			return fmt.Errorf("the SQL skips parameter $%d: number parameters from 1, without gaps", i+1)
		}
		at := slices.IndexFunc(params, func(param op.Param) bool { return strings.EqualFold(param.Name, name) })
		if at < 0 {
			if err := p.conn.needsVariable(name); err != nil {
				return err
			}
			continue
		}
		value, err := paramValue(params[at], mapping.ParamType(p.raw, i+1))
		if err != nil {
			return fmt.Errorf("parameter $%s: %w", strings.TrimPrefix(name, "_"), err)
		}
		mapping.BindValue(p.raw, i+1, value)
		mapping.DestroyValue(&value)
	}
	return nil
}

func (c Conn) needsVariable(name string) error {
	found, err := c.Text("SELECT name FROM system.main.duckdb_variables() WHERE lower(name) = lower($1)", Text(name))
	if err == nil && found == "" {
		return fmt.Errorf("the SQL uses the parameter $%s, but params has no value for it",
			strings.TrimPrefix(name, "_"))
	}
	return err
}

// Stream starts the statement. It is the one user of the deprecated streaming
// call, for which the C API has no successor.
func (p Prepared) Stream() (*Rows, error) {
	var pending mapping.PendingResult
	defer mapping.DestroyPending(&pending)
	if bindings.PendingPreparedStreaming(p.raw, &pending) == mapping.StateError {
		return nil, newError(mapping.PendingError(pending), p.sql)
	}
	r := &Rows{sql: p.sql}
	return r.unless(mapping.ExecutePending(pending, &r.raw))
}

// Query runs the statement to its end, and holds all its rows in memory.
func (p Prepared) Query() (*Rows, error) {
	r := &Rows{sql: p.sql, whole: true}
	return r.unless(bindings.ExecutePrepared(p.raw, &r.raw))
}

// Exec runs the statement to its end, and drops the result.
func (p Prepared) Exec() error {
	r, err := p.Stream()
	if err != nil {
		return err
	}
	defer r.Close()
	return r.Drain()
}

// Texts runs a statement whose columns are all VARCHAR. NULL is "".
func (p Prepared) Texts() ([][]string, error) { return texts(p.Stream()) }

// texts reads and closes the rows of a query, unless that has failed to start.
func texts(r *Rows, err error) ([][]string, error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var table [][]string
	for r.Next() {
		columns := make([]Vector, r.Width())
		for i := range columns {
			columns[i] = r.Column(i)
		}
		for row := range r.Size() {
			cells := make([]string, len(columns))
			for i, column := range columns {
				if column.Valid(row) {
					cells[i] = string(column.Bytes(row))
				}
			}
			table = append(table, cells)
		}
	}
	return table, r.Err()
}
