package duck

import (
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// ChunkRows is the most rows in a chunk.
const ChunkRows = 2048

// Chunk is some rows that are not part of a result: the arguments of a [Scalar], or rows to append.
type Chunk struct{ raw mapping.DataChunk }

// NewChunk returns an empty chunk with the columns that a query would have. The caller closes it.
func (c Conn) NewChunk(query string) (Chunk, error) {
	p, err := c.Prepare(query)
	if err != nil {
		return Chunk{}, err
	}
	defer p.Close()
	types := make([]mapping.LogicalType, mapping.PreparedStatementColumnCount(p.raw))
	for i := range types {
		types[i] = mapping.PreparedStatementColumnLogicalType(p.raw, mapping.IdxT(i))
		defer mapping.DestroyLogicalType(&types[i])
	}
	chunk := Chunk{mapping.CreateDataChunk(types)}
	if chunk.raw.Ptr == nil {
		return chunk, &Error{Class: InvalidInput, Text: "a column has a type that DuckDB does not take from clients"}
	}
	return chunk, nil
}

// Close frees a chunk from [Conn.NewChunk].
func (c Chunk) Close() { mapping.DestroyDataChunk(&c.raw) }

// Size counts the rows.
func (c Chunk) Size() int { return int(mapping.DataChunkGetSize(c.raw)) }

// SetSize says how many rows were written.
func (c Chunk) SetSize(rows int) { mapping.DataChunkSetSize(c.raw, mapping.IdxT(rows)) }

// Reset empties the chunk. Its vectors must be fetched again.
func (c Chunk) Reset() { mapping.DataChunkReset(c.raw) }

// Width counts the columns.
func (c Chunk) Width() int { return int(mapping.DataChunkGetColumnCount(c.raw)) }

// Column returns a column.
func (c Chunk) Column(i int) Vector {
	return newVector(mapping.DataChunkGetVector(c.raw, mapping.IdxT(i)))
}

// Type returns a column's type.
func (c Chunk) Type(i int) *Type {
	t := mapping.VectorGetColumnType(c.Column(i).raw)
	defer mapping.DestroyLogicalType(&t)
	return describe(t)
}

// SetNull makes a row NULL. That does not reach the fields of a struct, or the elements of an array.
func (v *Vector) SetNull(row int) {
	if v.validity == nil {
		mapping.VectorEnsureValidityWritable(v.raw)
		v.validity = mapping.VectorGetValidity(v.raw)
	}
	*(*uint64)(unsafe.Add(v.validity, row/64*8)) &^= 1 << (row % 64)
}

// SetBytes copies a string or blob into a row. A string must be UTF-8.
func (v Vector) SetBytes(row int, value []byte) {
	bindings.UnsafeVectorAssignStringElementLen(v.raw, mapping.IdxT(row), value)
}

// SetElementCount makes room in a list or map. [Vector.Elements] may then have moved.
func (v Vector) SetElementCount(count int) {
	mapping.ListVectorReserve(v.raw, mapping.IdxT(count))
	mapping.ListVectorSetSize(v.raw, mapping.IdxT(count))
}

// AppendToTemp adds chunks to a TEMP table, in the connection's transaction.
// fill passes each chunk to add, which copies it.
func (c Conn) AppendToTemp(table string, fill func(add func(Chunk) error) error) error {
	var appender mapping.Appender
	defer mapping.AppenderDestroy(&appender)
	check := func(state mapping.State) error {
		if state == mapping.StateError {
			return newError(mapping.AppenderError(appender), "")
		}
		return nil
	}
	if err := check(mapping.AppenderCreateExt(c.raw, "temp", "main", table, &appender)); err != nil {
		return err
	}
	err := fill(func(chunk Chunk) error { return check(mapping.AppendDataChunk(appender, chunk.raw)) })
	if err != nil {
		bindings.AppenderClear(appender) // or destroying it would append what it holds
		return err
	}
	return check(mapping.AppenderFlush(appender))
}
