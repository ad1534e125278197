package engine

import (
	"errors"
	"strings"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/duckherd/duckherd/actors/task"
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

// prepare fails on more than one statement, so none can slip past the policy.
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
	if r.chunk = bindings.FetchChunk(r.raw); r.chunk.Ptr == nil {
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

// vector reads a column's memory in place, which costs no cgo call per cell.
type vector struct {
	raw            mapping.Vector
	data, validity unsafe.Pointer
}

func newVector(raw mapping.Vector) vector {
	return vector{raw: raw, data: mapping.VectorGetData(raw), validity: mapping.VectorGetValidity(raw)}
}

func (v vector) valid(row int) bool {
	return v.validity == nil || load[uint64](unsafe.Add(v.validity, row/64*8))&(1<<(row%64)) != 0
}

// bytes returns a string or blob, valid until the chunk is destroyed. DuckDB
// keeps up to 12 bytes after the length, and longer ones behind a pointer.
func (v vector) bytes(row int) []byte {
	const size, inlined = 16, 12
	cell := unsafe.Add(v.data, row*size)
	length := load[uint32](cell)
	if length <= inlined {
		return unsafe.Slice((*byte)(unsafe.Add(cell, 4)), length)
	}
	return unsafe.Slice(load[*byte](unsafe.Add(cell, 8)), length)
}

// span returns where a list's elements lie in its child vector.
func (v vector) span(row int) (offset, length int) {
	entry := cell[[2]uint64](v, row)
	return int(entry[0]), int(entry[1])
}

func (v vector) elements() vector { return newVector(mapping.ListVectorGetChild(v.raw)) }

func (v vector) field(i int) vector {
	return newVector(mapping.StructVectorGetChild(v.raw, mapping.IdxT(i)))
}

func load[T any](p unsafe.Pointer) T { return *(*T)(p) }

func cell[T any](v vector, row int) T {
	var zero T
	return load[T](unsafe.Add(v.data, uintptr(row)*unsafe.Sizeof(zero)))
}

func destroyValues(values []mapping.Value) {
	for i := range values {
		mapping.DestroyValue(&values[i])
	}
}

func varchar(s string) mapping.Value { return bindings.CreateVarcharLength(s, mapping.IdxT(len(s))) }

// Error types that the engine acts on or gives out itself.
const (
	fatalError        = "FatalException"
	internalError     = "InternalException"
	invalidInputError = "InvalidInputException"
	ioError           = "IOException"
	permissionError   = "PermissionException"
	transactionError  = "TransactionException"
)

// duckError gives one of DuckDB's messages the type name that its Python
// client uses: "Binder Error: …" is a BinderException.
func duckError(message string) error {
	kind, _, found := strings.Cut(firstLine(message), " Error: ")
	switch {
	case !found:
		kind = "DuckDB"
	case kind == "TransactionContext":
		kind = "Transaction"
	case kind == "FATAL" || kind == "INTERNAL":
		kind = strings.ToLower(kind)
	}
	words := strings.Fields(kind)
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return &task.Mistake{Message: message, Type: strings.Join(words, "") + "Exception"}
}

func asMistake(err error) *task.Mistake {
	if mistake, ok := errors.AsType[*task.Mistake](err); ok {
		return &task.Mistake{Message: err.Error(), Type: mistake.Type}
	}
	return &task.Mistake{Message: err.Error(), Type: invalidInputError}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func quoteLiteral(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func quoteName(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }
